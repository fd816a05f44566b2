"""A page lacks a robots tag that your policy needs, or has one against it.

Page signals block a use that the policy allows, on a tenth of the pages or more, or leave open one
that only they can block. A tag on fewer pages is a note. So is a refusal whose only tag would also
end a use that the policy does not refuse.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.page_signals import (
    SignalReader,
    closing_signals,
    is_open,
    outcomes,
    own_pages,
    policy_refuses,
    readers,
)
from botstance.audit.reach.lost_pages import lost_to
from botstance.audit.reach.table import TENTH
from botstance.audit.snippets import tag_snippets
from botstance.findings.problem import Problem
from botstance.policy.goals import closes_as_much, goals_of, to_be_closed
from botstance.policy.model import Policy, Wish
from botstance.registry import USAGE_TOKEN, USES, Use
from botstance.robots.paths import path_of
from botstance.signals.page_facts import PageFacts
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown
from botstance.stance.uses import reads_usage_token

SEVERITY = "error"
WHY = (
    "Search and AI companies act on the page's tags, so your content is used, or left out, against "
    "your policy."
)
TRAIT = "breaks-policy"


def check(site: Site) -> Iterator[Problem]:
    if site.policy is not None:
        yield from _closed_though_allowed(site)
        goals = goals_of(site.policy, site.registry, site.judge.as_of)
        for use in USES if site.robots_txt.is_known else ():
            yield from _open_though_refused(site, site.policy, goals, use)


def _closed_though_allowed(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "page-signal-breaks-policy"):
        name, products = lost.details[0], listed(lost.products, 5)
        fix = f"Remove {name} from those pages and their headers, or change the policy."
        if name == "isAccessibleForFree":
            fix = (
                "Keep the paywall markup, by which Google tells a paywall from cloaking. Say in "
                f"the policy that those pages are not for {products}."
            )
        yield Problem(
            message=f"The tag {name} on {lost.where} blocks {products}, which the policy allows.",
            fix=fix,
            urls=lost.urls,
            tokens=lost.tokens,
            severity=None if lost.share >= TENTH else "note",
        )


def _open_though_refused(
    site: Site, policy: Policy, goals: dict[str, Wish], use: Use
) -> Iterator[Problem]:
    by_cost: dict[str, list[tuple[SignalReader, PageFacts]]] = {}
    for reader in readers(site):
        wish = policy.wish(reader.vendor.name, use)
        has_tag = reader.use == use and closing_signals(reader, site.judge.as_of)
        if has_tag and wish is not None and wish.choice == "refuse":
            for page in _left_open(site, reader, wish, goals):
                by_cost.setdefault(_cost(site, policy, reader), []).append((reader, page))
    for cost, found in by_cost.items():
        urls = list(dict.fromkeys(page.url for _, page in found))
        products = listed(dict.fromkeys(reader.product for reader, _ in found))
        tags = [
            (reader.token, signal.name)
            for reader, _ in found
            for signal in closing_signals(reader, site.judge.as_of)
        ]
        contrary = dict.fromkeys(
            outcome.signal.yields_to or outcome.signal.name
            for reader, page in found
            for outcome in outcomes(site, reader, page)
            if outcome.effect in ("opens", "cancelled")
        )
        yield Problem(
            message=f"The policy refuses {use}, but {products} may still use {paths_shown(urls)}. "
            "robots.txt cannot stop that without ending other uses.",
            fix="Add these tags to every page"
            + (f", and remove {listed(contrary)}." if contrary else ".")
            + (f" For now, that also ends {cost}." if cost else ""),
            urls=urls,
            tokens=list(dict.fromkeys(token for token, _ in tags)),
            snippets=tag_snippets(tags, urls),
            severity="note" if cost else None,
        )


def _left_open(
    site: Site, reader: SignalReader, wish: Wish, goals: dict[str, Wish]
) -> Iterator[PageFacts]:
    """Pages that stay open to the reader's product, and that no edit of robots.txt should close."""
    tokens = [reader.token]
    usage = reader.vendor.usage_token
    is_only_switch = usage and not usage.overridden_by
    if is_only_switch and reads_usage_token(site.judge, reader.vendor, reader.use):
        tokens.append(USAGE_TOKEN)
    closers = {token for token in tokens if closes_as_much(goals.get(token), wish)}
    if reader.token in closers or reader.token in (site.policy.tokens if site.policy else ()):
        return
    for page in own_pages(site):
        found = outcomes(site, reader, page)
        # On a page that was cut, the tag may lie past the cut.
        needs_tag = (page.is_whole and not closers) or any(each.effect == "opens" for each in found)
        if needs_tag and _is_to_close(site, wish, page) and is_open(site, page.url, tokens, found):
            yield page


def _cost(site: Site, policy: Policy, reader: SignalReader) -> str:
    """The vendor's products that the closing tags would end, though they are not refused."""
    names = {signal.name for signal in closing_signals(reader, site.judge.as_of)}
    return listed(
        other.product
        for other in readers(site)
        if other.vendor is reader.vendor
        and not policy_refuses(policy, other)
        and any(signal.name in names for signal in other.signals)
    )


def _is_to_close(site: Site, wish: Wish, page: PageFacts) -> bool:
    return to_be_closed(wish).allows(path_of(page.url, site.robots.source.reading))
