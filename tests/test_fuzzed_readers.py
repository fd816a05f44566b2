"""Damaged inputs, which a reader takes or refuses with `InputError`. Nothing else is raised."""

from contextlib import suppress
from datetime import date

import pytest
from fuzzing import damaged

from botstance import InputError, apply, fix, load_policy, load_registry, run_lint
from botstance.logs.reader import LogReader
from botstance.policy.model import ALLOW, REFUSE, Policy
from botstance.signals.legal import clauses, legal_links
from botstance.signals.page import read_page
from botstance.signals.preferences import read_declaration
from botstance.signals.rsl import read_rsl
from botstance.signals.tdmrep_and_ai_txt import read_ai_txt, read_tdmrep
from botstance.stance.parsed import parse_file
from botstance.verification.list_formats import list_text, read_ranges

TODAY = date(2027, 1, 1)
ROBOTS = [
    b"User-agent: *\nDisallow: /a\nAllow: /a/b$\nCrawl-delay: 10\nContent-Signal: search=yes\n\n"
    b"User-agent: GPTBot/1.2\nUser-agent: Googlebot\nDisalow: /x\nDisallow: /*.b$\n"
    b"Disallow: /*.b$ # twice\nSitemap: https://a.example/s.xml\n",
    b"\xef\xbb\xbfDisallow: /b\r\nUser-agent: ClaudeBot, CCBot\r\n\r\nDisallow: https://a.example/a"
    b"\r\nUser-agent: Applebot\rAllow: /\rUser-agent: other Disallow: /\nDisallow a /b\nAllow: /a*",
]
PATHS = ["/", "/a", "/a/b", "/a/x.b", "/b", "/x", "/%C3%A9"]
BYSTANDERS = ["Googlebot", "Applebot", "bingbot", "other"]
TRAINERS = ["GPTBot", "ClaudeBot", "CCBot"]
PAGE = (
    b'<meta charset="utf-8"><base href="https://a.example:443/x/"><meta name="robots" content="'
    b'noai, max-snippet:20"><link rel="canonical" href="/c"><script type="application/ld+json">'
    b'{"@graph":[{"isAccessibleForFree":"False","n":1}]}</script><a href="/terms">Terms</a>'
)
HEADERS = (
    b'Content-Type: text/html; charset=iso-8859-1\nLink: <https://a.example:1/c>; rel="canonical"\n'
    b"X-Robots-Tag: googlebot: noindex, max-snippet: 5\ntdm-reservation: 1\ntdm-policy: /p"
)
RSL = (
    b'<?xml version="1.0" encoding="UTF-8"?><rsl xmlns="https://rslstandard.org/rsl"><content url='
    b'"/a*"><license><permits type="usage">search</permits><payment type="crawl"><amount currency='
    b'"USD">0.01</amount></payment></license></content></rsl>'
)
RANGES = [
    b'{"version":1,"prefixes":[{"ipv4Prefix":"192.0.2.0/25"},{"ipv6Prefix":"2001:db8::/48"}]}',
    b'version = 1\n[[prefix_sets]]\nname = "a"\nipv4_prefixes = ["192.0.2.0/24"]\n',
    b"# ours\n192.0.2.1\n192.0.2.0/24, a\n192.0.2.4-192.0.2.9",
]
LOG_FORMATS = [
    b'log_format main escape=json \'$remote_addr [$time_local] "$request" "$http_user_agent"\';',
    rb'LogFormat "%h [%{%d/%b/%Y:%H:%M:%S %z}t] \"%r\" %>s \"%{User-agent}i\"" short',
]


def text(data):
    return data.decode(errors="surrogateescape")


def headed_page(data):
    headers = [line.partition(":")[::2] for line in text(data).split("\n")]
    return legal_links(read_page("https://a.example/", headers, PAGE))


def preferences(data):
    return [read_declaration(each, text(data)) for each in ("Content-Signal", "Content-Usage")]


READERS = {
    "page": (lambda data: legal_links(read_page("https://a.example/", [], data)), [PAGE]),
    "headers": (headed_page, [HEADERS]),
    "tdmrep": (
        read_tdmrep,
        [b'[{"location":"/a/*","tdm-reservation":1,"tdm-policy":"https://a.example/p"}]'],
    ),
    "rsl": (read_rsl, [RSL]),
    "ai.txt": (read_ai_txt, ROBOTS),
    "preferences": (preferences, [b"/a search=yes, ai-train=no", b'train-ai=n;a=1, x=(1 "a" @1)']),
    "clauses": (
        lambda data: clauses(text(data)),
        [b"You may not:\n(a) use it to train AI models."],
    ),
    "ranges": (lambda data: read_ranges(list_text(data), "GPTBot"), RANGES),
    "lint": (lambda data: run_lint(data, as_of=TODAY), ROBOTS),
}


