"""Two audits compared: nothing is fixed, gone or new without having been seen both times."""

import json
from datetime import date
from pathlib import Path

import pytest
from audit_captures import OPEN, ORIGIN, meta, page, served, site_of
from audit_sites import ROBOTS, files
from jsonschema import Draft202012Validator
from msgspec.structs import replace
from nginx import publish, serve_folder

import botstance
from botstance.audit.changes.audit_diff import compare_audits
from botstance.audit.changes.fill_gaps import at_origin
from botstance.registry import load_registry
from botstance.render.audit.changes import changes_headline
from botstance.site.capture import PageProbe, Probe, save_capture
from botstance.stance.capture import Capture, Failure

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "site" / "released-0.1.0.audit"
BAD = '<script type="application/ld+json">{bad</script>'
RULE = "json-ld-invalid"
MISSPELT = "User-agent: GPTBo\nDisallow: /\n"
TDM = "/.well-known/tdmrep.json"
RESERVED = {"tdmrep": [served(TDM, '[{"location": "/", "tdm-reservation": 1}]')]}


def capture(*pages, **rest):
    return site_of(page(), *pages, **rest).capture


def compared(old, new, policy=None):
    return compare_audits(old, new, load_registry(), date(2027, 1, 1), policy)


def problem(changes, rule=RULE):
    return next(each for each in changes.problems if each.rule == rule)


def late(path):
    return Capture(url=ORIGIN + path, final_url=ORIGIN + path, failure=Failure.TIMEOUT)


def probes(answer):
    robots = served("/robots.txt", OPEN)
    return [Probe(None, page(), robots), Probe("OAI-SearchBot", answer, robots)]


def test_a_mended_page_is_fixed_and_the_reverse_is_new():
    broken, mended = capture(page("/a", BAD)), capture(page("/a"))
    forward, backward = compared(broken, mended), compared(mended, broken)
    assert (problem(forward).state, forward.differs) == ("fixed", True)
    assert (problem(backward).state, problem(backward).why) == ("new", "")
    assert compared(broken, broken).differs is False


@pytest.mark.parametrize(
    "pages",
    [
        [],
        [late("/a")],
        [replace(page("/a"), truncated=True)],
        [served("/a", status=403)],
        [served("/a", status=404)],
        [served("/a", status=503)],
        [replace(page("/login"), url=ORIGIN + "/a")],
    ],
)
def test_a_page_that_was_not_read_again_proves_nothing(pages):
    changes = compared(capture(page("/a", BAD + meta("nosnippet"))), capture(*pages))
    assert (problem(changes).state, changes.count("fixed")) == ("unknown", 0)
    assert "/a" in problem(changes).why
    assert (changes.signals, changes.stances) == ([], [])
    assert changes.differs is not False


def test_a_smaller_sample_is_not_sold_as_progress():
    changes = compared(capture(page("/a", BAD)), capture())
    assert changes.differs is None
    assert changes.first.comparable_score == changes.second.comparable_score
    assert "explains the move" in changes_headline(changes)


def test_a_problem_on_a_page_read_for_the_first_time_may_be_old():
    changes = compared(capture(), capture(page("/a", BAD)))
    assert (problem(changes).state, changes.differs) == ("new", None)
    assert "first audit did not read /a" in problem(changes).why


@pytest.mark.parametrize(
    ("pages", "trend", "cleared", "spread"),
    [
        ([page("/a", BAD), page("/b"), page("/c")], "better", ["/b"], []),
        ([page("/a", BAD), page("/b", BAD), page("/c", BAD)], "worse", [], ["/c"]),
        ([page("/a", BAD), page("/b"), page("/c", BAD)], "changed", ["/b"], ["/c"]),
        ([page("/a", BAD), page("/c"), page("/d", BAD)], "same", [], []),
    ],
)
def test_a_problem_moves_only_on_pages_read_both_times(pages, trend, cleared, spread):
    old = capture(page("/a", BAD), page("/b", BAD), page("/c"))
    found = problem(compared(old, capture(*pages)))
    assert (found.trend, found.cleared, found.spread) == (trend, cleared, spread)


