"""Cloudflare's expressions, in an evaluator that follows its documentation."""

import itertools
import time

import pytest
from agreement import BROWSERS, SAMPLES, Request, denies, guard_for
from export_cases import GPTBOT, HEADERS, LISTED, PRIVATE
from rules_language import blocker

from botstance.errors import InputError
from botstance.guard.export.build import model_of
from botstance.guard.export.cloudflare import DIALECT
from botstance.guard.export.cloudflare_expressions import covering
from botstance.registry import load_registry

FILES = pytest.mark.parametrize("file", ["any-plan.txt", "business.txt"])


def exported(guard, **options):
    return DIALECT.export(model_of(guard.rules, guard.verifier, **options))


@pytest.mark.parametrize("half", [0, 1])
def test_no_header_is_taken_for_a_bot_that_it_does_not_name(tmp_path, half):
    names = [each.token for each in load_registry().tokens] + ["HomeMadeBot", "Pinterest", "Edg"]
    robots = "".join(
        f"User-agent: {name}\nDisallow: {'/' * ((number + half) % 2)}\n"
        for number, name in enumerate(names)
    )
    guard = guard_for(robots, tmp_path)
    agents = [form.format(name) for name in names for form in HEADERS] + [*SAMPLES, *BROWSERS]
    # A header that names two bots may be held to the rules of either.
    requests = [Request("/", each, "10.0.0.1") for each in agents if ") AppEngine" not in each]
    served = [each for each in requests if not denies(guard, each)]
    for text in exported(guard).files.values():
        assert list(filter(blocker(text), served)) == []


@FILES
def test_the_longest_match_wins(tmp_path, file):
    rules = (
        "Disallow: /a\nAllow: /a/b\nDisallow: /a/b/c\nAllow: /*.pdf$\nDisallow: /x$y\nDisallow: /r"
    )
    guard = guard_for(f"User-agent: GPTBot\n{rules}", tmp_path)
    blocks = blocker(exported(guard).files[file])
    starts = ("/", "/a", "/%61/b", "/a/b/c", "/z/../a", "/x$y", "/x%24y", "/robots.txt")
    for start, end in itertools.product(starts, ("", ".pdf", "?q", "/d.pdf?q")):
        request = Request(start + end, GPTBOT, LISTED)
        assert blocks(request) == denies(guard, request), request


@FILES
def test_a_forgery_needs_a_fresh_list_and_a_public_address(tmp_path, file):
    made = time.strftime("%Y-%m-%dT00:00:00")
    dated = f'{{"creationTime": "{made}", "prefixes": [{{"ipv4Prefix": "192.0.2.0/24"}}]}}'
    lists = {"GPTBot": dated, "Google-Agent": LISTED, "Claude-User": LISTED}
    blocks = blocker(exported(guard_for(PRIVATE, tmp_path, lists)).files[file])
    assert blocks(Request("/", GPTBOT))
    assert not blocks(Request("/", GPTBOT), now=time.time() + 92 * 86_400)
    assert not blocks(Request("/robots.txt", GPTBOT))
    for address in (LISTED, "10.0.0.1", "104.16.0.1"):
        assert not blocks(Request("/", GPTBOT, address))
    assert blocks(Request("/", "Google-Agent"))
    assert not blocks(Request("/", "Google-Agent"), signed=True)
    assert not blocks(Request("/", "Claude-User (claude-code/2.1)"))


def test_what_does_not_fit_is_let_through_and_listed(tmp_path):
    rules = [f"{'Disallow' if n % 3 else 'Allow'}: /section{n}/*/page" for n in range(9000)]
    robots = "User-agent: GPTBot\nDisallow: /\n" + "\n".join(rules)
    networks = [f"23.{n // 100}.{n % 100 * 2}.0/24" for n in range(2000)]
    guard = guard_for(robots, tmp_path, {"GPTBot": "\n".join(networks)})
    files, left_out = exported(guard)
    for blocks in map(blocker, files.values()):
        assert not blocks(Request("/section3/x/page", GPTBOT, "23.19.198.1"))
        assert blocks(Request("/section1000/x/page", GPTBOT, "23.19.198.1"))
    for words in ("Too long for an expression: 1 rule for GPTBot", "widened", "The Free plan"):
        assert words in " ".join(left_out)


@FILES
def test_text_of_a_file_stays_text(tmp_path, file):
    robots = 'User-agent: GPTBot\nDisallow: /a" or ssl or "\nDisallow: /b\\\nDisallow: /c**%2A*'
    blocks = blocker(exported(guard_for(robots, tmp_path)).files[file])
    targets = ("/", '/a" or ssl or "', "/b%5C", "/c*", "/c")
    blocked = [each for each in targets if blocks(Request(each, GPTBOT, LISTED))]
    assert blocked == list(targets[1:4])


def test_a_dry_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="no dry run"):
        exported(guard_for(PRIVATE, tmp_path), dry_run=True)


def test_address_blocks_are_joined_and_widened_only_as_far_as_they_must():
    blocks = ["2001:db8::/48", "192.0.2.128/25", "192.0.2.0/25", "192.0.2.7/32", "192.0.0.0/24"]
    assert covering(blocks, 100) == ("{192.0.0.0/24 192.0.2.0/24 2001:db8::/48}", False)
    assert covering(blocks, 30) == ("{192.0.0.0/22 2001:db8::/46}", True)
