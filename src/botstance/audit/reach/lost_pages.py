"""The pages that are lost, grouped by cause across vendors, and the size of the site."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from botstance._util.wording import counted, listed, shortened
from botstance.audit.probe_results import pages_named, probed_pages
from botstance.audit.reach.stages import IN_THE_LOG, Stage
from botstance.audit.reach.table import Cause, Reach, largest_first, reach_of, rows_of
from botstance.audit.reach.wishes import wishes_of
from botstance.net.privacy import public_url
from botstance.policy.goals import to_be_closed
from botstance.registry.model import CLASSIC_SEARCH
from botstance.site.broken_pages import pages_read
from botstance.site.inventory import Source, inventory_of, unlisted_paths
from botstance.site.parsed_site import Site, facts_of, per_site
from botstance.site.urls import paths_shown

_MOST_LISTED = 20
_EXCERPT = 280
_KNOWN_BEST = {"Google": 0, "OpenAI": 1, "Microsoft": 2}
_FEWEST_HIDDEN = 20


class PartSize(Struct, frozen=True):
    name: str
    pages: int
    read: int


class Extent(Struct, frozen=True, kw_only=True):
    """The pages that reach is a share of."""

    source: Source
    pages: int
    # False where more may lie in sitemaps or behind links that were not read.
    is_exact: bool
    read: int
    parts: list[PartSize]
    # Pages that the pages read link, that no sitemap lists, and that search may not fetch.
    blocked_unlisted: int
    blocked_unlisted_urls: list[str]


class LostPart(Struct, frozen=True, kw_only=True):
    """Pages that are lost for one reason, and one of them as the crawler is given it."""

    stage: Stage
    rule: str
    detail: str
    meant: bool
    # For the use that loses most.
    share: float
    pages: int
    parts: list[str]
    products: list[str]
    url: str
    token: str
    # None for a page that was not read.
    status: int | None = None
    final_url: str = ""
    title: str = ""
    text: str = ""


class SharedLoss(NamedTuple):
    """One cause, in all the rows that have it."""

    site: Site
    found: list[tuple[Reach, Cause]]

    @property
    def worst(self) -> tuple[Reach, Cause]:
        return max(self.found, key=lambda each: each[1].share)

    @property
    def share(self) -> float:
        return self.worst[1].share

    @property
    def details(self) -> list[str]:
        return list(dict.fromkeys(cause.detail for _, cause in self.found))

    @property
    def urls(self) -> list[str]:
        return list(
            dict.fromkeys(url for _, cause in [self.worst, *self.found] for url in cause.urls)
        )

    @property
    def tokens(self) -> list[str]:
        return list(dict.fromkeys(cause.token for _, cause in self.found))

    @property
    def blocked(self) -> list[tuple[str, str]]:
        """For a block: URLs, each with the token that robots.txt closes it to."""
        return [(url, cause.token) for _, cause in self.found for url in cause.urls]

    @property
    def products(self) -> list[str]:
        """A product for each vendor, its search if that is among them."""
        rows = sorted((row for row, _ in self.found), key=lambda row: row.use != "search")
        first = {row.vendor: row.product for row in reversed(rows)}
        return [first[vendor] for vendor in dict.fromkeys(row.vendor for row in rows)]

    @property
    def pages(self) -> int:
        return round(self.share * extent_of(self.site).pages)

    @property
    def where(self) -> str:
        """Words such as `about 2,000 of the 2,037 pages (in /blog/)`."""
        extent, cause = extent_of(self.site), self.worst[1]
        if self.pages <= min(3, len(cause.urls)):
            return pages_named(cause.urls)
        if self.pages >= extent.pages:
            return "every page"
        is_exact = extent.is_exact and (cause.stage == "allowed" or extent.read >= extent.pages)
        count = f"{'about ' * (not is_exact)}{self.pages:,} of the {counted(extent.pages, 'page')}"
        if cause.parts == ["the top level"] or extent.source == "named":
            return f"{count} (such as {paths_shown(cause.urls[:2])})"
        return f"{count} (in {listed(cause.parts, 2)})"


def lost_to(site: Site, rule: str) -> Iterator[SharedLoss]:
    """What a rule's faults cost the uses that the owner wants, the largest loss first."""
    return (
        each
        for each in _gathered(site)
        if (each.worst[1].rule, each.worst[1].meant) == (rule, False)
    )