def test_a_change_on_every_page_shows_though_the_sample_moved():
    sound = capture(page("/a"), page("/b"))
    broken = capture(page("/a", BAD), page("/c", BAD))
    found = problem(compared(sound, broken))
    assert (found.state, found.why) == ("new", "")
    changes = compared(broken, sound)
    assert (problem(changes).state, problem(changes).cleared) == ("unknown", ["/a"])
    assert changes.differs


def test_a_new_refusal_shows_though_more_sections_were_probed():
    sections = [PageProbe(None, page("/a")), PageProbe("OAI-SearchBot", served("/a", status=403))]
    new = capture(page("/a"), probes=probes(served("/", status=403)), section_probes=sections)
    changes = compared(capture(page("/a"), probes=probes(page())), new)
    assert problem(changes, "server-refuses-allowed-bot").why == ""
    assert [(each.before, each.after) for each in changes.answers] == [("served", "refused")]
    assert {(each.before, each.after) for each in changes.stances} == {("open", "closed")}


def test_a_new_refusal_is_not_lent_to_the_audit_that_probed_fewer_pages():
    paths = [f"/shop/{at}" for at in range(12)]

    def probed(count, answer):
        sections = [PageProbe(None, page(x)) for x in paths[:count]]
        sections += [PageProbe("OAI-SearchBot", answer(x)) for x in paths[:count]]
        return capture(*map(page, paths), probes=probes(page()), section_probes=sections)

    changes = compared(probed(3, page), probed(12, lambda path: served(path, status=403)))
    assert changes.comparable_points == changes.second.grade.score - changes.first.grade.score < 0


def test_a_broken_page_that_now_times_out_is_no_better():
    changes = compared(capture(served("/a", status=500)), capture(late("/a")))
    assert problem(changes, "page-unreachable").trend != "better"


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_site_that_is_down_or_parked_has_fixed_nothing(status):
    side_files = RESERVED | {"llms.txt": [served("/llms.txt", status=404)]}
    old = capture(
        page("/a", BAD), robots=MISSPELT, files=side_files, probes=probes(served("/", status=403))
    )
    down = site_of(
        served("/", status=status),
        robots=served("/robots.txt", status=status),
        files={role: [served(each[0].url, status=status)] for role, each in side_files.items()},
    )
    changes = compared(old, down.capture)
    assert [each.rule for each in changes.problems if each.state == "fixed"] == []
    assert (changes.reservations, changes.answers) == ([], [])
    assert changes.differs is (True if status == 404 else None)


@pytest.mark.parametrize(
    ("again", "state"), [(probes(page()), "fixed"), (probes(late("/")), "unknown"), ([], "unknown")]
)
def test_a_refusal_ends_only_when_the_crawler_is_served(again, state):
    changes = compared(capture(probes=probes(served("/", status=403))), capture(probes=again))
    assert problem(changes, "server-refuses-allowed-bot").state == state
    assert [(each.before, each.after) for each in changes.answers] == [("refused", "served")] * (
        state == "fixed"
    )


def test_a_section_is_open_again_only_if_it_was_probed_again():
    def probed(*answers):
        pairs = zip((None, "OAI-SearchBot"), answers, strict=False)
        sections = [PageProbe(*pair) for pair in pairs]
        return capture(page("/a"), probes=probes(page()), section_probes=sections)

    old = probed(page("/a"), served("/a", status=403))
    for new, state in (
        (probed(page("/a"), page("/a")), "fixed"),
        (probed(page("/a"), late("/a")), "unknown"),
        (probed(), "unknown"),
    ):
        changes = compared(old, new)
        assert problem(changes, "server-refuses-allowed-bot").state == state
        assert len(changes.answers) == (state == "fixed")


def test_a_refusal_that_became_a_challenge_is_still_there():
    challenge = served("/", status=403, headers=[("cf-mitigated", "challenge")])
    old = capture(probes=probes(served("/", status=403)))
    changes = compared(old, capture(probes=probes(challenge)))
    assert (problem(changes, "challenge-page").state, changes.count("fixed")) == ("remaining", 0)


