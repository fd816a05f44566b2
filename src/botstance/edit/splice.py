"""Edits as byte ranges, so that everything else in a file stays as it was, and their diff."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from botstance.robots.lines import Line
from botstance.robots.rule import Rule
from botstance.stance.parsed import ParsedFile, parse_file

_CONTEXT = 3


class Edit(NamedTuple):
    """Put `text` in place of `body[start:end]`."""

    start: int
    end: int
    text: bytes


def spliced(body: bytes, edits: Iterable[Edit]) -> bytes:
    """The bytes after edits that do not overlap. Insertions at one place keep their order."""
    pieces = []
    position = 0
    for edit in sorted(edits, key=lambda each: (each.start, each.end)):
        if edit.start < position:
            raise ValueError(f"edits overlap at byte {edit.start}")
        pieces += [body[position : edit.start], edit.text]
        position = edit.end
    return b"".join([*pieces, body[position:]])


def composed(body: bytes, first: Iterable[Edit], then: Iterable[Edit]) -> list[Edit]:
    """Edits of `body` that do what two rounds do. None of `then` straddles one of `first`."""
    pending = sorted(then, reverse=True)
    edits: list[Edit] = []
    shift = 0
    for edit in [*sorted(first, key=lambda each: each[:2]), Edit(len(body), len(body), b"")]:
        start = edit.start + shift
        inside: list[Edit] = []
        while pending and pending[-1].start < start + len(edit.text):
            later = pending.pop()
            offset = shift if later.start < start else start
            moved = Edit(later.start - offset, later.end - offset, later.text)
            (edits if later.start < start else inside).append(moved)
        edits.append(edit._replace(text=spliced(edit.text, inside)))
        shift += len(edit.text) - (edit.end - edit.start)
    return edits[:-1]


def edited(robots: ParsedFile, edits: Iterable[Edit]) -> ParsedFile:
    return parse_file(spliced(robots.source.body, edits), robots.reading, robots.fallbacks.registry)


def line_end_of(robots: ParsedFile) -> bytes:
    """The line end that the file uses most."""
    body = robots.source.body
    pairs = body.count(b"\r\n")
    counts = {b"\n": body.count(b"\n") - pairs, b"\r\n": pairs, b"\r": body.count(b"\r") - pairs}
    return max(counts, key=counts.__getitem__)


def rule_record(allow: bool, pattern: bytes) -> bytes:
    return (b"Allow: " if allow else b"Disallow: ") + pattern


def record_of(robots: ParsedFile, rule: Rule) -> bytes:
    """The rule as a line to write elsewhere: a proper key, and the pattern as it stands."""
    line = robots.lines()[robots.source.line_number(rule.offset) - 1]
    return rule_record(rule.allow, robots.source.body[line.value_start : line.value_end])


def delete(line: Line) -> Edit:
    """Remove a line's record. Its comment, which the owner wrote for people, stays."""
    comment = line.source.body.find(b"#", line.value_end, line.end)
    if comment < 0:
        return Edit(line.start, line.following, b"")
    return Edit(line.key_start, comment, b"")


def replace(line: Line, record: bytes) -> Edit:
    """Swap a line's key and value, keeping its indent and comment."""
    return Edit(line.key_start, line.value_end, record)


def insert_after(line: Line, records: Iterable[bytes], line_end: bytes) -> Edit:
    text = b"".join(record + line_end for record in records)
    unterminated = line.following == line.end
    return Edit(line.following, line.following, line_end * unterminated + text)


class _DiffRow(NamedTuple):
    mark: bytes
    line: bytes
    # How many lines of each file stand above it.
    old: int
    new: int


def unified_diff(name: str, body: bytes, edits: list[Edit]) -> str:
    """The edits as a diff for `patch`, line ends kept. Bytes that are not UTF-8 are escaped."""
    rows = list(_rows(body, edits))
    shown = {
        near
        for index, row in enumerate(rows)
        if row.mark != b" "
        for near in range(index - _CONTEXT, index + _CONTEXT + 1)
    }
    runs = groupby(enumerate(rows), lambda each: each[0] in shown)
    hunks = "".join(_hunk([row for _, row in run]) for is_shown, run in runs if is_shown)
    return hunks and f"--- {name}\n+++ {name}\n{hunks}"


def _rows(body: bytes, edits: list[Edit]) -> Iterator[_DiffRow]:
    before, after = body.splitlines(True), spliced(body, edits).splitlines(True)
    old = new = 0
    for old_kept, new_kept in [*_kept(before, after, edits), (len(before), len(after))]:
        yield from (_DiffRow(b"-", before[each], each, new) for each in range(old, old_kept))
        yield from (_DiffRow(b"+", after[each], old_kept, each) for each in range(new, new_kept))
        if old_kept < len(before):
            yield _DiffRow(b" ", before[old_kept], old_kept, new_kept)
        old, new = old_kept + 1, new_kept + 1


def _kept(before: list[bytes], after: list[bytes], edits: list[Edit]) -> Iterator[tuple[int, int]]:
    """The index in both files of each line that no edit touches."""
    indexes = dict(zip(_starts(after), range(len(after)), strict=False))
    pending = sorted(edits, reverse=True)
    shift = 0
    for old, (line, start) in enumerate(zip(before, _starts(before), strict=False)):
        while pending and pending[-1].end <= start:
            edit = pending.pop()
            shift += len(edit.text) - (edit.end - edit.start)
        is_touched = pending and pending[-1].start < start + len(line)
        new = indexes.get(start + shift)
        if not is_touched and new is not None and after[new] == line:
            yield old, new


def _starts(lines: list[bytes]) -> Iterator[int]:
    return accumulate(map(len, lines), initial=0)


def _hunk(rows: list[_DiffRow]) -> str:
    old = sum(row.mark != b"+" for row in rows)
    new = sum(row.mark != b"-" for row in rows)
    spans = f"-{rows[0].old + bool(old)},{old} +{rows[0].new + bool(new)},{new}"
    text = b"".join(row.mark + row.line + _missing_end(row.line) for row in rows)
    return f"@@ {spans} @@\n{text.decode('utf-8', 'backslashreplace')}"


def _missing_end(line: bytes) -> bytes:
    if line.endswith(b"\n"):
        return b""
    return b"\n" if line.endswith(b"\r") else b"\n\\ No newline at end of file\n"
