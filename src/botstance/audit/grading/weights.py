"""The numbers behind the grade."""

from typing import Literal

from botstance.registry import Use

ScoreId = Literal["access", "content", "refusals"]
POLICY_BROKEN = "policy-broken"
REACH_UNKNOWN = "reach-unknown"

# What each vendor's reach counts, in percent. A site that Google cannot use fails.
VENDORS = {
    "Google": 56,
    "OpenAI": 11,
    "Microsoft": 10,
    "Apple": 5,
    "Anthropic": 5,
    "Perplexity": 5,
}
OTHER_VENDOR = 2
# Training and user fetches count only where the policy allows them.
USES: dict[Use, float] = {"search": 2 / 3, "answers": 1 / 3, "training": 1 / 6, "user": 1 / 6}

# The share of the grade that is lost when no refusal holds.
REFUSALS_BEARING = 0.5
# The share of the refusals that one crawler stands for, and all of its kind together.
MAJOR_LET_IN = (0.3, 1.0)
MINOR_LET_IN = (0.01, 0.06)
# What a leak on some paths counts beside one on all.
SOME_PATHS = 0.05

# The rules that let in a crawler which the site means to refuse, on the paths that show it.
LEAKS_ON_PATHS = frozenset(
    {
        "block-cancelled",
        "dead-pattern",
        "groups-fused",
        "invalid-token",
        "joined-records",
        "markup-in-rule",
        "named-group-drops-rules",
        "near-miss-token",
        "over-size-limit",
        "retired-token-only",
        "rule-outside-group",
        "shadowed-rule",
        "shares-wildcard-group",
        "unreadable-encoding",
    }
)
# Those that do so everywhere, and how much of the refusal each undoes.
LEAKS = {
    "page-signal-breaks-policy": 1.0,
    "reserved-in-prose-only": 0.7,
    "reservation-not-enforced": 0.6,
    "signal-conflict": 0.4,
    "host-breaks-policy": 0.4,
    "reservation-breaks-policy": 0.3,
    "hosts-differ": 0.2,
}
# Any other warning, and a loss too small to round to a point, costs one, and all of them so many.
MOST_FOR_SLIPS = 3


def worth(vendor: str, use: Use) -> float:
    return VENDORS.get(vendor, OTHER_VENDOR) * USES[use]
