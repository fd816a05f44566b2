"""The guard's rules for a policy alone, as one text to paste."""

from botstance.guard.export.build import path_model
from botstance.guard.export.dialects import dialect_of
from botstance.guard.export.model import comment
from botstance.guard.site_rules import SiteRules
from botstance.policy.model import Policy
from botstance.registry import Registry

_CAVEAT = (
    "These rules deny the bots that the policy refuses, and leave /robots.txt reachable. A "
    "User-Agent can be forged, so they stop only those that give their name."
)


def snippet(server: str, policy: Policy, registry: Registry) -> str:
    """A policy's rules as one text to paste. They hold no addresses, and so never grow old."""
    dialect = dialect_of(server)
    model = path_model(SiteRules(None, policy, registry), {}, "botstance_policy", "")
    if not model.bots:
        lines = comment("Nothing to deny: the policy refuses no bot that sends requests.")
    else:
        lines = [*comment(dialect.snippet_place, _CAVEAT), "", *dialect.snippet(model)]
    return "\n".join(lines) + "\n"
