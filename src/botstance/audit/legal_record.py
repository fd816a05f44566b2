"""The facts of an audit that a lawyer may cite: which file, when, what it refuses, since when."""

import os
from datetime import datetime
from hashlib import sha256
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

from botstance._util.extras import explaining_extras
from botstance.net.origin import split_url
from botstance.policy.model import Choice, Policy
from botstance.registry import Use
from botstance.site.parsed_site import Site
from botstance.stance.access import VERDICTS
from botstance.stance.judge import AgentAccess
from botstance.stance.outcome import classify

if TYPE_CHECKING:
    from botstance.census.store import Store


class PolicyTerm(Struct, frozen=True):
    """One wish. `party` is a vendor or a token, or None for every vendor."""

    party: str | None
    use: Use | None
    choice: Choice
    except_paths: tuple[str, ...]


class TrainingRule(Struct, frozen=True):
    """A rule of robots.txt that closes paths to a training crawler, and the group it is in."""

    group: str
    line: int
    # The line as the file has it.
    rule: str
    # Whether other rules open paths within what it closes. None if that was not worked out.
    has_exceptions: bool | None


class InForce(Struct, frozen=True):
    """What a store's dated captures before the audit show. Between captures nothing is known."""

    # The first of the unbroken run of captures with the audit's bytes, and how many there are.
    since: datetime | None
    captures: int
    # The most days between two of those, counting the audit's own.
    longest_gap_days: int | None
    # The last capture that found another file, or none.
    differed_at: datetime | None
    # Captures after that one which failed, and so say nothing.
    unread: int


class AuditRecord(Struct, frozen=True):
    """What a lawyer may cite. `sha256` covers `size` bytes, and is None with no file."""

    url: str | None
    captured_at: datetime
    sha256: str | None
    size: int | None
    policy: list[PolicyTerm]
    training_rules: list[TrainingRule]
    # None without a store, or without a whole file to compare.
    in_force: InForce | None


def open_store(folder: str | os.PathLike[str] | None) -> "Store | None":
    """The store in the folder, if one is given. Only then is the extra `data` needed."""
    if folder is None:
        return None
    with explaining_extras():
        from botstance.census.store import Store
    return Store(folder)


def record_of(site: Site, agents: list[AgentAccess], store: "Store | None") -> AuditRecord:
    capture = site.robots_txt.capture
    is_served = site.robots_txt.is_known and site.robots_txt.judgement.outcome != "absent"
    time = capture.fetched_at or site.capture.started_at
    is_whole = is_served and not capture.truncated
    return AuditRecord(
        url=capture.url,
        captured_at=time,
        sha256=sha256(capture.body).hexdigest() if is_served else None,
        size=len(capture.body) if is_served else None,
        policy=_terms(site.policy or Policy()),
        training_rules=_training_rules(site, agents),
        in_force=_in_force(site, time, store) if store and is_whole else None,
    )


def _terms(policy: Policy) -> list[PolicyTerm]:
    by_party = [(None, policy.uses), *policy.vendors.items()]
    return [
        *(
            PolicyTerm(party, use, wish.choice, wish.paths)
            for party, wishes in by_party
            for use, wish in wishes.items()
        ),
        *(PolicyTerm(name, None, wish.choice, wish.paths) for name, wish in policy.tokens.items()),
    ]


def _training_rules(site: Site, agents: list[AgentAccess]) -> list[TrainingRule]:
    """The rules that shut a training crawler out, or close some paths to it by name."""
    training = {each.token for each in site.registry.refusal_tokens("training")}
    found: list[tuple[str, int, bool | None]] = []
    for agent in agents:
        if agent.token not in training or agent.group is None:
            continue
        if VERDICTS[agent.access] == "blocked" and agent.rule:
            found.append((agent.group, agent.rule.line, agent.access == "closed-except"))
        elif agent.access == "open-except" and agent.bound_by == "own" and agent.naming_matters:
            found += [(agent.group, each.line, None) for each in agent.exceptions.rules]
    return [
        TrainingRule(group, line, site.robots.source.line_text(line).strip(), has_exceptions)
        for group, line, has_exceptions in sorted(dict.fromkeys(found), key=lambda each: each[1])
    ]


def _in_force(site: Site, time: datetime, store: "Store") -> InForce:
    ours = site.robots_txt.capture
    origin = split_url(ours.url or site.capture.origin)[0]
    same: list[datetime] = []
    differed_at, unread = None, 0
    for entry in reversed(store.history(origin.authority)):
        capture = entry.capture
        when = capture.fetched_at
        # Each scheme has a robots.txt of its own.
        if when is None or when > time or entry.scheme not in (None, origin.scheme):
            continue
        outcome = classify(capture, True).outcome
        if outcome in ("refused", "unreachable"):
            unread += 1
        elif outcome == "absent" or capture.truncated or capture.body != ours.body:
            differed_at = when
            break
        else:
            same.append(when)
    gaps = [(later - earlier).days for later, earlier in pairwise([time, *same])]
    since = same[-1] if same else None
    return InForce(since, len(same), max(gaps, default=None), differed_at, unread)
