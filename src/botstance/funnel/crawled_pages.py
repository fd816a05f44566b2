"""What a log shows of one verified crawler: the site's pages that it got, and was denied."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import unquote

from botstance.audit.reach.table import TENTH
from botstance.funnel.records import LogPeriod
from botstance.funnel.site_log import LogCounts, LoggedBot
from botstance.logs.counts.crawlers import Fetches
from botstance.logs.hit import is_denial, is_served, time_of
from botstance.robots.paths import ROBOTS_PATH
from botstance.site.capture import LogEvidence
from botstance.site.inventory import Inventory, inventory_of, origin_of, page_paths
from botstance.site.parsed_site import Site, per_site

# Fewer denials than this speak only for their own pages.
_FEWEST = 5
_DAY = 86_400
# A page served longer before the audit does not outrank the audit's own probe.
_LATELY = timedelta(days=7)
_NEVER = -2
_MOST_EXAMPLES = 20


class CrawlerAccess(NamedTuple):
    """One crawler's counts. `denied` is None where it is not known which URLs robots.txt allows."""

    denied: int | None
    # Whether it got any page.
    got_pages: bool
    share_of_pages: float | None
    logged: LogEvidence | None


class JoinedLog(NamedTuple):
    """What a log adds to an audit. `counts` is None if it was not joined: see `notes`."""

    counts: LogCounts | None
    notes: list[str]
    period: LogPeriod | None = None
    # Those that were verified, by token.
    crawlers: dict[str, CrawlerAccess] = {}  # noqa: RUF012
    # Whether it is the log itself, which shows the pages that were fetched.
    has_pages: bool = False
    shows_readers: bool = False
    # Whether it is the origin server's, and so lacks what a CDN served or stopped.
    is_behind_cdn: bool = False


class _PageHistory(NamedTuple):
    """When a page was last served and last denied, and how often it was denied."""

    served: int = _NEVER
    denied: int = _NEVER
    denials: int = 0

    @property
    def is_denied(self) -> bool:
        return self.denials > 0 and self.denied >= self.served


def crawler_in_log(site: Site, bot: LoggedBot, fetches: Fetches) -> CrawlerAccess:
    """The crawler's access by the log itself. A page fares as it last did, a part as its pages."""
    denied, failed = (
        [x for x in each.items() if x[0] == ROBOTS_PATH or site.robots.allowed(x[0], bot.token)]
        for each in (fetches.denied, fetches.failed)
    )
    turned_away = sum(count for _, (_, count) in denied)
    denied += failed if _errors(bot) else []
    pages: dict[str, _PageHistory] = defaultdict(_PageHistory)
    for target, time in fetches.served.items():
        if path := page_at(site, target):
            pages[path] = pages[path]._replace(served=max(time, pages[path].served))
    for target, (time, count) in denied:
        if path := _denied_page(site, target):
            was = pages[path]
            pages[path] = _PageHistory(was.served, max(time, was.denied), was.denials + count)
    inventory = inventory_of(site)
    got = {path for path, page in pages.items() if page.served != _NEVER}
    share = min(1, len(got) / inventory.known) if inventory.known else None
    others = pages_among(site, fetches.served)
    if not site.robots_txt.is_known:
        return CrawlerAccess(None, bool(got or others), share, None)
    total = sum(count for _, (_, count) in denied)
    lost = _lost(inventory, pages, total, bool(got or others))
    rest = lost.get("", 0)
    lasts = {
        part.name: time_of(max((pages[x].served for x in part.paths if x in got), default=-1))
        for part in inventory.parts
    }
    examples = [path for path, page in pages.items() if page.is_denied]
    logged = LogEvidence(
        denied=total,
        status=_commonest_denial(bot),
        until=time_of(max((time for _, (time, _) in denied), default=-1)),
        lost=lost,
        examples=sorted(examples, key=lambda path: -pages[path].denials)[:_MOST_EXAMPLES],
        served=[x for x, last in lasts.items() if _is_lately(site, last) and lost.get(x, rest) < 1],
    )
    return CrawlerAccess(turned_away, bool(got or others), share, logged)


def _lost(
    inventory: Inventory, pages: dict[str, _PageHistory], total: int, got_pages: bool
) -> dict[str, float]:
    """The share of its pages that each part loses. The key "" stands for all the other parts."""
    every = list(pages.values())
    end = max((max(page.served, page.denied) for page in every), default=0)
    if _has_ended(every, end):
        return {}
    parts = {x.name: [pages[path] for path in x.paths if path in pages] for x in inventory.parts}
    # A crawler that is denied wherever it asks is denied where it did not ask.
    denied = sum(each.is_denied for each in every)
    is_wide = sum(any(each.is_denied for each in own) for own in parts.values()) > 1
    has_begun = is_wide and _share_denied(every, inventory.size or 1, end, total, denied) == 1
    is_most = denied > (1 - TENTH) * len(every) and sum(x.denials for x in every) >= _FEWEST
    is_shut_out = has_begun or is_most or (total >= _FEWEST and not got_pages)
    lost = {"": 1.0} if is_shut_out else {}
    for part in inventory.parts if not has_begun else ():
        own = parts[part.name]
        if own and not (is_shut_out and all(each.is_denied for each in own)):
            lost[part.name] = _share_denied(own, part.size or 1, end, total, denied)
    return lost


