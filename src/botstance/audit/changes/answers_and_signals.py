"""What changed beyond robots.txt: the server's answers, page signals and reservations."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from botstance.audit.changes.fill_gaps import at_origin, gaps_filled, known_section_probes
from botstance.audit.page_signals import SignalRow, own_pages, signal_rows
from botstance.audit.probe_results import ProbeResult, probe_table
from botstance.site.capture import SiteCapture
from botstance.site.parsed_site import Site
from botstance.site.probe_answers import Answer
from botstance.site.reservations import Reservation, reservations

_Request = Literal["page", "robots.txt"]


class AnswerChange(Struct, frozen=True):
    """Another answer of the server to a request under a crawler's name."""

    token: str
    request: _Request
    before: Answer
    after: Answer
    # Whether robots.txt now allows it the page. None when that is unknown.
    allowed: bool | None
    detail: str
    url: str


class SignalChange(Struct, frozen=True):
    """A signal that a page gained or, unless `present`, lost."""

    page: str
    signal: str
    scope: str | None
    present: bool
    effect: str


class ReservationChange(Struct, frozen=True):
    """A statement that the site made or, unless `present`, withdrew."""

    statement: Reservation
    present: bool


def site_changes(
    old: Site, new: Site
) -> tuple[list[AnswerChange], list[SignalChange], list[ReservationChange]]:
    """The changes between two visits. A part that either did not see shows none."""
    old = _with_capture(old, at_origin(old.capture, new.capture.origin))
    before, after = (_with_capture(a, gaps_filled(a, b)) for a, b in ((old, new), (new, old)))
    pages = {page.url for page in own_pages(before)} & {page.url for page in own_pages(after)}
    return (
        list(_answer_changes(_shared_answers(before, old, new), _shared_answers(after, new, old))),
        signal_changes(signal_rows(before), signal_rows(after), pages),
        reservation_changes(reservations(before), reservations(after)),
    )


def _shared_answers(filled: Site, own: Site, other: Site) -> list[ProbeResult]:
    """The probe table on the pages that both sides probed, since a row holds its worst answer."""
    mine, theirs = (known_section_probes(each.capture.section_probes) for each in (own, other))
    shared = [probe for key, probe in mine.items() if key in theirs]
    return probe_table(_with_capture(filled, replace(filled.capture, section_probes=shared)))


def _with_capture(site: Site, capture: SiteCapture) -> Site:
    if capture == site.capture:
        return site
    return Site(capture, site.registry, site.judge.as_of, site.policy)


def _answer_changes(old: list[ProbeResult], new: list[ProbeResult]) -> Iterator[AnswerChange]:
    """The answers that are known both times and differ. Both lists must cover the same pages."""
    earlier = {row.token: row for row in old}
    for row in new:
        if row.token and (was := earlier.get(row.token)):
            answers: dict[_Request, tuple[Answer, Answer, str]] = {
                "page": (was.answer, row.answer, row.detail),
                "robots.txt": (was.robots_answer, row.robots_answer, row.robots_detail),
            }
            for asked, (before, after, detail) in answers.items():
                if before != after and "unknown" not in (before, after):
                    yield AnswerChange(
                        row.token, asked, before, after, row.allowed, detail, row.url
                    )


def signal_changes(
    old: Iterable[SignalRow], new: Iterable[SignalRow], pages: Collection[str]
) -> list[SignalChange]:
    """The changes on `pages`, which were read both times. A move to a header is none."""
    before, after = (
        {(row.page, row.signal, row.scope): row for row in rows if row.page in pages}
        for rows in (old, new)
    )
    return [
        SignalChange(*key, present, row.effect)
        for present, rows, others in ((False, before, after), (True, after, before))
        for key, row in rows.items()
        if key not in others
    ]


def reservation_changes(
    old: Iterable[Reservation], new: Iterable[Reservation]
) -> list[ReservationChange]:
    """The changes of meaning between two lists from the same sources. Rewording is none."""
    before, after = (
        {(x.kind, x.use, x.allowed, x.scope, x.condition, *sorted(x.agents)): x for x in statements}
        for statements in (old, new)
    )
    return [
        ReservationChange(each, present)
        for present, statements, others in ((False, before, after), (True, after, before))
        for key, each in statements.items()
        if key not in others
    ]
