"""Comments that silence a rule: `# botstance: ignore[a, b]` and `# botstance: ignore-file[a]`."""

import re
from collections.abc import Collection
from typing import NamedTuple

from botstance.findings.catalog import FindingRule
from botstance.robots.lines import Line
from botstance.stance.parsed import ParsedFile

_MARK = re.compile(r"(?:^|#)\s*+botstance\s*+:\s*+", re.IGNORECASE)
_INSTRUCTION = re.compile(r"ignore(-file)?\s*+\[([^\[\]]*+)\]", re.IGNORECASE)
WHOLE_FILE = 0


class IgnoreComment(NamedTuple):
    """A comment that tells lint to ignore some rules."""

    comment: Line
    # The number of the line that it covers, or `WHOLE_FILE`.
    covers: int
    # Empty when the comment is meant as an instruction and cannot be read as one.
    rules: list[str]


def ignore_comments_in(robots: ParsedFile) -> list[IgnoreComment]:
    if b"botstance" not in robots.source.body.lower():
        return []
    silences = []
    # A comment alone on its line covers the next line that is neither a comment nor blank.
    covered = len(robots.lines()) + 1
    for line in reversed(robots.lines()):
        if line.value_end > line.key_start:
            covered = line.number
        comment = line.comment() if line.value_end < line.end else ""
        for mark in _MARK.finditer(comment):
            if found := _INSTRUCTION.match(comment, mark.end()):
                names = found[2].lower().replace(",", " ").split()
                silences.append(IgnoreComment(line, WHOLE_FILE if found[1] else covered, names))
            elif comment[mark.end() : mark.end() + 3].lower() in ("ign", "dis", "noq"):
                silences.append(IgnoreComment(line, covered, []))
    return silences[::-1]


def silenced_lines(
    silences: list[IgnoreComment], rules: Collection[FindingRule]
) -> dict[str, set[int]]:
    """For each rule that a comment names, itself or by its kind, the lines covered."""
    by_rule: dict[str, set[int]] = {}
    for silence in silences:
        names = set(silence.rules)
        for rule in rules:
            if rule.name in names or rule.kind in names:
                by_rule.setdefault(rule.name, set()).add(silence.covers)
    return by_rule
