"""The grade on model-labelled sites that a real nginx serves, and on the same sites once fixed."""

import re
import subprocess
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
from audit_sites import CLAUSE, ROBOTS, page
from nginx import publish, serve_folder
from web_servers import program

import botstance
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.grading.checklist import CHECKED
from botstance.audit.grading.weights import LEAKS, LEAKS_ON_PATHS
from botstance.policy.model import ALLOW, REFUSE, Policy
from botstance.site import probing
from botstance.site.probing import MOST_PART_PROBES

pytestmark = pytest.mark.usefixtures("few_probes")

STORIES = [f"/stories/{number}" for number in range(10)]
PATHS = ["/", "/terms", *STORIES, *(f"/shop/{number}" for number in range(8))]
NOINDEX = '<meta name="robots" content="noindex">'
APP = '<!doctype html><title>Oak</title><div id="app"></div><script src="/app.js"></script>'
CLOSED = "User-agent: *\nDisallow: /\n\nSitemap: {origin}/sitemap.xml\n"
SLIPS = """User-agent: AdsBot-Gogle
Disallow: /

User-agent: YandexBot
Crawl-delay: 5
Disallow: /print"""
EVERY_CRAWLER = "bot|spider|-user|-agent|meta-|index|mistral"


def name_of(path):
    return "index.html" if path == "/" else f"{path[1:]}.html"


def tagged(head, paths=PATHS):
    return {name_of(path): page(path, head) for path in paths}


def ruled(rules):
    return {"robots.txt": f"{ROBOTS}\n{rules}\n"}


def refusing(names, under=""):
    rule = f'if ($http_user_agent ~* "^(?!.*botstance).*({names})") {{ return 403; }}'
    return f"location {under} {{ {rule} try_files $uri.html =404; }}" if under else rule


URLS = "".join(f"<url><loc>{{origin}}{path}</loc></url>" for path in PATHS)
SOUND = tagged("") | {
    "robots.txt": ROBOTS,
    "sitemap.xml": f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{URLS}</urlset>',
}

BASKET = tagged(NOINDEX, ["/basket"]) | {
    "index.html": page("/", body='<a href="/basket">Basket</a><a href="/shop/1">Shop</a>'),
    "robots.txt": "User-agent: *\nDisallow: /cart\n",
    "sitemap.xml": "<!doctype html><title>Not found</title>",
}


class Case(NamedTuple):
    letter: str
    about: str
    files: dict | tuple = ()
    config: str = ""
    policy: Policy | None = None