@pytest.mark.parametrize(("read", "samples"), READERS.values(), ids=READERS)
def test_damage_raises_nothing_unforeseen(read, samples):
    taken = 0
    for data in damaged(samples, 300):
        with suppress(InputError):
            read(data)
            taken += 1
    assert taken > 30


@pytest.mark.parametrize("page", [PAGE, PAGE.upper()])
def test_a_page_may_be_cut_off_anywhere(page):
    headers = [("Content-Type", "text/html")]
    assert all(
        read_page("https://a.example/", headers, page[:end]).is_html for end in range(len(page))
    )


def test_a_damaged_log_format_is_used_or_refused(write):
    log = write('192.0.2.7 [04/Mar/2025:07:06:07 +0200] "GET / HTTP/1.1" "GPTBot"\n', "access.log")
    hits = 0
    for data in damaged(LOG_FORMATS, 600):
        with suppress(InputError):
            reader = LogReader(str(log), load_registry(), text(data))
            hits += sum(map(len, reader.batches()))
    assert hits > 0


def test_a_log_format_whose_variables_are_outside_it_is_refused(cli, write):
    result = cli("logs", write("x\n"), "--offline", "--log-format", "log_format '$remote_addr';")
    assert (result.status, "holds no variable" in result.err) == (2, True)


@pytest.mark.parametrize("form", ['{{"version": {}}}', "version = {}\n[[prefix_sets]]"])
def test_an_endless_number_in_a_range_list_is_refused(form):
    with pytest.raises(InputError, match="number that is too long"):
        read_ranges(form.format("9" * 5000), "GPTBot")


@pytest.mark.parametrize("load", [load_policy, load_registry])
def test_endless_nesting_in_toml_is_refused(write, load):
    with pytest.raises(InputError, match="not valid TOML"):
        load(write("a = " + "[" * 5000, "deep.toml"))


@pytest.mark.parametrize("load", [load_policy, load_registry])
def test_a_huge_file_given_for_toml_is_refused(write, load):
    with pytest.raises(InputError, match="larger than 16 MiB"):
        load(write(b"#" * (17 << 20), "huge.toml"))


def verdicts(body, tokens, reading="standard"):
    robots = parse_file(body, reading)
    return [robots.allowed(path, token) for path in PATHS for token in tokens]


def test_safe_fixes_of_a_damaged_file_change_no_verdict_and_settle():
    for body in damaged(ROBOTS, 40):
        fixed = fix(body, as_of=TODAY).body
        assert fix(fixed, as_of=TODAY).body == fixed
        for reading in ("standard", "strict", "google"):
            tokens = BYSTANDERS + TRAINERS
            assert verdicts(fixed, tokens, reading) == verdicts(body, tokens, reading)


def test_a_fix_that_another_makes_safe_is_made_in_the_same_run():
    body = b"User-agent: CCBot Disallow: /\nAllow: /\nUser-agent: CCBot D: ] x\n"
    fixed = fix(body + b"User-agent: *\nDisallow: /a\n", as_of=TODAY)
    assert (sorted(fixed.applied), fixed.held_back) == (["invalid-token", "joined-records"], [])


def test_a_group_for_a_prefix_of_its_name_does_not_hide_that_applebot_follows_googlebot():
    policy = Policy({"search": ALLOW}, {}, {"Googlebot": REFUSE})
    edited = parse_file(apply(b"User-agent: Apple\nDisallow:\n", policy, as_of=TODAY).body)
    assert (edited.allowed("/", "Googlebot"), edited.allowed("/", "Applebot")) == (False, True)


def test_refusing_training_in_a_damaged_file_changes_nothing_else():
    edits = 0
    for body in damaged(ROBOTS, 60):
        with suppress(InputError):
            edited = apply(body, load_policy(refuse="training"), as_of=TODAY).body
            assert not any(verdicts(edited, TRAINERS))
            assert verdicts(edited, BYSTANDERS) == verdicts(body, BYSTANDERS)
            edits += 1
    assert edits > 40
