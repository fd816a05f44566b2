"""The deep part of a round: scan each site, and scan it again until a change is confirmed."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from botstance.net.client import Client, run_blocking
from botstance.net.settings import FetchSettings
from botstance.site.capture import MIB
from botstance.site.fetcher import BROWSER, Fetcher, VisitBudget
from botstance.site.probe_answers import TURNED_AWAY
from botstance.stance.outcome import RobotsTxt
from botstance.watch.deep.home_page import (
    changed_answers,
    confirmed_state,
    declarations_differ,
    home_page_alerts,
)
from botstance.watch.deep.large_parts import with_count
from botstance.watch.deep.part_losses import breaks_policy, confirming_visit, kept_part, loss_alerts
from botstance.watch.deep.request_plan import RequestPlan
from botstance.watch.deep.scanner import Scan, SiteScanner
from botstance.watch.journal import DeepState
from botstance.watch.robots_alerts import Observation, alert_maker

SITES_AT_ONCE = 20
# Before each scan that confirms. Two of them, since one in two backends would often pass one.
PAUSES = (0.5, 1.0)
_RATE_LIMIT_STATUSES = ("429", "503")
_MOST_BYTES = 96 * MIB


def observe_deeply(
    scanner: SiteScanner, sites: Sequence[Observation], settings: FetchSettings, outage_runs: int
) -> list[Observation]:
    """The observations of the sites' robots.txt, each with what its scans add."""

    async def observe_all() -> list[Observation]:
        places = asyncio.Semaphore(SITES_AT_ONCE)

        async def observe(observed: Observation) -> Observation:
            if observed.robots_txt.capture.is_our_failure:
                return observed
            known = observed.site.deep or DeepState()
            async with places:
                state, scans = await _scan(scanner, client, observed.robots_txt, known)
            return _with_scans(observed, scanner, state, scans, outage_runs)

        # As a browser throughout, so that a rule against bots hides no file from us.
        async with Client(replace(settings, user_agent=BROWSER)) as client:
            return await asyncio.gather(*map(observe, sites))

    return run_blocking(observe_all())


async def _scan(
    scanner: SiteScanner, client: Client, robots_txt: RobotsTxt, known: DeepState
) -> tuple[DeepState, list[Scan]]:
    """The site's new state, and the scans that it rests on: one, or up to three after a change."""
    budget = VisitBudget(max(180, 12 * client.settings.timeout), _MOST_BYTES)
    first, known, count = await scanner.first_scan(Fetcher(client, budget, None), robots_txt, known)
    scans, state = [first], confirmed_state(known, [first.home])
    parts = known.large.parts if known.large else []
    findings = {name: [found] for name, found in first.parts.items()}
    for number, pause in enumerate(PAUSES, 1):
        doubted = (confirming_visit(x, findings[x.name]) for x in parts if x.name in findings)
        plan = RequestPlan(changed_answers(known, state, first.home), list(filter(None, doubted)))
        if not (plan.home or plan.visits or declarations_differ(known, state)):
            break
        await asyncio.sleep(pause)
        slowly = number == len(PAUSES) and _may_be_rate_limit(first, plan)
        scan = await scanner.rescan(Fetcher(client, budget, None), robots_txt, plan, slowly)
        scans.append(scan)
        state = confirmed_state(known, [each.home for each in scans])
        for name in (visit.part.name for visit in plan.visits):
            if name in scan.parts:
                findings[name].append(scan.parts[name])
            else:
                del findings[name]
    if known.large:
        parts = [kept_part(x, findings[x.name]) if x.name in findings else x for x in parts]
        large = replace(known.large, parts=parts)
        state = replace(state, large=with_count(large, count, scanner.today) if count else large)
    return state, scans


def _may_be_rate_limit(first: Scan, plan: RequestPlan) -> bool:
    """Whether our own haste could have drawn a denial that the plan is to confirm."""
    details = [first.home.replies[token].detail for token in plan.home]
    for visit in plan.visits:
        details += [x.detail for each in first.parts[visit.part.name].losses.values() for x in each]
    return any(status in each for each in details for status in _RATE_LIMIT_STATUSES)


def _with_scans(
    observed: Observation,
    scanner: SiteScanner,
    state: DeepState,
    scans: list[Scan],
    outage_runs: int,
) -> Observation:
    known, (home, parts, _) = observed.site.deep or DeepState(), scans[0]
    unseen = next((each.unseen for each in scans if each.unseen), "")
    state = replace(state, missed=min(known.missed + 1, outage_runs) if unseen else 0)

    alert = partial(alert_maker(observed.name, observed.robots_txt, scanner.now), url=home.url)
    alerts = [*observed.alerts, *home_page_alerts(known, state, home, alert)]
    if state.large:
        wanted = {use: None for each in parts.values() for use in each.crawlers}
        alerts += loss_alerts(known.large, state.large, wanted, home.url, alert)

    is_blind = state.missed >= outage_runs or not state.subjects
    is_told = observed.site.is_down and not home.subjects
    is_denied = any(scanner.is_wanted(x) for x, got in state.refused.items() if got in TURNED_AWAY)
    return observed._replace(
        site=replace(observed.site, deep=state),
        alerts=alerts,
        unchecked=observed.unchecked or (unseen if is_blind and not is_told else ""),
        breaks_deeply=bool(state.breaches) or is_denied or breaks_policy(state.large),
    )
