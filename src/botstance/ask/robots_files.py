"""The robots.txt files behind a run: fetched or supplied, and kept beside its replies."""

import os
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from botstance._util.extras import explaining_extras
from botstance._util.files import write_atomically
from botstance._util.stored import StoredFormat
from botstance.ask.compared_sites import Sites
from botstance.ask.run_folder import AskRun, load_runs
from botstance.census.manifest import read_manifest
from botstance.errors import InputError
from botstance.net.origin import Origin, twin_of
from botstance.net.privacy import public_capture
from botstance.net.settings import FetchSettings
from botstance.net.targets import capture_targets
from botstance.stance.capture import Capture
from botstance.stance.outcome import should_ask_again

FORMAT = StoredFormat(
    "a record of robots.txt files", 1, "delete it, and give --robots or ask again"
)
MOST_HOSTS = 300

# The site's own file, by name or as read, or a store.
Supplied = str | os.PathLike[str] | Capture


class _Kept(Struct):
    format: int
    # By host, with the port unless that is the default.
    captures: dict[str, Capture]


def open_robots(robots: Supplied | None) -> Capture | Path | None:
    """A file as read, or the folder of a store. Raises InputError for anything else."""
    if robots is None or isinstance(robots, Capture):
        return robots
    name = os.fspath(robots)
    if os.path.isdir(name):
        read_manifest(Path(name))
        with explaining_extras():
            import botstance.census.store  # noqa: F401
        return Path(name)
    if name != "-" and not os.path.exists(name):
        raise InputError(f"{name!r}: no such file or store")
    (capture,) = capture_targets([name])
    if isinstance(capture, InputError):
        raise capture
    return capture


def keep_robots(
    folder: str | os.PathLike[str],
    robots: Supplied | None = None,
    settings: FetchSettings | None = None,
) -> None:
    """Keep the files for the folder's last run. They are fetched unless `robots` supplies them."""
    run = load_runs(folder)[-1]
    if run.site is None:
        return
    sites = Sites(run.site, run.rivals)
    captures = captures_for(folder, run, sites, robots)
    if robots is None:
        captures |= _fetched(run, sites, captures, settings or FetchSettings())
    public = {host: public_capture(each) for host, each in captures.items()}
    write_atomically(
        _path(folder, run), msgspec.json.encode(_Kept(FORMAT.version, public)), ours=True
    )


def captures_for(
    folder: str | os.PathLike[str], run: AskRun, sites: Sites, robots: Supplied | None
) -> dict[str, Capture]:
    """The kept files by host, and over them those that `robots` supplies. It uses no network."""
    captures, supplied = _kept(_path(folder, run)), open_robots(robots)
    if isinstance(supplied, Capture):
        return captures | dict.fromkeys(with_twin(sites.origins[sites.site].authority), supplied)
    return captures | _stored(supplied, run, sites) if supplied else captures


def with_twin(host: str) -> list[str]:
    """The host, and the same with or without `www`."""
    return [host, twin_of(host)]


def _path(folder: str | os.PathLike[str], run: AskRun) -> Path:
    return Path(folder, f"robots-{run.number:04}.json")


def _kept(path: Path) -> dict[str, Capture]:
    try:
        return FORMAT.read(path.read_bytes(), _Kept, repr(str(path))).captures
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be read: {error.strerror}") from None


def _linked(run: AskRun, sites: Sites) -> list[Origin]:
    """The site's hosts in any source, and then the other cited hosts, the most cited first."""
    own: dict[Origin, None] = {}
    cited: Counter[Origin] = Counter()
    for answer in run.answers:
        cited.update(dict.fromkeys((page.origin for page in sites.pages_of(answer.cited)), 1))
        found = sites.pages_of((*answer.cited, *answer.retrieved))
        own |= {page.origin: None for page in found if page.role == "site"}
    return [*own, *(origin for origin, _ in cited.most_common() if origin not in own)]


def _fetched(
    run: AskRun, sites: Sites, kept: dict[str, Capture], settings: FetchSettings
) -> dict[str, Capture]:
    from botstance.net.client import fetch_robots

    typed = {origin.authority: origin for origin in sites.origins.values()}
    linked: dict[str, Origin] = {}
    for origin in _linked(run, sites):
        # A reply must not aim a request at a service on another port.
        if origin.authority not in typed and origin.port is None and len(linked) < MOST_HOSTS:
            linked.setdefault(origin.authority, origin)
    settled = {host for host, x in kept.items() if not should_ask_again(x.status, x.failure)}
    captures: dict[str, Capture] = {}
    for origins, limits in ((typed, settings), (linked, replace(settings, allow_private=False))):
        if wanted := [origin for host, origin in origins.items() if host not in settled]:
            captures |= {at.authority: each for at, each in fetch_robots(wanted, limits).items()}
    return captures


def _stored(folder: Path, run: AskRun, sites: Sites) -> dict[str, Capture]:
    """Each host's capture in force when the run began, or else its first one after."""
    from botstance.census.store import Store

    origins = [*sites.origins.values(), *_linked(run, sites)]
    hosts = {host for origin in origins for host in with_twin(origin.authority)}
    captures = {}
    for host, entries in Store(folder).histories(hosts).items():
        history = [entry.capture for entry in entries]
        earlier = [x for x in history if x.fetched_at is None or x.fetched_at <= run.started]
        if history:
            captures[host] = earlier[-1] if earlier else history[0]
    return captures
