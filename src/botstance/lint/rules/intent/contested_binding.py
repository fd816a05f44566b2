"""It is unclear which rules a training crawler follows.

Parsers disagree on which group binds a training token. RFC 9309 matches whole tokens, so an
`Applebot` group does not bind `Applebot-Extended`. Protego and Python's urllib match by prefix and
say that it does, and Apple does not say. Likewise, a group that lets in a retired token may or may
not let in its successor.

Name the token itself. Every parser then agrees.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context
from botstance.registry import Token

SEVERITY = "note"
WHY = (
    "Whether your content may be used for AI training then depends on how each company reads the "
    "file."
)
BAD = """\
User-agent: Applebot
Disallow: /
"""
GOOD = """\
User-agent: Applebot
User-agent: Applebot-Extended
Disallow: /
"""


def check(context: Context) -> Iterator[Problem]:
    judge = context.judge
    contested = set()
    for rival in context.deliberate:
        for token in context.token_classes.claimed_by.get(rival.token, ()):
            if token.token in contested or not _has_a_claim(context, rival, token):
                continue
            levels = judge.level(token), judge.level(rival)
            if levels[0] == levels[1] or "unknown" in levels:
                continue
            contested.add(token.token)
            if rival.token in token.unconfirmed_fallbacks:
                reason = f"if {token.vendor} still follows the {rival.token} group, as it once said"
            else:
                reason = f"to parsers that match by prefix and give it the {rival.token} group"
            here, there = (
                level.replace("-except", " with exceptions").replace("closed", "blocked")
                for level in levels
            )
            yield Problem(
                f"{token.token} is never named. The site is {here} for it under "
                f"RFC 9309, but {there} {reason}.",
                f"Name {token.token}, in this group or in one of its own.",
                [context.at_token(rival, f"this may or may not bind {token.token}")],
                witness=context.difference(context.rules(rival), context.rules(token)),
                tokens=[token.token],
            )


def _has_a_claim(context: Context, rival: Token, token: Token) -> bool:
    if context.judge.is_named(token):
        return False
    # A retired token's block that misses its successor is retired-token-only's finding.
    return not rival.successor or context.opened(context.rules(token), context.rules(rival)) is None
