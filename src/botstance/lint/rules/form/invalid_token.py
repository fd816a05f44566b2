"""A User-agent line does not hold exactly one crawler name.

A token is `*`, or letters, digits, `_` and `-`. Google reads a value up to the first other
character, and strict parsers match nothing. So in a list (`GPTBot, CCBot`) every name but the first
is lost, a whole User-Agent header names `Mozilla`, and `*bot` is no wildcard. A version after the
token (`GPTBot/1.2`) works for lenient parsers only.
"""

import re
from collections.abc import Iterator

from botstance._util.wording import listed, shortened
from botstance.edit.splice import Edit, line_end_of
from botstance.findings.problem import Label, Problem, Repair, new_value
from botstance.lint.context import Context
from botstance.lint.example_paths import missed_path
from botstance.lint.malformed import MalformedAgent
from botstance.registry import Token

SEVERITY = "error"
WHY = "A crawler that does not find its own name ignores the rules that were written for it."
BAD = "User-agent: GPTBot, CCBot\nDisallow: /\n"
GOOD = "User-agent: GPTBot\nUser-agent: CCBot\nDisallow: /\n"

# A star with only punctuation or bytes that are not UTF-8 around it.
_STRAY_STAR = re.compile(r"[^\w*]*+\*(?:\\x\w\w|\W)*+")


def check(context: Context) -> Iterator[Problem]:
    for odd in context.malformed_agents:
        if odd.near is not None or odd.padded is not None:
            continue
        if lost := [token for token in odd.buried if not context.judge.is_named(token)]:
            yield _buried(context, odd, lost)
        elif not odd.agent.token() and _STRAY_STAR.fullmatch(odd.value):
            yield _spoilt_wildcard(context, odd)
        elif not odd.agent.token():
            yield _nameless(odd)
        else:
            yield _cut_short(context, odd)


def _buried(context: Context, odd: MalformedAgent, lost: list[Token]) -> Problem:
    tokens = [token.token for token in lost]
    bound = (context.judge.binding(token).rules for token in lost)
    missed = (missed_path(odd.agent.group, each, context.budget) for each in bound)
    witness = next(filter(None, missed), None)

    # The block lists that such names come from also hold crawlers that no vendor runs.
    is_in_use = any(token.status == "current" or token.purpose == "training" for token in lost)

    def edits() -> list[Edit]:
        is_list = "/" not in odd.value and "(" not in odd.value
        names = re.split("[,;|]", odd.value) if is_list else []
        names = [name.strip() for name in names if name.strip()]
        if len(names) < 2:
            first = odd.agent.token()
            names = [first] * (first == "*" or bool(context.registry.token(first)))
        names = list({name.lower(): name for name in [*names, *tokens]}.values())
        joint = line_end_of(context.robots) + b"User-agent: "
        text = joint.join(name.encode() for name in names)
        return [Edit(odd.line.value_start, odd.line.value_end, text)]

    words = re.sub("[,;|]", " ", odd.value.lower()).split()
    affects = frozenset([odd.agent.token().lower(), *words, *map(str.lower, tokens)])
    return Problem(
        f"Crawlers read only the start of `{shortened(odd.value, 60)}`, so the group does not "
        f"bind {listed(tokens, 3)}.",
        "Give each crawler a User-agent line that holds its token alone.",
        [Label(odd.line.number, "more than one token")],
        Repair(edits, affects) if odd.value == odd.line.value() else None,
        witness=witness,
        tokens=tokens,
        severity="error" if witness and is_in_use else "note",
        cause=tokens[0],
    )


def _spoilt_wildcard(context: Context, odd: MalformedAgent) -> Problem:
    wildcard = context.robots.wildcard()
    group = odd.agent.group
    witness = None if wildcard.lines else missed_path(group, wildcard.rules, context.budget)
    return Problem(
        f"`{shortened(odd.value, 60)}` is not `*` alone, so the line binds no crawler.",
        "Write `*` with nothing around it.",
        [Label(odd.line.number, "did you mean *?")],
        new_value(odd.line, "*", ["*"]),
        witness=witness,
        severity="error" if witness else "warning",
        cause="spoilt wildcard",
    )


def _nameless(odd: MalformedAgent) -> Problem:
    what = f"`{shortened(odd.value, 60)}`" if odd.value else "An empty User-agent value"
    # Anything else is the name of some program that never reads the file.
    is_meant_for_many = not odd.value or "*" in odd.value or odd.value == "/"
    loses_rules = bool(odd.agent.group.trie(False).rules)
    return Problem(
        f"{what} names no crawler, so the line binds none.",
        "Write `*` alone for all crawlers, or one crawler's token. Names take no wildcards.",
        [Label(odd.line.number, "no token")],
        severity="warning" if is_meant_for_many and loses_rules else "note",
        cause="nameless",
    )


def _cut_short(context: Context, odd: MalformedAgent) -> Problem:
    read = odd.agent.token()
    known = context.registry.token(read)
    token = known if known and not known.minor else None
    edit = Edit(odd.agent.end, odd.line.value_end, b"")
    return Problem(
        f"`{shortened(odd.value, 60)}` is not a token. Lenient parsers read it as "
        f"`{shortened(read, 40)}`, and to strict ones it names no crawler.",
        "Write the crawler's token alone, with no version, address or spaces.",
        [Label(odd.line.number, "not one token")],
        Repair(lambda: [edit], frozenset([read.lower()])) if token and not odd.buried else None,
        tokens=[token.token] if token else [],
        severity="note",
        cause="cut short",
    )
