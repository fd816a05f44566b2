"""The signs of a program at work, and when they are enough for a suspicion.

What a client lacks is never enough: a warm cache loads no assets, a privacy setting sends no
Referer, and a crowd behind one address changes its User-Agent. It must also do what people do not.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from botstance._util.masking import masked_target
from botstance._util.wording import counted, duration, shortened
from botstance.logs.suspects.activity import (
    FEWEST_PAGES,
    LONGEST_GLANCE,
    LONGEST_PAUSE,
    ClientActivity,
)
from botstance.logs.suspects.footprints import PAGE_BITS

FEWEST_POSTS = 100
# Of the page bits. A monitor or an open tab asks for the same few pages.
_FEWEST_DISTINCT = 25
_FEWEST_A_MINUTE = 40
# In seconds a page, on average: the least that a reader takes, the least granted to one who
# shows no reader's habit, and the most that a crawl under many browsers takes.
_SHORTEST_READ = 5
_SHORTEST_BARE_READ = 12
_LONGEST_SWEEP_GAP = 30
# No reader sends these so often, whatever the Referer.
_FORMS = ("/xmlrpc.php", "/wp-login.php", "/wp-comments-post.php", "/login", "/signin", "/register")


class Baseline(NamedTuple):
    """Whether this log's readers load assets and send referrers. Only then is a lack a sign."""

    has_assets: bool
    has_referrers: bool
    # A site may send only its own name as the Referer.
    referrers_vary: bool


def baseline_of(clients: Mapping[bytes, ClientActivity]) -> Baseline:
    """From the clients by address. Where a scraper could outvote readers, networks vote."""
    visitors = {address: each for address, each in clients.items() if each.pages}
    loaders = {address for address, each in visitors.items() if 4 * each.assets >= each.pages}
    regulars = [address for address, each in visitors.items() if each.pages >= 3]
    followers = {x for x in regulars if 2 * visitors[x].referred_pages >= visitors[x].pages}
    varied = [each for each in followers if visitors[each].referer_bits.bit_count() > 1]
    readers = followers if len(varied) >= 3 else set(regulars) | loaders
    has_assets = len(loaders) > 1 and 2 * _networks(readers & loaders) >= _networks(readers)
    if has_assets:
        has_referrers = 2 * sum(bool(visitors[each].referred) for each in loaders) >= len(loaders)
    else:
        has_referrers = len(varied) >= 3 and 20 * len(varied) >= len(regulars)
    return Baseline(has_assets, has_referrers, len(varied) > max(1, len(followers) / 3))


def _networks(addresses: set[bytes]) -> int:
    return len({each[: 3 if len(each) == 4 else 6] for each in addresses})


def follows_links(client: ClientActivity, baseline: Baseline) -> bool:
    """Whether its referrers are as a reader's."""
    return client.referer_bits.bit_count() > 2 or (
        client.referred > 0 and not baseline.referrers_vary
    )


def floods(client: ClientActivity, baseline: Baseline, is_proxy: bool = False) -> bool:
    """Whether its POSTs come from no page. A form or a script sends a Referer."""
    # A proxy carries readers too, so only the POSTs themselves can tell.
    assets, pages = (0, 0) if is_proxy else (client.assets, client.pages)
    if client.post_path.endswith(_FORMS):
        return 10 * assets < client.posts
    is_bare = 10 * client.referred_posts < client.posts and not assets
    return is_bare and baseline.has_referrers and client.posts > pages


def is_doubtful(client: ClientActivity, baseline: Baseline) -> bool:
    """Whether it took a crawl's worth of pages with none of the habits that readers show here."""
    has_habits = baseline.has_assets or baseline.has_referrers
    return has_habits and _takes_many_pages(client) and not _has_a_habit(client, baseline)


