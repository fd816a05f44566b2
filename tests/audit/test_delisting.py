"""noindex and unavailable_after on pages that the site appears to want in search."""

import pytest
from audit_captures import OPEN, ORIGIN, meta, page, problems, served, site_of
from audit_sites import numbered

from botstance.audit.report import audit_report
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish

SEARCH = {"Googlebot", "bingbot", "Applebot", "Amzn-SearchBot"}


def listing(*pages, listed=("/story",), **rest):
    entries = "".join(f"<url><loc>{ORIGIN}{path}</loc></url>" for path in listed)
    files = {"sitemap": [served("/sitemap.xml", f"<urlset>{entries}</urlset>")]}
    return site_of(page(), page("/about"), *pages, files=files, **rest)


@pytest.mark.parametrize(
    ("head", "header", "tokens"),
    [
        (meta("noindex"), "", SEARCH),
        (meta("NONE", "ROBOTS"), "", SEARCH),
        (meta("noindex, none"), "noindex", SEARCH),
        (meta("noindex", "bingbot"), "", {"bingbot"}),
        ("", "googlebot: noindex, nofollow", {"Googlebot"}),
    ],
)
def test_noindex_on_a_page_in_the_sitemap(head, header, tokens):
    story = page("/story", head, headers=[("X-Robots-Tag", header)])
    (found,) = problems("page-noindex", listing(story))
    assert (found.urls, set(found.tokens), found.severity) == ([f"{ORIGIN}/story"], tokens, None)
    assert ("X-Robots-Tag" in found.snippets[0].text) == bool(header)
    assert problems("page-noindex", listing(story, listed=["/about"])) == []


def test_noindex_on_under_a_tenth_of_the_pages_is_a_warning():
    paths = numbered("news", 10)
    site = listing(page("/story", meta("noindex")), *map(page, paths), listed=["/story", *paths])
    assert [each.severity for each in problems("page-noindex", site)] == ["warning"]


def test_a_sitemap_spells_the_address_another_way():
    site = listing(page("/caf%C3%A9", meta("noindex")), listed=["/café"])
    assert problems("page-noindex", site)


@pytest.mark.parametrize("paths", [["/"], ["/a", "/b"], ["/a", "/b", "/c", "/d"]])
def test_noindex_on_the_home_page_or_most_pages_is_an_error(paths):
    plain = [] if len(paths) == 2 else [page("/plain")]
    site = site_of(*(page(path, meta("noindex")) for path in paths), *plain)
    (found,) = problems("page-noindex", site)
    assert (len(found.urls), found.severity) == (len(paths), None)


def test_noindex_that_is_meant_or_unseen():
    hidden = page("/story", meta("noindex"))
    tools = page("/cart", meta("noindex")), page("/login", meta("noindex"))
    for site in (
        site_of(page(), *tools, *map(page, numbered("news", 5))),
        listing(hidden, policy=Policy({"search": REFUSE})),
        listing(hidden, policy=Policy({"search": Wish("allow", ("/story",))})),
        listing(hidden, robots=f"{OPEN}Disallow: /story\n"),
    ):
        assert problems("page-noindex", site) == []


def test_noindex_for_an_ai_crawler_by_name_is_meant():
    assert (
        problems("page-noindex", listing(page("/story", meta("noindex", "amzn-searchbot")))) == []
    )


@pytest.mark.parametrize("policy", [None, Policy({"search": ALLOW}), Policy({"answers": ALLOW})])
@pytest.mark.parametrize("tag", ["noindex", "unavailable_after: 2020-01-01"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_one_tag_is_one_finding(policy, tag, is_wide):
    pages = [page("/story", meta(tag))]
    site = site_of(*pages, policy=policy) if is_wide else listing(*pages, policy=policy)
    found = audit_report(site.capture, site.registry, site.judge.as_of, policy).findings
    assert len([each for each in found if each.rule.startswith(("page-", "signal-"))]) == 1


@pytest.mark.parametrize(
    "written",
    [
        "{y}-09-21",
        "{y}0921",
        "{y}/9/21",
        "{y}-09-21T15:00:00+02:00",
        "{y}0921T150000Z",
        "{y}-09-21 15:00:00 UTC",
        "21 Sep {y} 15:00:00 PST",
        "Mon, 21 Sep {y} 15:00:00 GMT",
        "Monday, 21-Sep-{yy} 15:00:00 GMT",
        "21-Sep-{y} 15:00:00 EST",
        "Mon Sep 21 15:00:00 {y}",
        "Monday, September 21, {y}",
        "21 September {y}",
    ],
)
def test_each_form_of_an_expiry_date(written):
    def found(year):
        tag = f"unavailable_after: {written.format(y=year, yy=year % 100)}, nofollow"
        sites = page("/story", meta(tag)), page("/story", headers=[("X-Robots-Tag", tag)])
        return [each.tokens for story in sites for each in problems("page-expired", listing(story))]

    assert (found(2026), found(2027)) == ([["Googlebot"]] * 2, [])


@pytest.mark.parametrize("written", ["", "soon", "fri", "2020-13-45", "9" * 99, "2027-01-01"])
def test_no_date_that_has_passed(written):
    assert problems("page-expired", site_of(page("/", meta(f"unavailable_after: {written}")))) == []


def test_an_expiry_closes_the_stance_at_google_alone():
    site = site_of(page("/", meta("unavailable_after: 2020-01-01")))
    report = audit_report(site.capture, site.registry, site.judge.as_of, None)
    closed = {(each.vendor, each.use) for each in report.stances if each.access == "closed"}
    assert closed == {("Google", "search"), ("Google", "answers")}


def test_an_expired_page_off_the_sitemap_is_a_note():
    site = listing(page("/offer", meta("unavailable_after: 2020-01-01")))
    assert [each.severity for each in problems("page-expired", site)] == ["note"]


@pytest.mark.parametrize("policy", [None, Policy({"search": ALLOW})])
def test_a_site_that_has_wholly_expired_fails(policy):
    site = site_of(page("/", meta("unavailable_after: 2020-01-01")))
    assert audit_report(site.capture, site.registry, site.judge.as_of, policy).grade.letter == "F"