# From sound to invisible.
SITES = [
    Case("A", "Sound"),
    Case(
        "A",
        "Blocks OpenAI by name",
        ruled("User-agent: GPTBot\nUser-agent: OAI-SearchBot\nDisallow: /"),
    ),
    Case("A", "`noindex` on a basket that no sitemap lists", BASKET),
    Case(
        "A",
        "Blocked for all, and the policy refuses search",
        {"robots.txt": CLOSED},
        "",
        Policy({"search": REFUSE}),
    ),
    Case(
        "A", "Broken JSON-LD on every page", tagged('<script type="application/ld+json">{</script>')
    ),
    Case("A", "A misspelt ad bot, and two slips for Yandex", ruled(SLIPS)),
    Case("A", "`noindex` on one page of 20", tagged(NOINDEX, STORIES[:1])),
    Case("A", "`noindex` on the home page", tagged(NOINDEX, ["/"])),
    Case("B", "The server denies OAI-SearchBot", config=refusing("OAI-SearchBot")),
    Case("B", "robots.txt blocks bingbot", ruled("User-agent: bingbot\nDisallow: /")),
    Case("B", "The block of GPTBot is misspelt", ruled("User-agent: GPTBo\nDisallow: /")),
    Case("C", "No page has text without JavaScript", dict.fromkeys(map(name_of, PATHS), APP)),
    Case("C", "Only the terms refuse AI training", {"terms.html": page("/terms", body=CLAUSE)}),
    Case("C", "`noindex` on half of the pages", tagged(NOINDEX, STORIES)),
    Case(
        "D",
        "The policy refuses training, and nothing stops it",
        policy=Policy({"training": REFUSE}),
    ),
    Case("F", "robots.txt blocks Googlebot", ruled("User-agent: Googlebot\nDisallow: /")),
    Case("F", "The server denies Googlebot and bingbot", config=refusing("Googlebot|bingbot")),
    Case("F", "`noindex` on every page", tagged(NOINDEX)),
    Case("F", "The server denies every crawler", config=refusing(EVERY_CRAWLER)),
    Case("F", "`Disallow: /` for all", {"robots.txt": CLOSED}),
]
# Of each of those: the grade, then access, content and refusals.
SCORES = [
    (100, 100, 100, None),
    (100, 100, 100, 100),
    (100, 100, 100, None),
    (100, 100, 100, 100),
    (99, 100, 100, None),
    (97, 100, 100, 99),
    (96, 100, 96, None),
    (96, 100, 96, None),
    (89, 89, 100, None),
    (89, 90, 100, None),
    (85, 100, 100, 70),
    (71, 100, 71, None),
    (65, 100, 100, 30),
    (64, 100, 64, None),
    (50, 100, 100, 0),
    (38, 39, 100, None),
    (34, 34, 100, None),
    (27, 100, 27, None),
    (0, 0, 100, None),
    (0, 0, 100, 100),
]


def run(url, policy=None):
    return botstance.run_audit(url, policy=policy, as_of=date(2027, 1, 1))


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """Audits the sound site with these changes. Many fixes lead to one site, which is read once."""
    reports = {}

    def report_on(files=(), config="", policy=None):
        files = SOUND | dict(files)
        key = frozenset(files.items()), config, repr(policy)
        if key not in reports:
            with serve_folder(tmp_path_factory.mktemp("site"), files, config) as site:
                reports[key] = run(site.url, policy)
        return reports[key]

    return report_on


def serious(report):
    return {each.rule for each in report.findings if each.severity != "note"}


def scores(report):
    return [each.score for each in report.grade.scores]


def status(report, rule):
    return next(each.status for each in report.checks if each.rule == rule)


@pytest.fixture
def reports(audit):
    return {case.about: audit(*case[2:]) for case in SITES}


def test_every_rule_says_what_it_checks():
    assert {*LEAKS, *LEAKS_ON_PATHS} <= set(AUDIT_RULES.rules)
    assert sorted(rule for each in CHECKED.values() for rule in each) == list(AUDIT_RULES.rules)


def test_the_grade_puts_the_sites_in_order(reports):
    grades = [reports[case.about].grade for case in SITES]
    assert [each.letter for each in grades] == [case.letter for case in SITES]
    assert all(better.score >= worse.score for better, worse in pairwise(grades))


def test_each_site_has_its_scores_and_the_manual_shows_some(reports):
    found = {about: (each.grade.score, *scores(each)) for about, each in reports.items()}
    assert list(found.values()) == SCORES
    manual = (Path(__file__).parents[2] / "docs/reference/grade.md").read_text("utf-8")
    shown = re.findall(r"^\| (.*) \| ([A-F] \d+) \|$", manual, re.M)
    grades = {about: f"{x.grade.letter} {x.grade.score}" for about, x in reports.items()}
    assert shown and set(shown) <= grades.items()


