"""What the home page and the side files declare, and how that breaks the policy."""

from collections.abc import Iterator

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.checks import AUDIT_RULES
from botstance.audit.page_signals import SignalRow, signal_rows
from botstance.audit.reach.table import rows_of
from botstance.findings.runner import run
from botstance.net.privacy import public_url
from botstance.site.contents import Site
from botstance.site.reservations import Reservation, reservations

# These say what holds without them.
_DEFAULTS = frozenset({"all", "index", "follow"})
_DELISTING = ("page-noindex", "page-expired")


def signals_of(site: Site) -> Iterator[SignalRow]:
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
    for row in (each for each in rows_of(site) if each.consumer.wish.is_stated):
        for fault in (x for group in row.estimate.groups for x in group.fate.faults):
            if fault.rule in _DELISTING and not fault.is_meant:
                delisted.setdefault(fault.detail, {})[row.consumer.vendor.name] = None
    return breaches + [
        f"The tag {tag} on the home page blocks {listed(vendors)}, which the policy allows."
        for tag, vendors in delisted.items()
    ]
