import pytest
from audit_captures import OPEN, ORIGIN, meta, page, problems, served, site_of
from msgspec.structs import replace

DECLARED = f"{OPEN}Sitemap: {ORIGIN}/sitemap.xml\n"


def urlset(*paths):
    return f"<urlset>{''.join(f'<url><loc>{ORIGIN}{p}</loc></url>' for p in paths)}</urlset>"


def with_sitemap(body, robots=DECLARED, status=200):
    return site_of(page(), robots=robots, files={"sitemap": [served("/sitemap.xml", body, status)]})


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


@pytest.mark.parametrize("rule", ["/assets/", "/*s*s*e*t*s*/*.js"])
@pytest.mark.parametrize(
    ("name", "pages"),
    [
        ("render-resource-blocked", [page(p, "<script src=/assets/a.js></script>") for p in "/?"]),
        ("signal-unseen", [page("/assets/a.js", meta("noindex"))]),
    ],
)
def test_the_allow_lines_clear_a_block(name, pages, rule):
    (found,) = problems(name, site_of(*pages, robots=f"User-agent: *\nDisallow: {rule}\n"))
    assert (found.lines, found.severity) == ([2], None)
    mended = f"User-agent: *\n{found.snippets[0].text}\nDisallow: {rule}\n"
    assert problems(name, site_of(*pages, robots=mended)) == []


def test_resources_that_do_not_count():
    home = page(head="<script src=//cdn.example/x.js></script><script src=/a.js></script>")
    robots = "User-agent: *\nDisallow: /x\nUser-agent: Applebot\nDisallow: /\n"
    assert problems("render-resource-blocked", site_of(home, robots=robots)) == []


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("canonical-missing", ""),
        ("canonical-faulty", canonical("/x") + canonical("/y")),
        ("canonical-faulty", canonical("http://site.example/")),
        ("json-ld-missing", ""),
        ("json-ld-invalid", '<script type="application/ld+json">{"a":1,}</script>'),
        ("json-ld-invalid", '<script type="application/ld+json">{"name":"a"}</script>'),
        ("signal-without-effect", meta("nosnipet")),
        ("signal-without-effect", meta("max-snipet:0")),
        ("signal-without-effect", meta("ai-training:disallow", "bingbot")),
    ],
)
def test_the_snippet_clears_the_finding(name, head):
    title = '<title>"A" &lt;/script&gt;</title>'
    (found,) = problems(name, site_of(page(head=title + head)))
    mended = site_of(page(head=title + found.snippets[0].text))
    assert problems(name, mended) == problems("json-ld-invalid", mended) == []


@pytest.mark.parametrize(
    ("head", "severities"),
    [
        (meta("index, follow, max-image-preview:large, max-snippet:-1, noodp"), []),
        (meta("ai-grounding:allow", "bingbot"), []),
        (meta("noai, noimageai"), ["note"]),
        (meta("noarchive", "bingbot"), ["warning"]),
        (meta("noindex", "Google-Extended"), ["warning"]),
        (meta("ai-training:disalow", "bingbot"), ["warning"]),
    ],
)
def test_signals_without_effect(head, severities):
    site = site_of(page(head=head), page("/a", head), day="2027-04-01")
    assert [each.severity for each in problems("signal-without-effect", site)] == severities


def test_every_page_claiming_to_be_the_home_page():
    pages = [page(path, canonical("/")) for path in ("/", "/?ref=x", "/a", "/b")]
    (found,) = problems("canonical-faulty", site_of(*pages))
    assert found.urls == [f"{ORIGIN}/a", f"{ORIGIN}/b"]


def test_text_that_needs_javascript():
    name, script = "empty-without-javascript", "<script src=/a.js></script>"
    shell = page(head=script, body="<noscript>You need to enable JavaScript.</noscript>")
    assert problems(name, site_of(page(head=script))) == []
    assert len(problems(name, site_of(shell))) == 1
    text = "Our prices start at ninety pounds for a small table."
    (found,) = problems(name, site_of(shell, rendered={f"{ORIGIN}/": text}))
    assert found.evidence == [f"Only a browser sees, on /: {text}"]


