"""Naming a crawler changes nothing for it.

The name suggests a decision about that crawler, but deleting it would change no verdict on any
path. The group also has a cost: rules added to `*` later will not reach it.

If the crawler should be treated differently, change its rules. If the group is there to record a
decision, keep it in step with `*`.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context, names_of, some
from botstance.registry import USAGE_TOKEN, Token

SEVERITY = "note"
WHY = (
    "The file suggests special treatment that the crawler does not get, and later changes for "
    "everyone will pass it by."
)
BAD = """\
User-agent: *
Disallow: /cart

User-agent: GPTBot
Disallow: /cart
"""
GOOD = """\
User-agent: *
Disallow: /cart

User-agent: GPTBot
Disallow: /cart
Disallow: /archive/
"""

_GROUP_RECORDS = ("crawl-delay", "content-signal", "content-usage", "license", "clean-param")


def check(context: Context) -> Iterator[Problem]:
    idle = [token for token in context.deliberate if _is_idle(context, token)]
    if not idle:
        return
    # Such a record in either group is a difference that the verdicts do not show.
    special = {line.group for key in _GROUP_RECORDS for line in context.by_key.get(key, ())}
    if not context.blocks(context.wildcard):
        is_plain = special.isdisjoint(context.wildcard.groups)
        idle = [
            each for each in idle if is_plain and special.isdisjoint(context.rules(each).groups)
        ]
    if not idle:
        return
    names = names_of(idle)
    if context.blocks(context.wildcard) and context.judge.level(idle[0]) == "closed":
        reason = "the `*` group already blocks every path"
    elif context.judge.level(idle[0]) == "open":
        reason = "every path is open anyway"
    else:
        reason = "the `*` group gives the same verdict on every path"
    yield Problem(
        f"Naming {some(names)} changes nothing: {reason}.",
        "Change the named group if it should differ; otherwise keep it in step with `*`.",
        context.at_tokens(idle, "treated like any unnamed crawler"),
        tokens=names,
    )


def _is_idle(context: Context, token: Token) -> bool:
    if token.token not in context.token_classes.controls or not token.follows_wildcard:
        return False
    if context.blocks(context.rules(token)) != context.blocks(context.wildcard):
        return False
    if token.follows_peers or context.shares_wildcard_group(token):
        return False
    is_alike = context.judge.comparisons.differ(context.rules(token), context.wildcard) is False
    return is_alike and not _settles_a_doubt(context, token)


def _settles_a_doubt(context: Context, token: Token) -> bool:
    """Whether, unnamed, the token might follow some group other than `*`."""
    names = context.robots.names()
    own = token.token.lower()
    rivals = [own[:size] for size in range(1, len(own))]
    rivals += [name.lower() for name in (*token.fallbacks, *token.unconfirmed_fallbacks)]
    vendor = context.registry.vendor(token.vendor)
    if vendor and vendor.usage_token and vendor.usage_token.overridden_by == token.token:
        rivals.append(USAGE_TOKEN)
    differ = context.judge.comparisons.differ
    return any(
        differ(context.robots.rule_set(names[rival]), context.rules(token)) is not False
        for rival in rivals
        if rival in names
    )
