"""A finding: a problem as it is published, in plain data of a bounded size."""

from collections.abc import Iterable

from msgspec import Struct

from botstance._util.wording import shortened
from botstance.findings.catalog import FindingRule, Found
from botstance.findings.problem import SEVERITIES, Label, Problem, Severity, Snippet
from botstance.robots.lines import Line
from botstance.stance.authorship import Authorship, authors
from botstance.stance.parsed import ParsedFile

MOST_LINES = 100
_MOST_LABELS = 12
MOST_LISTED = 20
_WIDEST_SOURCE = 160
_LONGEST_TEXT = 1000
_MOST_TOKENS = 200
# A cut path would show nothing, so a longer one is left out.
_LONGEST_WITNESS = 2083


class SourceLabel(Struct, frozen=True):
    line: int
    source: str
    text: str


class Author(Struct, frozen=True):
    """The platform that wrote the lines, and where their owner changes them."""

    platform: str
    where: str


class Finding(Struct, frozen=True):
    """A place where a robots.txt or a site does not do what it appears to."""

    rule: str
    title: str
    severity: Severity
    message: str
    # The first is the place to look. Empty for a finding about the file as a whole.
    lines: list[int]
    labels: list[SourceLabel]
    witness: str | None
    tokens: list[str]
    fix: str
    fixable: bool
    author: Author | None
    # Empty for a finding within robots.txt.
    urls: list[str]
    evidence: list[str]
    snippets: list[Snippet]
    # Why it matters, for a reader who is no engineer.
    why: str = ""


def published(found: Found, robots: ParsedFile) -> list[Finding]:
    lines, written = (robots.lines(), authors(robots)) if found else ([], [])
    return [_finding(rule, problem, lines, written) for rule, problem in found]


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def _finding(
    rule: FindingRule, problem: Problem, lines: list[Line], written: list[Authorship]
) -> Finding:
    labels: dict[int, Label] = {}
    for label in problem.labels:
        labels.setdefault(label.line, label)
    first = next(iter(labels), None)
    author = next((each for each in written if first in each.lines), None)
    return Finding(
        rule=rule.name,
        title=rule.title,
        severity=problem.severity or rule.severity,
        message=shortened(problem.message, _LONGEST_TEXT),
        lines=[*labels, *problem.lines][:MOST_LINES],
        labels=[_with_source(lines, label) for label in list(labels.values())[:_MOST_LABELS]],
        witness=problem.witness if len(problem.witness or "") <= _LONGEST_WITNESS else None,
        tokens=[shortened(token) for token in problem.tokens[:_MOST_TOKENS]],
        fix=shortened(problem.fix, _LONGEST_TEXT),
        fixable=problem.repair is not None,
        author=Author(author.platform, author.where) if author else None,
        urls=[shortened(url, _LONGEST_TEXT) for url in problem.urls[:MOST_LISTED]],
        evidence=[shortened(each, _LONGEST_TEXT) for each in problem.evidence[:MOST_LISTED]],
        snippets=problem.snippets[:MOST_LISTED],
        why=rule.why,
    )


def _with_source(lines: list[Line], label: Label) -> SourceLabel:
    text = ""
    if label.line <= len(lines):
        line = lines[label.line - 1]
        text = line.source.decode(line.start, min(line.end, line.start + 4 * _WIDEST_SOURCE + 4))
    return SourceLabel(label.line, shortened(text, _WIDEST_SOURCE), label.text)
