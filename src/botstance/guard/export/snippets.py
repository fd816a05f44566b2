"""The guard's rules for a policy alone, as one text to paste."""

from botstance.guard.bounds import Bounds
from botstance.guard.export.build import policy_model
from botstance.guard.export.dialects import dialect_of
from botstance.guard.export.model import comment
from botstance.policy.model import Policy
from botstance.registry import Registry

_CAVEAT = (
    "These rules deny the bots that the policy refuses, and leave /robots.txt reachable. A "
    "User-Agent can be forged, so they stop only those that give their name."
)


def snippet(server: str, policy: Policy, registry: Registry) -> str:
    dialect, model = dialect_of(server), policy_model(Bounds(None, policy, registry))
    if not model.bots:
        lines = comment("Nothing to deny: the policy refuses no bot that sends requests.")
    else:
        lines = [*comment(dialect.snippet_place, _CAVEAT), "", *dialect.snippet(model)]
    return "\n".join(lines) + "\n"