def made(fix, report, files, folder):
    """The files once the fix is made: its snippets pasted, or its instruction followed."""
    changed = {}
    if fix.diff:
        publish(folder, report.origin, {"robots.txt": files["robots.txt"]})
        old = folder / "www/robots.txt"
        subprocess.run(
            [program("patch"), old], input=fix.diff.encode(), check=True, capture_output=True
        )
        assert old.read_text("utf-8") == fix.snippets[0].text
    for snippet in fix.snippets:
        if re.fullmatch(r"/\S+(, if .*)?", snippet.where):
            name = snippet.where[1:].partition(",")[0]
            changed[name] = snippet.text.replace(report.origin, "{origin}")
        elif "json-ld-invalid" in fix.clears:
            name = name_of(snippet.where.rpartition(" ")[2])
            changed[name] = re.sub("<script.*</script>", lambda _, s=snippet: s.text, files[name])
    for finding in report.findings:
        paths = [url.removeprefix(report.origin) for url in finding.urls]
        if finding.rule in fix.clears and finding.rule in ("page-noindex", "page-expired"):
            changed |= {name_of(x): re.sub("<meta[^>]*>", "", files[name_of(x)]) for x in paths}
        elif finding.rule in fix.clears and finding.rule == "sitemap-broken":
            assert "<loc>" in fix.title
            changed["sitemap.xml"] = re.sub(
                "(?<=<url>)[^<]+", r"<loc>\g<0></loc>", files["sitemap.xml"]
            )
        elif finding.rule in fix.clears and finding.rule == "empty-without-javascript":
            changed |= tagged("", paths)
    return files | changed


EXPIRED = '<meta name="robots" content="unavailable_after: 2020-01-01">'
CLOAK = f"""set $tag ""; if ($http_user_agent ~ Googlebot) {{ set $tag '{NOINDEX}'; }}
sub_filter "</head>" "$tag</head>";"""
UNLISTED = [
    Case("A", "One expired page", tagged(EXPIRED, STORIES[:1])),
    Case("F", "Every page expired", tagged(EXPIRED)),
    Case("A", "No <loc>", {"sitemap.xml": re.sub("</?loc>", "", SOUND["sitemap.xml"])}),
    Case("F", "noindex by header", config="add_header X-Robots-Tag noindex;"),
    Case("F", "noindex for Google", tagged(NOINDEX.replace("robots", "googlebot"))),
    Case("F", "noindex sent only to Googlebot", config=CLOAK),
    Case("B", "noindex, and search refused", tagged(NOINDEX), "", Policy({"search": REFUSE})),
]


@pytest.mark.parametrize("case", SITES[4:] + UNLISTED, ids=lambda case: case.about)
def test_each_fix_clears_its_findings_and_wins_its_points(audit, case, tmp_path):
    files, config = SOUND | dict(case.files), case.config
    first = audit(files, config, case.policy)
    score = first.grade.score
    assert score < 100 and first.grade.letter == case.letter
    for fix in (each for each in first.fixes if each.points or each.diff):
        files = made(fix, first, files, tmp_path)
        config = "" if {"server-refuses-allowed-bot", "page-noindex"} & {*fix.clears} else config
        again = audit(files, config, case.policy)
        assert serious(again).isdisjoint(fix.clears)
        assert again.grade.score - score == fix.points
        score = again.grade.score
    assert (serious(again), score) == (set(), 100)


HUGE = page("/about", body=f"<p>More.</p><!--{' ' * 2_400_000}-->" + NOINDEX)
CHALLENGE = "location ~ ^/(?!robots) { add_header cf-mitigated challenge always; return 403; }"


@pytest.mark.parametrize(
    ("files", "config", "path"),
    [
        ({}, "location ~ ^/(?!robots) { return 403; }", ""),
        ({}, CHALLENGE, ""),
        ({"about.html": HUGE}, "", "/about"),
        ({}, "", "/robots.txt"),
    ],
    ids=["refused", "challenged", "over the size limit", "no web page"],
)
def test_with_too_little_read_there_is_no_grade(cli, tmp_path, files, config, path):
    with serve_folder(tmp_path, SOUND | files, config) as site:
        plain = cli("audit", site.url + path, "--format", "json", "--save", tmp_path / "saved")
    gated = cli("audit", tmp_path / "saved", "--allow", "search", "--format", "json")
    report = gated.records[0]
    assert (plain.status, gated.status, report["policy"]["status"]) == (3, 3, "unknown")
    assert [each["score"] for each in [report["grade"], *report["grade"]["scores"]]] == [None] * 4
    checks = {each["rule"]: each["status"] for each in report["checks"]}
    assert (checks["page-noindex"], checks["dead-pattern"]) == ("not-run", "passed")
    assert not any(each["points"] for each in report["fixes"])


