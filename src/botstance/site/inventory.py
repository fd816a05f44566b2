"""The pages that a site is known to have, in parts that are likely to share a template."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from statistics import mean
from typing import Literal, NamedTuple
from urllib.parse import unquote

from botstance._util.wording import printable, shortened
from botstance.net.origin import Origin, split_url
from botstance.site.link_graph import LinkGraph
from botstance.site.parsed_site import Site, facts_of, outcome_of, per_site, was_served
from botstance.site.urls import joined, path_on, path_shown

Source = Literal["sitemaps", "links", "named"]

MOST_PARTS = 30
# So many times as many unlisted pages as listed ones are no longer a site's tags and archives.
OUTNUMBERING = 5
# A subfolder with less of the site stays in its parent's part.
_LEAST_SUBFOLDER = 0.02
_DEEPEST = 4
_NOT_A_PAGE = re.compile(
    r"^/cdn-cgi/|\.(?:avif|bz2|css|csv|dmg|docx?|epub|exe|gif|gz|ico|ics|jpe?g|js|json|mp[34]|pdf"
    r"|png|pptx?|py|rss|svg|txt|webm|webp|woff2?|xlsx?|xml|xz|zip)(?:\?|$)",
    re.IGNORECASE,
)
_SPELT_AS_SENT = re.compile(r"/[\w%/.~=&,+:@-]{0,2000}", re.ASCII)
_NUMBERS = re.compile(r"\d+")
# Enough that the home page alone cannot speak for the site.
_UNKNOWN_SIZE = 99


class SitePart(NamedTuple):
    name: str
    paths: list[str]
    # With those that unread sitemaps or pages are expected to add. 0 if they are not counted.
    size: float


class Inventory(NamedTuple):
    source: Source
    # The first page, which is always read and so speaks for no other, and then the largest first.
    parts: list[SitePart]
    # The share of the site that may lie beyond the known URLs.
    beyond: float = 0

    @property
    def size(self) -> float:
        return sum(each.size for each in self.parts)

    @property
    def known(self) -> int:
        return sum(len(each.paths) for each in self.parts if each.size)


def scattered(text: str) -> bytes:
    """A sort key that is as good as chance, and the same on every run."""
    return blake2b(text.encode(errors="replace"), digest_size=8).digest()


def kind_of(sitemap_url: str) -> str:
    """What the sitemaps of one series share, as `post-1.xml` and `post-2.xml` do."""
    return _NUMBERS.sub("*", path_shown(sitemap_url))


def origin_of(site: Site) -> Origin:
    return split_url(site.capture.origin)[0]


def page_paths(origin: Origin, urls: Iterable[str]) -> Iterator[str]:
    """The paths of those that may be web pages of this host."""
    root = origin.url("")
    for url in urls:
        path: str | None = url.removeprefix(root)
        # To parse each of half a million URLs would take seconds.
        if path == url or not _SPELT_AS_SENT.fullmatch(path or ""):
            is_near = origin.host in url.lower() or not url.isascii()
            path = path_on(origin, url) if is_near else None
        if path and not _NOT_A_PAGE.search(path):
            yield path


@per_site
def read_paths(site: Site) -> list[str]:
    """The path that was asked for, for each of the capture's pages."""
    origin = origin_of(site)
    # The first page may have led here from another host.
    return [
        path_on(origin, each.url or "") or path_on(origin, each.final_url or "") or "/"
        for each in site.capture.pages
    ]


@per_site
def links_of(site: Site) -> dict[str, set[str]]:
    """The pages of the site that each page read lets crawlers follow a link to."""
    origin = origin_of(site)
    found: dict[str, set[str]] = {}
    for path, page in zip(read_paths(site), site.capture.pages, strict=True):
        if was_served(page):
            urls = {link.url for link in facts_of(page).links if not link.nofollow}
            urls.add(facts_of(page).refresh)
            found.setdefault(path, set()).update(page_paths(origin, urls))
    return found


@per_site
def unlisted_paths(site: Site) -> list[str]:
    """The linked pages that no sitemap lists. With a query, a link is to a search or a filter."""
    inventory = inventory_of(site)
    if inventory.source != "sitemaps":
        return []
    linked = {path for each in links_of(site).values() for path in each if "?" not in path}
    return sorted(linked.difference(["/"], *(x.paths for x in inventory.parts if x.size)))


@per_site
def inventory_of(site: Site) -> Inventory:
    read, capture = read_paths(site), site.capture
    first = capture.pages[0].url if capture.pages else None
    if capture.sampling == "named" or (first and path_shown(first) != "/"):
        return Inventory("named", [SitePart(path, [path], 1) for path in dict.fromkeys(read)])
    return _listed(site) or _linked(site)


