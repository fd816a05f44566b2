import pytest
from audit_captures import ORIGIN, page, served, site_of
from audit_sites import own_words

from botstance.site.broken_pages import flaws_of

MENU = '<div><a href="/">Home</a><a href="/about">About</a></div>'
FOOTER = "<div>Oak Tables, 1 Mill Lane. All rights reserved.</div>"
STATS = '<script async src="https://stats.example/tag.js"></script>'
WALL = (
    "<p>Wir und unsere Partner verwenden Cookies. Bitte stimmen Sie zu, um weiterzulesen.</p>" * 2
)
PATHS = [f"/posts/post-{number}" for number in range(6)]


def framed(path, body, head=""):
    return page(path, STATS + head, MENU + body + FOOTER)


def kinds(body_of, paths=PATHS, **rest):
    """The flaws of those pages, on a site whose other pages are sound."""
    sound = [framed(path, own_words(path)) for path in ("/", "/about", "/team", "/jobs")]
    pages = [*sound, *(framed(path, body_of(path)) for path in paths)]
    flaws = flaws_of(site_of(*pages, sampling="named", **rest))
    assert not any(flaws[each.url.removeprefix(ORIGIN)] for each in sound)
    return {flaw.kind for path in paths for flaw in flaws[path] or [None] if flaw} or None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (WALL, "no-text"),
        ("<p>見つかりません</p>", "no-text"),
        ("<p>There is nothing at {path}.</p>", "no-text"),
        ("<p>Sorry. Request 3f9a{n}c1d2e4b5a6f7 at 10:0{n}:17.</p>", "no-text"),
        (
            "<h1>Story {n}</h1>"
            + WALL
            + "<p>Or subscribe, and read it all without any advertising.</p>",
            "no-text",
        ),
        (WALL + '<a href="/popular/{n}">Most read: {n}</a>', "no-text"),
        (WALL + '<img src="/pixel?page={n}" width="1" height="1">', "no-text"),
        (
            "<h1>Protected: {n}</h1><p>May {n}</p><p>This content is password protected. Enter "
            'yours below.</p><input type="password">',
            "no-text",
        ),
        ("<p>Loading...</p>", "shell"),
        ('<div id="root"></div><noscript>Please turn JavaScript on.</noscript>', "shell"),
        ("<h1>Story {n}</h1><p>Wird geladen…</p>", "shell"),
    ],
)
def test_one_test_finds_walls_errors_and_shells(body, expected):
    assert kinds(lambda path: body.format(path=path, n=path[-1])) == {expected}


@pytest.mark.parametrize(
    "body",
    [
        '<h1>Harbour {n}</h1><img src="/photos/{n}.jpg">',
        "<h1>Mug {n}</h1><p>£{n}.99</p><button>Add to basket</button>",
        "<h1>Mug</h1><p>A mug of {n} decilitres, in blue.</p>" + WALL,
        '<h1>Tag {n}</h1><a href="/a{n}">Story {n}</a>',
        "<h1>Peugeot 404</h1><p>Built in 196{n}.</p>",
    ],
)
def test_an_honest_short_page_has_text_of_its_own(body):
    assert kinds(lambda path: body.format(n=path[-1])) is None


def test_a_post_keeps_its_text_though_a_list_quotes_all_of_it():
    headings = {"/post": "Oak", "/tag/wood": "Wood", "/author/ann": "Ann"}
    assert kinds(lambda path: f"<h1>{headings[path]}</h1>{own_words('')}", list(headings)) is None


@pytest.mark.parametrize("status", [200, 404])
def test_a_lone_soft_404_is_known_by_the_made_up_address(status):
    sorry = "<p>We looked everywhere, and it is not here.</p>"
    missing = served("/made-up", framed("/made-up", sorry).body.decode(), status)
    assert kinds(lambda _: sorry, ["/gone"]) is None
    assert kinds(lambda _: sorry, ["/gone"], missing_page=missing) == {"no-text"}


def test_the_home_page_is_the_original_of_its_copies():
    assert kinds(lambda _: own_words("/")) == {"no-text"}


