"""Alerts on the home page: its answers to crawlers, its signals and the site's reservations."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.changes.answers_and_signals import (
    AnswerChange,
    reservation_changes,
    signal_changes,
)
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.page_signals import SignalRow, signal_rows
from botstance.audit.reach.table import rows_of
from botstance.findings.catalog import run
from botstance.net.privacy import public_url
from botstance.policy.gate import Compliance
from botstance.site.parsed_site import Site
from botstance.site.probe_answers import TURNED_AWAY, Answer, ProbeReply
from botstance.site.reservations import Reservation, reservations
from botstance.watch.journal import Alert, DeepState, Subject

# These say what holds without them.
_DEFAULTS = frozenset({"all", "index", "follow"})
_DELISTING = ("page-noindex", "page-expired")
_FILE_OF_KIND: dict[str, Subject] = {"tdmrep": "tdmrep", "ai.txt": "ai.txt", "rsl": "licence"}
# Raise this when the audit words the same breach otherwise.
_EDITION = 2

Row = TypeVar("Row")


class HomeScan(NamedTuple):
    """What one scan found on the home page and in the side files."""

    url: str = ""
    subjects: Sequence[Subject] = ()
    """Those that were seen. Of any other, the rows below say nothing."""
    allowed: Sequence[str] = ()
    """The crawlers that robots.txt lets in, and that the policy does not refuse or ignore."""
    unasked: Sequence[str] = ()
    """The other crawlers."""
    replies: dict[str, ProbeReply] = {}  # noqa: RUF012
    """The known answers to the crawlers that were asked as."""
    unverified: Sequence[str] = ()
    """Those that a CDN denied as impostors, which says nothing of the real ones."""
    signals: Sequence[SignalRow] = ()
    reservations: Sequence[Reservation] = ()
    breaches: Sequence[str] = ()


def signals_of(site: Site) -> Iterator[SignalRow]:
    """The home page's signals that are worth watching."""
    for row in signal_rows(site):
        if row.signal.startswith("unavailable_after"):
            # Its date is often counted from the request.
            yield replace(row, signal="unavailable_after")
        elif row.signal not in _DEFAULTS:
            yield row


def statements_of(site: Site) -> list[Reservation]:
    """The reservations outside robots.txt, whose own changes every round tells."""
    return [
        replace(each, source=public_url(each.source))
        for each in reservations(site)
        if each.carrier != "robots.txt"
    ]


def breaches_of(site: Site) -> list[str]:
    """A sentence for each signal or reservation that breaks the policy."""
    if site.policy is None:
        return []
    found, _ = run(
        [rule for rule in AUDIT_RULES.selection() if rule.trait == "breaks-policy"], site, {}
    )
    # One with lines is in robots.txt, and is the gate's to tell.
    breaches = [
        problem.message
        for rule, problem in found
        if (problem.severity or rule.severity) != "note" and not problem.lines
    ]
    delisted: dict[str, dict[str, None]] = {}
    for row in (each for each in rows_of(site) if each.vendor_use.wish.is_stated):
        for fault in (x for group in row.estimate.groups for x in group.fate.faults):
            if fault.rule in _DELISTING and not fault.is_meant:
                delisted.setdefault(fault.detail, {})[row.vendor_use.vendor.name] = None
    return breaches + [
        f"The tag {tag} on the home page blocks {listed(vendors)}, which the policy allows."
        for tag, vendors in delisted.items()
    ]