def _listed(site: Site) -> Inventory | None:
    origin = origin_of(site)
    kinds: dict[str, str] = {}
    sizes: dict[str, list[int]] = {}
    for file in sorted(site.sitemaps, key=lambda each: (len(each.url), each.url)):
        if file.sitemap and file.sitemap.kind != "index":
            kind, before = kind_of(file.url), len(kinds)
            for path in page_paths(origin, file.sitemap.urls):
                kinds.setdefault(path, kind)
            sizes.setdefault(kind, []).append(len(kinds) - before)
    if not kinds:
        return None
    for path in site.capture.once_listed:
        kinds.setdefault(path, next(iter(sizes)))
    unread = Counter(map(kind_of, _unread_sitemaps(site)))
    scales = {kind: 1 + unread[kind] / len(each) for kind, each in sizes.items()}
    usual = mean(size for each in sizes.values() for size in each)
    first, *others = read_paths(site) or ["/"]
    # The home page is often listed under the address that it leads to.
    home = path_on(origin, site.capture.pages[0].final_url or "") if site.capture.pages else None
    is_listed = kinds.pop(first, None) is not None
    is_listed = is_listed or (home not in others and kinds.pop(home or "", None) is not None)
    parts = [
        SitePart(name, paths, sum(scales[kinds[path]] for path in paths))
        for name, paths in _divided(kinds, " in {}").items()
    ]
    if unknown := sum(count for kind, count in unread.items() if kind not in sizes):
        parts.append(SitePart("the sitemaps that were not read", [], unknown * usual))
    if unlisted := [path for path in dict.fromkeys(others) if path not in kinds and path != first]:
        parts.append(SitePart("pages in no sitemap", unlisted, 0))
    listed = Inventory("sitemaps", _ordered(SitePart("the home page", [first], is_listed), parts))
    counted = sum(each.size for each in listed.parts if each.paths)
    return listed._replace(beyond=max(0, counted - listed.known) / listed.size)


def _unread_sitemaps(site: Site) -> set[str]:
    """The sitemaps that robots.txt or an index names, and that gave no clear answer."""
    named = set(joined(site.capture.origin + "/", site.robots.sitemaps))
    for file in site.sitemaps:
        if file.sitemap and file.sitemap.kind == "index":
            named.update(joined(file.url, file.sitemap.urls))
    answered = (
        file.url for file in site.sitemaps if file.sitemap or outcome_of(file.capture) == "absent"
    )
    return named.difference(answered)


def _linked(site: Site) -> Inventory:
    read = read_paths(site)
    first = read[0] if read else "/"
    web = LinkGraph(first, links_of(site), read)
    # What the home page links is read first, and is no fair sample of what lies deeper.
    parts = [
        SitePart(name, paths, sum(map(web.weight, paths)))
        for name, paths in _divided(web.labels(), ", linked from {}").items()
    ]
    if first not in links_of(site):
        parts.append(SitePart("the pages that the home page leads to", [], _UNKNOWN_SIZE))
    linked = Inventory("links", _ordered(SitePart("the home page", [first], 1), parts))
    beyond = 1 - linked.known / sum(each.size for each in linked.parts if each.paths)
    # Nobody knows where a chain of links ends.
    return linked._replace(beyond=max(beyond, 0.5 * web.is_open_ended))


def _ordered(first: SitePart, others: list[SitePart]) -> list[SitePart]:
    return [first, *sorted(others, key=lambda each: -each.size)]


def _divided(labels: dict[str, str], wording: str) -> dict[str, list[str]]:
    """The paths by label and folder, under names for a reader. The smallest share one part."""
    folders = {path: path.partition("?")[0].rstrip("/").rpartition("/")[0] for path in labels}
    # A folder's own page belongs to it.
    for folder in set(folders.values()) - {""}:
        folders |= {path: folder for path in (folder, f"{folder}/") if path in folders}
    counts = Counter[str]()
    for folder, count in Counter(folders.values()).items():
        for each in _ancestry(folder):
            counts[each] += count
    least = max(2, _LEAST_SUBFOLDER * len(labels))
    kept = {
        folder: next((x for x in _ancestry(folder) if counts[x] >= least), None)
        # A top-level folder stands alone however small, unless it holds a single page.
        or next((x for x in _ancestry(folder)[-1:] if counts[x] > 1), "")
        for folder in set(folders.values())
    }
    groups: dict[tuple[str, str], list[str]] = {}
    for path, label in labels.items():
        groups.setdefault((kept[folders[path]], label), []).append(path)
    largest = sorted(groups, key=lambda key: -len(groups[key]))
    shared = Counter(folder for folder, _ in largest[:MOST_PARTS])
    parts: dict[str, list[str]] = {}
    for rank, (folder, label) in enumerate(largest):
        name = f"{printable(shortened(unquote(folder)))}/" if folder else "the top level"
        if rank >= MOST_PARTS:
            name = "the smaller folders"
        elif label and shared[folder] > 1:
            name += wording.format(label)
        parts.setdefault(name, []).extend(groups[folder, label])
    return parts


def _ancestry(folder: str) -> list[str]:
    """The folder and those above it, the deepest first."""
    names = folder.split("/")[: _DEEPEST + 1]
    return ["/".join(names[:depth]) for depth in range(len(names), 1, -1)]
