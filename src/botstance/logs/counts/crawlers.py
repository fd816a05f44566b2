"""The counts of each crawler in the registry. The order of the hits changes no count."""

from collections.abc import Callable
from functools import partial
from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.counts.counters import ByNumber, CitedHit, Occurrences, Top, add_up
from botstance.logs.counts.crawl_delay import CrawlDelayTally
from botstance.logs.hit import (
    NO_TIME,
    REFUSALS,
    SHORTEST_HOP,
    Hit,
    is_denial,
    is_served,
    may_be_zeroed,
    served_target,
)
from botstance.logs.robots_txt.window import (
    ALLOWED,
    DISALLOWED,
    FOR_EVER,
    NO_PATH,
    WITHIN_LAG,
    Window,
    Windows,
)
from botstance.robots.paths import ROBOTS_PATH
from botstance.verification import Verdict
from botstance.verification.address_checker import AddressChecker, DatedVerdict
from botstance.verification.verdicts import SIGNED

VERIFIED: Final = 0
FORGED: Final = 1
UNVERIFIED: Final = 2
STATUS_NAMES: Final = ("verified", "forged", "unverified")

BY_STATUS: Final = {name: identity for identity, name in enumerate(STATUS_NAMES)}
_LONGEST_PATH: Final = 300
_LONGEST_ADDRESS: Final = 45
_MOST_HOSTS_NAMED: Final = 1_000
_MOST_RULINGS: Final = 50_000
# Distinct paths and forgers' addresses, over all bots.
_MOST_KEYS: Final = 200_000
# Of each kind of answer.
MOST_URLS: Final = 300_000
_LONGEST_URL: Final = 2_000


@mypyc_attr(serializable=True)
class Fetches:
    """What a verified crawler got at each URL. No order changes it, while it `is_whole`."""

    def __init__(self) -> None:
        # The last time, by target.
        self.served: dict[str, int] = {}
        # The last time and how often.
        self.denied: dict[str, tuple[int, int]] = {}
        # The same for the server's errors.
        self.failed: dict[str, tuple[int, int]] = {}
        self.is_whole = True

    def add(self, target: str, status: i64, time: i64) -> None:
        if is_served(status):
            self._serve(target[:_LONGEST_URL], int(time))
        elif is_denial(status) or status >= 500:
            kind = self.failed if status >= 500 else self.denied
            self._count(kind, target[:_LONGEST_URL], int(time), 1)

    def merge(self, other: "Fetches") -> None:
        for target, time in other.served.items():
            self._serve(target, time)
        for own, more in ((self.denied, other.denied), (self.failed, other.failed)):
            for target, (time, count) in more.items():
                self._count(own, target, time, count)
        self.is_whole = self.is_whole and other.is_whole

    def _serve(self, target: str, time: int) -> None:
        if len(self.served) < MOST_URLS or target in self.served:
            self.served[target] = max(time, self.served.get(target, time))
        else:
            self.is_whole = False

    def _count(self, kind: dict[str, tuple[int, int]], target: str, time: int, count: int) -> None:
        if len(kind) < MOST_URLS or target in kind:
            last, before = kind.get(target, (time, 0))
            kind[target] = max(time, last), before + count
        else:
            self.is_whole = False


