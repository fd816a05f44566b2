"""Changes of a site in plain sentences. Changes that are alike share one."""

from collections.abc import Iterable, Iterator

from botstance._util.wording import listed, shortened
from botstance.audit.changes.answers_and_signals import (
    AnswerChange,
    ReservationChange,
    SignalChange,
)
from botstance.audit.reservation_scopes import PURPOSES, name_of
from botstance.jobs.diff import Difference
from botstance.render.words import LEVELS, USE_TITLES
from botstance.site.urls import path_shown
from botstance.stance.changes import StanceChange

_ANSWERS = {
    "served": "served",
    "redirected": "sent elsewhere",
    "refused": "refused",
    "challenged": "challenged",
}
_ALLOWED = {True: ", though robots.txt allows it", False: "", None: ""}

SiteChange = AnswerChange | SignalChange | ReservationChange


def site_change_lines(changes: Iterable[SiteChange], most: int = 5) -> Iterator[str]:
    changes = list(changes)
    answers = [each for each in changes if isinstance(each, AnswerChange)]
    pages = {(each.token, each.after) for each in answers if each.request == "page"}
    # A server that turns a crawler away from everything has made one change.
    implied = {
        each for each in answers if each.request != "page" and (each.token, each.after) in pages
    }
    return _merged((_parts(each) for each in changes if each not in implied), most)


def stance_lines(changes: Iterable[StanceChange]) -> Iterator[str]:
    return _merged(
        (
            f"{USE_TITLES[each.use]}: from {LEVELS[each.before]} to {LEVELS[each.after]}, for ",
            each.vendor,
            ".",
        )
        for each in sorted(changes, key=lambda each: list(USE_TITLES).index(each.use))
    )


def robots_lines(difference: Difference) -> Iterator[str]:
    yield from _merged(
        (
            "Too many wildcards to compare for "
            if each.witness is None
            else f"Now {'allows' if each.after else 'blocks'} paths such as "
            f"{shortened(each.witness, 200)} for ",
            "unnamed crawlers" if each.token == "*" else shortened(each.token),
            ".",
        )
        for each in difference.changes or ()
    )
    yield from (f"Added: {shortened(each, 200)}" for each in difference.added)
    yield from (f"Removed: {shortened(each, 200)}" for each in difference.removed)


def _merged(parts: Iterable[tuple[str, str, str]], most: int = 5) -> Iterator[str]:
    """Sentences from a start, a name and an end."""
    alike: dict[tuple[str, str], dict[str, None]] = {}
    for start, name, end in parts:
        alike.setdefault((start, end), {})[name] = None
    return (start + listed(names, most) + end for (start, end), names in alike.items())


def _parts(change: SiteChange) -> tuple[str, str, str]:
    if isinstance(change, AnswerChange):
        what = path_shown(change.url) if change.request == "page" else change.request
        despite = change.request == "page" and change.after != "served"
        past = "is" if change.before == "unknown" else f"was {_ANSWERS[change.before]} and is now"
        return (
            f"A request for {what} as ",
            change.token,
            f" {past} {_ANSWERS[change.after]} "
            f"({change.detail}){_ALLOWED[despite and change.allowed]}.",
        )
    if isinstance(change, SignalChange):
        signal = change.signal + (f" for {change.scope}" if change.scope else "")
        if not change.present:
            return f"The signal {signal} is gone from ", path_shown(change.page), "."
        effect = "is unseen by crawlers" if change.effect == "unseen" else change.effect
        return f"{signal} is new on ", path_shown(change.page), f". It {effect}."
    said = change.statement
    verb = "reserves" if said.reserves else "allows"
    when = "now" if change.present else "no longer"
    audience = f" (to {listed(said.agents, 3)})" if said.agents else ""
    return (
        f"By {name_of(said)}, the site {when} {verb} {PURPOSES[said.use]} on ",
        "the whole site" if said.scope == "/" else shortened(said.scope.removesuffix("$")),
        audience + (f", on terms: {shortened(said.condition)}." if said.condition else "."),
    )
