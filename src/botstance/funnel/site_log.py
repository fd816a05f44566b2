"""One site's counts from its access logs, or from the JSON that `logs` printed for them."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec import Struct

from botstance._util.wording import listed, words_in
from botstance.errors import InputError
from botstance.funnel.records import LogPeriod
from botstance.inputs.files import open_input
from botstance.inputs.text import decode
from botstance.logs.counts.crawlers import Fetches
from botstance.logs.hit import time_of
from botstance.logs.masking import FileNames, could_be_a_visitor
from botstance.logs.report import Referral
from botstance.logs.report_builder import report_of
from botstance.logs.rotation import each_once
from botstance.logs.workers import CountSettings, LogCounter
from botstance.net.origin import Origin, twin_of
from botstance.net.settings import FetchSettings
from botstance.registry import Registry
from botstance.registry.toml_files import cdn_networks
from botstance.verification import Verifier, proxy_predicate

_MOST_JSON_BYTES = 256 << 20
_SAMPLE_BYTES = 256 << 10
# So many requests without one Referer come from a log that hides them, or holds only bots.
_FEWEST_UNREFERRED = 500
# With fewer, a day without a request is no gap.
_FEWEST_A_DAY = 10
_REPORT = re.compile(rb'\W*\{\s*"(?:schema_version|lines|bots)"')
_REFERER = re.compile(r'"https?://([\w.:-]+)(/[^"\s?]*)')
_PATH = re.compile(r'[\s"](/[^"\s?]+)')


class LogSettings(Struct, frozen=True, kw_only=True):
    """How to read a log and verify its crawlers, as the options of `logs` say."""

    log_format: str | None = None
    trusted_proxies: Sequence[str] = ()
    ranges: Mapping[str, Sequence[str]] = {}
    offline: bool = False
    nameservers: tuple[str, ...] = ()

    def verifier(self, registry: Registry) -> Verifier:
        """Raises InputError for a bad list or proxy."""
        if self.trusted_proxies:
            proxy_predicate(self.trusted_proxies)
        settings = FetchSettings(nameservers=self.nameservers)
        return Verifier(registry, ranges=self.ranges, offline=self.offline, settings=settings)


class _Example(Struct, frozen=True):
    target: str


class _Reason(Struct, frozen=True):
    reason: str


class LoggedBot(Struct, frozen=True):
    """The fields of a `logs` report that the funnel needs, and that every release printed."""

    token: str
    vendor: str
    purpose: str
    hits: int
    verified: int
    forged: int
    refused: int
    robots_txt_reads: int
    statuses: dict[int, int]
    first_seen: datetime | None
    last_seen: datetime | None
    timeline: dict[datetime, int]
    top_paths: dict[str, int]
    evidence: dict[str, list[_Example]]
    kind: str = ""
    reasons: list[_Reason] = []
    last_denied: datetime | None = None
    last_served: datetime | None = None
    verified_statuses: dict[int, int] | None = None

    @property
    def is_unsure(self) -> bool:
        """Whether so many requests are unverified that the verified ones are only a part."""
        return 4 * (self.hits - self.verified - self.forged) > self.verified


class _LogFile(Struct, frozen=True):
    format: str


class LogCounts(Struct, frozen=True):
    requests: int
    with_referer: int
    with_agent: int
    without_agent: int
    unparsed: int
    left_out: int
    errors: list[str]
    robots: str | None
    bots: list[LoggedBot]
    referrals: list[Referral]
    hosts: list[str] = []
    files: list[_LogFile] = []


class LogSample(NamedTuple):
    """The paths at the start of a file, and by host those of them that are also Referers."""

    paths: set[str]
    linked: dict[str, set[str]]


class SiteLog(NamedTuple):
    counts: LogCounts
    period: LogPeriod | None
    # By token. None for the JSON, which lacks them.
    fetches: dict[str, Fetches] | None = None
    # Why it is not this site's log, as a clause.
    mismatch: str = ""
    samples: Sequence[LogSample] = ()
    names_site: bool = True
    is_referred: bool = True
    trusts_cdn: bool = False

    @property
    def shows_readers(self) -> bool:
        counts = self.counts
        is_stripped = not self.is_referred and counts.requests >= _FEWEST_UNREFERRED
        return 2 * counts.with_referer > counts.requests and not is_stripped


def log_files(names: Sequence[str]) -> list[str]:
    """The files of each name, folder or pattern. Raises InputError if one has none."""
    paths = []
    for name in names:
        pattern = os.path.join(glob.escape(name), "*") if os.path.isdir(name) else name
        found = [name] if os.path.isfile(name) else glob.glob(pattern)
        if not (found := sorted(filter(os.path.isfile, found))):
            raise InputError(f"{name!r}: no log is there")
        paths += found
    return each_once(paths)


def read_site_log(
    paths: list[str], site: Origin, how: LogSettings, verifier: Verifier, workers: int | None = None
) -> SiteLog:
    """Raises InputError if none of the files can be read."""
    starts = [_start_of(path) for path in paths]
    # PowerShell saves what it redirects as UTF-16.
    if any(_REPORT.match(each[:200].replace(b"\0", b"")) for each in starts):
        if len(paths) > 1:
            raise InputError("give logs, or else one JSON file from `botstance logs`")
        return _from_json(paths[0], site)
    names = FileNames(paths)

    def read(host: str) -> LogCounter:
        settings = CountSettings(
            verifier.registry, host, how.log_format, how.trusted_proxies, None, False, (), True
        )
        run = LogCounter(settings, None, verifier)
        run.read({path: names.of(path) for path in paths}, workers)
        return run

    own, *others = spellings_of(site)
    run = read(own)
    for host in others:
        if _is_elsewhere(run) or run.left_out[host] > _hits(run):
            run = max(run, read(host), key=lambda each: each.traffic.requests)
    counts = msgspec.convert(report_of(run, names), LogCounts, from_attributes=True)
    traffic, mismatch = run.traffic, ""
    if _is_elsewhere(run):
        named = (x for x, _ in run.left_out.most_common() if x and not could_be_a_visitor(x))
        mismatch = f"it is of {listed(named, 3) or 'another host'}"
    first, last = time_of(min(traffic.first, traffic.last)), time_of(traffic.last)
    return SiteLog(
        counts,
        _period(first, last, traffic.days.counts().values()) if first and last else None,
        {token: bot.fetches for token, bot in run.tally.bots.items() if bot.fetches},
        mismatch,
        [_sample(start.decode(errors="replace")) for start in starts],
        traffic.names_site,
        traffic.is_referred,
        any(word in cdn_networks() for word in words_in(how.trusted_proxies)),
    )


def _sample(text: str) -> LogSample:
    sample = LogSample(set(_PATH.findall(text)), {})
    for host, path in _REFERER.findall(text):
        sample.linked.setdefault(host.lower(), set()).update({path} & sample.paths)
    return sample


def _period(first: datetime, last: datetime, by_day: Collection[int]) -> LogPeriod:
    """A day with far fewer requests than is usual holds only strays."""
    span, usual = (last - first) / timedelta(1), sum(by_day) / max(len(by_day), 1)
    if usual < _FEWEST_A_DAY:
        return LogPeriod(first, last, round(span, 2))
    return LogPeriod(first, last, round(min(span, sum(20 * each >= usual for each in by_day)), 2))


def spellings_of(site: Origin) -> list[str]:
    """The names under which a server may log the site: with or without `www` and its port."""
    hosts = [site.host] if site.is_address else [site.host, twin_of(site.host)]
    spelt = (Origin(None, host, port).authority for port in (site.port, None) for host in hosts)
    return list(dict.fromkeys(spelt))


def _is_elsewhere(run: LogCounter) -> bool:
    """Whether most lines name a host, and none the site."""
    lines = sum(each.with_agent for each in run.summaries)
    return not run.traffic.names_site and 2 * run.traffic.requests < lines


def _hits(run: LogCounter) -> int:
    return sum(sum(bot.statuses.counts().values()) for bot in run.tally.bots.values())


def _start_of(path: str) -> bytes:
    try:
        with open_input(path) as opened:
            return next(opened.chunks(_SAMPLE_BYTES), b"")
    except InputError:
        # Reading it names the damage, and goes on with the other files.
        return b""


def _from_json(path: str, site: Origin) -> SiteLog:
    with open_input(path) as opened:
        text, label = decode(opened.read(_MOST_JSON_BYTES), opened.label), opened.label
    try:
        counts = msgspec.json.decode(text, type=LogCounts)
    except msgspec.DecodeError as error:
        raise InputError(f"{label} is not the JSON of `botstance logs`: {error}") from None
    times = [each for bot in counts.bots for each in (bot.first_seen, bot.last_seen) if each]
    fetched_from = re.findall("://([^/]+)", counts.robots or "")
    hosts, own = counts.hosts or fetched_from, spellings_of(site)
    mismatch = "it is of other hosts" if counts.left_out and not counts.requests else ""
    if others := [each for each in hosts if each not in own]:
        mismatch = f"it is of {listed(others, 3)}"
        if len(others) < len(hosts):
            mismatch = f"it also counts {listed(others, 3)}; give `logs` the site with --host"
    days = Counter[date]()
    for hour, hits in (each for bot in counts.bots for each in bot.timeline.items()):
        days[hour.date()] += hits
    return SiteLog(
        counts,
        _period(min(times), max(times), days.values()) if times else None,
        mismatch=mismatch,
        names_site=bool(hosts),
        is_referred=counts.requests > sum(each.hits for each in counts.bots),
    )
