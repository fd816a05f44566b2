"""Sites whose parts differ in size and health, each with a known reach."""

import gzip
import json
from collections import Counter
from datetime import date

import pytest
from audit_sites import (
    NOINDEX,
    LargeSite,
    article,
    html,
    is_from,
    numbered,
    under,
    unlisted,
)
from servers import redirect, reply

import botstance
from botstance.policy.model import ALLOW, Policy
from botstance.site.capture import load_capture

pytestmark = pytest.mark.usefixtures("few_probes")

SEARCH, ANSWERS = Policy({"search": ALLOW}), Policy({"answers": ALLOW})
POSTS, SHOP = numbered("blog", 15), numbered("shop", 4)
WALL = html("<p>We value your privacy. Please accept our cookies before you go on reading.</p>" * 4)
CHALLENGE = reply(b"<title>Just a moment...</title>", 403, [("cf-mitigated", "challenge")])


def audit(site, policy=None, pages=40):
    with site:
        return botstance.run_audit(site.url, policy=policy, pages=pages, as_of=date(2027, 1, 1))


def reach(report, vendor="Google", use="search"):
    return next(each for each in report.reach if (each.vendor, each.use) == (vendor, use))


def lost(row):
    return {each.stage: round(each.share, 2) for each in row.lost}


def serious(report):
    return {each.rule for each in report.findings if each.severity != "note"}


def test_noindex_on_the_one_large_folder_fails_the_site_and_its_policy():
    others = [path for number in range(9) for path in numbered(f"part-{number}", 4)]
    site = LargeSite([*numbered("blog", 2000), *others], under("/blog/", unlisted))
    report = audit(site, SEARCH)
    assert (report.grade.letter, report.policy.status) == ("F", "broken")
    assert reach(report).share == pytest.approx(37 / 2037, abs=1e-3)
    assert lost(reach(report)) == {"usable": 0.98}


def test_noindex_on_a_few_author_pages_keeps_the_a():
    site = LargeSite([*numbered("blog", 2000), *numbered("author", 9)], under("/author/", unlisted))
    report = audit(site, SEARCH)
    assert (report.grade.letter, report.grade.score, report.policy.status) == ("A", 99, "met")
    assert reach(report).share == pytest.approx(2001 / 2010, abs=1e-3)


def test_products_in_the_last_of_thirty_sitemaps_count():
    sitemaps = {f"post-{n}": numbered(f"blog/{n}", 10) for n in range(21)}
    sitemaps |= {f"product-{n}": numbered(f"products/{n}", 500) for n in range(2)}
    sitemaps |= {f"tag-{n}": numbered(f"tags/{n}", 10) for n in range(7)}
    report = audit(LargeSite(sitemaps, under("/products/", unlisted)))
    assert (report.grade.letter, report.pages_known) == ("F", 1280)
    assert reach(report).share == pytest.approx(280 / 1280, abs=1e-3)


@pytest.mark.parametrize("is_redirected", [True, False], ids=["redirected", "served"])
def test_a_consent_wall_on_every_url_leaves_no_reach(is_redirected):
    def wall(request):
        is_there = not is_redirected or request.path.startswith("/consent")
        return WALL if is_there else redirect(f"/consent?next={request.path}", 302)

    report = audit(LargeSite(POSTS, wall))
    assert (report.grade.letter, reach(report).share) == ("F", 0)
    assert not any("consent" in x.text for fix in report.fixes for x in fix.snippets)


def test_a_shell_is_lost_to_the_crawlers_that_do_not_render():
    shell = html('<div id="root">Loading...</div><script src="/app.js"></script>')
    report = audit(LargeSite(POSTS, lambda _: shell))
    for vendor in ("OpenAI", "Anthropic", "Perplexity"):
        assert (reach(report, vendor).share, lost(reach(report, vendor))) == (0, {"readable": 1})
    assert (reach(report).assumed, reach(report).low, report.grade.letter) == (1, 0, "C")


@pytest.mark.parametrize(
    ("answer", "stage"),
    [(redirect("/"), "served"), (html("<p>Sorry, that page was not found.</p>"), "readable")],
    ids=["redirect home", "soft 404"],
)
def test_articles_that_are_gone_with_a_success_are_lost(answer, stage):
    report = audit(LargeSite([*POSTS, *SHOP], under("/blog/", lambda _: answer)))
    assert (reach(report).share, lost(reach(report))) == (0.25, {stage: 0.75})
    assert (report.grade.letter, report.grade.score) == ("F", 25)


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


@pytest.mark.parametrize("target", ["http://staging.localhost/de{}", "/en{}"])
def test_pages_whose_canonical_is_another_page_are_lost(target):
    translated = under("/de/", lambda path: article(path, canonical(target.format(path[3:]))))
    report = audit(LargeSite([*numbered("de", 8), *numbered("en", 7)], translated))
    assert (lost(reach(report)), report.grade.score) == ({"usable": 0.5}, 50)
    assert serious(report) == {"canonical-faulty"}