def test_pages_that_are_denied_beside_others_that_are_served_are_lost(audit):
    report = audit(config="location ~ ^/(stories|shop) { return 403; }")
    assert (report.grade.score, report.grade.deductions[0].rule) == (10, "page-unreachable")


def test_without_robots_txt_nothing_is_scored(audit):
    report = audit(config="location = /robots.txt { return 503; }")
    assert (report.grade.score, scores(report)) == (None, [None] * 3)
    assert (report.fixes[0].clears, status(report, "dead-pattern")) == (
        ["robots-unreachable"],
        "not-run",
    )


def test_a_server_that_refuses_the_audit_too_still_fails(audit):
    config = f'if ($http_user_agent ~* "{EVERY_CRAWLER}") {{ return 403; }}'
    report = audit(config=config)
    assert (report.grade.letter, scores(report)[:2]) == ("F", [0, None])


def test_one_cause_is_charged_once(audit):
    blocked = ruled("User-agent: bingbot\nDisallow: /")
    tags = tagged('<meta name="bingbot" content="noindex">')
    report = audit(blocked, refusing("bingbot"), Policy({"search": ALLOW, "answers": ALLOW}))
    assert [each.points for each in report.grade.deductions if each.points] == [11]
    assert audit(tags, refusing("bingbot")).grade.score == 89


def test_a_section_costs_its_share(audit, monkeypatch):
    monkeypatch.setattr(probing, "MOST_PART_PROBES", MOST_PART_PROBES)
    report = audit(config=refusing("Googlebot", "/stories/"))
    assert (report.grade.score, report.pages_known) == (100 - 56 // 2, 20)


def test_a_cdn_that_refuses_only_a_forged_engine_is_no_failure(audit):
    cdn = "add_header cf-ray 1 always;"
    assert audit(config=cdn + refusing("Googlebot")).grade.score is None
    # Nothing that the three engines get can raise this one above an F.
    assert audit(tagged(NOINDEX), cdn + refusing("Googlebot")).grade.letter == "F"


def test_the_slightest_breach_of_a_policy_gets_no_a(audit):
    report = audit(policy=Policy(tokens={"PetalBot": REFUSE}))
    assert (report.policy.status, report.grade.score, report.fixes[0].points) == ("broken", 89, 11)


def test_the_share_counts_pages_that_a_finding_does_not_list(tmp_path):
    paths = [f"/more/{number}" for number in range(30)]
    with serve_folder(tmp_path, SOUND | tagged(NOINDEX, paths)) as site:
        assert botstance.run_audit(*(site.url + path for path in paths)).grade.score == 27


def test_a_check_that_could_not_run_has_not_passed(reports):
    sound = reports["Sound"]
    assert {status(sound, rule) for rule in ("hosts-differ", "page-signal-breaks-policy")} == {
        "not-run"
    }
    assert status(sound, "server-refuses-allowed-bot") == "passed"
    assert all(bool(each.why) == (each.status != "passed") for each in sound.checks)


def test_a_tag_against_the_policy_costs_what_it_ends(audit):
    policy = Policy({"search": ALLOW, "answers": ALLOW})
    assert audit(tagged(NOINDEX), policy=policy).grade.score == 27
    nosnippet = tagged(NOINDEX.replace("noindex", "nosnippet"))
    assert audit(nosnippet, policy=policy).grade.letter == "B"
