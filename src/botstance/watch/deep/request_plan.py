"""What a deep round spends its 30 requests on. Smaller parts and crawlers take turns."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from botstance.site.probe_answers import TURNED_AWAY
from botstance.watch.journal import DeepState, LargeParts, WatchedPart

# Of 30. The others are robots.txt, the home page, two side files, and a control after a denial.
SPARE_REQUESTS = 25
# For counting the pages: what the largest part leaves of them.
COUNT_REQUESTS = 10
# With fewer, a wall that keeps each page's heading does not show.
PAGES_A_VISIT = 4

Item = TypeVar("Item")


class PartVisit(NamedTuple):
    """Some pages of a part, and the crawlers to ask as on the first `probed` of them."""

    part: WatchedPart
    paths: list[str]
    tokens: list[str]
    probed: int = 1


class RequestPlan(NamedTuple):
    home: list[str]
    """The crawlers to ask as on the home page."""
    visits: list[PartVisit]


def plan_requests(
    known: DeepState, large: LargeParts, allowed: Sequence[str], searching: Sequence[str], room: int
) -> tuple[RequestPlan, DeepState]:
    """A plan of up to `room` requests, and the state with each rotation moved on."""
    parts, home, visits = list(large.parts), [], []

    def visit(at: int, most_probes: int) -> int:
        """Plan a visit to a part, and return its number of requests."""
        tokens, after = _take(searching, parts[at].next_crawler, most_probes)
        parts[at] = replace(parts[at], next_crawler=after)
        visits.append(PartVisit(parts[at], pages[at], tokens))
        return len(pages[at]) + len(tokens)

    pages = [part.paths[:PAGES_A_VISIT] for part in parts]
    if parts:
        # One that is denied everywhere is asked where its return will show.
        home = [x for x in allowed if x in searching and known.refused.get(x) in TURNED_AWAY]
        searching = [token for token in searching if token not in home]
        room -= len(home)
        room -= visit(0, room - len(pages[0]))
        large = replace(large, rounds=large.rounds + 1)
    if len(parts) > 1 and room > PAGES_A_VISIT:
        at = 1 + large.next_part % (len(parts) - 1)
        room -= visit(at, (room - len(pages[at]) + 1) // 2)
        large = replace(large, next_part=at)
    # First those that no part's page is asked for as.
    waiting = sorted((x for x in allowed if x not in home), key=lambda x: x in searching)
    tokens, after = _take(waiting, known.next_crawler, room)
    state = replace(known, next_crawler=after, large=replace(large, parts=parts))
    return RequestPlan([x for x in allowed if x in home or x in tokens], visits), state


def rotated(items: Sequence[Item], by: int) -> list[Item]:
    by %= len(items) or 1
    return [*items[by:], *items[:by]]


def _take(tokens: Sequence[str], start: int, most: int) -> tuple[list[str], int]:
    """Up to `most` tokens of a rotation, and where it goes on."""
    taken = rotated(tokens, start)[: max(0, most)]
    return taken, (start + len(taken)) % len(tokens) if len(taken) < len(tokens) else 0