def crawling_of(client: ClientActivity, baseline: Baseline, addresses: int = 1) -> list[str]:
    """The evidence that a client crawls, or none where it is not enough."""
    pages = client.pages
    if not _takes_many_pages(client):
        return []
    agents, is_pool = client.agent_bits.bit_count(), addresses > 1
    # With no assets to go by, people who each read one page look much the same.
    is_mixed = client.referred_pages < pages or (agents > 2 and pages < 3 * addresses)
    if is_pool and client.referred_pages and is_mixed and not baseline.has_assets:
        return []
    lacks = list(_lacks(client, baseline))
    moves_on = 3 * client.repeats < pages
    is_one_browser = agents <= 2 and moves_on
    rotates = agents >= 5 and (is_pool or client.agent_changes >= 0.8 * pages)
    is_disguised = agents >= 5 and 2 * client.disguises >= pages
    is_steady = client.steady >= 0.6 * pages and moves_on
    is_clockwork = is_steady and client.clockwork >= 0.7 * pages
    never_sleeps = client.longest_run >= 86_400 and moves_on
    never_rests = is_one_browser and client.longest_sitting >= FEWEST_PAGES
    gap = (client.last - client.first) / pages if is_pool else _usual_gap(client)
    is_fast = is_one_browser and client.most_in_a_minute >= _FEWEST_A_MINUTE
    is_sure = is_clockwork or is_disguised or is_fast or (never_rests and gap <= _SHORTEST_READ)
    if not lacks:
        is_enough = is_disguised or (is_clockwork and is_one_browser and never_sleeps)
    elif len(lacks) == 1 and _has_a_habit(client, baseline):
        is_enough = is_sure or (
            is_one_browser and (is_pool or (never_sleeps and client.assets > 0))
        )
    elif is_one_browser:
        skims = never_rests and gap <= _SHORTEST_BARE_READ
        is_enough = is_sure or is_pool or never_sleeps or skims
    else:
        # A crowd comes at random times, and many of it for the same pages.
        is_dense = is_pool or client.longest_sitting >= FEWEST_PAGES
        most_gap = _LONGEST_SWEEP_GAP if rotates or is_pool else _SHORTEST_READ
        sweeps = is_dense and 0 <= gap <= most_gap and _takes_each_page_once(client)
        is_enough = is_sure or sweeps or (rotates and is_steady)
    if not is_enough:
        return []
    found = [f"{pages:,} pages" + f", from {addresses:,} addresses in turn" * (addresses > 1)]
    found += lacks
    if is_steady:
        found.append(
            f"a steady pace, pages {duration(client.steady_seconds / client.steady)} apart"
        )
    if client.most_in_a_minute >= _FEWEST_A_MINUTE:
        found.append(f"{client.most_in_a_minute:,} pages in one minute")
    elif never_rests:
        pause = f"{LONGEST_GLANCE} seconds"
        found.append(f"{client.longest_sitting:,} pages in a row with no pause over {pause}")
    if never_sleeps:
        pause = duration(LONGEST_PAUSE)
        found.append(f"went on for {duration(client.longest_run)} with no pause over {pause}")
    if rotates or is_disguised:
        found.append(f"a changing User-Agent, at least {agents} of them")
    if client.blocked:
        found.append(f"{counted(client.blocked, 'request')} for paths that robots.txt blocks")
    return found


def flooding_of(client: ClientActivity, baseline: Baseline) -> list[str]:
    if client.posts < FEWEST_POSTS or not floods(client, baseline):
        return []
    return [f"a flood of {client.posts:,} POSTs to {shown(client.post_path)}"]


def shown(path: str) -> str:
    return shortened(masked_target(path), 80)


def _takes_many_pages(client: ClientActivity) -> bool:
    return client.pages >= FEWEST_PAGES and client.page_bits.bit_count() >= _FEWEST_DISTINCT


def _takes_each_page_once(client: ClientActivity) -> bool:
    """Whether its first pages set nearly as many bits as that many different ones would."""
    expected = PAGE_BITS * (1 - (1 - 1 / PAGE_BITS) ** client.sampled)
    return client.sample_bits.bit_count() >= 0.9 * expected


def _usual_gap(client: ClientActivity) -> float:
    """The seconds from one page to the next, long pauses aside."""
    return client.longest_run / max(client.most_in_a_run, 1)


def _has_a_habit(client: ClientActivity, baseline: Baseline) -> bool:
    """Whether it loads any asset or follows links, as readers do."""
    return client.assets > 0 or (baseline.has_referrers and not _follows_none(client, baseline))


def _follows_none(client: ClientActivity, baseline: Baseline) -> bool:
    if baseline.referrers_vary and client.referer_bits.bit_count() == 1:
        return not client.pages < 50 * client.referred_pages < 49 * client.pages
    return baseline.has_referrers and 50 * client.referred_pages <= client.pages


def _lacks(client: ClientActivity, baseline: Baseline) -> Iterator[str]:
    if baseline.has_assets and not client.loads_assets:
        amount = "almost none" if client.assets else "none"
        yield f"{amount} of their images, styles or scripts, which readers load"
    if _follows_none(client, baseline):
        if 2 * client.referred_pages > client.pages:
            yield "referrers that show no link: always the same, or the page itself"
        else:
            yield f"{'almost ' * bool(client.referred_pages)}no referrers, so it follows no links"
