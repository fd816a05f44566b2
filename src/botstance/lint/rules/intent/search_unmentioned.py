"""A vendor's training crawler is blocked, and its search crawler is not mentioned.

The two are independent: a site that blocks GPTBot still appears in ChatGPT's search and answers
through OAI-SearchBot. Many owners want exactly that, but the file does not show that anyone chose.

Name the search crawler either way: with `Disallow: /` to leave those answers, or with a copy of
the `*` rules to stay in them.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context, subject

SEVERITY = "note"
WHY = (
    "Your pages can still appear in this company's search and AI answers. That may be what you "
    "want, but the file does not say so."
)
BAD = """\
User-agent: GPTBot
Disallow: /
"""
GOOD = """\
User-agent: GPTBot
Disallow: /

User-agent: OAI-SearchBot
Allow: /
"""


def check(context: Context) -> Iterator[Problem]:
    if not context.named:
        return
    names = context.robots.names()
    pairs = [
        pair
        for pair in context.token_classes.pairs
        if pair.training.token.lower() in names
        and pair.search.token.lower() not in names
        and not context.is_misgrouped(pair.training)
        and context.is_singled_out(pair.training)
        and not context.is_blocked(pair.search)
    ]
    if not pairs:
        return
    blocked = [pair.training.token for pair in pairs]
    unnamed = [pair.search.token for pair in pairs]
    yield Problem(
        f"{subject(blocked, 'is', 'are')} blocked, but {subject(unnamed, 'is', 'are')} never "
        "named and may still crawl for search and AI answers.",
        "Name each search crawler, with `Disallow: /` to refuse it or a copy of the `*` rules "
        "to keep it.",
        [context.at_token(pairs[0].training, f"this does not bind {unnamed[0]}")],
        witness="/" if context.rules(pairs[0].search).allows("/") else None,
        tokens=unnamed,
    )
