"""Applebot follows the rules for Googlebot, not those for everyone.

When a file names Googlebot and not Applebot, Apple applies Googlebot's rules. Whatever was opened
or blocked for Google alone is then opened or blocked for Siri, Spotlight and Safari too.

Give Applebot a group of its own. This is a warning only where it blocks Applebot from a site that
is open to unnamed crawlers.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context

SEVERITY = "note"
WHY = "What you decided for Google also decides whether you appear in Siri, Spotlight and Safari."
BAD = """\
User-agent: Googlebot
Disallow: /drafts/
"""
GOOD = """\
User-agent: Googlebot
Disallow: /drafts/

User-agent: Applebot
Allow: /
"""


def check(context: Context) -> Iterator[Problem]:
    names = context.robots.names()
    for token in context.token_classes.borrowers:
        if not any(name.lower() in names for name in token.fallbacks):
            continue
        binding = context.judge.binding(token)
        if binding.bound_by != "fallback" or context.is_misgrouped(token):
            continue
        path = context.difference(binding.rules, context.wildcard)
        if path is None:
            continue
        lender = context.spelling(binding.name)
        is_allowed = binding.rules.allows(path)
        is_shut_out = context.is_blocked(token) and not context.blocks(context.wildcard)
        if is_allowed:
            effect = "may fetch paths that are blocked for other unnamed crawlers"
            rule = context.at_verdict(context.wildcard, path, "so this rule does not bind it")
        else:
            effect = "is kept from paths that are open to other unnamed crawlers"
            rule = context.at_verdict(binding.rules, path, "so this rule binds it too")
        yield Problem(
            f"{token.token} is never named, so it follows the {lender} group and {effect}.",
            f"Name {token.token}, in this group or in one of its own.",
            [context.at_token(token, f"{token.token} follows this group"), *rule],
            witness=path,
            tokens=[token.token],
            severity="warning" if is_shut_out else None,
        )
