"""A partial block on AI training permits it on the rest of the site.

A `__usage_ai-training` group that blocks only some paths consents to training on the rest. With
no such group, a site states no preference. With one, every path that it leaves open counts as a
preference in favour of training.

To refuse everywhere, write `Disallow: /`. To consent for the rest, say so with `Allow: /`. This is
a warning where the same file reserves training in another way.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context, names_of, some
from botstance.registry import USAGE_TOKEN
from botstance.robots.compare import GENERIC_PATH
from botstance.stance.declared import preferences

SEVERITY = "note"
WHY = "A company can take the pages that you did not list as your consent to train on them."
BAD = """\
User-agent: __usage_ai-training
Disallow: /private/
"""
GOOD = """\
User-agent: __usage_ai-training
Disallow: /private/
Allow: /
"""


def check(context: Context) -> Iterator[Problem]:
    if USAGE_TOKEN not in context.robots.names():
        return
    usage = context.registry.token(USAGE_TOKEN)
    if usage is None or context.is_misgrouped(usage):
        return
    rules = context.rules(usage)
    refusals = rules.index(False).rules
    if not refusals or rules.winner(GENERIC_PATH) is not None:
        return
    message = (
        f"{USAGE_TOKEN} blocks only some paths, so it states a preference in favour of "
        "training on all the rest"
    )
    refused = names_of(
        token
        for token in context.deliberate
        if token.token in context.token_classes.training and context.is_singled_out(token)
    )
    declines = any(
        each.use == "training" and not each.allowed and each.path is None
        for each in preferences(context.robots)
    )
    if refused:
        message += f", though the file blocks {some(refused)}"
    elif declines:
        message += ", though the file declares that training is reserved"
    yield Problem(
        f"{message}.",
        "Write `Disallow: /` to refuse everywhere, or add `Allow: /` to confirm the consent.",
        [
            context.at_token(usage, "this group speaks for every path"),
            context.at_rule(refusals[0], "and consents to whatever it does not block"),
        ],
        witness="/" if rules.allows("/") else None,
        tokens=[USAGE_TOKEN],
        severity="warning" if refused or declines else None,
    )
