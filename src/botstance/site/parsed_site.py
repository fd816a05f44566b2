"""`Site`: a capture with its robots.txt, pages and sitemaps parsed, each once."""

from collections.abc import Callable, Hashable
from datetime import date
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.robots.paths import path_of
from botstance.signals.page import read_page
from botstance.signals.page_facts import PageFacts
from botstance.signals.sitemap import Sitemap, read_sitemap
from botstance.site.capture import Role, SiteCapture
from botstance.site.urls import place_of
from botstance.stance.capture import Capture
from botstance.stance.judge import Judge
from botstance.stance.outcome import Outcome, classify, read_capture

# Each is worked out once for a capture. Without `_served` alone, judging takes three times as long.
_facts: WeakKeyDictionary[Capture, PageFacts] = WeakKeyDictionary()
_sitemaps: WeakKeyDictionary[Capture, Sitemap] = WeakKeyDictionary()
_served: WeakKeyDictionary[Capture, bool] = WeakKeyDictionary()

Result = TypeVar("Result")


class SitemapFile(NamedTuple):
    url: str
    capture: Capture
    # None when it was not served.
    sitemap: Sitemap | None
    # robots.txt or an index names it. Otherwise its address was a guess.
    is_declared: bool


class Site:
    """A visited site, as of a date and under its owner's policy."""

    def __init__(
        self, capture: SiteCapture, registry: Registry, as_of: date, policy: Policy | None
    ) -> None:
        self.capture = capture
        self.registry = registry
        self.policy = policy
        # When `robots_txt.is_known` is False, the judge speaks of an empty file and proves nothing.
        self.robots_txt = read_capture(capture.robots, registry=registry)
        self.robots = self.robots_txt.robots
        self.judge = Judge(self.robots, as_of)
        self.results: dict[object, object] = {}

    @cached_property
    def pages(self) -> list[PageFacts]:
        """The pages that this site served, each once and the first one first."""
        pages: dict[str, PageFacts] = {}
        for page in filter(was_served, self.capture.pages):
            if not (pages and page.redirects) or self.is_on_origin(page.final_url or ""):
                facts = facts_of(page)
                pages.setdefault(facts.url, facts)
        return list(pages.values())

    @cached_property
    def legal_pages(self) -> list[PageFacts]:
        return [facts_of(page) for page in self.files("legal")]

    @cached_property
    def sitemaps(self) -> list[SitemapFile]:
        captures = self.capture.files.get("sitemap", [])
        maps = [sitemap_in(each) if was_served(each) else None for each in captures]
        # Only the first can be a guess: the rest come from robots.txt or an index.
        guess = None if self.robots.sitemaps else next(iter(captures), None)
        return [
            SitemapFile(capture.url or "", capture, sitemap, capture is not guess)
            for capture, sitemap in zip(captures, maps, strict=True)
        ]

    def path(self, url: str) -> str:
        """The path as rules are matched against it."""
        return path_of(url, self.robots.source.reading)

    def is_on_origin(self, url: str) -> bool:
        place, own = place_of(url), place_of(self.capture.origin)
        return place is not None and own is not None and place[0] == own[0]

    def files(self, role: Role) -> list[Capture]:
        return [each for each in self.capture.files.get(role, []) if was_served(each)]


def outcome_of(capture: Capture) -> Outcome:
    """The outcome of anything but a robots.txt: `html` and `empty` are its two successes."""
    return classify(capture, False).outcome


def was_served(capture: Capture) -> bool:
    """Whether it is a success, and not a bot challenge."""
    if (served := _served.get(capture)) is None:
        served = _served[capture] = outcome_of(capture) in ("html", "empty")
    return served


def sitemap_in(capture: Capture) -> Sitemap:
    if (sitemap := _sitemaps.get(capture)) is None:
        sitemap = _sitemaps[capture] = read_sitemap(capture.body, cut=capture.truncated)
    return sitemap


def remembered(site: Site, key: Hashable, work: Callable[[], Result]) -> Result:
    """The result of the work, which is kept on the site. Callers must not change it."""
    if key not in site.results:
        site.results[key] = work()
    return cast(Result, site.results[key])


def per_site(work: Callable[[Site], Result]) -> Callable[[Site], Result]:
    @wraps(work)
    def kept(site: Site) -> Result:
        return remembered(site, kept, lambda: work(site))

    return kept


def facts_of(capture: Capture) -> PageFacts:
    """What the page says. The visit and each judging share one parse while the capture lives."""
    if (facts := _facts.get(capture)) is None:
        url = capture.final_url or capture.url or ""
        facts = read_page(url, capture.headers, capture.body)
        facts = _facts[capture] = replace(facts, is_whole=not (capture.truncated and facts.is_html))
    return facts
