"""Decide, with no I/O, what a deep round spends its requests on."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from botstance.site.answers import TURNED_AWAY
from botstance.watch.journal import Sight, Survey, WatchedPart

# Of 30. The others are robots.txt, the home page, two side files, and a control after a denial.
SPARE_REQUESTS = 25
# What the largest part leaves of them.
SURVEY_REQUESTS = 10
# With fewer, a wall that keeps each page's heading does not show.
PAGES_A_LOOK = 4

Item = TypeVar("Item")


class Visit(NamedTuple):
    """Some pages of a part, and the crawlers to ask as on the first `probed` of them."""

    part: WatchedPart
    paths: list[str]
    tokens: list[str]
    probed: int = 1


class Plan(NamedTuple):
    home: list[str]
    """The crawlers to ask as on the home page."""
    visits: list[Visit]


def planned(
    known: Sight, allowed: Sequence[str], searching: Sequence[str], room: int
) -> tuple[Plan, Sight]:
    """The largest part and the rest in turn, in `room` requests, and the sight with turns taken."""
    survey = known.survey or Survey()
    parts, home, visits = list(survey.parts), [], []
    if parts:
        # One that is denied everywhere is asked where its return will show.
        home = [x for x in allowed if x in searching and known.refused.get(x) in TURNED_AWAY]
        searching = [token for token in searching if token not in home]
        paths = parts[0].paths[:PAGES_A_LOOK]
        tokens, turn = _in_turn(searching, parts[0].turn, room - len(home) - len(paths))
        parts[0] = replace(parts[0], turn=turn)
        visits.append(Visit(parts[0], paths, tokens))
        room -= len(home) + len(paths) + len(tokens)
        survey = replace(survey, rounds=survey.rounds + 1)
    if len(parts) > 1 and room > PAGES_A_LOOK:
        at = 1 + survey.turn % (len(parts) - 1)
        paths = parts[at].paths[:PAGES_A_LOOK]
        tokens, turn = _in_turn(searching, parts[at].turn, (room - len(paths) + 1) // 2)
        parts[at] = replace(parts[at], turn=turn)
        visits.append(Visit(parts[at], paths, tokens))
        room -= len(paths) + len(tokens)
        survey = replace(survey, turn=at)
    # First those that no part's page is asked for as.
    waiting = sorted((x for x in allowed if x not in home), key=lambda x: x in searching)
    tokens, turn = _in_turn(waiting, known.turn, room)
    sight = replace(known, turn=turn, survey=replace(survey, parts=parts))
    return Plan([x for x in allowed if x in home or x in tokens], visits), sight


def rotated(items: Sequence[Item], by: int) -> list[Item]:
    by %= len(items) or 1
    return [*items[by:], *items[:by]]


def _in_turn(tokens: Sequence[str], turn: int, most: int) -> tuple[list[str], int]:
    taken = rotated(tokens, turn)[: max(0, most)]
    return taken, (turn + len(taken)) % len(tokens) if len(taken) < len(tokens) else 0
