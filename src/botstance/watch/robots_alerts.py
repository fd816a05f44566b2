"""Alerts on robots.txt: what one new capture is worth telling, and whether it is stored."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from botstance.census.rows import digest_of
from botstance.jobs.diff import Difference, difference
from botstance.policy.gate import Compliance, gate
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.registry.added_names import is_added
from botstance.stance.judge import Judge
from botstance.stance.outcome import RobotsTxt
from botstance.watch.journal import Alert, Outage, WatchedSite

# Some files hold the time of the request, and would otherwise be stored at every run.
_MOST_IDLE_CAPTURES_A_DAY = 4
# Raise this when the gate words the same fault in other breaches.
_GATE = 2


class Observation(NamedTuple):
    """What one round has learnt of one site."""

    name: str
    robots_txt: RobotsTxt
    site: WatchedSite
    alerts: list[Alert]
    worth_storing: bool
    unchecked: str = ""
    """Why nothing is known of the site, where no alert has said so."""
    breaks_deeply: bool = False
    """Whether the server, a page signal, a reservation or a lost part breaks the policy."""


def fingerprint(robots_txt: RobotsTxt) -> str:
    """A text that two captures share if they say the same. An error page's words say nothing."""
    capture, outcome = robots_txt.capture, robots_txt.judgement.outcome
    if outcome in ("parsed", "empty"):
        return f"{outcome} {digest_of(capture.body)}"
    return f"{outcome} {capture.failure or capture.status}"


def is_file_gone(change: Difference) -> bool:
    """Whether a file gave way to an error or a page. That counts even if it closed nothing."""
    return change.old.outcome == "parsed" and change.new.outcome in ("absent", "html")


def alert_maker(name: str, robots_txt: RobotsTxt, now: datetime) -> Callable[..., Alert]:
    """`Alert`, with the fields that all of a site's alerts share in a round."""
    url, judgement = robots_txt.capture.url or name, robots_txt.judgement
    return partial(
        Alert, site=name, url=url, time=now, outcome=judgement.outcome, reason=judgement.reason
    )


def observe(
    name: str,
    site: WatchedSite,
    before: RobotsTxt | None,
    robots_txt: RobotsTxt,
    *,
    now: datetime,
    policy: Policy | None,
    outage_runs: int,
    tokens: str,
    new_tokens: Collection[str],
) -> Observation:
    """The alerts for a new capture. `before` is the last one, or None if that said the same.

    `tokens` stands for the registry's names, and `new_tokens` are those that are new to this site.
    """
    alert, alerts = alert_maker(name, robots_txt, now), []
    if robots_txt.capture.is_our_failure:
        return Observation(name, robots_txt, site, [], False, robots_txt.judgement.reason)
    matters = (site.outage is None) != robots_txt.is_known
    verdict = None
    if robots_txt.is_known:
        if site.outage and site.outage.reported:
            alerts.append(alert(kind="recovery", since=site.outage.since))
        site = replace(site, outage=None)
        changed = False
        if before is not None and fingerprint(before) != fingerprint(robots_txt):
            change = difference(("The old file", "The new file"), before, robots_txt, now.date())
            if changed := change.differs is not False or is_file_gone(change):
                alerts.append(alert(kind="change", difference=change))
            records = (*change.added, *change.removed)
            matters |= any(not each.startswith("Sitemap:") for each in records)
            matters |= change.old.outcome != change.new.outcome
        verdict = gate(robots_txt, Judge(robots_txt.robots, now.date()), policy) if policy else None
        if verdict and verdict.status != "unknown":
            earlier, site = site, replace(_with_breaches(site, verdict), tokens=tokens)
            new = sorted({each.token for each in verdict.breaches if each.token in new_tokens})
            # Which path is the witness may follow the order of the lines, so alone it is no alert.
            moved = changed and site.witnesses != earlier.witnesses
            was_told = earlier.breaches and earlier.gate != _GATE and not changed and not new
            if site.breaches and not was_told and (moved or site.breaches != earlier.breaches):
                alerts.append(alert(kind="policy", policy=verdict, new_tokens=new))
    elif not site.is_down:
        outage = site.outage or Outage(now)
        outage = Outage(outage.since, outage.runs + 1, outage.runs + 1 >= outage_runs)
        site = replace(site, outage=outage)
        if outage.reported:
            alerts.append(alert(kind="outage", since=outage.since, runs=outage.runs))

    # The first capture of a day is stored, and any that alerts or changes an outcome or a record.
    today = site.stored_that_day if site.day == now.date() else 0
    varies = fingerprint(robots_txt) != site.latest and today < _MOST_IDLE_CAPTURES_A_DAY
    if worth_storing := bool(alerts) or matters or varies or not today:
        site = replace(
            site, latest=fingerprint(robots_txt), day=now.date(), stored_that_day=today + 1
        )
    unchecked = ""
    if verdict and verdict.status == "unknown":
        unchecked = verdict.reason
    elif not robots_txt.is_known and not site.is_down and site.seen is None:
        unchecked = robots_txt.judgement.reason
    return Observation(name, robots_txt, site, alerts, worth_storing, unchecked)


def names_of(registry: Registry) -> tuple[str, list[str]]:
    """The registry's names in lower case, after their digest."""
    names = sorted(each.token.lower() for each in registry.tokens)
    return _digest(names)[:16], names


def tokens_since(names: list[str] | None, registry: Registry) -> set[str]:
    """The tokens that are not among the names. With no record, only added ones are surely new."""
    if names is None:
        return {each.token for each in registry.tokens if is_added(each)}
    known = set(names)
    return {each.token for each in registry.tokens if each.token.lower() not in known}


def _with_breaches(site: WatchedSite, verdict: Compliance) -> WatchedSite:
    if verdict.status == "met":
        return replace(site, breaches="", witnesses="")
    who = [
        (each.vendor, each.use, each.token, each.allowed, each.declared)
        for each in verdict.breaches
    ]
    paths = [(each.token, each.witness) for each in verdict.breaches]
    return replace(
        site, breaches=_digest([verdict.reason, *who]), witnesses=_digest(paths), gate=_GATE
    )


def _digest(facts: Iterable[object]) -> str:
    return digest_of("\n".join(sorted(set(map(ascii, facts)))).encode())
