import json
from datetime import UTC, datetime
from importlib import import_module

import pytest

from botstance.audit.report import audit_report
from botstance.edit.apply import apply_policy
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.site.capture import SiteCapture
from botstance.site.parsed_site import Site
from botstance.site.reservations import reservations
from botstance.stance.capture import Capture
from botstance.stance.parsed import parse_file

NOW = datetime(2027, 1, 1, tzinfo=UTC)
ORIGIN = "https://a.test"
CHECKS = [
    "reserved_in_prose_only",
    "reservation_not_enforced",
    "reservations_conflict",
    "reservation_invalid",
    "reservation_breaks_policy",
    "reservation_missing",
]
REFUSING = Policy({"training": REFUSE})
OPEN = "User-agent: *\nAllow: /\n"
SAYS_NO = "User-agent: *\nContent-Signal: ai-train=no\nAllow: /\n"
CLAUSE = "You may not use this site to train AI models."
TERMS = f"<html><body><p>{CLAUSE}</p></body></html>"
RESERVED = '[{"location": "/", "tdm-reservation": 1}]'
UNRESERVED = RESERVED.replace("1", "0")


def refusing(robots=OPEN):
    return apply_policy(parse_file(robots), REFUSING, NOW.date()).body.decode()


def rsl(inside):
    content = f'<content url="/"><license>{inside}</license></content>'
    return f'<rsl xmlns="https://rslstandard.org/rsl">{content}</rsl>'


def served(path, body, headers=()):
    """A number in place of the body is an error status."""
    status, body = (body, "") if isinstance(body, int) else (200, body)
    return Capture(
        body.encode(errors="surrogateescape"), ORIGIN + path, ORIGIN + path, status, tuple(headers)
    )


def site_of(robots=OPEN, headers=(), policy=None, **files):
    roles = {name.replace("_", "."): body for name, body in files.items()}
    capture = SiteCapture(
        target=ORIGIN,
        origin=ORIGIN,
        started_at=NOW,
        robots=served("/robots.txt", robots),
        pages=[served("/", "<html><body>Home</body></html>", headers)],
        files={role: [served(f"/{role}", body)] for role, body in roles.items()},
    )
    return Site(capture, parse_file("").fallbacks.registry, NOW.date(), policy)


def found(*arguments, **options):
    site = site_of(*arguments, **options)
    return [
        (name, problem)
        for name in CHECKS
        for problem in import_module(f"botstance.audit.checks.{name}").check(site)
    ]


def only(expected, *arguments, **options):
    ((name, problem),) = found(*arguments, **options)
    assert name == expected
    return problem


def test_sound_sites_are_quiet():
    assert found(tdmrep=404, ai_txt="<html>Not found</html>") == []
    assert found(tdmrep=UNRESERVED, policy=Policy({"training": ALLOW})) == []
    assert found(refusing(SAYS_NO), legal=TERMS, tdmrep=RESERVED, policy=REFUSING) == []


def test_prose_only_is_quoted_and_its_fix_clears_it():
    problem = only("reserved_in_prose_only", legal=TERMS)
    assert problem.severity is None
    assert CLAUSE in problem.evidence[0]
    file, header = problem.snippets
    assert found(refusing(), legal=TERMS, tdmrep=file.text) == []
    assert found(refusing(), [tuple(header.text.split(": "))], legal=TERMS) == []


def test_prose_only_is_a_note_when_some_are_blocked():
    problem = only("reserved_in_prose_only", "User-agent: GPTBot\nDisallow: /\n", legal=TERMS)
    assert problem.severity == "note"
    assert "GPTBot" not in problem.tokens


@pytest.mark.parametrize("files", [{"legal": TERMS}, {"tdmrep": RESERVED}])
def test_an_unknown_robots_txt_proves_nothing(files):
    assert found(503, **files) == []
    assert len(found(404, **files)) == 1


@pytest.mark.parametrize(
    "signal",
    [
        {"tdmrep": RESERVED},
        {"headers": [("TDM-Reservation", "1")]},
        {"headers": [("Content-Usage", "train-ai=n")]},
        {"ai_txt": "User-Agent: *\nDisallow: *\n"},
        {"licence": rsl('<prohibits type="usage">ai-all</prohibits>')},
    ],
)
def test_not_enforced_until_robots_txt_refuses(signal):
    assert "GPTBot" in only("reservation_not_enforced", **signal).tokens
    assert found(refusing(), **signal) == []


def test_not_enforced_leaves_a_robots_line_to_lint():
    assert found(SAYS_NO, tdmrep=RESERVED) == []


def test_a_reserved_section_needs_only_that_section_closed():
    section = RESERVED.replace('"/"', '"/paid/"')
    assert only("reservation_not_enforced", tdmrep=section).severity == "note"
    assert found("User-agent: *\nDisallow: /paid/\n", tdmrep=section) == []


def test_a_paid_licence_is_a_note():
    paid = rsl('<permits type="usage">ai-train</permits><payment type="crawl"/>')
    assert only("reservation_not_enforced", licence=paid).severity == "note"


