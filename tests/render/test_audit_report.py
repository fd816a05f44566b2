"""The report that a client gets, from captures built by hand."""

import hashlib
import html
import re
from datetime import UTC, datetime

import pytest
from audit_captures import ORIGIN, page, served, site_of
from audit_sites import CLAUSE
from msgspec.structs import replace
from stores import site, store_of

from botstance.render import terminal
from botstance.render.brand import LARGEST_LOGO
from botstance.site.capture import Gap, save_capture

SOUND = f"User-agent: *\nDisallow: /cart\n\nSitemap: {ORIGIN}/sitemap.xml\n"
FAULTY = SOUND + "\nUser-agent: Googlebot\nAllow: /\n\nUser-agent: GPTBot\nDisallow: /\n"
SVG = b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>'
PATHS = ["/", *(f"/{each}" for each in range(8))]
NAME = "site.example-ai-crawler-audit-2027-01-01"


@pytest.fixture
def saved(tmp_path):
    def save(robots=SOUND, pages=PATHS, head=""):
        urls = "".join(f"<url><loc>{ORIGIN}/{each}</loc></url>" for each in ["", *range(339)])
        sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
        files = {"sitemap": [served("/sitemap.xml", sitemap)]}
        read = [page(path, head) for path in pages]
        files["legal"] = [page("/terms", body=CLAUSE)] if robots == FAULTY else []
        save_capture(site_of(*read, robots=robots, files=files).capture, tmp_path / "site.audit")
        return tmp_path / "site.audit"

    return save


@pytest.fixture
def narrow_terminal(monkeypatch):
    monkeypatch.setattr(terminal, "width", lambda: 80)


@pytest.mark.parametrize("robots", [SOUND, FAULTY])
def test_a_nearly_clean_audit_fits_a_terminal(cli, saved, narrow_terminal, robots):
    lines = cli("audit", saved(robots)).out.splitlines()
    assert len(lines) <= (35 if robots == SOUND else 45) and max(map(len, lines)) <= 80
    assert "SHA-256" in cli("audit", saved(robots), "--all").out


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_each_problem_appears_once_and_no_flag_does(cli, saved, monkeypatch, output_format):
    monkeypatch.setattr(terminal, "width", lambda: 10_000)
    capture = saved(FAULTY, head='<meta name="robots" content="noindex">')
    findings = cli("audit", capture, "--format", "json").records[0]["findings"]
    out = cli("audit", capture, "--all", "--format", output_format).out
    out = out.rpartition("</style>")[2].replace("&#39;", "'")
    assert len(findings) > 3
    # A step on page one links to its problem by title.
    after_page_one = out.partition("What was read")[2]
    assert {after_page_one.count(each["title"]) for each in findings} == {1}
    assert not re.search(r"\s--[a-z]|`botstance|\bL\d|(open|blocked)\\?[*!?]", out)


def test_page_one_has_the_answer(cli, saved):
    out = cli("audit", saved(FAULTY), "--format", "markdown").out
    first = out.partition("\n## ")[0]
    assert re.search(r"Grade [A-F]: \d+ of 100", first)
    for words in ("Your refusals hold", "AI training is blocked for OpenAI", "9 of the 340 pages"):
        assert words in first
    assert "\n1. " in first


def test_a_robots_fix_is_a_diff_with_the_whole_file_folded(cli, saved):
    out = cli("audit", saved(FAULTY), "--format", "html").out
    assert "<ins>+Disallow: /cart" in out
    assert re.search(r"<details[^>]*><summary>The whole file.*?User-agent: GPTBot", out, re.S)


def test_a_policy_that_the_file_mends_in_part_points_to_the_file(cli, saved):
    capture = saved(SOUND + "\nUser-agent: PerplexityBot\nDisallow: /\n")
    policy = "--refuse", "training", "--allow", "search"
    out = cli("audit", capture, *policy, "--format", "markdown").out
    assert "1. Publish the corrected robots.txt. *Mends part of problem 1*" in out
    assert "**Fix:** Start with the change to robots.txt" in out


def test_with_no_page_there_is_no_grade_and_no_all_clear(cli, saved):
    out = cli("audit", saved(pages=()), "--refuse", "training", "--format", "markdown").out
    for words in ("No grade", "No page could be read", "What could not be checked", "your policy"):
        assert words in out
    assert "Nothing needs fixing" not in out and "No problem" not in out


def test_the_record_quotes_what_the_site_reserves(cli, saved):
    out = cli("audit", saved(FAULTY), "--refuse", "training", "--all", "--format", "markdown").out
    assert "lawyers" not in cli("audit", saved(FAULTY), "--format", "markdown").out
    record = out.partition("## For your lawyers")[2]
    for words in (
        "Training: refused.",
        hashlib.sha256(FAULTY.encode()).hexdigest(),
        "2027-01-01 00:00:00 UTC",
        "> Disallow: /\n",
        "line 10 for GPTBot",
        "> You may not use the content",
        f"{ORIGIN}/terms",
    ):
        assert words in record


