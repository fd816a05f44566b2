"""`read_logs`: checks the options, has the logs counted, and returns the report."""

import os
from collections.abc import Iterable, Sequence

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.logs.masking import FileNames
from botstance.logs.report import LogReport
from botstance.logs.report_builder import report_of
from botstance.logs.robots_txt.sources import load_history
from botstance.logs.rotation import each_once, oldest_first
from botstance.logs.workers import CountSettings, LogCounter
from botstance.net.origin import parse_origin
from botstance.net.settings import FetchSettings
from botstance.net.targets import Target, registry_of
from botstance.registry import Registry
from botstance.robots.paths import path_of
from botstance.robots.readings import STANDARD
from botstance.verification import Verifier, proxy_predicate

File = str | os.PathLike[str]


def read_logs(
    files: File | Iterable[File],
    *,
    robots: Target | None = None,
    host: str | None = None,
    log_format: str | None = None,
    trusted_proxies: Sequence[str] = (),
    verifier: Verifier | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
    workers: int | None = None,
    suspects: bool = False,
    traps: Sequence[str] = (),
) -> LogReport:
    """Report on access logs. Raises `InputError` if none can be read; else bad ones are listed.

    `workers` is how many processes read. By default there is one a core, or none for small logs.
    `suspects` also looks for crawlers under a browser's name, as do `traps`, which are paths.
    """
    if workers is not None and workers < 1:
        raise InputError("workers must be at least 1")
    traps = [_trap_path(each) for each in ([traps] if isinstance(traps, str) else traps)]
    registry = registry or registry_of(robots)
    verifier = verifier or Verifier(registry)
    paths = each_once(_paths_in(files))
    source = os.fspath(robots) if isinstance(robots, str | os.PathLike) else None
    if source == "-" and "-" in paths:
        raise InputError("standard input cannot hold both the log and robots.txt")
    if verifier.offline and source not in (None, "-") and not os.path.exists(str(source)):
        raise InputError(f"{source!r}: no such file, and --offline fetches no site")
    names = FileNames([*paths, source or ""])
    site = parse_origin(host).authority if host else ""
    history = None if robots is None else load_history(robots, site, names, registry, settings)
    if trusted_proxies:
        proxy_predicate(trusted_proxies)
    seeks_suspects = suspects or bool(traps)
    options = CountSettings(
        registry,
        site,
        log_format,
        trusted_proxies,
        hits_per_load=history.hits_per_load if history else None,
        by_host=history is not None and history.by_host,
        signers=[*verifier.keys.given],
        seeks_suspects=seeks_suspects,
        traps=traps,
    )
    counter = LogCounter(options, history, verifier)
    # A client's pace shows only in the order of time.
    paths = oldest_first(paths) if seeks_suspects else paths
    counter.read({path: names.of(path) for path in paths}, workers)
    return report_of(counter, names, source or "")


def _trap_path(trap: str) -> str:
    path = path_of(trap.strip(), STANDARD)
    if path == "/" or "*" in trap or "$" in trap:
        raise InputError(f"{shortened(trap)!r} is no trap; give a path, such as /old-archive/")
    return path


def _paths_in(files: File | Iterable[File]) -> list[str]:
    # An open file would be taken for a list of names, one a line.
    if hasattr(files, "read"):
        raise TypeError("read_logs takes a path or a list of paths, not an open file")
    several = [files] if isinstance(files, str | bytes | os.PathLike) else files
    if paths := [os.fsdecode(each) for each in several]:
        return paths
    raise InputError("no log was given")
