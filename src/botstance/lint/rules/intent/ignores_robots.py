"""A bot that you block may not obey robots.txt.

ChatGPT-User, Perplexity-User and the like fetch a page because a person asked, and their vendors
say that robots.txt may not apply to that.

Keep the rule, which still states your wish. To enforce it, deny the fetcher at the server or CDN.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context, names_of, some
from botstance.registry import Token

SEVERITY = "note"
WHY = (
    "The block states your wish, but this bot may still fetch a page when one of its users asks "
    "for it."
)
BAD = """\
User-agent: ChatGPT-User
Disallow: /
"""
GOOD = """\
User-agent: Claude-User
Disallow: /
"""


def check(context: Context) -> Iterator[Problem]:
    fetchers = [
        token
        for token in context.deliberate
        if token.obeys in ("may-not", "no") and _is_restricted(context, token)
    ]
    if not fetchers:
        return
    fetchers.sort(key=lambda token: token.purpose not in ("user", "agent"))
    names = names_of(fetchers)
    whose = f"{fetchers[0].vendor} says that it" if len(names) == 1 else "their vendors say they"
    yield Problem(
        f"The rules for {some(names)} may have no effect: {whose} may not obey robots.txt.",
        "To enforce these rules, deny the requests at the server or CDN too.",
        context.at_tokens(fetchers, "may not obey"),
        tokens=names,
    )


def _is_restricted(context: Context, token: Token) -> bool:
    """Whether the fetcher is kept from more than everyone is."""
    if context.shares_wildcard_group(token):
        return False
    rules = context.rules(token)
    return context.blocks(rules) or context.opened(context.wildcard, rules) is not None
