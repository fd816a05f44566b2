"""What a site's owner wants of each crawler and use: by the policy, or else by custom."""

from typing import NamedTuple

from msgspec.structs import replace

from botstance.audit.page_signals import (
    closes_page,
    closing_signals,
    own_pages,
    policy_refuses,
    readers,
)
from botstance.policy.goals import goals_of
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.registry import Use, Vendor
from botstance.registry.model import CLASSIC_SEARCH
from botstance.site.parsed_site import Site, per_site


class UseWish(NamedTuple):
    """What the owner wants of one vendor's use."""

    is_wanted: bool
    # The policy allows it, so nothing that the site does against it is taken as meant.
    is_stated: bool
    # Wishes that close some paths to it, or all.
    closing: tuple[Wish, ...]
    # Tags that close it, and that the policy needs for another use's sake.
    needed_tags: frozenset[str]


@per_site
def wishes_of(site: Site) -> dict[str, Wish]:
    """The policy's wish for each token and, where it is silent, a welcome for classic search."""
    if site.policy is None:
        return dict.fromkeys(CLASSIC_SEARCH, ALLOW)
    presumed = {token: ALLOW for token in CLASSIC_SEARCH if token not in site.policy.ignored}
    return presumed | goals_of(site.policy, site.registry, site.judge.as_of)


def is_refused(site: Site, token: str) -> bool:
    wish = wishes_of(site).get(token)
    return wish is not None and wish.choice == "refuse"


def wish_for(site: Site, vendor: Vendor, use: Use) -> UseWish:
    policy, tokens = site.policy or Policy(), [each.token for each in vendor.uses[use].controls]
    wish = policy.wish(vendor.name, use) if policy.speaks_for(vendor, use) else None
    # To let in a search crawler says nothing of the training that it also serves.
    if use != "training" or tokens[0] not in CLASSIC_SEARCH:
        wish = policy.tokens.get(tokens[0], wish)
    wishes = filter(None, [wish, *map(wishes_of(site).get, tokens)])
    closing = tuple({each for each in wishes if each.choice == "refuse" or each.paths})
    if wish is None:
        # Answers draw on search, so a site that refuses search is not taken to want them.
        is_hidden = policy.wish(vendor.name, "search") == REFUSE
        is_wanted = vendor.major and use in ("search", "answers") and not is_hidden
    else:
        is_wanted = wish.choice == "allow" or bool(wish.paths)
    needed = frozenset(
        signal.name
        for other in readers(site)
        if other.vendor is vendor and policy_refuses(policy, other)
        for signal in closing_signals(other, site.judge.as_of)
    )
    is_wanted = is_wanted and tokens[0] not in policy.ignored
    return UseWish(is_wanted, is_wanted and wish is not None, closing, needed)


def policy_for_file(site: Site) -> Policy | None:
    """The policy, less the search crawlers that it refuses and a tag turns from every page read.

    A Disallow would add nothing for them, and would hide the tag.
    """
    if site.policy is None or not own_pages(site):
        return site.policy
    held = [
        token.token
        for reader in readers(site)
        if reader.use == "search"
        and is_refused(site, reader.token)
        and all(closes_page(site, reader, page) for page in own_pages(site))
        for token in reader.vendor.tokens
        if "search" in site.registry.uses_of(token) and token.token not in site.policy.tokens
    ]
    return replace(site.policy, ignored=(*site.policy.ignored, *held))
