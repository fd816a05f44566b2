"""Count the requests that came sooner than Crawl-delay, whatever their order in the logs."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.counts.counters import MOST_EVIDENCE, CitedHit, order_of
from botstance.logs.hit import Hit
from botstance.logs.robots_txt.window import FOR_EVER

# Hits that are no breach yet, kept in case another file holds one just before them.
_MOST_WAITING: Final = 1_000


@mypyc_attr(serializable=True)
class RequestSeconds:
    """The seconds in which one client asked one host: a bit each, by the minute."""

    def __init__(self, delay: i64) -> None:
        self.delay = delay
        self._minutes: dict[int, int] = {}
        self._first: i64 = FOR_EVER
        self._repeats: i64 = 0

    def add(self, time: i64) -> bool:
        """Whether that second already had a request."""
        minute, bit = time // 60, i64(1) << (time % 60)
        seconds: i64 = self._minutes.get(minute, 0)
        if seconds & bit:
            self._repeats += 1
            return True
        self._minutes[minute] = seconds | bit
        if time < self._first:
            self._first = time
        return False

    def holds(self, time: i64) -> bool:
        seconds: i64 = self._minutes.get(time // 60, 0)
        return seconds >> (time % 60) & 1 == 1

    def merge(self, other: "RequestSeconds") -> None:
        self._repeats += other._repeats
        self._first = min(self._first, other._first)
        for minute, seconds in other._minutes.items():
            own = self._minutes.get(minute, 0)
            self._repeats += (own & seconds).bit_count()
            self._minutes[minute] = own | seconds

    def is_too_soon(self, time: i64) -> bool:
        """Logs round times down to seconds, so only a gap under the whole delay is certain."""
        minute = time // 60
        seconds: i64 = self._minutes.get(minute, 0)
        seconds &= (i64(1) << (time % 60)) - 1
        while not seconds:
            if time - minute * 60 >= self.delay or minute * 60 <= self._first:
                return False
            minute -= 1
            seconds = self._minutes.get(minute, 0)
        return time - (minute * 60 + int(seconds).bit_length() - 1) < self.delay

    def breaches(self) -> i64:
        count = self._repeats
        last: i64 = -FOR_EVER
        for minute in sorted(self._minutes):
            seconds: i64 = self._minutes[minute]
            while seconds:
                lowest = seconds & -seconds
                time: i64 = minute * 60 + int(lowest).bit_length() - 1
                if time - last < self.delay:
                    count += 1
                last, seconds = time, seconds ^ lowest
        return count


@mypyc_attr(acyclic=True, serializable=True)
class _PossibleBreach:
    def __init__(self, example: CitedHit, times: RequestSeconds, is_repeat: bool) -> None:
        self.example = example
        self.times = times
        self.is_repeat = is_repeat


@mypyc_attr(serializable=True)
class CrawlDelayTally:
    """One bot's breaches. Unverified requests are kept apart from the verified crawler's."""

    def __init__(self) -> None:
        self._times: dict[tuple[str, int, int], RequestSeconds] = {}
        self._candidates: list[_PossibleBreach] = []
        # No later hit can be among the earliest breaches.
        self._horizon: i64 = FOR_EVER

    def _times_of(self, host: str, identity: i64, delay: i64) -> RequestSeconds:
        key = host, int(identity), int(delay)
        if key not in self._times:
            self._times[key] = RequestSeconds(delay)
        return self._times[key]

    def add(self, hit: Hit, identity: i64, delay: i64) -> None:
        times = self._times_of(hit.host, identity, delay)
        is_repeat = times.add(hit.time)
        if hit.time <= self._horizon:
            self._candidates.append(
                _PossibleBreach(CitedHit(hit, identity, True), times, is_repeat)
            )
            if len(self._candidates) > 4 * _MOST_WAITING:
                self.examples()

    def merge(self, later: "CrawlDelayTally") -> None:
        for each in later._candidates:
            hit = each.example.hit
            if hit.time <= self._horizon:
                each.times = self._times_of(hit.host, each.example.identity, each.times.delay)
                each.is_repeat = each.is_repeat or each.times.holds(hit.time)
                self._candidates.append(each)
        for (host, identity, delay), times in later._times.items():
            self._times_of(host, identity, delay).merge(times)
        if len(self._candidates) > 4 * _MOST_WAITING:
            self.examples()

    def breaches(self) -> int:
        return sum([int(times.breaches()) for times in self._times.values()])

    def examples(self) -> list[CitedHit]:
        """The earliest breaches so far. Most other candidates are forgotten."""
        found: list[_PossibleBreach] = []
        waiting: list[_PossibleBreach] = []
        for each in sorted(self._candidates, key=lambda each: order_of(each.example.hit)):
            time = each.example.hit.time
            if each.is_repeat or each.times.is_too_soon(time):
                found.append(each)
                if len(found) == MOST_EVIDENCE:
                    self._horizon = time
                    break
            elif len(waiting) < _MOST_WAITING:
                waiting.append(each)
        self._candidates = found + waiting
        return [each.example for each in found]
