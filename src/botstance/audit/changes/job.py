"""`botstance.diff`: opens its two inputs, and compares them as audits or as robots.txt files."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import date
from io import BytesIO

from msgspec.structs import replace

from botstance.errors import InputError
from botstance.jobs.diff import Difference, difference
from botstance.net.settings import FetchSettings
from botstance.net.targets import MAX_FILE_BYTES, Target, read_targets, registry_of
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.site.capture import (
    MAX_SAVED_BYTES,
    SiteCapture,
    is_capture,
    load_capture,
    read_saved,
)
from botstance.stance.binding import Robots
from botstance.stance.outcome import read_capture
from botstance.stance.wrong_files import SAVED_AUDIT


def diff(
    old: Target,
    new: Target,
    *,
    reading: str | None = None,
    policy: Policy | None = None,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> Difference:
    """How two robots.txt files differ in effect or, as `AuditChanges`, two saved audits.

    An audit beside anything else stands for its robots.txt. May raise `InputError`.
    """
    if old == new == "-":
        raise InputError("standard input cannot hold both files")
    first, second = _opened(old), _opened(new)
    as_of = as_of or date.today()
    if isinstance(first, SiteCapture) and isinstance(second, SiteCapture):
        from botstance.audit.changes.audit_diff import compare_audits
        from botstance.audit.checks import AUDIT_RULES

        if reading not in (None, "standard"):
            raise InputError("audits are compared under the standard reading only")
        rules = AUDIT_RULES.selection(select, ignore)
        return compare_audits(first, second, registry or registry_of(), as_of, policy, rules)
    if policy or select or ignore:
        raise InputError(
            "a policy and a choice of rules apply only to two saved audits; "
            "`botstance check` holds a robots.txt to a policy"
        )
    files = [each for each in (first, second) if not isinstance(each, SiteCapture)]
    registry = registry or registry_of(*files)
    read = iter(read_targets(files, reading, registry, settings))
    (old_name, before), (new_name, after) = (
        (each.target, read_capture(each.robots, reading or "standard", registry))
        if isinstance(each, SiteCapture)
        else next(read)
        for each in (first, second)
    )
    found = difference((old_name, new_name), before, after, as_of)
    return replace(
        found,
        old=replace(found.old, from_audit=isinstance(first, SiteCapture)),
        new=replace(found.new, from_audit=isinstance(second, SiteCapture)),
    )


def _opened(target: Target) -> SiteCapture | Target:
    """The audit that a target holds, by its first bytes. A pipe can be read only once."""
    if isinstance(target, Robots):
        return target
    if isinstance(target, bytes):
        return read_saved(BytesIO(target), "the input") if is_capture(target) else target
    name = os.fspath(target)
    if (name == "-" and sys.stdin is None) or (name != "-" and not os.path.exists(name)):
        return target
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            head = file.read(len(SAVED_AUDIT))
            if name != "-" and os.path.isfile(name):
                return load_capture(name) if is_capture(head) else target
            return _opened(
                head + file.read(MAX_SAVED_BYTES if is_capture(head) else MAX_FILE_BYTES)
            )
    except OSError:
        # The reader of robots.txt names the cause.
        return target
