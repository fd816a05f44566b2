"""How an audit's reach is shown: on page one, among rivals, in an index and between audits."""

import re
from datetime import UTC, date, datetime

import pytest
from audit_captures import ORIGIN, meta, page, served, site_of
from browsing import chromium
from msgspec.structs import replace

from botstance.audit.changes.audit_diff import ReachChange, compare_audits
from botstance.audit.many.index_rows import AuditRun, Movement, SiteSummary
from botstance.audit.many.standing import public_grade, standing_of
from botstance.audit.report import audit_report
from botstance.registry import load_registry
from botstance.render.audit.changes import changes_document, changes_headline
from botstance.render.audit.index import index_csv, index_page, index_text
from botstance.render.audit.report import audit_document
from botstance.render.audit.rivals import standing_addition
from botstance.render.brand import Brand
from botstance.render.cells import Percent
from botstance.render.formats import render

DAY = date(2027, 1, 1)
NOW = datetime(2027, 1, 1, tzinfo=UTC)
PATHS = ["/", *(f"/shop/{each}" for each in range(19)), *(f"/news/{each}" for each in range(10))]
HOSTILE = "<img src=x onerror=alert(1)> `a`"


def capture(rules="", shop=""):
    urls = "".join(f"<url><loc>{ORIGIN}{each}</loc></url>" for each in PATHS)
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
    pages = [page(path, shop * ("shop" in path)) for path in PATHS]
    robots = f"Sitemap: {ORIGIN}/sitemap.xml\nUser-agent: *\nDisallow: /cart\n{rules}"
    files = {"sitemap": [served("/sitemap.xml", sitemap)]}
    return site_of(*pages, robots=robots, files=files).capture


def report(**options):
    return audit_report(capture(**options), load_registry(), DAY, None)


def shown(audit, output_format="markdown", **options):
    text = "\n".join(
        render(audit_document(audit, load_registry(), False, **options), output_format)
    )
    return " ".join(text.split()) if output_format == "text" else text


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.004, "<1%"), (0.625, "62%"), (0.999, "99%"), (1, "100%")]
)
def test_rounding_hides_no_loss(share, text):
    assert str(Percent(share)) == text


def test_a_block_of_google_extended_costs_gemini_and_not_ai_overviews():
    out = shown(report(rules="User-agent: Google-Extended\nDisallow: /"), "text")
    assert "Gemini grounding can use none" in out and "AI Overviews" not in out
    both = report(rules="User-agent: Google-Extended\nDisallow: /", shop=meta("nosnippet"))
    assert "nosnippet keeps 63% out of AI Overviews and AI Mode" in shown(both, "text")


def test_a_sound_site_gets_its_all_clear_with_what_it_covers():
    out = shown(report())
    for words in ("No problem", "Nothing needs fixing", "not asked under crawlers' names"):
        assert words in out


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_a_meant_loss_is_on_page_one(output_format):
    first = shown(report(shop=meta("nosnippet")), output_format).partition("We read")[0]
    for words in ("can use 37% of your pages", "Withheld on purpose", "nosnippet (63%"):
        assert words in first
    assert "No problem" not in first and "Nothing needs fixing" not in first


def test_a_block_tells_one_story():
    out = shown(report(rules="Disallow: /shop/"))
    assert "Search: all 10 products can use 37% of your pages." in out
    assert f"`{'#' * 7}{'b' * 13}`" in out and "Wins back 63% of your overall reach" in out
    assert "Search is open" not in out and "about permission, not reach" in out


def test_unknown_reach_has_its_reason_and_no_all_clear():
    audit = report()
    lost = {"share": None, "unseen": 1, "why": "a firewall denied the probe"}
    rows = [replace(x, **lost) if x.vendor == "Apple" else x for x in audit.reach]
    out = shown(replace(audit, reach=rows))
    assert out.count("How many pages Siri can use is unknown: a firewall denied the probe.") == 1
    assert "No problem" not in out and "Nothing needs fixing" not in out


@pytest.mark.parametrize("output_format", ["markdown", "html"])
def test_a_lost_page_is_shown_as_text(output_format):
    audit = report(shop=meta("noindex"))
    parts = [replace(x, title=HOSTILE, text=HOSTILE, detail=HOSTILE) for x in audit.lost_parts]
    out = shown(replace(audit, lost_parts=parts), output_format)
    assert "gets HTTP 200" in out and out.count("onerror") == 3
    assert not re.search(r"(?<!\\)<img|<code>a</code>", out)


def test_a_client_with_a_fault_gets_no_first_place():
    own = public_grade("Oak", report(rules="Disallow: /news/"))
    rival = replace(public_grade("Elm", report(rules="Disallow: /shop/")), origin="https://elm")
    addition = standing_addition(standing_of(own, [], [rival]))
    assert "gets no place" in addition.lines[0]
    assert re.search(r"Oak \(you\) \| C \d+ \| 67% \| 67%", shown(report(), additions=[addition]))


def test_a_diff_leads_with_reach_and_has_fixed_problems_in_the_past():
    sides = capture(shop=meta("noindex")), capture(rules="User-agent: OAI-SearchBot\nDisallow: /")
    changes = compare_audits(*sides, load_registry(), DAY, None)
    assert changes_headline(changes).startswith("Reach fell from 100% to 0% of the pages for ChatG")
    out = "\n".join(render(changes_document(changes, Brand("Harbour")), "markdown"))
    assert "Prepared by Harbour" in out and "has gone" in out and "tag keeps" not in out


def row(name, **moves):
    same = Movement(since=NOW, letter="A", score=100, points=0, comparable_points=0, fixed=0, new=0)
    facts = {"line": 1, "sectors": [], "role": "client", "note": "", "error": "", "resumed": False}
    grade = {"letter": "A", "score": 100, "reach": 1.0}
    return SiteSummary(target=name, name=name, movement=replace(same, **moves), **facts, **grade)


@pytest.fixture
def run():
    move = ReachChange("OpenAI", "search", "ChatGPT search", 1, 0, "allowed", "blocked", True)
    dark = replace(row("ash", went_dark=True, points=None), score=None, why_no_grade="it hangs")
    sites = [row("oak"), row("elm", reach=[move]), dark]
    return AuditRun(number=2, started_at=NOW, folder="runs/002", sites=sites)


def test_losses_lead_the_index_and_count_as_down(run):
    for out in (
        "\n".join(index_text(run, "index.html")),
        index_page(run, None).partition("<main")[2],
    ):
        assert re.findall(r"\b(ash|elm|oak)\b", out)[0] == "ash"
        assert out.index("went dark") < out.index("lost reach") < out.index("same")
        assert "2 down" in out and "it hangs" in out and out.count("No problem") == 1
    assert index_csv(run).count(",down,") == 2


def test_on_a_phone_and_on_paper(run):
    audit = report(
        rules="Disallow: /news/\nUser-agent: PerplexityBot\nDisallow: /", shop=meta("nosnippet")
    )
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 320, "height": 640})
        for text in (index_page(run, None), shown(audit, "html")):
            tab.set_content(text)
            edges = "(all) => all.map((each) => each.getBoundingClientRect().right)"
            assert max(tab.eval_on_selector_all("td.words, .meters li", edges)) <= 320
            tab.goto("about:blank")
        tab.set_content(text)
        # A sheet of US Letter, less its margins.
        tab.set_viewport_size({"width": 702, "height": 942})
        tab.emulate_media(media="print")
        summary = tab.locator("#summary").bounding_box()
        assert summary["y"] + summary["height"] < 942
