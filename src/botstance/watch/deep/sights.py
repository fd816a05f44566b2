"""Decide, with no I/O, what a deep round's looks at a site confirm, and what is worth telling."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from botstance.audit.changes.site_changes import AnswerChange, reservation_changes, signal_changes
from botstance.audit.page_signals import SignalRow
from botstance.policy.gate import Compliance
from botstance.site.answers import TURNED_AWAY, Answer, Reply
from botstance.site.reservations import Reservation
from botstance.watch.deep.losses import Reading
from botstance.watch.journal import Alert, Sight, Subject

Row = TypeVar("Row")

_FILE_OF_KIND: dict[str, Subject] = {"tdmrep": "tdmrep", "ai.txt": "ai.txt", "rsl": "licence"}
# Raise this when the audit words the same breach otherwise.
_EDITION = 2


class Look(NamedTuple):
    """One reading of a site's home page, side files and some parts, and its answers to crawlers."""

    url: str = ""
    subjects: Sequence[Subject] = ()
    """Those that were seen. Of any other, the rows below say nothing."""
    allowed: Sequence[str] = ()
    """The crawlers that robots.txt lets in, and that the policy does not refuse or ignore."""
    unasked: Sequence[str] = ()
    """The other crawlers."""
    replies: dict[str, Reply] = {}  # noqa: RUF012
    """The known answers to those that were asked on the home page."""
    unverified: Sequence[str] = ()
    """Those that a CDN denied as impostors, which says nothing of the real ones."""
    readings: dict[str, Reading] = {}  # noqa: RUF012
    """By the name of the part."""
    signals: Sequence[SignalRow] = ()
    reservations: Sequence[Reservation] = ()
    breaches: Sequence[str] = ()
    unseen: str = ""
    """The first thing that was asked for and not seen, and why."""


def settled(known: Sight, looks: Sequence[Look]) -> Sight:
    """What is known after the looks: whatever all of them saw alike, and else what was known."""
    first = looks[0]
    subjects = [x for x in first.subjects if all(x in look.subjects for look in looks)]
    if "page" not in subjects:
        return known
    kept = [token for token in first.allowed if token not in first.unverified]
    refused = {token: known.refused[token] for token in kept if token in known.refused}
    waiting = known.unasked if known.parts else first.allowed
    for token, reply in first.replies.items():
        answers = [look.replies[token].answer for look in looks if token in look.replies]
        is_steady = len(answers) == len(looks) and len(set(map(_effect, answers))) == 1
        if is_steady and reply.answer == "served":
            refused.pop(token, None)
        elif is_steady and _effect(refused.get(token)) != _effect(reply.answer):
            refused[token] = reply.answer
    signals = _steady(
        [replace(row, page=first.url) for row in known.signals],
        [[replace(row, page=first.url) for row in look.signals] for look in looks],
        _lacking_signals,
    )
    reservations = [each for each in known.reservations if _subject_of(each) not in subjects]
    for subject in subjects:
        before, *seen = (
            [each for each in rows if _subject_of(each) == subject]
            for rows in (known.reservations, *(look.reservations for look in looks))
        )
        reservations += _steady(before, seen, _lacking_reservations)
    breaches, edition = known.breaches, known.edition
    if "policy" in subjects:
        breaches = _steady(breaches, [look.breaches for look in looks], _lacking)
        edition = _EDITION
    return replace(
        known,
        parts=sorted({*known.parts, *subjects}),
        refused=refused,
        unasked=[
            *first.unasked,
            *(x for x in first.allowed if x in waiting and x not in first.replies),
        ],
        signals=signals,
        reservations=sorted(reservations, key=_subject_of),
        breaches=breaches,
        edition=edition,
    )


def needs_confirming(known: Sight, sight: Sight, look: Look) -> bool:
    return bool(suspects(known, sight, look) or _content_differs(known, sight))


def suspects(known: Sight, sight: Sight, look: Look) -> list[str]:
    """The crawlers that the look asked as, and whose answers differ between the sights."""
    return [each for each in look.replies if known.refused.get(each) != sight.refused.get(each)]


def _effect(answer: Answer | None) -> Answer | None:
    return "refused" if answer in TURNED_AWAY else answer


def _subject_of(statement: Reservation) -> Subject:
    return _FILE_OF_KIND[statement.kind] if statement.carrier == "file" else "page"


def news(known: Sight, sight: Sight, look: Look, alert: Callable[..., Alert]) -> Iterator[Alert]:
    """The alerts between two sights. A subject's first sight is its baseline, but for a refusal."""
    began: list[AnswerChange] = []
    ended: list[AnswerChange] = []
    unasked = known.unasked if known.parts else look.allowed
    for token in suspects(known, sight, look):
        reply = look.replies[token]
        before = known.refused.get(token, "unknown" if token in unasked else "served")
        # Many sites have always sent crawlers to a page of their own.
        if (before, reply.answer) != ("unknown", "redirected"):
            change = AnswerChange(token, "page", before, reply.answer, True, reply.detail, look.url)
            (began if token in sight.refused else ended).append(change)
    if began:
        yield alert(kind="refusal", answers=began)
    if ended:
        yield alert(kind="admission", answers=ended)
    signals = signal_changes(
        [replace(row, page=look.url) for row in known.signals],
        [replace(row, page=look.url) for row in sight.signals],
        [look.url] if "page" in known.parts else [],
    )
    if signals:
        yield alert(kind="signal", signals=signals)
    compared = [each for each in sight.reservations if _subject_of(each) in known.parts]
    if reservations := reservation_changes(known.reservations, compared):
        yield alert(kind="reservation", reservations=reservations)
    was_told = known.breaches and known.edition != sight.edition and not (signals or reservations)
    if not was_told and (breaches := _lacking(sight.breaches, known.breaches)):
        reason = " ".join(breaches).removesuffix(".")
        yield alert(kind="policy", policy=Compliance("broken", reason), beyond_robots=True)


def _content_differs(known: Sight, sight: Sight) -> bool:
    return bool(
        _lacking_signals(known.signals, sight.signals)
        or _lacking_signals(sight.signals, known.signals)
        or reservation_changes(known.reservations, sight.reservations)
        or known.breaches != sight.breaches
    )


def _steady(
    known: Sequence[Row],
    looks: Sequence[Sequence[Row]],
    lacking: Callable[[Sequence[Row], Sequence[Row]], list[Row]],
) -> list[Row]:
    """The known rows that any look holds, and the new ones that every look does."""
    new = lacking(looks[0], known)
    for rows in looks[1:]:
        new = lacking(new, lacking(new, rows))
    gone = set(lacking(known, [row for rows in looks for row in rows]))
    return [*(row for row in known if row not in gone), *new]


def _lacking(rows: Sequence[str], others: Sequence[str]) -> list[str]:
    return [row for row in rows if row not in others]


def _lacking_signals(rows: Sequence[SignalRow], others: Sequence[SignalRow]) -> list[SignalRow]:
    changes = signal_changes(rows, others, {row.page for row in rows})
    lost = {(each.signal, each.scope) for each in changes if not each.present}
    return list({key: row for row in rows if (key := (row.signal, row.scope)) in lost}.values())


def _lacking_reservations(
    rows: Sequence[Reservation], others: Sequence[Reservation]
) -> list[Reservation]:
    return [each.statement for each in reservation_changes(rows, others) if not each.present]