def test_the_offered_sitemap_is_sound():
    (found,) = problems("sitemap-missing", with_sitemap("", OPEN, 404))
    mended = with_sitemap(found.snippets[0].text, OPEN + found.snippets[1].text)
    assert problems("sitemap-missing", mended) == problems("sitemap-broken", mended) == []
    assert problems("sitemap-broken", with_sitemap("<html>Home</html>", OPEN)) == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("", 404, "404"),
        ("<html></html>", 200, "HTML"),
        ("<urlset><url><loc>/a</loc></url></urlset>", 200, "not a full URL"),
        (
            f"<sitemapindex><sitemap><loc>{ORIGIN}/sitemap.xml</loc></sitemap></sitemapindex>",
            200,
            "itself",
        ),
    ],
)
def test_broken_sitemaps(body, status, cause):
    (found,) = problems("sitemap-broken", with_sitemap(body, status=status))
    assert cause in found.message


def test_a_sitemap_that_lists_closed_urls():
    name, listing = "sitemap-lists-closed-urls", urlset("/", "/a/1", "/a/2")
    (found,) = problems(name, with_sitemap(listing, "User-agent: *\nDisallow: /a/\n"))
    assert (found.urls, found.lines) == ([f"{ORIGIN}/a/1", f"{ORIGIN}/a/2"], [2])
    (found,) = problems(name, with_sitemap(listing, f"{OPEN}Disallow: /a/1\nDisallow: /a/2\n"))
    assert found.lines == [3, 4]
    assert problems(name, with_sitemap(listing, "User-agent: OAI-SearchBot\nDisallow: /\n")) == []


@pytest.mark.parametrize(
    ("body", "status", "severity"),
    [
        ("A guide with no title", 200, None),
        ("# A\nUser-agent: GPTBot\nDisallow: /", 200, "warning"),
    ],
)
def test_llms_txt(body, status, severity):
    home = page(head="<title>A [b]</title>")
    site = site_of(home, files={"llms.txt": [served("/llms.txt", body, status)]})
    (found,) = problems("llms-txt", site)
    skeleton = found.snippets[0].text
    assert found.severity == severity
    assert rf"- [A \[b\]]({ORIGIN}/)" in skeleton
    mended = site_of(home, files={"llms.txt": [served("/llms.txt", skeleton)]})
    missing = site_of(home, files={"llms.txt": [served("/llms.txt", "", 404)]})
    assert problems("llms-txt", mended) == problems("llms-txt", missing) == []


def test_hosts_differ_in_effect_only():
    robots = "User-agent: GPTBot\nDisallow: /\n"

    def beside(body, status=200):
        other = served("https://www.site.example/robots.txt", body, status)
        return problems("hosts-differ", site_of(robots=robots, files={"other-robots": [other]}))

    (found,) = beside("", 404)
    assert "AI training by OpenAI is blocked here and open on www.site.example" in found.message
    assert beside(found.snippets[0].text) == beside(f"# Hello\n{robots}") == beside("", 503) == []


def test_unreachable_pages():
    site = site_of(page(), *(served(f"/{code}", status=code) for code in (404, 500, 429)))
    found = problems("page-unreachable", site)
    assert [(x.severity, x.urls) for x in found] == [(None, [f"{ORIGIN}/{n}"]) for n in (404, 500)]
    assert len(problems("reach-unknown", site)) == 1


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f"<sitemapindex><sitemap>{ORIGIN}/1.xml</sitemap></sitemapindex>", "1 item with no"),
        (urlset("/").replace("</urlset>", "<url><loc/></url><url/></urlset>"), "2 items with no"),
        (f"<urlset><loc>{ORIGIN}/</loc></urlset>", "1 item with no"),
        (f"<urlset><url><LOC>{ORIGIN}/</LOC></url></urlset>", "1 item with no"),
        ("<urlset/>", "lists no pages"),
        ("<sitemapindex/>", "lists no pages"),
    ],
)
def test_a_sitemap_that_gives_no_addresses(body, fault):
    (found,) = problems("sitemap-broken", with_sitemap(body))
    assert fault in found.message and found.severity is None


def test_one_empty_sitemap_among_others_is_no_fault():
    maps = [served("/sitemap.xml", urlset("/")), served("/news.xml", urlset())]
    assert problems("sitemap-broken", site_of(robots=DECLARED, files={"sitemap": maps})) == []


def test_nothing_is_called_missing_from_a_page_that_was_cut():
    head = '<html><script src=/a.js></script><script type="application/ld+json">{"@type": "Th'
    site = site_of(replace(served("/", head), truncated=True))
    assert not site.pages[0].is_whole
    for name in ("canonical-missing", "json-ld-invalid", "empty-without-javascript"):
        assert problems(name, site) == []
    (found,) = problems("page-unreachable", site)
    assert "could not be read whole" in found.message
