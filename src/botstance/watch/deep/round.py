"""The deep part of a round: look at each site, and look again until a change is confirmed."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from botstance.net.client import Client, run_blocking
from botstance.net.settings import FetchSettings
from botstance.site.answers import TURNED_AWAY
from botstance.site.capture import MIB
from botstance.site.fetcher import BROWSER, Budget, Fetcher
from botstance.stance.outcome import RobotsTxt
from botstance.watch.alerts import Observation
from botstance.watch.deep.looking import Looker
from botstance.watch.deep.losses import breaks_policy, confirming, kept_part, loss_news
from botstance.watch.deep.sights import Look, needs_confirming, news, settled, suspects
from botstance.watch.deep.survey import renewed
from botstance.watch.deep.turns import Plan
from botstance.watch.journal import Alert, Sight, WatchedSite

SITES_AT_ONCE = 20
# Before each look that confirms. Two of them, since one in two backends would often pass one.
PAUSES = (0.5, 1.0)
_OF_A_RATE_LIMIT = ("429", "503")
_MOST_BYTES = 96 * MIB


class Sighting(NamedTuple):
    sight: Sight
    first: Look
    unseen: str


def look_at_sites(
    looker: Looker, sites: Mapping[str, tuple[RobotsTxt, WatchedSite]], settings: FetchSettings
) -> dict[str, Sighting]:
    """What is now known of each site, but for those that this machine failed to ask."""
    asked = {key: each for key, each in sites.items() if not each[0].capture.is_our_failure}

    async def look_at_all() -> list[Sighting]:
        places = asyncio.Semaphore(SITES_AT_ONCE)

        async def in_turn(robots_txt: RobotsTxt, site: WatchedSite) -> Sighting:
            async with places:
                return await _sighting(looker, client, robots_txt, site.sight or Sight())

        # As a browser throughout, so that a rule against bots hides no file from us.
        async with Client(replace(settings, user_agent=BROWSER)) as client:
            return await asyncio.gather(*(in_turn(*each) for each in asked.values()))

    return dict(zip(asked, run_blocking(look_at_all()), strict=True))


async def _sighting(
    looker: Looker, client: Client, robots_txt: RobotsTxt, known: Sight
) -> Sighting:
    budget = Budget(max(180, 12 * client.settings.timeout), _MOST_BYTES)
    first, known, counted = await looker.start(Fetcher(client, budget, None), robots_txt, known)
    looks = [first]
    sight = settled(known, looks)
    parts = known.survey.parts if known.survey else []
    readings = {name: [reading] for name, reading in first.readings.items()}
    for number, pause in enumerate(PAUSES, 1):
        doubted = (confirming(x, readings[x.name]) for x in parts if x.name in readings)
        plan = Plan(suspects(known, sight, first), list(filter(None, doubted)))
        if not plan.visits and not needs_confirming(known, sight, first):
            break
        await asyncio.sleep(pause)
        details = [first.replies[token].detail for token in plan.home]
        for verdicts in (readings[visit.part.name][0].verdicts for visit in plan.visits):
            details += [x.detail for each in verdicts.values() for x in each]
        is_limited = any(status in each for each in details for status in _OF_A_RATE_LIMIT)
        is_hasty = is_limited and number == len(PAUSES)
        look = await looker.look(Fetcher(client, budget, None), robots_txt, plan, is_hasty)
        looks.append(look)
        sight = settled(known, looks)
        for name in (visit.part.name for visit in plan.visits):
            if name in look.readings:
                readings[name].append(look.readings[name])
            else:
                del readings[name]
    if known.survey:
        parts = [kept_part(x, readings[x.name]) if x.name in readings else x for x in parts]
        survey = replace(known.survey, parts=parts)
        survey = renewed(survey, counted, looker.now.date()) if counted else survey
        sight = replace(sight, survey=survey)
    return Sighting(sight, first, next((look.unseen for look in looks if look.unseen), ""))


def observe_deeply(
    looker: Looker,
    name: str,
    observed: Observation,
    robots_txt: RobotsTxt,
    sighting: Sighting,
    outage_runs: int,
) -> Observation:
    """The observation of robots.txt, with what the looks add."""
    known = observed.site.sight or Sight()
    missed = min(known.missed + 1, outage_runs) if sighting.unseen else 0
    sight = replace(sighting.sight, missed=missed)
    alert = partial(
        Alert,
        site=name,
        url=sighting.first.url,
        time=looker.now,
        outcome=robots_txt.judgement.outcome,
        reason=robots_txt.judgement.reason,
    )
    refused = [token for token, answer in sight.refused.items() if answer in TURNED_AWAY]
    is_blind = missed >= outage_runs or not sight.parts
    is_told = observed.site.is_down and not sighting.first.subjects
    alerts = [*observed.alerts, *news(known, sight, sighting.first, alert)]
    if sight.survey:
        wanted = {use: None for each in sighting.first.readings.values() for use in each.crawlers}
        alerts += loss_news(known.survey, sight.survey, wanted, sighting.first.url, alert)
    is_denied = any(map(looker.is_wanted, refused))
    return observed._replace(
        site=replace(observed.site, sight=sight),
        alerts=alerts,
        unchecked=observed.unchecked or (sighting.unseen if is_blind and not is_told else ""),
        breaks_deeply=bool(sight.breaches) or is_denied or breaks_policy(sight.survey),
    )
