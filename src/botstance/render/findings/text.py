"""Findings as a compiler shows them: the message, the source lines, a witness and a fix."""

from collections import Counter
from collections.abc import Iterator, Sequence

from botstance._util.wording import counted, listed, shortened
from botstance.findings.finding import MOST_LINES, Finding, gravest_first
from botstance.findings.problem import SEVERITIES, Severity
from botstance.lint.runner import LintReport
from botstance.render.terminal import Tone, paint, paragraph, safe, width

_TONES: dict[Severity, Tone] = {"error": "error", "warning": "doubt", "note": "dim"}
_MOST_LABELS = 5
_LONGEST_WITNESS = 200


def findings_text(target: str, findings: Sequence[Finding]) -> Iterator[str]:
    """Each finding, with a blank line after it."""
    for finding in findings:
        label = f"{finding.severity}[{finding.rule}]"
        yield from paragraph(f": {finding.message}", label, _TONES[finding.severity], 2)
        yield from _excerpt(target, finding)
        yield ""


def _excerpt(target: str, finding: Finding) -> Iterator[str]:
    labels = sorted(finding.labels[:_MOST_LABELS], key=lambda label: label.line)
    margin = " " * len(str(labels[-1].line if labels else 0))
    place = f"{target}:{finding.lines[0]}" if finding.lines else target
    yield paint(f"{margin}--> ", "dim") + safe(place)
    bar = paint(f"{margin} | ", "dim")
    said = set()
    for label in labels:
        source = shortened(safe(label.source.expandtabs(4)).rstrip(), width() - len(margin) - 3)
        yield paint(f"{label.line:>{len(margin)}} |", "dim") + f" {source}".rstrip()
        if label.text and label.text not in said:
            said.add(label.text)
            indent = source[: len(source) - len(source.lstrip())]
            yield bar + indent + paint(f"^ {shortened(label.text)}", _TONES[finding.severity])
    if others := finding.lines[len(labels) :]:
        is_cut = len(finding.lines) == MOST_LINES
        where = listed([*others[:8], "many more"]) if is_cut else listed(others, 8)
        yield from paragraph(
            f"{'line' if len(others) == 1 else 'lines'} {where}", f"{margin} = also: "
        )
    if finding.witness is not None:
        yield f"{margin} = example: {safe(shortened(finding.witness, _LONGEST_WITNESS))}"
    if finding.author is not None:
        text = f"{finding.author.platform}. {finding.author.where}"
        yield from paragraph(text, f"{margin} = written by: ")
    yield from paragraph(finding.fix, f"{margin} = fix: ")


def details(finding: Finding) -> Iterator[str]:
    """The lines that follow a message in a format with no layout."""
    if finding.witness is not None:
        yield f"Example: {shortened(finding.witness, _LONGEST_WITNESS)}"
    if finding.author is not None:
        yield f"Written by {finding.author.platform}. {finding.author.where}"
    yield f"Fix: {finding.fix}"


def tally(severities: Counter[Severity]) -> str:
    """The counts in words, such as `1 error and 2 notes`."""
    return listed(counted(severities[each], each) for each in SEVERITIES if severities[each])


def brief(findings: Sequence[Finding], most: int) -> Iterator[str]:
    """The gravest few, a short paragraph each. Notes are only counted, unless all fit."""
    ranked = gravest_first(findings)
    shown = ranked[:most]
    if len(ranked) > most:
        shown = [finding for finding in shown if finding.severity != "note"]
    for finding in shown:
        place = f" (line {finding.lines[0]})" if finding.lines else ""
        label = f"{finding.severity}[{finding.rule}]"
        yield from paragraph(f"{place}: {finding.message}", label, _TONES[finding.severity], 4)
    if findings:
        rest = tally(Counter(finding.severity for finding in ranked[len(shown) :]))
        more = f"{'Also ' * bool(shown)}{rest}. " if rest else ""
        yield paint(f"{more}`botstance lint` shows the lines and the fixes.", "dim")


def report_text(report: LintReport, is_withheld: bool) -> Iterator[str]:
    name = report.url or report.target
    if not report.is_seen:
        yield from paragraph(f": {name} was not seen ({report.reason}).", "unknown", "doubt", 2)
    elif report.outcome == "absent":
        what = "the site withheld its robots.txt" if is_withheld else "there is no robots.txt"
        yield from paragraph(f": {what} ({report.reason}).", name, "plain", 2)
    yield from findings_text(name, report.findings)
    if report.fixed:
        yield from paragraph(
            f" {name}: {listed(dict.fromkeys(report.fixed))}.", "Fixed in", "strong", 2
        )
    if report.effects:
        yield from paragraph(f" {report.effects}.", "These repairs", "doubt", 2)
    for held in report.held_back:
        yield from paragraph(f" {name}: {held.rule}: {held.why}.", "Not fixed in", "doubt", 2)


class LintTotals:
    """The counts over all targets, for the last line."""

    def __init__(self) -> None:
        self._severities: Counter[Severity] = Counter()
        self._files = self._fixable = 0

    def add(self, report: LintReport, offers_fix: bool) -> None:
        self._files += report.is_seen
        self._severities.update(finding.severity for finding in report.findings)
        if offers_fix and report.is_file:
            self._fixable += sum(finding.fixable for finding in report.findings)

    def text(self) -> Iterator[str]:
        if self._files:
            where = f" in {counted(self._files, 'file')}" * (self._files > 1)
            hint = f" {self._fixable:,} can be repaired with --fix, some only with --unsafe."
            total = paint(f"{tally(self._severities) or 'No findings'}{where}.", "strong")
            yield total + hint * bool(self._fixable)
