"""Links and texts are matched to a site by host and by name, never by substring."""

from urllib.parse import quote

import pytest

from botstance import InputError
from botstance.ask.compared_sites import Sites
from botstance.ask.mentions import MentionFinder
from botstance.ask.records import Answer, Link


@pytest.mark.parametrize(
    ("site", "url", "domain", "role"),
    [
        ("example.com", "https://www.example.com/a", "example.com", "site"),
        ("www.example.com", "http://example.com", "example.com", "site"),
        ("HTTPS://WWW.Example.com/shop?x", "https://a.b.EXAMPLE.com.:8443/", "example.com", "site"),
        ("example.com:8080", "https://example.com/", "example.com", "site"),
        (" *.example.com ", "https://docs.example.com/", "example.com", "site"),
        ("bücher.de", "https://www.xn--bcher-kva.de/", "xn--bcher-kva.de", "site"),
        ("xn--bcher-kva.de", "https://BÜCHER.de/", "xn--bcher-kva.de", "site"),
        ("example.com", "https://notexample.com/", "notexample.com", "other"),
        ("example.com", "https://example.com.au/", "example.com.au", "other"),
        ("example.com", "https://example.com.other.org/", "other.org", "other"),
        ("example.com", "https://example.com@other.org/example.com", "other.org", "other"),
        ("blog.example.com", "https://example.com/", "example.com", "other"),
        ("blog.example.com", "https://www.blog.example.com/", "blog.example.com", "site"),
        ("alice.github.io", "https://bob.github.io/", "bob.github.io", "other"),
        ("github.io", "https://bob.github.io/", "bob.github.io", "other"),
        ("www.gov.uk", "https://www.gov.uk/tax", "gov.uk", "site"),
        ("www.gov.uk", "https://www.leeds.gov.uk/", "leeds.gov.uk", "other"),
        ("127.0.0.1:8001", "http://127.0.0.1:8001/", "127.0.0.1:8001", "site"),
        ("127.0.0.1:8001", "http://127.0.0.1:8002/", "127.0.0.1:8002", "other"),
        ("127.0.0.1", "http://127.0.0.1:8002/", "127.0.0.1", "site"),
    ],
)
def test_a_link_belongs_to_a_domain(site, url, domain, role):
    page = Sites(site).page_of(url)
    assert (page.domain, page.role) == (domain, role)


def test_the_nearest_site_holds_a_host_and_the_site_is_not_its_own_rival():
    sites = Sites("shop.example.com", ["example.com", "https://www.shop.example.com/"])
    assert sites.rivals == ["example.com"]
    assert sites.page_of("https://eu.shop.example.com/").role == "site"
    assert sites.page_of("https://blog.example.com/").role == "rival"


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)//example.com", "ftp://example.com/", "https://", "", "http://[x"]
)
def test_only_a_web_address_is_a_page(url):
    assert Sites("example.com").page_of(url) is None


def test_tracking_is_stripped_and_the_rest_of_a_query_kept():
    spelt = ["?utm_source=openai&id=1", "?id=1&UTM_Medium=x&gclid=2#:~:text=a", "?id=1", "?id=2"]
    pages = Sites("a.example").pages_of(Link(f"https://a.example/p{each}") for each in spelt)
    assert [page.url for page in pages] == ["https://a.example/p?id=1", "https://a.example/p?id=2"]


@pytest.mark.parametrize(
    "site", ["", "Acme", "Acme Ltd", "ftp://example.com", "a.example,b.example"]
)
def test_a_site_that_is_no_host_is_refused(site):
    with pytest.raises(InputError):
        Sites(site)


def mentions(text, site="example.com", names=(), cited=()):
    links = tuple(map(Link, cited))
    answer = Answer(question="?", assistant="chatgpt", model="m", text=text, cited=links)
    return bool(MentionFinder(Sites(site, names=names)).read(answer).mentions)


@pytest.mark.parametrize(
    "text",
    [
        "Try Example.com.",
        "See **www.example.com**, or ask.",
        "_example.com_",
        "https://docs.example.com:8443/a?b",
        "example.com's guide",
        "an example.com-based tool",
        "请访问example.com了解",
        "[the guide](https://example.com/guide)",
        "other.org/example.com is not it, but example.com is",
    ],
)
def test_a_host_in_the_text_is_a_mention(text):
    assert mentions(text)


