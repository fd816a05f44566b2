"""The sites of a watch, and one round: fetch each site, and commit its capture with its alerts."""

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
from botstance.net.host_names import guess_origin
from botstance.net.origin import Origin, has_scheme, parse_origin
from botstance.net.privacy import public_capture, public_text
from botstance.net.settings import FetchSettings
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.watch.deep.round import observe_deeply
from botstance.watch.deep.scanner import SiteScanner
from botstance.watch.journal import Channel, Journal, WatchedSite
from botstance.watch.robots_alerts import Observation, fingerprint, names_of, observe, tokens_since

# Their bodies are in memory together.
_SITES_A_COMMIT = 500
# A deep round takes longer, and a kill should undo little of it.
_DEEP_SITES_A_COMMIT = 100

MOST_SITES = 20_000
# The source of a site that was named on the command line.
_TYPED = "typed"


class Watch(NamedTuple):
    """What to watch, and how."""

    sites: Sequence[Listed]
    settings: FetchSettings
    registry: Registry
    policy: Policy | None
    outage_runs: int
    channels: Sequence[Channel]
    deep: bool = False


class RoundResult(NamedTuple):
    """Whether anything is broken or unknown after a round, and which sites went unchecked."""

    is_broken: bool
    is_unknown: bool
    unchecked: dict[str, list[str]]
    """For each reason, the sites of which nothing is known and no alert has said so."""


def run_round(watch: Watch, journal: Journal, now: datetime) -> RoundResult:
    """Visit every site, and leave new alerts waiting in the journal for each channel."""
    journal.writer.compact()
    unchecked: dict[str, list[str]] = {}
    is_broken = is_down = False
    most = _DEEP_SITES_A_COMMIT if watch.deep else _SITES_A_COMMIT
    for start in range(0, len(watch.sites), most):
        for each in _visit(watch, watch.sites[start : start + most], journal, now):
            is_broken |= bool(watch.policy and (each.site.breaches or each.breaks_deeply))
            is_down |= each.site.is_down
            if each.unchecked:
                unchecked.setdefault(each.unchecked, []).append(each.name)
    return RoundResult(is_broken, is_down or bool(unchecked), unchecked)


def _visit(
    watch: Watch, listed: Sequence[Listed], journal: Journal, now: datetime
) -> list[Observation]:
    """Observe some sites, in one commit."""
    # Only a typed site may be at a private address: a list may be anyone's.
    groups: dict[bool, list[Origin]] = {}
    for each in listed:
        is_trusted = watch.settings.allow_private or each.source == _TYPED
        groups.setdefault(is_trusted, []).append(each.origin)
    tokens, names = names_of(watch.registry)
    found: dict[Origin, Observation] = {}
    for is_trusted, origins in groups.items():
        settings = replace(watch.settings, allow_private=is_trusted)
        observations = _observe(watch, origins, settings, journal, tokens, now)
        if watch.deep:
            scanner = SiteScanner(watch.registry, watch.policy, now)
            observations = observe_deeply(scanner, observations, settings, watch.outage_runs)
        found.update(zip(origins, observations, strict=True))

    entries: list[Entry] = []
    sites = {}
    for each in listed:
        observed, key = found[each.origin], _key_of(each.origin)
        sites[key], capture = observed.site, observed.robots_txt.capture
        if observed.worth_storing:
            if observed.robots_txt.is_known:
                sites[key] = replace(
                    sites[key], seen=journal.writer.manifest.next_id + len(entries)
                )
            scheme = (capture.url or key).partition(":")[0]
            entries.append(Entry(each.origin.authority, scheme, capture, each.rank, each.columns))
    observations = [found[each.origin] for each in listed]
    alerts = [alert for each in observations for alert in each.alerts]
    journal.record(entries, sites, alerts, watch.channels, {tokens: names})
    return observations


def _observe(
    watch: Watch,
    origins: list[Origin],
    settings: FetchSettings,
    journal: Journal,
    tokens: str,
    now: datetime,
) -> list[Observation]:
    """Fetch each site's robots.txt, and compare it with the last."""
    files = {
        origin: read_capture(public_capture(capture), registry=watch.registry)
        for origin, capture in fetch_robots(origins, settings).items()
    }
    sites = {x: journal.state.sites.get(_key_of(x), WatchedSite()) for x in origins}
    changed = {
        site.seen: x
        for x, site in sites.items()
        if site.seen is not None and files[x].is_known and fingerprint(files[x]) != site.latest
    }
    before = {
        changed[x]: file for x, file in _baselines(journal.writer, [*changed], watch.registry)
    }
    gained = {
        key: tokens_since(journal.state.tokens.get(key), watch.registry)
        for key in {site.tokens for site in sites.values()}
    }
    return [
        observe(
            origin.url("") if origin.scheme else origin.authority,
            site,
            before.get(origin),
            files[origin],
            now=now,
            policy=watch.policy,
            outage_runs=watch.outage_runs,
            tokens=tokens,
            # To a site that has never been seen, no token is newer than another.
            new_tokens=() if site.seen is None else gained[site.tokens],
        )
        for origin, site in sites.items()
    ]


def _baselines(store: Store, ids: list[int], registry: Registry) -> Iterator[tuple[int, RobotsTxt]]:
    """Each of these captures, or the last before it that showed the file.

    An earlier version may have taken an answer such as HTTP 408 for a missing file.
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


def _key_of(origin: Origin) -> str:
    """A bare host and its https URL are one site."""
    return origin.url("")


def read_sites(targets: Sequence[str]) -> tuple[list[Listed], list[str]]:
    """Each distinct site, and the lists' bad rows. Raises InputError for anything else."""
    sites: dict[str, Listed] = {}
    bad_rows = []
    for target in dict.fromkeys(targets):
        for each in _sites_in(target):
            if isinstance(each, InputError):
                bad_rows.append(f"{target}: {public_text(str(each))}")
            elif each.source == _TYPED or _key_of(each.origin) not in sites:
                sites[_key_of(each.origin)] = each
            if len(sites) > MOST_SITES:
                raise InputError(
                    f"a watch takes up to {MOST_SITES:,} sites; "
                    "for more, use 'botstance census collect --again'"
                )
    if not sites:
        raise InputError("no host was found" + "".join(f" ({row})" for row in bad_rows[:1]))
    return list(sites.values()), bad_rows


def _sites_in(target: str) -> Iterator[Listed | InputError]:
    if has_scheme(target):
        yield Listed(parse_origin(target), _TYPED)
    # The store or a mirror may be a folder of the site's name.
    elif target != "-" and (os.path.isdir(target) or not os.path.lexists(target)):
        try:
            yield Listed(guess_origin(target), _TYPED)
        except InputError:
            if os.path.isdir(target):
                raise InputError(f"{target!r} is a folder, not a site or a list") from None
            raise
    else:
        for each in find_inputs([target]):
            if each.kind != "list":
                raise InputError(f"{target!r} is not a list of hosts")
            yield from read_hosts(each.data, each.name)