@mypyc_attr(serializable=True)
class BotTally:
    """One crawler's counts. `window_for` is None with no robots.txt to judge by."""

    def __init__(self, window_for: Callable[[str, int], Window] | None, keeps_urls: bool) -> None:
        self._windows = Windows(window_for) if window_for else None
        # The hits by identity, and then by the verdict's reason.
        self.reasons: list[dict[str, int]] = [{}, {}, {}]
        self.forged = Occurrences()
        self.size = 0
        self.forged_size = 0
        self.statuses = ByNumber()
        self.hours = ByNumber()
        self.first: i64 = FOR_EVER
        self.last: i64 = NO_TIME
        self.paths = Top()
        self.forgers = Top()
        self.robots_reads: i64 = 0
        self.robots_failures = Occurrences()
        self.verified_violations = Occurrences()
        self.unverified_violations = Occurrences()
        self.allowed: i64 = 0
        self.within_lag: i64 = 0
        self.unjudged: dict[str, int] = {}
        self.crawl_delay = CrawlDelayTally()
        self.refused = Occurrences()
        self.verified_statuses = ByNumber()
        self.last_denied: i64 = NO_TIME
        self.last_served: i64 = NO_TIME
        self.fetches = Fetches() if keeps_urls else None

    def add(self, hit: Hit, identity: i64, reason: str) -> None:
        reasons = self.reasons[identity]
        reasons[reason] = reasons.get(reason, 0) + 1
        self.statuses.add(hit.status)
        time = hit.time
        if time != NO_TIME:
            self.hours.add(time // 3600)
            if time < self.first:
                self.first = time
            if time > self.last:
                self.last = time
        if identity == FORGED:
            self.forged.add(hit, identity, False)
            self.forged_size += int(hit.size)
            self.forgers.add(hit.address[:64].replace("?", ""))
            return
        self.size += int(hit.size)
        target = served_target(hit.target)
        if identity == VERIFIED:
            self._verified(target, hit.status, time)
        query = target.find("?")
        path = target if query < 0 else target[:query]
        self.paths.add(path if len(path) <= _LONGEST_PATH else path[:_LONGEST_PATH])
        if path == ROBOTS_PATH:
            self._ask_for_robots(hit, identity)
        elif self._windows is not None:
            self._judge(hit, identity, target, self._windows.at(hit.host, time))

    def close(self) -> None:
        self._windows = None
        self.crawl_delay.examples()

    def merge(self, other: "BotTally") -> None:
        for own, more in zip(self.reasons, other.reasons, strict=True):
            add_up(own, more)
        add_up(self.unjudged, other.unjudged)
        self.paths.merge(other.paths)
        self.forgers.merge(other.forgers)
        for kept, cases in zip(self.occurrences(), other.occurrences(), strict=True):
            kept.merge(cases)
        self.statuses.merge(other.statuses)
        self.verified_statuses.merge(other.verified_statuses)
        if self.fetches is not None and other.fetches is not None:
            self.fetches.merge(other.fetches)
        self.hours.merge(other.hours)
        self.crawl_delay.merge(other.crawl_delay)
        self.size += other.size
        self.forged_size += other.forged_size
        self.robots_reads += other.robots_reads
        self.allowed += other.allowed
        self.within_lag += other.within_lag
        self.first = min(self.first, other.first)
        self.last = max(self.last, other.last)
        self.last_denied = max(self.last_denied, other.last_denied)
        self.last_served = max(self.last_served, other.last_served)

    def occurrences(self) -> list[Occurrences]:
        violations = [self.verified_violations, self.unverified_violations]
        return [self.forged, self.robots_failures, self.refused, *violations]

    def _verified(self, target: str, status: i64, time: i64) -> None:
        self.verified_statuses.add(status)
        if status >= 400:
            if time > self.last_denied and is_denial(status):
                self.last_denied = time
        elif time > self.last_served and is_served(status) and target != ROBOTS_PATH:
            self.last_served = time
        if self.fetches is not None:
            self.fetches.add(target, status, time)

    def _ask_for_robots(self, hit: Hit, identity: i64) -> None:
        status = hit.status
        # 0 is a log with no statuses. A redirect is neither: the request that follows it tells.
        if status >= 400:
            self.robots_failures.add(hit, identity, False)
            if identity == VERIFIED and status in REFUSALS:
                self.refused.add(hit, identity, False)
        elif (status < 300 or status == 304) and hit.method != "HEAD":
            self.robots_reads += 1

    def _judge(self, hit: Hit, identity: i64, target: str, window: Window) -> None:
        verdict = window.judge(target, hit.agent if window.is_variant(hit.agent) else hit.token)
        if verdict == ALLOWED:
            self.allowed += 1
            if identity == VERIFIED and hit.status >= 400 and hit.status in REFUSALS:
                self.refused.add(hit, identity, True)
        elif verdict == DISALLOWED:
            violations = (
                self.verified_violations if identity == VERIFIED else self.unverified_violations
            )
            violations.add(hit, identity, True)
        elif verdict == WITHIN_LAG:
            self.within_lag += 1
        else:
            gap = window.gap if hit.target else NO_PATH
            self.unjudged[gap] = self.unjudged.get(gap, 0) + 1
        if window.crawl_delay > 0 and hit.time != NO_TIME:
            self.crawl_delay.add(hit, identity, window.crawl_delay)


@mypyc_attr(serializable=True)
class CrawlerTally:
    """Every crawler's counts. `window_for` takes the token, the host and the time."""

    def __init__(
        self, window_for: Callable[[str, str, int], Window] | None, keeps_urls: bool = False
    ) -> None:
        self._window_for = window_for
        self._keeps_urls = keeps_urls
        self._most_keys = _MOST_KEYS
        self.bots: dict[str, BotTally] = {}
        self.hosts: set[str] = set()
        self._host: str | None = None

    def add(self, hits: list[Hit], verdicts: list[Verdict]) -> None:
        for hit, verdict in zip(hits, verdicts, strict=True):
            self.count(hit, BY_STATUS[verdict.status], verdict.reason)
        self._trim()

    def count(self, hit: Hit, identity: i64, reason: str) -> None:
        self._bot(hit.token).add(hit, identity, reason)
        if hit.host is not self._host and len(self.hosts) < _MOST_HOSTS_NAMED:
            self._host = hit.host
            self.hosts.add(hit.host)

    def close(self) -> None:
        """Lets go of robots.txt, after which it can be pickled and merged, but takes no hits."""
        self._window_for = None
        for bot in self.bots.values():
            bot.close()

    def merge(self, later: "CrawlerTally") -> None:
        for token, bot in later.bots.items():
            self._bot(token).merge(bot)
        self.hosts.update(sorted(later.hosts - self.hosts)[: _MOST_HOSTS_NAMED - len(self.hosts)])
        self._trim()

    def examples(self) -> list[CitedHit]:
        found: list[CitedHit] = []
        for bot in self.bots.values():
            found += bot.crawl_delay.examples()
            for each in bot.occurrences():
                found += each.examples
        return found

    def _bot(self, token: str) -> BotTally:
        bot = self.bots.get(token)
        if bot is None:
            bot = BotTally(
                partial(self._window_for, token) if self._window_for else None, self._keeps_urls
            )
            self.bots[token] = bot
        return bot

    def _trim(self) -> None:
        tops = [top for bot in self.bots.values() for top in (bot.paths, bot.forgers)]
        if sum([len(top.counts()) for top in tops]) > self._most_keys:
            # The counts are no longer exact, and a small table is a quick one.
            self._most_keys = _MOST_KEYS // 4
            for top in tops:
                top.trim(self._most_keys // 4 // len(tops))


@mypyc_attr(acyclic=True)
class _NativeRuling:
    """A ruling with its usual verdict in native fields, since the checker is not compiled."""

    def __init__(self, checker: AddressChecker, ruling: DatedVerdict) -> None:
        self.ruling = ruling
        self.identity: i64 = BY_STATUS[ruling.near.status]
        self.reason: str = ruling.near.reason
        # The times at which that verdict holds, whatever the User-Agent.
        self.start: i64 = FOR_EVER if checker.roams else max(ruling.start, 0)
        self.end: i64 = ruling.end


class QuickVerifier:
    """Counts the hits whose address or signature alone says who sent them, with no look-up.

    `checkers_for` gives the checkers of some tokens, fetching their lists at once.
    """

    def __init__(self, checkers_for: Callable[[set[str]], dict[str, AddressChecker]]) -> None:
        self._checkers_for = checkers_for
        self._checkers: dict[str, AddressChecker] = {}
        # By token, and then by address.
        self._rulings: dict[str, dict[str, _NativeRuling]] = {}

    def count(self, hits: list[Hit], tally: CrawlerTally) -> list[Hit]:
        """Returns the other hits: those that take DNS, a header or the whole log to verify."""
        if sum([len(each) for each in self._rulings.values()]) > _MOST_RULINGS:
            self._rulings = {token: {} for token in self._rulings}
        return [hit for hit in hits if not self._count(hit, hits, tally)]

    def _count(self, hit: Hit, batch: list[Hit], tally: CrawlerTally) -> bool:
        if hit.proof is not None:
            if hit.proof.status != "verified":
                return False
            tally.count(hit, VERIFIED, SIGNED.reason)
            return True
        rulings = self._rulings.get(hit.token)
        if rulings is None:
            new = {each.token for each in batch if each.token not in self._checkers}
            self._checkers.update(self._checkers_for(new) if new else {})
            rulings = self._rulings[hit.token] = {}
        known = rulings.get(hit.address)
        if known is None:
            checker = self._checkers[hit.token]
            ruling = None if may_be_zeroed(hit.address) else checker.by_address(hit.address)
            if ruling is None:
                return False
            known = _NativeRuling(checker, ruling)
            if len(hit.address) <= _LONGEST_ADDRESS:
                rulings[hit.address] = known
        identity, reason = known.identity, known.reason
        if not known.start <= hit.time <= known.end:
            verdict = self._checkers[hit.token].verdict(known.ruling, hit.agent, int(hit.time))
            identity, reason = BY_STATUS[verdict.status], verdict.reason
        if identity == FORGED and len(hit.forwarded) >= SHORTEST_HOP:
            return False
        tally.count(hit, identity, reason)
        return True