def confirmed_state(known: DeepState, scans: Sequence[HomeScan]) -> DeepState:
    """The state after the scans: whatever all of them saw alike, and else what was known."""
    first = scans[0]
    subjects = [x for x in first.subjects if all(x in scan.subjects for scan in scans)]
    if "page" not in subjects:
        return known
    kept = [token for token in first.allowed if token not in first.unverified]
    refused = {token: known.refused[token] for token in kept if token in known.refused}
    for token, reply in first.replies.items():
        answers = [scan.replies[token].answer for scan in scans if token in scan.replies]
        is_steady = len(answers) == len(scans) and len(set(map(_effect, answers))) == 1
        if is_steady and reply.answer == "served":
            refused.pop(token, None)
        elif is_steady and _effect(refused.get(token)) != _effect(reply.answer):
            refused[token] = reply.answer
    waiting = [x for x in first.allowed if _is_unasked(known, x) and x not in first.replies]

    seen = [_on_page(scan.signals, first.url) for scan in scans]
    signals = _steady(_on_page(known.signals, first.url), seen, _lacking_signals)
    reservations = [each for each in known.reservations if _subject_of(each) not in subjects]
    for subject in subjects:
        old, *new = (
            [each for each in rows if _subject_of(each) == subject]
            for rows in (known.reservations, *(scan.reservations for scan in scans))
        )
        reservations += _steady(old, new, _lacking_reservations)
    breaches, edition = known.breaches, known.edition
    if "policy" in subjects:
        breaches = _steady(breaches, [scan.breaches for scan in scans], _lacking)
        edition = _EDITION
    return replace(
        known,
        subjects=sorted({*known.subjects, *subjects}),
        refused=refused,
        unasked=[*first.unasked, *waiting],
        signals=signals,
        reservations=sorted(reservations, key=_subject_of),
        breaches=breaches,
        edition=edition,
    )


def changed_answers(known: DeepState, state: DeepState, scan: HomeScan) -> list[str]:
    """The crawlers that the scan asked as, and whose answers differ between the states."""
    return [each for each in scan.replies if known.refused.get(each) != state.refused.get(each)]


def _is_unasked(known: DeepState, token: str) -> bool:
    return not known.subjects or token in known.unasked


def _on_page(signals: Sequence[SignalRow], url: str) -> list[SignalRow]:
    """The signals under one address, since a home page that moves is no change."""
    return [replace(row, page=url) for row in signals]


def _effect(answer: Answer | None) -> Answer | None:
    return "refused" if answer in TURNED_AWAY else answer


def _subject_of(statement: Reservation) -> Subject:
    return _FILE_OF_KIND[statement.kind] if statement.carrier == "file" else "page"


def home_page_alerts(
    known: DeepState, state: DeepState, scan: HomeScan, alert: Callable[..., Alert]
) -> Iterator[Alert]:
    """The alerts between two states. A subject's first scan is its baseline, but for a refusal."""
    began: list[AnswerChange] = []
    ended: list[AnswerChange] = []
    for token in changed_answers(known, state, scan):
        reply = scan.replies[token]
        before = known.refused.get(token, "unknown" if _is_unasked(known, token) else "served")
        # Many sites have always sent crawlers to a page of their own.
        if (before, reply.answer) != ("unknown", "redirected"):
            change = AnswerChange(token, "page", before, reply.answer, True, reply.detail, scan.url)
            (began if token in state.refused else ended).append(change)
    if began:
        yield alert(kind="refusal", answers=began)
    if ended:
        yield alert(kind="admission", answers=ended)
    old, new = (_on_page(each.signals, scan.url) for each in (known, state))
    if signals := signal_changes(old, new, [scan.url] if "page" in known.subjects else []):
        yield alert(kind="signal", signals=signals)
    compared = [each for each in state.reservations if _subject_of(each) in known.subjects]
    if reservations := reservation_changes(known.reservations, compared):
        yield alert(kind="reservation", reservations=reservations)
    # An upgrade that words a standing breach otherwise does not tell it again.
    was_told = known.breaches and known.edition != state.edition and not (signals or reservations)
    if not was_told and (breaches := _lacking(state.breaches, known.breaches)):
        reason = " ".join(breaches).removesuffix(".")
        yield alert(kind="policy", policy=Compliance("broken", reason), beyond_robots=True)


def declarations_differ(known: DeepState, state: DeepState) -> bool:
    return bool(
        _lacking_signals(known.signals, state.signals)
        or _lacking_signals(state.signals, known.signals)
        or reservation_changes(known.reservations, state.reservations)
        or known.breaches != state.breaches
    )


def _steady(
    known: Sequence[Row],
    scans: Sequence[Sequence[Row]],
    lacking: Callable[[Sequence[Row], Sequence[Row]], list[Row]],
) -> list[Row]:
    """The known rows that any scan holds, and the new ones that every scan does."""
    new = lacking(scans[0], known)
    for rows in scans[1:]:
        new = lacking(new, lacking(new, rows))
    gone = set(lacking(known, [row for rows in scans for row in rows]))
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
