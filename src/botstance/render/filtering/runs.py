"""What `filter` says of a dataset's files, and of a reproduction."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from botstance._util.wording import counted, listed
from botstance.render.terminal import paragraph, safe

if TYPE_CHECKING:
    from botstance.filtering.reproducing import Reproduction
    from botstance.filtering.runs import Outcome

_FAULTS = {
    "missing": "Not in the input",
    "unlisted": "Not in the manifest",
    "input": "The input differs",
    "failed": "Could not be filtered",
    "output": "The output differs",
}


def files_text(outcome: "Outcome") -> Iterator[str]:
    failed = len(outcome.errors)
    written = len(outcome.files) - failed - outcome.resumed
    yield (
        f"{counted(len(outcome.files), 'file')}: {written:,} filtered, "
        f"{outcome.resumed:,} already done, {failed:,} failed"
    )
    if outcome.skipped:
        yield from paragraph(f"Left out as no data: {_names(sorted(set(outcome.skipped)))}.")


def reproduction_text(result: "Reproduction") -> Iterator[str]:
    if result.faults:
        yield "Not reproduced."
    else:
        yield f"Reproduced: {counted(result.files, 'file')} as in the manifest, byte for byte."
    for fault, names in result.faults.items():
        yield from paragraph(f"{_FAULTS[fault]}: {_names(names)}.")
    if "output" in result.faults:
        changed = (
            f"At least {counted(result.rows_changed, 'row')} changed."
            if result.rows_changed
            else "No code's count changed: evidence or spelling did, or rows swapped codes."
        )
        rules = "The rules of `filter` changed after this manifest was written; see the changelog. "
        yield from paragraph(changed if result.is_same_rules else rules + changed)
    if not result.is_same_store:
        yield "The store is not the one that the manifest records."
    if not result.is_same_registry:
        yield "The registry is not the one that the manifest records."
    for name, before, after in result.versions:
        yield safe(f"{name} was {before}, and is {after}.")
    for code, was, has_become in result.codes:
        yield safe(f"Rows with the code {code}: {was:,} in the manifest, {has_become:,} now.")


def _names(names: list[str]) -> str:
    return safe(listed(names, most=5))
