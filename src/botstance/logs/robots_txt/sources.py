"""Loads the history of robots.txt from a file, a site, a folder or a store."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from botstance._util.extras import explaining_extras
from botstance._util.patterns import regex
from botstance.census.manifest import MANIFEST_NAME
from botstance.errors import InputError
from botstance.logs.masking import FileNames
from botstance.logs.robots_txt.history import History, Version, version_of
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.net.targets import Target, read_targets
from botstance.registry import Registry
from botstance.stance.capture import Capture
from botstance.stance.outcome import read_capture

_AROUND_A_DATE = regex(r"^robots(\.txt)?[-_. ]*|[-_. ]*(robots)?(\.txt)?$", re.IGNORECASE)
_FEWEST_HITS_PER_LOAD = 20_000
_MOST_HITS_PER_LOAD = 250_000


def load_history(
    target: Target, site: str, names: FileNames, registry: Registry, settings: FetchSettings | None
) -> History:
    """The robots.txt versions to judge by. `site` is the log's host, if the user gave it."""
    source = os.fspath(target) if isinstance(target, str | os.PathLike) else ""
    if source and os.path.isfile(os.path.join(source, MANIFEST_NAME)):
        return _StoreHistory(source, names.of(source), registry)
    if os.path.isdir(source):
        return _from_folder(source, names, registry)
    ((_, robots_txt),) = read_targets([target], registry=registry, settings=settings)
    url = robots_txt.capture.url
    name = parse_origin(url).url("/robots.txt") if url else names.of(source or "robots.txt")
    note = f"{name} has no date, so it stands for the whole log, and no cache lag applies."
    if not robots_txt.is_known:
        note = f"{name} was not seen ({robots_txt.judgement.reason}), so no request is judged."
    elif robots_txt.judgement.outcome != "parsed":
        note = f"{name} has no rules ({robots_txt.judgement.reason}), so it allows every request."
    hosts = set() if site else _hosts_governed(robots_txt.capture)
    return History(
        name,
        note,
        lambda host: "" if not hosts or not host or host in hosts else None,
        lambda _: [version_of(None, name, robots_txt)],
        by_host=bool(hosts),
    )


def _hosts_governed(capture: Capture) -> set[str]:
    """The hosts that the file is for, or none if it may be any, as a saved file may."""
    if capture.url is None:
        return set()
    origin = parse_origin(capture.url)
    if origin.is_address or "." not in origin.host:
        return set()
    final = capture.final_url if capture.ends_at_robots_txt else None
    return {origin.authority, parse_origin(final or capture.url).authority}


def _dated_note(name: str) -> str:
    return (
        f"Each request is judged by the file in {name} that was in force then. One that a file "
        "within the vendor's cache lag allowed is no violation. An undated file has no start."
    )


def _needs_a_host(name: str) -> InputError:
    return InputError(
        f"{name!r} holds several sites and requests that name none cannot be judged; give --host"
    )


class _StoreHistory(History):
    """A store's captures. A look-up reads whole columns, so it is made for many hosts at once."""

    def __init__(self, folder: str, name: str, registry: Registry) -> None:
        with explaining_extras():
            from botstance.census.store import Store
            from botstance.census.timeline import hosts_in

        super().__init__(name, _dated_note(name), self._stored, self._read, by_host=True)
        self._store = Store(folder)
        self._registry = registry
        # A scanner sends any number of made-up hosts, and those need no look-up.
        self._sites, self._hosts = hosts_in(self._store)
        self._loaded: set[str] = set()
        self._captures: dict[str, list[Capture]] = {}

    @property
    def hits_per_load(self) -> int:
        return min(max(self._store.count() // 4, _FEWEST_HITS_PER_LOAD), _MOST_HITS_PER_LOAD)

    def load(self, hosts: Iterable[str]) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        from botstance.census.timeline import histories

        new = pa.array(set(hosts) - self._loaded, pa.string())
        if len(new) and (wanted := set(self._hosts.filter(pc.is_in(self._hosts, new)).to_pylist())):
            self._loaded |= wanted
            for host, entries in histories(self._store, wanted).items():
                self._captures[host] = [entry.capture for entry in entries]

    def _stored(self, host: str) -> str | None:
        if host:
            return host if host in self._loaded else None
        if len(self._sites) > 1:
            raise _needs_a_host(self.name)
        return str(self._sites[0]) if len(self._sites) else None

    def _read(self, host: str) -> list[Version]:
        if host not in self._loaded:
            self.load([host])
        versions = []
        for capture in self._captures.pop(host, []):
            time = capture.fetched_at
            name = f"{host} of {time:%Y-%m-%d %H:%M}" if time else host
            versions.append(version_of(time, name, read_capture(capture, registry=self._registry)))
        return versions


def _from_folder(folder: str, names: FileNames, registry: Registry) -> History:
    from botstance.census.collecting.saved_paths import walk

    sites: dict[str, list[tuple[datetime | None, Path]]] = {}

    def refuse(problem: str) -> None:
        raise InputError(f"cannot read all of {folder!r}: {problem}")

    for parents, file in walk(folder, refuse):
        if file.is_file() and ".txt" in file.name.lower():
            host, time = _host_and_date((*parents, file.name))
            sites.setdefault(host, []).append((time, Path(file)))
    # Beside files named for their sites, a README.txt must not stand for every other host.
    if any(sites) and not any(
        time or "robots" in path.name.lower() for time, path in sites.get("", [])
    ):
        sites.pop("", None)
    if not sites:
        raise InputError(f"{folder!r} holds no .txt file; name each one YYYY-MM-DD.txt")
    name = names.of(folder)

    def versions_of(site: str) -> list[Version]:
        files = sites[site]
        undated = [path for time, path in files if time is None]
        if undated and len(files) > 1:
            raise InputError(
                f"{str(undated[0])!r} has no date beside others; name it YYYY-MM-DD.txt"
            )
        read = read_targets([path for _, path in files], registry=registry)
        versions = [
            version_of(time, os.path.join(name, os.path.relpath(path, folder)), robots_txt)
            for (time, path), (_, robots_txt) in zip(files, read, strict=True)
        ]
        return sorted(versions, key=lambda version: version.since)

    def site_of(host: str) -> str | None:
        if not host and len(sites) > 1:
            raise _needs_a_host(name)
        site = host or next(iter(sites))
        return site if site in sites else "" if "" in sites else None

    return History(name, _dated_note(name), site_of, versions_of, by_host=any(sites))


def _host_and_date(parts: tuple[str, ...]) -> tuple[str, datetime | None]:
    from botstance.census.collecting.saved_paths import as_site, split_last

    host, time = "", None
    parts = tuple(_AROUND_A_DATE.sub("", part) for part in parts)
    while parts:
        parts, name, dated = split_last(parts)
        time = time or dated
        if "." in name and not host:
            with suppress(InputError):
                host = as_site(name).authority
    return host, time