def test_the_record_quotes_a_rule_as_it_is_written(cli, saved):
    line = "disallow:/über # no mining"
    out = cli("audit", saved(f"User-agent: GPTBot\n{line}\n"), "--all", "--format", "html").out
    assert f"<blockquote>{line}</blockquote>" in html.unescape(out)


def test_text_to_copy_for_many_pages_shares_one_fold(cli, saved):
    out = cli("audit", saved(), "--format", "html").out
    card = out.partition('<article id="canonical-missing"')[2].partition("</article>")[0]
    assert (card.count("<details"), card.count("<pre")) == (1, 9)


def test_many_unread_pages_hide_no_other_gap(cli, tmp_path):
    gaps = [Gap("pages", f"/{each}: HTTP 503") for each in range(40)] + [Gap("tdmrep", "HTTP 500")]
    save_capture(replace(site_of(robots=SOUND).capture, gaps=gaps), tmp_path / "site.audit")
    out = cli("audit", tmp_path / "site.audit", "--format", "html").out
    assert "and 37 more" in out and "tdmrep.json: HTTP 500" in out
    assert re.search(r"In short</h3>\s*<ul><li>", out)


@pytest.mark.parametrize("status", [404, 503])
def test_an_error_page_has_no_digest(cli, saved, status):
    capture = saved(served("/robots.txt", SOUND, status))
    assert cli("audit", capture, "--format", "json").records[0]["record"]["sha256"] is None


def midnight(day):
    return day and f"{datetime.fromisoformat(day).replace(tzinfo=UTC):%Y-%m-%dT%H:%M:%SZ}"


@pytest.mark.parametrize(
    ("captures", "since", "differed", "words"),
    [
        ([], None, None, "no earlier capture"),
        ([(SOUND, None, 200), (SOUND, "2027-02-01", 200)], None, None, "no earlier capture"),
        ([(SOUND, "2026-12-01", 200)], "2026-12-01", None, "may be older"),
        ([(SOUND, "2026-01-01", 200), ("#", "2026-06-01", 200)], None, "2026-06-01", "Only this"),
        (
            [(SOUND, "2026-01-01", 200), (SOUND, "2026-02-01", 404), (SOUND, "2026-12-22", 200)],
            "2026-12-22",
            "2026-02-01",
            "10 days",
        ),
        ([(SOUND, "2026-01-01", 200), ("", "2026-06-01", 503)], "2026-01-01", None, "1 other"),
    ],
)
def test_in_force_goes_only_as_far_as_the_captures(
    cli, saved, tmp_path, captures, since, differed, words
):
    entries = [site("site.example", body, day, status=status) for body, day, status in captures]
    store = store_of(tmp_path / "store", [site("other.example", SOUND, "2020-01-01"), *entries])
    arguments = "audit", saved(), "--census", store, "--format"
    run = cli(*arguments, "json").records[0]["record"]["in_force"]
    assert (run["since"], run["differed_at"]) == (midnight(since), midnight(differed))
    assert words in cli(*arguments, "markdown").out


def test_a_folder_gets_a_branded_page_named_after_site_and_day(cli, saved, tmp_path):
    (tmp_path / "logo.svg").write_bytes(SVG)
    brand = "--agency", "<b>&Co", "--logo", tmp_path / "logo.svg"
    assert cli("audit", saved(), *brand, "-o", f"{tmp_path}/reports/").status == 0
    out = (tmp_path / "reports" / f"{NAME}.html").read_text("utf-8")
    assert f"<title>{NAME}</title>" in out and "Prepared by &lt;b&gt;&amp;Co" in out
    assert '<img class="logo" src="data:image/svg+xml;base64,' in out and "<script" not in out
    cli("audit", saved(), "--format", "markdown", "-o", tmp_path / "reports")
    assert (tmp_path / "reports" / f"{NAME}.md").is_file()


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (None, "cannot read the logo"),
        (b"GIF89a", "not a whole PNG"),
        (b"\x89PNG\r\n\x1a\ncut short", "not a whole PNG"),
        (b"<html><svg xmlns='http://www.w3.org/2000/svg'>", "not a whole PNG"),
        pytest.param(SVG.ljust(LARGEST_LOGO + 1), "over 2 MB", id="large"),
    ],
)
def test_a_bad_logo_is_named(cli, saved, tmp_path, image, words):
    if image:
        (tmp_path / "logo.png").write_bytes(image)
    result = cli("audit", saved(), "--logo", tmp_path / "logo.png")
    assert (result.status, words in result.err) == (2, True)


def test_the_report_never_replaces_the_logo(cli, saved, tmp_path):
    logo = tmp_path / "logo"
    logo.write_bytes(SVG)
    assert (cli("audit", saved(), "--logo", logo, "-o", logo).status, logo.read_bytes()) == (2, SVG)
