"""A guard's counts and health, as Prometheus takes them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

if TYPE_CHECKING:
    from botstance.guard.guard import Guard


class GuardCollector(Collector):
    """Reads the guard at each scrape, so that a request pays for one addition and no lock."""

    def __init__(self, guard: "Guard") -> None:
        self._guard = guard

    def collect(self) -> Iterator[Metric]:
        guard = self._guard
        # First, since it takes up any file that has changed.
        lapses = guard.lapses()
        decisions = CounterMetricFamily(
            "botstance_decisions",
            "Requests that named a bot. The codes forged, disallowed and refused are denials.",
            labels=("bot", "identity", "code"),
        )
        for key, hits in guard.decisions.copy().items():
            decisions.add_metric(key, hits)
        yield decisions
        ages = GaugeMetricFamily(
            "botstance_list_age_seconds",
            "The age of each list of addresses. After 7 days it proves no forgery.",
            labels=("bot", "list"),
        )
        for each in guard.verifier.list_ages():
            for token in each.tokens if each.seconds is not None else ():
                ages.add_metric((token, each.source), each.seconds or 0)
        yield ages
        yield GaugeMetricFamily(
            "botstance_last_reload_timestamp_seconds",
            "When the guard last read its files with success.",
            guard.loaded_at,
        )
        yield CounterMetricFamily(
            "botstance_faults", "Requests that were let in because the guard failed.", guard.faults
        )
        yield GaugeMetricFamily(
            "botstance_lapses", "Files and lists whose protection has lapsed.", len(lapses)
        )
