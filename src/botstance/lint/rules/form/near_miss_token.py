"""A crawler's name is not quite right.

Crawlers compare the whole token, ignoring only letter case. A typing error (`CCBo`), a look-alike
hyphen pasted from a web page, a product's name in place of its token (`Claude`) or an invented
variant (`GPTBot-Web`) binds nobody. Words after a token (`ByteSpider Desktop`) are dropped by
Google and make other parsers miss the group.

It is an error when a typing error costs the crawler its rules, a warning when the meant token is a
likely guess, and a note when the crawler gets the same verdicts anyway.
"""

from collections import Counter
from collections.abc import Iterator

from botstance._util.wording import listed, shortened
from botstance.findings.problem import Label, Problem, Repair, Severity, new_value
from botstance.lint.context import Context
from botstance.lint.example_paths import missed_path
from botstance.lint.malformed import MalformedAgent
from botstance.registry import Token
from botstance.registry.typos import NearName
from botstance.robots.readings import STRICT

SEVERITY = "error"
WHY = "A crawler answers only to its exact name, so rules under a near miss do not reach it."
BAD = "User-agent: CCBo\nDisallow: /\n"
GOOD = "User-agent: CCBot\nDisallow: /\n"


def check(context: Context) -> Iterator[Problem]:
    strict = sizes = None
    for odd in context.malformed_agents:
        if odd.near is not None:
            sizes = sizes or Counter(each.group for each in context.robots.agent_lines())
            yield from _unbound(context, odd, odd.near, sizes[odd.agent.group] == 1)
        elif odd.padded is not None:
            strict = strict or context.robots.reread(STRICT)
            binding = strict.binding(odd.padded.token)
            witness = missed_path(odd.agent.group, binding.rules, context.budget)
            yield _padded(odd, odd.padded, None if binding.bound_by == "own" else witness)


def _unbound(
    context: Context, odd: MalformedAgent, near: NearName, is_alone: bool
) -> Iterator[Problem]:
    token, judge = near.meant[0], context.judge
    is_named = any(map(judge.is_named, near.meant))
    if is_named and near.likeness != "slip":
        return
    rules = judge.binding(token).rules
    witness = None if is_named else missed_path(odd.agent.group, rules, context.budget)
    severity: Severity = "error" if near.likeness == "slip" else "warning"
    if witness is None or token.status == "retired":
        severity = "note"
    if is_named:
        effect = f"Another line names {token.token} rightly."
    elif witness is None:
        effect = f"{token.token} is not bound by this group."
    else:
        effect = f"{token.token} is not bound by this group, and loses its rules."
    hint = "" if odd.value.isascii() else " It holds a character that is not ASCII."
    # A guess must never be what blocks a search engine, or a person's own request.
    is_sure = not is_named and (near.likeness == "slip" or token.purpose == "training")
    choices = listed((each.token for each in near.meant[:3]), last="or")
    # Rules that lose their only User-agent line would join the group above.
    removal = "Remove the line and the rules below it." if is_alone else "Remove the line."
    yield Problem(
        f"`{shortened(odd.value, 60)}` is not the token {token.token}.{hint} {effect}",
        removal if is_named else f"Write {choices}.",
        [Label(odd.line.number, f"did you mean {token.token}?")],
        _respelling(odd, token) if is_sure else None,
        witness=witness,
        tokens=[token.token],
        severity=severity,
        cause="harmless" if severity == "note" else token.token,
    )


def _padded(odd: MalformedAgent, token: Token, witness: str | None) -> Problem:
    return Problem(
        f"`{shortened(odd.value, 60)}` is not the token {token.token}. Google's parser drops the "
        "words after the token, but to a strict one the line names no crawler.",
        f"Write {token.token} alone.",
        [Label(odd.line.number, f"did you mean {token.token}?")],
        _respelling(odd, token),
        witness=witness,
        tokens=[token.token],
        severity="warning" if witness else "note",
        cause=f"padded {token.token}",
    )


def _respelling(odd: MalformedAgent, token: Token) -> Repair:
    return new_value(odd.line, token.token, [token.token.lower(), odd.agent.token().lower()])