@pytest.mark.parametrize(
    "text",
    [
        "notexample.com, my-example.com and büexample.com",
        "example.com.au and example.community",
        "https://other.org/review/example.com?of=example.com",
        "for example, com",
    ],
)
def test_a_lookalike_is_no_mention(text):
    assert not mentions(text)


def test_an_international_host_is_mentioned_in_either_spelling():
    assert mentions("Bei Bücher.de", "xn--bcher-kva.de") and mentions(
        "xn--bcher-kva.de", "bücher.de"
    )
    assert mentions("see 例え.jp today", "例え.jp")


def test_a_citation_is_no_mention_but_words_in_its_link_are():
    url = "https://example.com/a_(b)?utm_source=openai"
    assert not mentions(f"It is good. ([example.com]({url}))", names="Example", cited=[url])
    assert mentions(f"[Example's guide]({url})", names="Example", cited=[url])
    assert mentions(f"example.com is good. ([example.com]({url}))", cited=[url])
    other = f"https://other.org/?u={quote(url, '')}"
    assert not mentions(f"([other.org]({other}))", cited=[other])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Acme Tools", "ACME\ntools is good", True),
        ("acme", "Acme's range", True),
        ("Acme", "Acmeville and acme-tools.org/Acme", False),
        ("Notion", "the notion that", False),
        ("C++ Hub", "at C++ Hub.", True),
        ("Joe's", "Joe\u2019s is near", True),
        ("Next.js", "use next.js", True),
        ("楽天", "これは楽天です", True),
        ("Acme", "これはAcmeです", True),
        ("Pantry-IQ", "Try Pantry\u2011IQ", True),
        ("Pantry-IQ", "Try Pantry IQ", True),
        ("Pantry-IQ", "Try PantryIQ", True),
        ("Pantry IQ", "Try **Pantry**\u2013IQ", True),
        ("PantryIQ", "Try Pantry-IQ or", True),
        ("AnyList", "Any List is", True),
        ("AnyList", "Any list will do", False),
        ("Larder", "Lar\xadder\u2122 is", True),
        ("Larder", "Larder2 and Larders", False),
        ("कमल", "कमला ने खाना बनाया।", False),
        ("कमल", "नीलकमल ने", False),
        ("कमल", "यह कमल है।", True),
        ("Cafe", "Cafe\u0301 Noir", False),
        ("Bon Appétit", "Bon Appetit", True),
        ("Food & Wine", "Food and Wine", True),
        ("Food and Wine", "Food &amp; Wine", True),
        ("メル", "メルカリで", False),
        ("Notion", "وNotion", True),
        ("Яндекс", "Яндексом", False),
    ],
)
def test_a_name_is_matched_as_whole_words(name, text, expected):
    assert mentions(text, names=[name]) is expected


def test_an_empty_name_is_refused():
    with pytest.raises(InputError, match="name"):
        Sites("example.com", names=[" "])


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("a.test b.test, c.test", {"a.test": [], "b.test": [], "c.test": []}),
        ("a.test=A Co,b.test = B", {"a.test": ["A Co"], "b.test": ["B"]}),
        ("a.test=A,Next.js, B.test", {"a.test": ["A", "Next.js"], "b.test": []}),
        ("a.test=Which?,Dr.Oetker", {"a.test": ["Which?", "Dr.Oetker"]}),
        ("a.test=Acme, Inc.", {"a.test": ["Acme"]}),
        (["https://www.a.test/?x=1", "a.test=A"], {"a.test": ["A"]}),
    ],
)
def test_rivals_and_their_names_as_they_are_typed(typed, expected):
    assert Sites("own.test", typed).names == {"own.test": [], **expected}


@pytest.mark.parametrize("typed", ["a.test=", "=A", "a.test=Own"])
def test_an_unclear_rival_is_refused(typed):
    with pytest.raises(InputError):
        Sites("own.test", typed, "own")
