"""Only some AI training crawlers are blocked.

Some training crawlers are blocked, and others are never named. Each vendor reads only its own
token, so a block on GPTBot says nothing to Anthropic, Google or Common Crawl. `__usage_ai-training`
speaks to every vendor that adopts it, including those that train on their search crawl, but `*`
never stands in for it.

If the aim is to refuse all training, run `botstance apply --refuse training`. If the others are
welcome, name them, which records the decision.
"""

from collections.abc import Iterator

from botstance.edit.splice import Edit
from botstance.findings.problem import Problem, Repair
from botstance.lint.context import Context, names_of, some, subject
from botstance.policy.model import REFUSE
from botstance.registry import USAGE_TOKEN

SEVERITY = "note"
WHY = (
    "Each company reads only its own name, so those that you do not name may still train on your "
    "content."
)
BAD = """\
User-agent: GPTBot
Disallow: /
"""
GOOD = """\
User-agent: GPTBot
User-agent: ClaudeBot
User-agent: Google-Extended
User-agent: Applebot-Extended
User-agent: meta-externalagent
User-agent: Amazonbot
User-agent: CCBot
User-agent: Bytespider
User-agent: MistralAI-Training
User-agent: AI2Bot
User-agent: KimiBot
User-agent: Webzio-Extended
User-agent: __usage_ai-training
Disallow: /
"""


def check(context: Context) -> Iterator[Problem]:
    refused = [
        token
        for token in context.deliberate
        if (token.token in context.token_classes.training or token.token == USAGE_TOKEN)
        and context.is_singled_out(token)
    ]
    if not refused:
        return
    missing = [
        token.token
        for token in context.token_classes.training.values()
        if not context.judge.is_named(token) and context.may_train(token)
    ]
    usage_is_missing = _usage_token_is_missing(context)
    usage = f"{USAGE_TOKEN}, the cross-vendor token"
    if missing:
        gap = f"{subject(missing, 'is', 'are')} left open and never named"
        gap += f". Nor is {usage}" * usage_is_missing
    elif usage_is_missing:
        gap = f"{usage}, is never named"
    else:
        return
    yield Problem(
        f"Training is blocked for {some(names_of(refused))}, but {gap}.",
        "To refuse all training, block the other training crawlers too.",
        [context.at_token(refused[0], "this blocks only those who read this token")],
        _refusing_usage_token(context) if not missing and _all_closed(context) else None,
        "/" if missing and context.robots.allowed("/", missing[0]) else None,
        [*missing, *[USAGE_TOKEN] * usage_is_missing],
    )


def _usage_token_is_missing(context: Context) -> bool:
    """Whether the token is unnamed, and some vendor who would read it is let in."""
    registry = context.registry
    if USAGE_TOKEN in context.robots.names() or registry.token(USAGE_TOKEN) is None:
        return False
    return not context.blocks(context.wildcard) or any(
        not context.is_blocked(registry[name])
        for vendor in registry.vendors
        if vendor.usage_token
        for name in vendor.controls("training")
    )


def _all_closed(context: Context) -> bool:
    """Whether the owner plainly wants no training at all."""
    tokens = context.token_classes.training.values()
    return all(context.judge.level(token) == "closed" for token in tokens)


def _refusing_usage_token(context: Context) -> Repair:
    def edits() -> list[Edit]:
        from botstance.edit.planner import edits_for

        return edits_for(context.robots, {USAGE_TOKEN: REFUSE})

    return Repair(edits, frozenset([USAGE_TOKEN]))