@pytest.mark.parametrize(("agent", "agents"), [("", ()), ("*", ()), ("GPTBot", ("gptbot",))])
def test_a_license_line_is_global_or_its_groups(agent, agents):
    robots = f"User-agent: {agent}\n" * bool(agent) + f"License: {ORIGIN}/licence\n"
    site = site_of(robots, licence=rsl('<prohibits type="usage">ai-train</prohibits>'))
    assert [each.agents for each in reservations(site)] == [agents]


def test_cloudflares_header_against_robots_txt_has_no_winner():
    header = ("Content-Signal", "ai-train=yes, search=yes, ai-input=yes")
    problem = only("reservations_conflict", refusing(SAYS_NO), [header], tdmrep=RESERVED)
    assert "No standard" in problem.message
    assert "Cloudflare" in problem.fix
    assert found(refusing(SAYS_NO), [("Content-Signal", "ai-train=no")]) == []


def test_content_usage_names_its_winner():
    robots = "User-agent: *\nContent-Usage: train-ai=n\n"
    problem = only("reservations_conflict", robots, [("Content-Usage", "train-ai=y")])
    assert "reservation win" in problem.message


def test_tdmrep_zero_against_a_refusal():
    assert only("reservations_conflict", SAYS_NO, tdmrep=UNRESERVED).lines == [2]
    only("reservations_conflict", refusing(), tdmrep=UNRESERVED, legal=TERMS)


def test_precedence_and_matching_exceptions_are_no_conflict():
    assert found(refusing(), [("tdm-reservation", "0")], tdmrep=RESERVED) == []
    file = '[{"location": "/open/", "tdm-reservation": 0}, ' + RESERVED[1:]
    assert found(SAYS_NO + "Content-Signal: /open/ ai-train=yes\n", tdmrep=file) == []


@pytest.mark.parametrize("file", [RESERVED[1:-1], RESERVED.replace("1", '"yes"'), RESERVED[:-1]])
def test_invalid_tdmrep_is_cleared_by_its_snippet(file):
    problem = only("reservation_invalid", refusing(), tdmrep=file, policy=REFUSING)
    assert found(refusing(), tdmrep=problem.snippets[0].text, policy=REFUSING) == []


@pytest.mark.parametrize(
    "signal",
    [
        {"licence": "<rsl"},
        {"licence": 404},
        {"headers": [("tdm-reservation", "true")]},
        {"headers": [("Content-Usage", "train-ai=no")]},
    ],
)
def test_other_invalid_signals(signal):
    only("reservation_invalid", **signal)


def test_a_signal_against_the_policy_is_one_finding():
    robots = refusing(SAYS_NO)
    problem = only("reservation_breaks_policy", robots, tdmrep=UNRESERVED, policy=REFUSING)
    assert found(robots, tdmrep=problem.snippets[0].text, policy=REFUSING) == []
    only("reservation_breaks_policy", tdmrep=RESERVED, policy=Policy({"training": ALLOW}))


def test_missing_is_cleared_by_a_file_with_the_policys_exceptions():
    policy = Policy({"training": Wish("refuse", ("/press/",))})
    (file,) = only("reservation_missing", refusing(), tdmrep=404, policy=policy).snippets
    assert "/press/" in file.text
    assert found(refusing(), tdmrep=file.text, policy=policy) == []
    assert found(refusing(), tdmrep=503, policy=policy) == []


def proposed_robots(*arguments, **options):
    site = site_of(*arguments, **options)
    fixes = audit_report(site.capture, site.registry, NOW.date(), None).fixes
    [text] = [each.text for fix in fixes for each in fix.snippets if each.where == "/robots.txt"]
    return text


@pytest.mark.parametrize(
    ("entries", "terms", "is_spared"),
    [
        ([("/press/", 0), ("/", 1)], 404, True),
        ([("/", 1), ("/press/", 0)], 404, False),
        ([("/press/paid/", 1), ("/press/", 0), ("/", 1)], 404, False),
        ([("/press/", 0), ("/", 1)], TERMS, False),
        ([("/x\nAllow: /press/", 0), ("/", 1)], 404, False),
    ],
)
def test_the_proposed_file_spares_what_the_site_leaves_free(entries, terms, is_spared):
    tdmrep = json.dumps([{"location": path, "tdm-reservation": value} for path, value in entries])
    robots = parse_file(proposed_robots(tdmrep=tdmrep, legal=terms))
    assert robots.allowed("/press/paid/a", "GPTBot") == is_spared
    assert not robots.allowed("/news/a", "GPTBot")


def test_the_proposed_file_keeps_a_rule_that_is_not_utf_8():
    robots = parse_file(proposed_robots("User-agent: *\nDisallow: /caf\udce9\n", tdmrep=RESERVED))
    assert not robots.allowed("/caf%E9", "Googlebot")
    assert robots.allowed("/cafe", "Googlebot")
