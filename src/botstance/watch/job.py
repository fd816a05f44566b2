"""One round of the `watch` job: fetch each site, and commit its capture with its alerts."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from botstance.census.collecting.host_lists import Listed, read_hosts
from botstance.census.collecting.sources import find_inputs
from botstance.census.rows import Entry, to_capture
from botstance.census.store import Store
from botstance.errors import InputError
from botstance.net.client import fetch_robots
from botstance.net.guess import guess_origin
from botstance.net.origin import Origin, has_scheme, parse_origin
from botstance.net.privacy import public_capture, public_text
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.stance.capture import Capture
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.watch.alerts import Observation, gist, names_of, observe, tokens_since
from botstance.watch.deep.looking import Looker
from botstance.watch.deep.round import Sighting, look_at_sites, observe_deeply
from botstance.watch.journal import Alert, Channel, Journal, WatchedSite

# Their bodies are in memory together.
_SITES_A_COMMIT = 500
# A deep round takes longer, and a kill should undo little of it.
_DEEP_SITES_A_COMMIT = 100

MOST_SITES = 20_000


class Watch(NamedTuple):
    sites: Sequence[Listed]
    settings: FetchSettings
    registry: Registry
    policy: Policy | None
    outage_runs: int
    channels: Sequence[Channel]
    deep: bool = False


class RoundResult(NamedTuple):
    """The faults that hold after a round, new or not."""

    is_broken: bool
    is_unknown: bool
    unchecked: dict[str, list[str]]
    """For each reason, the sites of which nothing is known and no alert has said so."""


def run_round(watch: Watch, journal: Journal, now: datetime) -> RoundResult:
    """Visit every site, and leave new alerts waiting in the journal for each channel."""
    journal.writer.compact()
    observations: list[Observation] = []
    most = _DEEP_SITES_A_COMMIT if watch.deep else _SITES_A_COMMIT
    for start in range(0, len(watch.sites), most):
        observations += _visit(watch, watch.sites[start : start + most], journal, now)
    unchecked: dict[str, list[str]] = {}
    for listed, each in zip(watch.sites, observations, strict=True):
        if each.unchecked:
            unchecked.setdefault(each.unchecked, []).append(name_of(listed.origin))
    is_broken = bool(watch.policy) and any(
        each.site.breaches or each.breaks_deeply for each in observations
    )
    is_unknown = bool(unchecked) or any(each.site.is_down for each in observations)
    return RoundResult(is_broken, is_unknown, unchecked)


def _visit(
    watch: Watch, listed: Sequence[Listed], journal: Journal, now: datetime
) -> list[Observation]:
    captures = _fetch(listed, watch.settings)
    robots_txt = {
        key_of(origin): read_capture(public_capture(capture), registry=watch.registry)
        for origin, capture in captures.items()
    }
    sites = {key: journal.state.sites.get(key, WatchedSite()) for key in robots_txt}
    wanted = {
        site.seen: key
        for key, site in sites.items()
        if site.seen is not None
        and robots_txt[key].is_known
        and gist(robots_txt[key]) != site.latest
    }
    before = {
        wanted[number]: baseline
        for number, baseline in _baselines(journal.writer, list(wanted), watch.registry)
    }
    tokens, names = names_of(watch.registry)
    gained = {
        key: tokens_since(journal.state.tokens.get(key), watch.registry)
        for key in {site.tokens for site in sites.values()}
    }
    looker = Looker(watch.registry, watch.policy, now)
    looks: dict[str, Sighting] = {}
    for settings, origins in _groups(listed, watch.settings) if watch.deep else ():
        wanted_looks = {key: (robots_txt[key], sites[key]) for key in map(key_of, origins)}
        looks |= look_at_sites(looker, wanted_looks, settings)
    entries: list[Entry] = []
    alerts: list[Alert] = []
    found = []
    for each in listed:
        origin, key = each.origin, key_of(each.origin)
        observed = observe(
            name_of(origin),
            sites[key],
            before.get(key),
            robots_txt[key],
            now=now,
            policy=watch.policy,
            outage_runs=watch.outage_runs,
            tokens=tokens,
            # To a site that has never been seen, no token is newer than another.
            new_tokens=() if sites[key].seen is None else gained[sites[key].tokens],
        )
        if key in looks:
            observed = observe_deeply(
                looker, name_of(origin), observed, robots_txt[key], looks[key], watch.outage_runs
            )
        sites[key] = observed.site
        if observed.worth_storing:
            if robots_txt[key].is_known:
                sites[key] = replace(
                    observed.site, seen=journal.writer.manifest.next_id + len(entries)
                )
            capture = robots_txt[key].capture
            scheme = (capture.url or key).partition(":")[0]
            entries.append(Entry(origin.authority, scheme, capture, each.rank, each.columns))
        alerts += observed.alerts
        found.append(observed)
    journal.record(entries, sites, alerts, watch.channels, {tokens: names})
    return found


def _fetch(listed: Sequence[Listed], settings: FetchSettings) -> dict[Origin, Capture]:
    captures: dict[Origin, Capture] = {}
    for own_settings, origins in _groups(listed, settings):
        captures |= fetch_robots(origins, own_settings)
    return captures


def _groups(
    listed: Sequence[Listed], settings: FetchSettings
) -> list[tuple[FetchSettings, list[Origin]]]:
    """The sites by their settings. Only a typed one may be private: a list may be anyone's."""
    groups: dict[bool, list[Origin]] = {}
    for each in listed:
        groups.setdefault(settings.allow_private or each.source == TYPED, []).append(each.origin)
    return [(replace(settings, allow_private=key), origins) for key, origins in groups.items()]


