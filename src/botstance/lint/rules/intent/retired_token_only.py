"""A crawler's old name is blocked, but not its new one.

Anthropic's crawler is now ClaudeBot, and its documentation no longer lists `anthropic-ai` or
`Claude-Web`. It said in 2024 that rules for those still count, but does not say so today.

Add the current token to the group. The old one can stay. This is only a note where the successor
is not a training crawler.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context, names_of, subject
from botstance.registry import Token

SEVERITY = "warning"
WHY = "The company now crawls under another name, so the block may no longer keep it out."
BAD = """\
User-agent: anthropic-ai
Disallow: /
"""
GOOD = """\
User-agent: anthropic-ai
User-agent: ClaudeBot
Disallow: /
"""


def check(context: Context) -> Iterator[Problem]:
    by_heir: dict[str, list[Token]] = {}
    for token in context.deliberate:
        if token.successor and _misses(context, token, context.registry[token.successor]):
            by_heir.setdefault(token.successor, []).append(token)
    for name, retired in by_heir.items():
        retired.sort(key=lambda token: not context.is_blocked(token))
        yield _problem(context, retired, context.registry[name])


def _misses(context: Context, retired: Token, heir: Token) -> bool:
    if context.judge.binding(heir).bound_by in ("own", "fallback"):
        return False
    # Whoever blocked a vendor's preview fetcher did not ask to leave its search.
    if heir.purpose == "search" and retired.purpose != "search":
        return False
    return context.opened(context.rules(heir), context.rules(retired)) is not None


def _problem(context: Context, retired: list[Token], heir: Token) -> Problem:
    old, current = context.rules(retired[0]), context.rules(heir)
    message = (
        f"{subject(names_of(retired), 'is', 'are')} retired, and {heir.vendor}'s current token, "
        f"{heir.token}, is never named, so these rules "
    )
    if retired[0].token in heir.unconfirmed_fallbacks:
        message += f"may not bind it: {heir.vendor} once said that they do, but no longer does."
    else:
        message += "do not bind it."
    opens_nothing = context.opened(old, current) is None
    is_training = heir.token in context.token_classes.training and context.may_train(heir)
    return Problem(
        message,
        f"Add `User-agent: {heir.token}` to this group.",
        context.at_tokens(retired, f"replaced by {heir.token}"),
        context.naming_beside(heir, retired[0]) if opens_nothing else None,
        context.difference(old, current),
        [heir.token],
        None if is_training else "note",
    )