def _share_denied(
    pages: list[_PageHistory], size: float, end: int, total: int, lost_pages: int
) -> float:
    """The lost share of a part of `size` pages. `total` and `lost_pages` are the whole site's."""
    denied = [each for each in pages if each.is_denied]
    if not denied or _has_ended(pages, end):
        return 0
    if len(denied) > 1 and len(denied) == len(pages) and total >= _FEWEST:
        return 1
    if len(denied) == 1 or sum(each.denials for each in denied) < _FEWEST:
        # One denial may be a passing limit on the rate.
        return min(1, sum(x.denials > 1 or lost_pages >= _FEWEST for x in denied) / size)
    last_served = max(each.served for each in pages)
    # For a day or more it has got nothing, not even pages that it used to get.
    lost = sum(_NEVER < each.served <= last_served < each.denied for each in denied)
    if end - last_served > _DAY and lost >= min(_FEWEST, size):
        return 1
    return len(denied) / len(pages)


def _has_ended(pages: list[_PageHistory], end: int) -> bool:
    """Whether the denials stopped a day ago, and it has since got pages that it was denied."""
    denied = [each for each in pages if each.denials]
    last = max((each.denied for each in denied), default=end)
    regained = sum(each.served > last for each in denied)
    return end - last > _DAY and regained >= min(_FEWEST, len(denied) / 4)


def crawler_in_counts(site: Site, bot: LoggedBot, had_robots: bool) -> CrawlerAccess:
    """The same from the JSON of `logs`, whose share of requests stands for a share of pages."""
    statuses = _verified_statuses(bot)
    turned_away = sum(count for status, count in statuses.items() if is_denial(status))
    paths = [path for path in bot.top_paths if path != ROBOTS_PATH]
    served = _pages_served(bot) if statuses else bot.verified - bot.refused
    is_listed_whole = sum(bot.top_paths.values()) == bot.hits - bot.forged
    got_pages = served > 0 and bool(pages_among(site, paths) or not is_listed_whole)
    denied = bot.refused + statuses.get(402, 0)
    if not had_robots:
        is_open = site.robots_txt.is_known and all(site.robots.allowed(x, bot.token) for x in paths)
        if not statuses or (turned_away and not is_open):
            return CrawlerAccess(None, got_pages, None, None)
        denied = turned_away
    total = denied + _errors(bot)
    cited = [each.target for each in bot.evidence.get("refused", [])] or paths
    examples = list(dict.fromkeys(filter(None, (_denied_page(site, each) for each in cited))))
    share = total / (total + served) if total >= _FEWEST else 0
    # Denials of what is no page of the site cost no page, unless it gets next to nothing.
    is_counted = bool(examples) or share > 1 - TENTH
    if not had_robots and share <= 1 - TENTH:
        # With no denied URL to see, they may all have been for these.
        is_counted &= total > sum(bot.top_paths[x] for x in paths if not page_at(site, x))
    if got_pages and bot.last_denied and bot.last_seen and not _errors(bot):
        is_counted &= bot.last_seen - bot.last_denied < _LATELY
    if len(examples) > 2 and total >= _FEWEST and bot.last_denied and bot.last_served:
        # For days it has got nothing at all.
        is_shut_out = bot.last_denied - bot.last_served > timedelta(1)
        share = 1 if is_shut_out else share
    is_served_lately = got_pages and not (turned_away or total) and _is_lately(site, bot.last_seen)
    logged = LogEvidence(
        denied=total,
        status=_commonest_denial(bot),
        until=bot.last_denied,
        lost={"": share} if is_counted else {},
        examples=examples,
        served=[inventory_of(site).parts[0].name] if is_served_lately and statuses else [],
        is_rough=True,
    )
    return CrawlerAccess(denied, got_pages, None, logged)


def _pages_served(bot: LoggedBot) -> int:
    served = sum(count for status, count in _verified_statuses(bot).items() if is_served(status))
    return max(0, served - bot.robots_txt_reads * bot.verified // (bot.hits - bot.forged))


def _errors(bot: LoggedBot) -> int:
    """Its requests that met a server error, if they outnumber those served. Any server has some."""
    errors = sum(count for status, count in _verified_statuses(bot).items() if status >= 500)
    return errors if errors > _pages_served(bot) else 0


def pages_among(site: Site, targets: Iterable[str]) -> set[str]:
    """The targets that may be web pages, known or not."""
    return set(page_paths(origin_of(site), (site.capture.origin + each for each in targets)))


def page_at(site: Site, target: str) -> str | None:
    """The known page that a request was for, whatever its escapes and added parameters."""
    known, target = _known_pages(site), unquote(target)
    return known.get(target) or known.get(target.partition("?")[0])


def _denied_page(site: Site, target: str) -> str | None:
    """Firewalls deny parameters such as `?add-to-cart=1`, and serve the page itself."""
    return _known_pages(site).get(unquote(target))


@per_site
def _known_pages(site: Site) -> dict[str, str]:
    parts = inventory_of(site).parts
    return {unquote(path): path for part in parts if part.size for path in part.paths}


def _verified_statuses(bot: LoggedBot) -> dict[int, int]:
    if bot.verified_statuses is not None:
        return bot.verified_statuses
    return bot.statuses if bot.verified == bot.hits else {}


def _commonest_denial(bot: LoggedBot) -> int:
    statuses = Counter(_verified_statuses(bot) or bot.statuses)
    failing = (x for x, _ in statuses.most_common() if is_denial(x) or (x >= 500 and _errors(bot)))
    return next(failing, 0)


def _is_lately(site: Site, time: datetime | None) -> bool:
    return time is not None and site.capture.started_at - time < _LATELY