def _baselines(store: Store, ids: list[int], registry: Registry) -> Iterator[tuple[int, RobotsTxt]]:
    """Each of these captures, or the last before it that showed the file.

    An earlier version may have taken an answer such as HTTP 408 for a sight of the site.
    """
    unseen = {}
    for row, robots_txt in _served(store, list(store.find("captures", "id", ids)), registry):
        if robots_txt.is_known:
            yield row["id"], robots_txt
        elif robots_txt.capture.failure is None:
            unseen[row["host"], row["scheme"]] = row["id"]
    rows = store.find("captures", "host", {host for host, _ in unseen})
    earlier = [row for row in rows if row["id"] < unseen.get((row["host"], row["scheme"]), 0)]
    for row, robots_txt in _served(store, sorted(earlier, key=lambda row: -row["id"]), registry):
        if robots_txt.is_known and (row["host"], row["scheme"]) in unseen:
            yield unseen.pop((row["host"], row["scheme"])), robots_txt


def _served(
    store: Store, rows: list[dict[str, Any]], registry: Registry
) -> Iterator[tuple[dict[str, Any], RobotsTxt]]:
    bodies = store.bodies({row["digest"] for row in rows})
    for row in rows:
        capture = public_capture(to_capture(row, bodies[row["digest"]]))
        yield row, read_capture(capture, registry=registry)


TYPED = "typed"


class WatchedSites(NamedTuple):
    listed: list[Listed]
    bad_rows: list[str]


def key_of(origin: Origin) -> str:
    """A bare host and its https URL are one site."""
    return origin.url("")


def name_of(origin: Origin) -> str:
    return origin.url("") if origin.scheme else origin.authority


def read_sites(targets: Sequence[str]) -> WatchedSites:
    """Each distinct site. Raises InputError, except for a bad row in a list."""
    sites: dict[str, Listed] = {}
    bad_rows = []
    for target in dict.fromkeys(targets):
        for each in _sites_in(target):
            if isinstance(each, InputError):
                bad_rows.append(f"{target}: {public_text(str(each))}")
            elif each.source == TYPED or key_of(each.origin) not in sites:
                sites[key_of(each.origin)] = each
            if len(sites) > MOST_SITES:
                raise InputError(
                    f"a watch takes up to {MOST_SITES:,} sites; "
                    "for more, use 'botstance census collect --again'"
                )
    if not sites:
        raise InputError("no host was found" + "".join(f" ({row})" for row in bad_rows[:1]))
    return WatchedSites(list(sites.values()), bad_rows)


def _sites_in(target: str) -> Iterator[Listed | InputError]:
    if has_scheme(target):
        yield Listed(parse_origin(target), TYPED)
    # The store or a mirror may be a folder of the site's name.
    elif target != "-" and (os.path.isdir(target) or not os.path.lexists(target)):
        try:
            yield Listed(guess_origin(target), TYPED)
        except InputError:
            if os.path.isdir(target):
                raise InputError(f"{target!r} is a folder, not a site or a list") from None
            raise
    else:
        for each in find_inputs([target]):
            if each.kind != "list":
                raise InputError(f"{target!r} is not a list of hosts")
            yield from read_hosts(each.data, each.name)
