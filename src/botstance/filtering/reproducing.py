"""Whether a run wrote what a manifest records, and if not, what differs."""

from collections import Counter
from typing import Literal, NamedTuple

from botstance.filtering.manifests import FileDigest, FileRecord, Manifest

Fault = Literal["missing", "unlisted", "input", "failed", "output"]


class Reproduction(NamedTuple):
    files: int
    # The files that do not match, by the first thing that is wrong with them.
    faults: dict[Fault, list[str]]
    is_same_store: bool
    is_same_registry: bool
    is_same_rules: bool
    # The fewest rows that must have another code, since a manifest holds counts and no rows.
    rows_changed: int
    # Each library that has another version, with the recorded one and the present one.
    versions: list[tuple[str, str, str]]
    # Each code whose count changed, with the recorded count and the present one.
    codes: list[tuple[str, int, int]]


def compare(earlier: Manifest, now: Manifest) -> Reproduction:
    before, after = ({each.input.name: each for each in run.files} for run in (earlier, now))
    faults: dict[Fault, list[str]] = {}
    for name in before | after:
        if fault := _fault(before.get(name), after.get(name)):
            faults.setdefault(fault, []).append(name)
    versions = [(x, was, now.versions.get(x, "none")) for x, was in earlier.versions.items()]
    codes = [(x, earlier.codes.get(x, 0), now.codes.get(x, 0)) for x in earlier.codes | now.codes]
    return Reproduction(
        len(before),
        faults,
        earlier.store == now.store,
        earlier.registry.sha256 == now.registry.sha256,
        earlier.rules == now.rules,
        sum(_rows_changed(before[name], after[name]) for name in faults.get("output", ())),
        [each for each in versions if each[1] != each[2]],
        [each for each in codes if each[1] != each[2]],
    )


def _fault(before: FileRecord | None, after: FileRecord | None) -> Fault | None:
    if before is None or after is None:
        return "unlisted" if before is None else "missing"
    if before.input != after.input:
        return "input"
    if _content(before.output) == _content(after.output):
        return None
    return "failed" if after.output is None else "output"


def _rows_changed(before: FileRecord, after: FileRecord) -> int:
    return (Counter(after.codes) - Counter(before.codes)).total()


def _content(digest: FileDigest | None) -> str | None:
    return digest.sha256 if digest else None
