"""Which crawlers a site's owner wants, and how much each of them matters."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from botstance.audit.coverage import why_too_little
from botstance.audit.grading import weights
from botstance.audit.grading.weights import CLASSIC_SEARCH, Tier
from botstance.audit.page_signals import outcomes, own_pages, readers
from botstance.lint.token_classes import token_classes_in
from botstance.policy.goals import goals_of
from botstance.policy.model import ALLOW, Policy, Wish
from botstance.robots.file import WILDCARD
from botstance.site.contents import Site

_EVERYONE = Tier(100, 100)


@lru_cache(maxsize=2)
def wishes_of(site: Site) -> dict[str, Wish]:
    """The policy's wish for each token and, where it is silent, a welcome for classic search."""
    if site.policy is None:
        return dict.fromkeys(CLASSIC_SEARCH, ALLOW)
    presumed = {token: ALLOW for token in CLASSIC_SEARCH if token not in site.policy.ignored}
    return presumed | goals_of(site.policy, site.registry, site.judge.as_of)


def is_wanted(site: Site, token: str) -> bool:
    wish = wishes_of(site).get(token)
    return wish is not None and wish.choice == "allow" and wish.opens


def is_refused(site: Site, token: str) -> bool:
    wish = wishes_of(site).get(token)
    return wish is not None and wish.choice == "refuse"


def policy_for_file(site: Site) -> Policy | None:
    """The policy, less the search crawlers that it refuses and a tag turns from every page read.

    A Disallow would add nothing for them, and would hide the tag.
    """
    if site.policy is None or why_too_little(site):
        return site.policy
    held = [
        token.token
        for reader in readers(site)
        if reader.use == "search"
        and is_refused(site, reader.token)
        and all(
            any(each.effect == "closes" for each in outcomes(site, reader, page))
            for page in own_pages(site)
        )
        for token in reader.vendor.tokens
        if "search" in site.registry.uses_of(token) and token.token not in site.policy.tokens
    ]
    return replace(site.policy, ignored=(*site.policy.ignored, *held))


def importance(site: Site, shares: Mapping[str, float], is_let_in: bool) -> float:
    """From 0 to 1: what these crawlers are worth together, each over its share of the site."""
    taken: Counter[Tier] = Counter()
    total = worth = 0.0
    # The widest first, so that a tier's ceiling cuts the least harm.
    for token, share in sorted(shares.items(), key=lambda each: -each[1]):
        tier = _tier(site, token, is_let_in)
        step = min(tier.each, max(0, tier.most - taken[tier] * tier.each), 100 - worth)
        taken[tier] += 1
        worth += step
        total += step * share
    return total / 100


def _tier(site: Site, name: str, is_let_in: bool) -> Tier:
    if name == WILDCARD:
        return _EVERYONE
    classes, token = token_classes_in(site.registry), site.registry.token(name)
    vendor = site.registry.vendor(token.vendor) if token else None
    if not (token and vendor and vendor.major and token.token in classes.controls):
        return weights.MINOR_LET_IN if is_let_in else weights.MINOR
    # A search engine matters as much when it is unwanted as when it is wanted.
    if is_let_in and not (is_refused(site, token.token) and token in classes.serving["search"]):
        return weights.MAJOR_LET_IN
    if token.token in CLASSIC_SEARCH:
        return CLASSIC_SEARCH[token.token]
    serves = any(token in tokens for tokens in classes.serving.values())
    return weights.AI_SEARCH if serves or is_wanted(site, token.token) else weights.OTHER_MAJOR