@pytest.mark.parametrize(
    ("head", "body", "expected"),
    [
        ('<link rel="canonical" href="/other">', "", ["canonical"]),
        ('<link rel="canonical" href="http://www.site.example/a/index.html">', "", []),
        ("", '<link rel="canonical" href="/other">', []),
        ('<noscript><img src="/p"></noscript><link rel=canonical href=/b>', "", ["canonical"]),
    ],
)
def test_a_canonical_counts_in_the_head_and_for_another_page(head, body, expected):
    site = site_of(page("/a", head, own_words("/a") + body))
    assert [each.kind for each in flaws_of(site)["/a"]] == expected


CARDS = '<a href="/posts/{n}"><img src="/thumbs/{n}.jpg">Story {n}</a><a href="/top">Most read</a>'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<h1>Story {n}</h1><p>{n} May 2026</p>" + WALL + WALL.replace("Wir", "Sie"), "no-text"),
        ("<h1>Oops</h1><p>We could not find what you were looking for.</p>" + CARDS, "no-text"),
        ('<div id="root"><img src="/hero/{n}.jpg"><p>Loading...</p></div>', "shell"),
    ],
    ids=["a wall under a date", "an error among teasers", "a shell with a picture"],
)
def test_what_a_template_fills_in_is_no_text_of_its_own(body, expected):
    assert kinds(lambda path: body.format(n=path[-1])) == {expected}


GONE = "is no longer available. Browse the similar jobs below."
TITLES = dict(zip(PATHS, ["Baker", "Tailor", "Smith", "Cooper", "Mason", "Weaver"], strict=True))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"<p>Sorry, this position {GONE}</p><a href='/a'>{{title}}s wanted</a>", {"no-text"}),
        (f"<p>Sorry, the position of {{title}} at {{title}} and Sons {GONE}</p>", {"no-text"}),
        (f"<p>Vacancy 50{{n}} closed on {{n}} March 2026 and {GONE}</p>", {"no-text"}),
        ("<p>{title} has 1{n}4 people, by the count of the national office.</p>", None),
        ("<p>By Ann {title}</p>" + WALL, {"no-text"}),
        ("<p>{title} blue</p><p>£4.50</p>" + WALL, None),
        ("<p>The {title} of our town has worked by hand since the old days.</p>{own}", None),
    ],
)
def test_a_notice_under_each_pages_own_heading_is_no_text_of_its_own(body, expected):
    def body_of(path):
        fields = {"title": TITLES[path], "own": own_words(path), "n": path[-1]}
        return ("<h1>{title}</h1>" + body).format(**fields)

    pages = [
        framed(path, own_words(path) + own_words(path * 2) + own_words(path * 3))
        for path in ("/", "/posts/a", "/posts/b")
    ]
    pages += [framed(path, body_of(path)) for path in PATHS]
    flaws = flaws_of(site_of(*pages, sampling="named"))
    assert ({flaw.kind for path in PATHS for flaw in flaws[path]} or None) == expected


def test_lists_with_one_blurb_have_text_of_their_own():
    blurb = "<p>Here is all that we have written on this subject, with the newest first.</p>"
    assert kinds(lambda x: f"<h1>{TITLES[x]}</h1>{blurb}<a href='/a'>On {TITLES[x]}s</a>") is None


def among_articles(body_of):
    pages = [framed(path, own_words(path)) for path in ("/", "/posts/a", "/posts/b")]
    pages += [framed(x, f"<h1>{TITLES[x]}</h1>{body_of(x)}") for x in PATHS]
    flaws = flaws_of(site_of(*pages, sampling="named"))
    return {flaw.kind for path in PATHS for flaw in flaws[path]} or None


def test_teasers_or_a_picture_do_not_save_a_notice_that_stands_among_articles():
    def cards(path):
        return "".join(f"<div><a href='/{n}'>Job</a>{own_words(path + n)}</div>" for n in "ab")

    notice = f"<p>Sorry, this position {GONE}</p>"
    assert among_articles(lambda path: notice + cards(path)) == {"no-text"}
    assert among_articles(lambda path: f"{notice}<img src='{path}.jpg'>") == {"no-text"}


def test_a_form_to_sign_in_takes_nothing_from_a_page_with_its_own_text():
    form = f"{WALL.replace('</p><p>', ' ')}<input type='password'>"
    assert among_articles(lambda path: own_words(path)[:100] + f"</p>{form}") is None


def test_a_thread_about_an_error_is_no_error():
    heading = "<h1>404 error after moving the {} site</h1>"
    assert kinds(lambda path: heading.format(TITLES[path]) + own_words(path)) is None
