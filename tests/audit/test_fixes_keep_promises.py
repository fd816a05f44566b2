"""Fixes are made on a live site, which is then audited again and compared."""

from datetime import date

import pytest
from audit_sites import OPEN, LargeSite, article, is_from, numbered, under, unlisted
from servers import redirect, reply

from botstance.audit.changes.audit_diff import compare_audits
from botstance.audit.many.standing import overall_reach
from botstance.audit.report import audit_report
from botstance.net.settings import FetchSettings
from botstance.registry import load_registry
from botstance.site.visit import capture_site

pytestmark = pytest.mark.usefixtures("few_probes")

REGISTRY, DAY = load_registry(), date(2027, 1, 1)
PRODUCTS, POSTS = numbered("products", 100), numbered("blog", 5)
NO_PRODUCTS = "User-agent: *\nDisallow: /products/\n"
CLOSED = "User-agent: *\nDisallow: /\n"


def visit(site):
    return capture_site([site.url], REGISTRY, FetchSettings())


def audit(site):
    return audit_report(visit(site), REGISTRY, DAY, None)


def compared(old, new):
    return compare_audits(old, new, REGISTRY, DAY, None)


def searching(report):
    return {each.vendor: each.share for each in report.reach if each.use == "search"}


def denied_to(token):
    return lambda request: is_from(request, token) and reply(b"Forbidden", 403)


FAULTS = {
    "page-noindex": under("/blog/", unlisted),
    "page-redirected": under("/news/", lambda _: redirect("/")),
    "page-unreachable": under("/help/", lambda _: reply(b"Gone", 404)),
    "canonical-faulty": under("/de/", lambda x: article(x, '<link rel="canonical" href="/">')),
    "server-refuses-allowed-bot": denied_to("OAI-SearchBot"),
}


@pytest.mark.parametrize(
    ("sizes", "robots", "rules", "order"),
    [
        (
            {"blog": 8, "products": 4, "news": 3, "help": 2, "de": 1, "shop": 1},
            NO_PRODUCTS,
            list(FAULTS)[:4],
            ["page-noindex", "sitemap-lists-closed-urls", *list(FAULTS)[1:4]],
        ),
        (
            {"products": 12, "blog": 1, "shop": 6},
            NO_PRODUCTS,
            ["page-noindex", "server-refuses-allowed-bot"],
            ["sitemap-lists-closed-urls", "server-refuses-allowed-bot", "page-noindex"],
        ),
    ],
    ids=["faults apart", "faults that overlap"],
)
def test_fixes_come_by_reach_and_win_what_they_promise(sizes, robots, rules, order):
    left = {rule: FAULTS[rule] for rule in rules}
    paths = [path for folder, size in sizes.items() for path in numbered(folder, size)]

    def fault(request):
        return next(filter(None, (each(request) for each in reversed(left.values()))), None)

    with LargeSite(paths, fault, robots) as site:
        last = audit(site)
        fixes = [each for each in last.fixes if each.reach]
        assert [each.clears[0] for each in fixes] == order
        for fix in fixes:
            if fix.diff:
                site.robots = fix.snippets[0].text
                assert all(each.after for each in fix.changes)
            else:
                del left[fix.clears[0]]
            now = audit(site)
            assert now.grade.score - last.grade.score == fix.points
            won = overall_reach(now.reach) - overall_reach(last.reach)
            assert won == pytest.approx(fix.reach, abs=1e-3)
            last = now
    assert (last.grade.score, overall_reach(last.reach)) == (100, 1)
    advice = " ".join(text for each in fixes for text in (each.title, *each.notes)).lower()
    assert not any(each in advice for each in ("sitemap", " block those", " block them"))


def test_a_gain_on_pages_that_were_not_read_says_so():
    with LargeSite([*PRODUCTS, *POSTS], robots=NO_PRODUCTS) as site:
        assert any("not read" in each for each in audit(site).fixes[0].notes)


def test_taking_blocked_pages_out_of_the_sitemap_mends_nothing():
    with LargeSite([*PRODUCTS, *POSTS], robots=NO_PRODUCTS, linked=PRODUCTS[:40]) as site:
        old = visit(site)
        site.sitemaps = {"pages": ["/", *POSTS]}
        new = visit(site)
    first, second = (audit_report(each, REGISTRY, DAY, None) for each in (old, new))
    assert first.fixes[0].clears == ["sitemap-lists-closed-urls"] and first.fixes[0].diff
    assert (first.grade.letter, second.grade.letter) == ("F", "F")
    assert second.fixes[0].clears == ["linked-pages-blocked"] and second.fixes[0].diff
    changes = compared(old, new)
    assert (changes.count("fixed"), changes.count("new"), changes.reach) == (0, 0, [])
    assert "better" not in {each.trend for each in changes.problems}
    assert changes.first.comparable_score == changes.second.comparable_score


def test_the_file_for_a_leftover_block_lets_every_search_crawler_in():
    with LargeSite(POSTS, robots=CLOSED) as site:
        first = audit(site)
        site.robots = first.fixes[0].snippets[0].text
        again = audit(site)
    assert (set(searching(first).values()), set(searching(again).values())) == ({0}, {1})
    assert (first.fixes[0].points, first.fixes[0].reach, len(again.pages)) == (100, 1, 6)
    assert any("training" in each for each in first.fixes[0].notes)


@pytest.mark.parametrize(
    "robots",
    [
        f"User-agent: OAI-SearchBot\nDisallow: /\n\n{CLOSED}",
        f"User-agent: Googlebot\nUser-agent: OAI-SearchBot\nDisallow: /\n\n{OPEN}",
    ],
    ids=["its own group", "a shared group"],
)
def test_the_file_leaves_an_ai_crawlers_block_and_says_so(robots):
    with LargeSite(POSTS, robots=robots) as site:
        fix = audit(site).fixes[0]
        site.robots = fix.snippets[0].text
        again = audit(site)
    assert [vendor for vendor, share in searching(again).items() if share < 1] == ["OpenAI"]
    assert any("ChatGPT" in each for each in fix.notes) and again.grade.score == 100


@pytest.mark.parametrize(
    ("fault", "rule", "block"),
    [
        (denied_to("OAI-SearchBot"), "server-refuses-allowed-bot", "OAI-SearchBot\nDisallow: /"),
        (denied_to("-SearchBot"), "server-refuses-allowed-bot", "OAI-SearchBot\nDisallow: /"),
        (under("/blog/", unlisted), "page-noindex", "bingbot\nDisallow: /"),
        (under("/blog/", unlisted), "page-noindex", "*\nDisallow: /blog/1"),
        (under("/blog/", unlisted), "page-noindex", "*\nDisallow: /blog/"),
        (FAULTS["page-unreachable"], "page-unreachable", "*\nDisallow: /help/"),
    ],
    ids=["the crawler", "one of two", "one engine", "some pages", "all pages", "broken pages"],
)
def test_a_problem_is_no_better_for_being_blocked(fault, rule, block):
    with LargeSite([*POSTS, *numbered("help", 2)], fault) as site:
        old = visit(site)
        site.robots = f"{OPEN}\nUser-agent: {block}\n"
        changes = compared(old, visit(site))
    (problem,) = (each for each in changes.problems if each.rule == rule)
    assert (problem.state, problem.trend, problem.cleared) == ("remaining", "same", [])
    assert changes.count("fixed") == 0