def lost_parts(site: Site) -> list[LostPart]:
    """The losses of the uses that readers ask about: search, answers and all that is wanted."""
    return [_lost_part(each) for each in _gathered(site) if each.share]


@per_site
def _gathered(site: Site) -> list[SharedLoss]:
    groups: dict[tuple[object, ...], list[tuple[Reach, Cause]]] = {}
    # Findings name the first few, and readers ask about these.
    for row in sorted(reach_of(site), key=lambda each: _KNOWN_BEST.get(each.vendor, 9)):
        for cause in row.causes:
            if row.wanted or (cause.meant and row.use in ("search", "answers")):
                # Each crawler's block has its own words.
                detail = cause.detail if cause.stage != "allowed" else cause.token == row.token
                key = cause.stage, cause.rule, cause.meant, detail
                groups.setdefault(key, []).append((row, cause))
    found = [SharedLoss(site, each) for each in groups.values()]
    return sorted(found, key=lambda each: (each.worst[1].meant, -each.share))


def _lost_part(lost: SharedLoss) -> LostPart:
    site, (row, cause) = lost.site, lost.worst
    url = next(iter(cause.urls), "")
    path = url.removeprefix(site.capture.origin)
    probes = (each.whole for each in probed_pages(site).get(row.token, []) if each.path == path)
    is_seen = cause.stage != "allowed" and not cause.detail.endswith(IN_THE_LOG)
    page = next(probes, pages_read(site).get(path)) if is_seen else None
    facts = facts_of(page) if page else None
    content = [x for x in facts.text.splitlines() if x in facts.content.lines] if facts else []
    blocks = "robots.txt blocks " + listed(lost.tokens, 3)
    return LostPart(
        stage=cause.stage,
        rule=cause.rule,
        detail=blocks if cause.stage == "allowed" and len(lost.details) > 1 else cause.detail,
        meant=cause.meant,
        share=cause.share,
        pages=lost.pages,
        parts=cause.parts,
        products=lost.products,
        url=url,
        token=row.token,
        status=page.status if page else None,
        final_url=public_url(page.final_url or "") if page and page.redirects else "",
        title=shortened(facts.title, 120) if facts else "",
        text=shortened(" ".join(content) or " ".join(facts.text.split()), _EXCERPT)
        if facts
        else "",
    )


@per_site
def extent_of(site: Site) -> Extent:
    inventory, read = inventory_of(site), pages_read(site)
    sizes = defaultdict[str, float](float)
    for group in max((row.estimate.groups for row in rows_of(site)), key=len, default=[]):
        sizes[group.part.name] += group.pages * bool(group.part.paths)
    answered = {path for path, page in read.items() if page.status is not None}
    counts = {x.name: len(answered.intersection(x.paths)) for x in inventory.parts if sizes[x.name]}
    unlisted = blocked_unlisted(site)
    return Extent(
        source=inventory.source,
        pages=round(sum(sizes.values())),
        is_exact=not inventory.beyond and all(each.paths for each in inventory.parts),
        read=len(answered),
        parts=[
            PartSize(x, round(sizes[x]), counts[x]) for x in largest_first(sizes) if x in counts
        ],
        blocked_unlisted=len(unlisted),
        blocked_unlisted_urls=[site.capture.origin + path for path in unlisted[:_MOST_LISTED]],
    )


@per_site
def blocked_unlisted(site: Site) -> list[str]:
    """The linked paths that no sitemap lists, and that are blocked for Google unasked."""
    token = CLASSIC_SEARCH[0]
    if (wish := wishes_of(site).get(token)) is None:
        return []
    closed = (path for path in unlisted_paths(site) if not site.robots.allowed(path, token))
    return [path for path in closed if not to_be_closed(wish).allows(site.path(path))]


def hidden_share(site: Site) -> float:
    """Those pages as a share of all, once they outnumber the listed ones."""
    hidden, size = len(blocked_unlisted(site)), inventory_of(site).size
    return hidden / (hidden + size) if hidden >= max(size, _FEWEST_HIDDEN) else 0