@pytest.mark.parametrize(("file", "gone"), [(served(TDM, status=404), 1), (late(TDM), 0)])
def test_a_reservation_goes_only_when_its_file_does(file, gone):
    changes = compared(capture(files=RESERVED), capture(files={"tdmrep": [file]}))
    assert [each.present for each in changes.reservations] == [False] * gone


def test_a_signal_that_moves_to_a_header_is_no_change():
    old = capture(page("/a", meta("noindex")))
    assert not compared(old, capture(page("/a", headers=[("X-Robots-Tag", "noindex")]))).signals
    (lost,) = compared(old, capture(page("/a"))).signals
    assert (lost.page, lost.signal, lost.present) == (ORIGIN + "/a", "noindex", False)


def test_a_move_to_www_is_one_site_and_another_host_is_not():
    old = capture(page("/a", BAD))
    moved = "https://www.site.example"
    assert problem(compared(old, at_origin(capture(page("/a")), moved))).state == "fixed"
    assert problem(compared(old, at_origin(capture(), moved))).state == "unknown"
    other = compared(old, at_origin(capture(page("/a")), "https://other.example"))
    assert (other.same_site, problem(other).state) == (False, "unknown")
    assert "two different sites" in changes_headline(other)


def test_a_policy_is_met_only_by_a_robots_txt_that_was_read():
    policy = botstance.load_policy(refuse="training")
    meeting = botstance.apply(OPEN.encode(), policy).body.decode()
    for robots, state in ((meeting, "fixed"), (late("/robots.txt"), "unknown")):
        changes = compared(capture(), capture(robots=robots), policy)
        assert problem(changes, "policy-broken").state == state


def test_the_command_on_a_site_that_was_mended(cli, tmp_path):
    old, new = tmp_path / "january", tmp_path / "february.txt"
    with serve_folder(tmp_path, files(BAD, ROBOTS + MISSPELT)) as site:
        cli("audit", site.url, "--save", old)
        publish(tmp_path, site.url, files(robots=ROBOTS + "User-agent: GPTBot\nDisallow: /\n"))
        cli("audit", site.url, "--save", new)
        live = cli("diff", new, site.url)
    assert (live.status, "Only robots.txt was compared" in live.prose) == (0, True)

    result = cli("diff", old, "-", "--format", "json", stdin=new.read_bytes())
    (record,) = result.records
    assert result.status == 1
    assert {"token": "GPTBot", "witness": "/", "before": True, "after": False} in record["changes"]
    fixed = {each["rule"] for each in record["problems"] if each["state"] == "fixed"}
    assert fixed >= {RULE, "near-miss-token"}
    Draft202012Validator(
        json.loads((ROOT / "docs/schemas/diff-audits.json").read_bytes())
    ).validate(record)
    for form in ("text", "markdown", "html"):
        assert "The grade rose" in cli("diff", old, new, "--format", form).out
    assert "backwards in time" in cli("diff", new, old).prose
    assert RULE not in cli("diff", old, new, "--ignore", RULE, "--format", "json").out


def test_an_audit_saved_by_the_release_opens(cli):
    assert cli("diff", RELEASED, RELEASED).status == 0
    found = botstance.diff(RELEASED, RELEASED.read_bytes())
    assert (type(found), found.differs) == (botstance.AuditChanges, False)


@pytest.mark.parametrize("form", ["json", "html", "text", "markdown"])
def test_a_report_is_no_capture(cli, tmp_path, form):
    report = tmp_path / "report"
    cli("audit", RELEASED, "--format", form, "-o", report)
    result = cli("diff", report, report)
    assert (result.status, "audit --save" in result.err) == (2, True)


def test_bad_input_is_named(cli, tmp_path, write):
    saved = tmp_path / "saved"
    save_capture(capture(), saved)
    damaged = write(saved.read_bytes()[:-20], "damaged")
    for arguments, cause in (
        ([saved, damaged], "is damaged"),
        ([saved, saved, "-o", saved], "also an input"),
        ([saved, saved, "--reading", "strict"], "standard reading"),
        ([saved, write(OPEN), "--refuse", "training"], "two saved audits"),
    ):
        result = cli("diff", *arguments)
        assert (result.status, cause in result.err) == (2, True)