def test_a_canonical_link_outside_the_head_is_ignored():
    report = audit(LargeSite(POSTS, under("/blog/", lambda x: article(x, body=canonical("/")))))
    assert (reach(report).share, report.grade.score, serious(report)) == (1, 100, set())


def test_a_sitemap_that_lists_only_another_host_is_a_problem():
    sitemaps = {"pages": [f"http://staging.localhost{path}" for path in POSTS]}
    report = audit(LargeSite(sitemaps, linked=POSTS[:10]))
    assert (serious(report), report.extent.source) == ({"sitemap-broken"}, "links")
    assert next(x.status for x in report.checks if x.rule == "sitemap-broken") == "failed"


def test_a_challenge_for_browsers_and_crawlers_is_no_all_clear():
    report = audit(LargeSite(POSTS, lambda x: None if is_from(x, "botstance") else CHALLENGE))
    assert (report.grade.score, reach(report).share) == (None, None)
    assert "reach-unknown" in serious(report)


def test_a_403_on_half_of_the_pages_loses_them():
    denied = under("/members/", lambda _: reply(b"Forbidden", 403))
    report = audit(LargeSite(["/about", *numbered("members", 2)], denied))
    assert (lost(reach(report)), report.grade.score) == ({"served": 0.5}, 50)


def test_a_wildcard_rule_that_matches_no_page_does_not_block_the_home_page():
    report = audit(LargeSite(POSTS, robots="User-agent: *\nDisallow: /*page\n"))
    assert (reach(report).share, report.grade.score, serious(report)) == (1, 100, set())


@pytest.mark.parametrize(
    ("firewall", "tokens", "denial"),
    [
        ("Wordfence", ["Googlebot"], reply(b"<p>Fake Google crawler blocked.</p>", 503)),
        ("Cloudflare", ["Googlebot", "bingbot"], reply(b"Blocked", 403, [("CF-Ray", "1-LHR")])),
    ],
)
def test_a_firewall_that_denies_impostors_leaves_their_reach_unknown(firewall, tokens, denial):
    report = audit(LargeSite(POSTS, lambda x: is_from(x, *tokens) and denial), SEARCH)
    assert (report.grade.score, report.policy.status) == (None, "unknown")
    assert (reach(report).share, reach(report, "OpenAI").share) == (None, 1)
    assert serious(report) == {"reach-unknown"} and firewall in report.grade.why
    assert report.fixes[0].clears == ["reach-unknown"] and report.fixes[0].snippets


@pytest.mark.parametrize("policy", [None, ANSWERS], ids=["meant", "against the policy"])
def test_nosnippet_shows_as_lost_reach_and_costs_only_against_a_policy(policy):
    quiet = under("/blog/", lambda path: article(path, NOINDEX.replace("noindex", "nosnippet")))
    report = audit(LargeSite([*numbered("blog", 19), *numbered("shop", 10)], quiet), policy)
    assert (reach(report).share, lost(reach(report, use="answers"))) == (1, {"usable": 0.63})
    assert [(x.detail, x.pages, x.meant) for x in report.lost_parts] == [
        ("nosnippet", 19, policy is None)
    ]
    verdict = report.policy and report.policy.status
    assert (report.grade.letter, verdict) == (("B", "broken") if policy else ("A", None))


def test_a_block_of_most_pages_gives_one_story():
    paths = [*numbered("products", 960), *numbered("blog", 39)]
    report = audit(LargeSite(paths, robots="User-agent: *\nDisallow: /products/\n"), SEARCH)
    assert (report.grade.letter, report.grade.score, report.policy.status) == ("F", 4, "broken")
    assert {each.share for each in report.reach if each.use == "search"} == {0.04}
    assert [(each.stage, each.pages) for each in report.lost_parts] == [("allowed", 960)]


def test_paywall_markup_is_never_to_be_removed(cli, tmp_path):
    data = {"@context": "https://schema.org", "@type": "NewsArticle", "isAccessibleForFree": False}
    markup = f'<script type="application/ld+json">{json.dumps(data)}</script>'

    def paywall(request):
        rest = "<p>The rest is for those who subscribe, and for Google.</p>" * 20
        if request.path in POSTS:
            return article(request.path, markup, rest * is_from(request, "Googlebot"))
        return None

    saved = tmp_path / "saved"
    with LargeSite(POSTS[:5], paywall) as site:
        done = cli("audit", site.url, "--allow", "answers", "--format", "json", "--save", saved)
    (report,) = done.records
    assert "isAccessibleForFree" in {each["detail"] for each in report["lost_parts"]}
    advice = [each["fix"] for each in report["findings"]]
    advice += [text for each in report["fixes"] for text in (each["title"], *each["notes"])]
    assert not any("isAccessibleForFree" in each for each in advice)
    for form in ("text", "markdown", "html"):
        out = cli("audit", saved, "--allow", "answers", "--all", "--format", form).prose.lower()
        assert "remove isaccessibleforfree" not in out


