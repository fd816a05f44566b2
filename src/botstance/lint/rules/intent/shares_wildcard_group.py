"""AI crawlers are listed with everyone else, and get the same rules.

User-agent lines in a row form one group. A list of AI crawlers that runs on into `User-agent: *`
looks like a block list and blocks nothing extra. Squarespace's default file has this shape.

To refuse those crawlers, give them a group of their own with `Disallow: /`. This is only a note
where the list reads as a welcome: it has no training crawler, also names a search engine, or allows
everything.
"""

from collections.abc import Iterator

from botstance.findings.problem import Label, Problem
from botstance.lint.context import Context, names_of, subject
from botstance.robots.file import WILDCARD

SEVERITY = "warning"
WHY = "It looks like a list of blocked AI crawlers, but they may fetch whatever anyone else may."
BAD = """\
User-agent: GPTBot
User-agent: CCBot
User-agent: *
Disallow: /config
"""
GOOD = """\
User-agent: GPTBot
User-agent: CCBot
Disallow: /

User-agent: *
Disallow: /config
"""


def check(context: Context) -> Iterator[Problem]:
    if WILDCARD in context.misgrouped:
        return
    above_a_false_end = {
        agent.token().lower() for end in context.false_ends for agent in end.agents
    }
    members = [
        token
        for token in context.deliberate
        if token.token in context.token_classes.controls
        and token.follows_wildcard
        and context.shares_wildcard_group(token)
        and not context.is_blocked(token)
        and token.token.lower() not in above_a_false_end
    ]
    sharing = [token for token in members if token.token not in context.token_classes.engines]
    if not sharing:
        return
    sharing.sort(key=lambda token: token.token not in context.token_classes.training)
    first, names = sharing[0], names_of(sharing)
    group = context.rules(first).groups[0]
    everyone = next(agent for agent in context.robots.wildcard().lines if agent.group is group)
    is_a_welcome = len(members) > len(sharing) or context.judge.level(first) == "open"
    looks_like_a_block = first.token in context.token_classes.training and not is_a_welcome
    yield Problem(
        f"{subject(names, 'is', 'are')} listed in the same group as `*`, and so may fetch "
        "whatever any other crawler may.",
        "To refuse a crawler, move its line to a group of its own with `Disallow: /`.",
        [
            context.at_token(first, "named here"),
            Label(everyone.line_number(), "but the same group is for everyone"),
        ],
        witness="/" if context.rules(first).allows("/") else None,
        tokens=names,
        severity=None if looks_like_a_block else "note",
    )