@pytest.mark.parametrize("echoes", [False, True], ids=["plain", "echoed"])
def test_secrets_in_a_probes_answers_are_not_kept(cli, tmp_path, echoes):
    token, key = "s3cr3tT0k3nValue", "k3yOfTheApiValue"

    def login(request):
        if request.path.startswith("/login"):
            form = f'<p>Sign in to go on with {token}.</p><a href="/in?token={token}">Go</a>'
            return html(form if echoes else "<p>Sign in.</p>", headers=[("X-Api-Key", key)])
        if is_from(request, "OAI-SearchBot"):
            return redirect(f"/login?token={token}", 302, [("X-Api-Key", key)])
        return article("/", headers=[("X-Api-Key", key)]) if request.path == "/" else None

    saved = tmp_path / "saved"
    with LargeSite(POSTS[:3], login) as site:
        texts = [cli("audit", site.url, "--format", "json", "--save", saved).out]
    texts += [cli("audit", saved, "--all", "--format", "html").out, repr(load_capture(saved))]
    texts.append(gzip.decompress(saved.read_bytes().partition(b"\n")[2]).decode())
    assert "/login" in texts[0]
    assert [(token in each, key in each) for each in texts] == [(False, False)] * 4


def test_a_meta_refresh_to_the_home_page_is_a_redirect():
    refresh = '<meta http-equiv="Refresh" content="0; URL=/">'
    site = LargeSite([*POSTS, *SHOP], under("/blog/", lambda x: article(x, refresh)))
    assert lost(reach(audit(site))) == {"served": 0.75}


def test_a_server_that_fails_now_and_then_loses_no_page():
    asked = Counter()

    def flaky(request):
        asked[request.path] += 1
        failures = int(request.path.rpartition("/")[2] or 0) % 3
        return reply(b"Bad gateway", 502) if asked[request.path] <= failures else None

    assert reach(audit(LargeSite(numbered("blog", 39), flaky))).share >= 0.95


def test_a_large_noindex_section_that_left_the_sitemap_is_a_problem():
    site = LargeSite(numbered("info", 4), under("/blog/", unlisted), linked=numbered("blog", 60))
    assert "page-noindex" in serious(audit(site))


def test_a_list_that_counts_by_offset_is_followed_to_its_end():
    posts = numbered("post", 400)

    def listing(request):
        if not request.path.startswith("/news"):
            return unlisted(request.path) if request.path in posts[40:] else None
        start = int(request.path.partition("=")[2] or 0)
        links = [f'<a href="{x}">Story {x}</a>' for x in posts[start : start + 10]]
        more = f'<a href="/news?offset={start + 10}">Older</a>' * (start < 390)
        return html("".join(links) + more) if links else None

    site = LargeSite({}, listing, linked=["/news"])
    site.paths.update(posts)
    # The home page, 40 pages of the list and 40 posts.
    assert reach(audit(site, pages=100)).share == pytest.approx(81 / 441, abs=0.1)


def test_the_changes_credit_a_mended_template_and_tell_a_shrunken_sitemap(cli, tmp_path):
    paths = [*numbered("blog", 180), *numbered("shop", 19)]
    with LargeSite(paths, under("/blog/", unlisted)) as site:
        cli("audit", site.url, "--pages", 20, "--save", tmp_path / "0.audit")
        site.fault = lambda _: None
        cli("audit", site.url, "--pages", 20, "--save", tmp_path / "1.audit")
        site.sitemaps = {"pages": ["/", *paths[180:]]}
        cli("audit", site.url, "--pages", 20, "--save", tmp_path / "2.audit")
    mended, shrunk = (
        botstance.diff(tmp_path / f"{n}.audit", tmp_path / f"{n + 1}.audit") for n in (0, 1)
    )
    assert [(x.rule, x.state) for x in mended.problems if x.severity == "error"] == [
        ("page-noindex", "fixed")
    ]
    assert (mended.delisted, shrunk.delisted) == (0, 0.9)


def test_pages_that_redirect_to_one_of_many_categories_are_one_loss():
    def retired(path):
        return redirect(f"/category/c{int(path.rpartition('/')[2]) % 45}")

    site = LargeSite([*numbered("shop", 450), *numbered("blog", 149)], under("/shop/", retired))
    site.paths.update(f"/category/c{number}" for number in range(45))
    assert [(each.stage, each.pages) for each in audit(site, pages=100).lost_parts] == [
        ("served", 450)
    ]


def test_a_page_that_is_listed_at_its_old_and_its_new_address_is_not_lost():
    moved = under("/20", lambda path: redirect(f"/blog/{path.rpartition('/')[2]}"))
    paths = [each for folder in ("2018", "2019", "blog") for each in numbered(folder, 10)]
    assert reach(audit(LargeSite(paths, moved))).share == 1


def test_an_error_that_quotes_a_number_is_no_text_of_its_own():
    def gone(path):
        return html(f"<p>Sorry, item 480{path[3:]} could not be found. It may have been sold.</p>")

    site = LargeSite([*numbered("p", 15), *numbered("blog", 4)], under("/p/", gone))
    assert lost(reach(audit(site))) == {"readable": 0.75}
