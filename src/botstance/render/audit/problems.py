"""An audit's problems as cards, each once and the gravest first, and the files that mend them."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from botstance._util.wording import counted, listed, shortened
from botstance.audit.fixes import Fix
from botstance.audit.grading.grade import FULL_MARKS, Deduction, Score
from botstance.audit.grading.weights import POLICY_BROKEN
from botstance.audit.report import AuditReport
from botstance.findings.finding import Finding
from botstance.findings.problem import Snippet
from botstance.render.cells import Percent, Verbatim
from botstance.render.document import Card, Code, Fold, Items, Mood, Prose, Step, Undrawn

_FEW = 3
_MOST_CASES = 5
_LONGEST_OPEN_SNIPPET = 12
_LONGEST_BRIEF_DIFF = 14
_SERIOUS_POINTS = 20
_POLICY_WHY = "Crawlers follow what the site tells them, so your policy holds only where it agrees."


class ProblemTopic(NamedTuple):
    """All that the audit says under one rule. A broken policy may have no finding."""

    rule: str
    findings: list[Finding]
    deductions: list[Deduction]
    fixes: list[Fix]

    @property
    def title(self) -> str:
        return self.findings[0].title if self.findings else self.deductions[0].title

    @property
    def points(self) -> int:
        return sum(each.points for each in self.deductions)

    @property
    def score_ids(self) -> set[str]:
        return {each.score_id for each in self.deductions}

    @property
    def is_note(self) -> bool:
        return not self.deductions and all(each.severity == "note" for each in self.findings)


class Problems:
    """The numbered problems, the notes, and the fixes that replace a file."""

    def __init__(self, report: AuditReport) -> None:
        self._report = report
        deductions = report.grade.deductions
        rules = [each.rule for each in report.findings] + [each.rule for each in deductions]
        topics = [
            ProblemTopic(
                rule,
                [each for each in report.findings if each.rule == rule],
                [each for each in deductions if each.rule == rule],
                [each for each in report.fixes if rule in each.clears],
            )
            for rule in dict.fromkeys(rules)
        ]
        # A cause is charged once, so a grave problem may cost nothing; the fixes' order knows.
        mended = [rule for fix in report.fixes for rule in fix.clears]
        ranks = {rule: rank for rank, rule in enumerate(dict.fromkeys(mended))}
        topics.sort(key=lambda each: ranks.get(each.rule, -1 if each.points else len(ranks)))
        self.serious = [each for each in topics if not each.is_note]
        self.notes = [each for each in topics if each.is_note]
        self._numbers = {each.rule: number for number, each in enumerate(self.serious, 1)}
        self._files = [each for each in report.fixes if each.diff]
        self._in_files = {snippet for each in self._files for snippet in each.snippets}

    def steps(self) -> list[Step]:
        """What to do about the problems, in the order of the fixes."""
        steps = []
        for fix in self._report.fixes:
            numbers = self._mended_by(fix)
            # A fix that only adds to a corrected file is no step of its own.
            is_done = not fix.diff and any(set(fix.clears) <= set(x.clears) for x in self._files)
            if fix.points or fix.diff or (numbers and not is_done):
                what = f"Mends {_problems(numbers)}" if numbers else "See the change"
                if self._is_partial(fix):
                    what = f"Mends part of problem {self._numbers[POLICY_BROKEN]}"
                if len(numbers) == 1:
                    what = f"Problem {numbers[0]}: {self.serious[numbers[0] - 1].title}"
                lost = (x for x in self._report.lost_parts if x.rule in fix.clears and not x.meant)
                if parts := [name for x in lost for name in x.parts if name.startswith("/")]:
                    what += f", in {listed(dict.fromkeys(parts), 2)}"
                card = self._file_id(fix) if fix.diff else "".join(fix.clears[:1]) or "fixes"
                steps.append(Step(fix.title, _wins([fix]) + what, card))
        return steps

    def behind(self, score: Score) -> str:
        """Words such as `See problems 1 and 3.`, or the score's own if no problem lowers it."""
        numbers = [self._numbers[each.rule] for each in self.serious if score.id in each.score_ids]
        is_lowered = numbers and score.score not in (None, FULL_MARKS)
        return f"See {_problems(numbers)}." if is_lowered else score.why

    def cards(self, *, brief: bool) -> Iterator[Undrawn]:
        for topic in self.serious:
            stake = max([topic.points, *(each.points for each in topic.fixes if not each.diff)])
            tone: Mood = "alarm" if stake >= _SERIOUS_POINTS else "warning"
            yield Card(
                topic.rule,
                f"{self._numbers[topic.rule]}. {topic.title}",
                f"costs {counted(topic.points, 'point')}" if topic.points else "",
                tone,
                list(self._explained(topic, brief)),
                "" if brief else topic.rule,
            )
        for fix in self._files:
            numbers = self._mended_by(fix)
            title = fix.title.removesuffix(".")
            tag = f"mends {_problems(numbers)}" if numbers else ""
            yield Card(self._file_id(fix), title, tag, "good", list(_file_change(fix, brief)))
        # An edit that could not be proven may clear nothing, and so stand under no problem.
        loose = (each for each in self._report.fixes if not (each.clears or each.diff))
        yield from (Prose(each.title) for each in loose)

    def note_cards(self) -> list[Undrawn]:
        return [
            Card(each.rule, each.title, "", "plain", list(self._explained(each, False)), each.rule)
            for each in self.notes
        ]

    def _mended_by(self, fix: Fix) -> list[int]:
        return sorted({self._numbers[rule] for rule in fix.clears if rule in self._numbers})

    def _is_partial(self, fix: Fix) -> bool:
        """Whether a file wins points though the policy, and every other problem, remains."""
        return bool(fix.diff and fix.points and not fix.clears) and POLICY_BROKEN in self._numbers

    def _file_id(self, fix: Fix) -> str:
        return f"file-{self._files.index(fix) + 1}"

    def _explained(self, topic: ProblemTopic, brief: bool) -> Iterator[Undrawn]:
        findings = topic.findings[: 1 if brief else _MOST_CASES]
        said = [each.message for each in findings] or [each.why for each in topic.deductions]
        more = len(topic.findings) - len(findings)
        others = [f"And {counted(more, 'more case')} like this."] if more else []
        advice = [each.fix for each in findings]
        if not findings:
            advice = [each.title for each in topic.fixes if not each.diff]
        advice += [each.author.where for each in findings if each.author]
        if not findings:
            # These are listed under what was checked.
            caveats = self._report.policy.caveats if self._report.policy else []
            notes = (note for each in topic.fixes if not each.diff for note in each.notes)
            advice += [note for note in notes if note not in caveats]
        if any(each.diff for each in topic.fixes):
            advice.append("Make the change to robots.txt below.")
        elif topic.rule == POLICY_BROKEN and any(map(self._is_partial, self._files)):
            advice.insert(0, "Start with the change to robots.txt below.")
        if brief:
            # A fix that mends several problems wins its reach once.
            number = self._numbers[topic.rule]
            own = [x for x in topic.fixes if not x.diff and self._mended_by(x)[-1] == number]
            advice += filter(None, [_wins(own).rstrip()])
            yield Prose(" ".join([*said, *others]))
        else:
            if why := findings[0].why if findings else _POLICY_WHY:
                yield Prose(why, label="Why it matters")
            evidence = [[each.message, *self._evidence(each)] for each in findings]
            evidence = evidence or [[each] for each in said]
            evidence[-1] += others
            for case, items in enumerate(evidence):
                yield Items(items, "Also" if case else "Evidence")
        if advice:
            yield Prose(" ".join(dict.fromkeys(advice)), label="Fix")
        if not brief:
            snippets = dict.fromkeys(each for finding in findings for each in finding.snippets)
            yield from _snippets([x for x in snippets if x not in self._in_files], topic.is_note)

    def _evidence(self, finding: Finding) -> Iterator[str]:
        for label in finding.labels[:_FEW]:
            yield Verbatim(f"robots.txt, line {label.line}: {label.source}")
        if finding.witness:
            yield Verbatim(f"For example: {shortened(finding.witness, 200)}")
        yield from finding.evidence[: 2 * _FEW]
        # Evidence names its own pages.
        if finding.urls and not finding.evidence:
            yield Verbatim(f"Seen at {listed(paths_of(self._report, finding.urls), _FEW)}")


def paths_of(report: AuditReport, urls: list[str]) -> list[str]:
    """The URLs, with those on the audited site as paths."""
    home = f"{report.origin}/"
    paths = (url[len(report.origin) :] if url.startswith(home) else url for url in urls)
    return ["the home page" if path == "/" else shortened(path, 120) for path in paths]


def _wins(fixes: list[Fix]) -> str:
    share = sum(each.reach for each in fixes)
    return f"Wins back {Percent(share)} of your overall reach. " if share > 0 else ""


def _problems(numbers: list[int]) -> str:
    return f"problem{'s' * (len(numbers) > 1)} {listed(numbers, 5)}"


def _snippets(snippets: list[Snippet], is_optional: bool) -> Iterator[Undrawn]:
    """The steps and the text to copy. Many texts, as one for each page, share a fold."""
    texts = [each for each in snippets if each.language != "steps"]
    is_many = len(texts) > _FEW
    yield from (_snippet(x, is_optional) for x in snippets if not is_many or x.language == "steps")
    if is_many:
        codes = [Code(each.where, each.language, each.text) for each in texts]
        yield Fold(f"The text to copy, for {len(codes):,} places", codes, prints=False)


def _snippet(snippet: Snippet, is_optional: bool) -> Undrawn:
    if snippet.language == "steps":
        return Fold(
            snippet.where,
            [Prose(line) for line in snippet.text.splitlines() if line],
            not is_optional,
        )
    code = Code(snippet.where, snippet.language, snippet.text)
    if is_optional or len(code.lines()) > _LONGEST_OPEN_SNIPPET:
        return Fold(snippet.where, [replace(code, caption="Text to copy")], prints=False)
    return code


def _file_change(fix: Fix, brief: bool) -> Iterator[Undrawn]:
    if brief and fix.reach > 0:
        yield Prose(_wins([fix]).rstrip())
    # The two lines that name the files say nothing that the card does not.
    lines = Code("", "diff", fix.diff or "").lines()[2:]
    if brief and len(lines) > _LONGEST_BRIEF_DIFF:
        yield Prose(
            f"The change runs to {counted(len(lines), 'line')}, which the full report shows."
        )
        return
    if not brief:
        alike: dict[tuple[bool | None, str | None], list[str]] = {}
        for change in fix.changes:
            token = "unnamed crawlers" if change.token == "*" else change.token
            alike.setdefault((change.after, change.witness), []).append(token)
        for (after, witness), tokens in alike.items():
            effect = {True: "Opens", False: "Blocks", None: "May change"}[after]
            example = "the home page" if witness == "/" else shortened(witness or "")
            where = f"paths such as {example}" if example else "some paths"
            yield Prose(Verbatim(f"{where} for {listed(tokens, 12)}."), label=effect)
        if not alike:
            yield Prose("No crawler gains or loses a path.", label="Effect")
        if fix.notes:
            yield Items(fix.notes, "Be aware")
    yield Code("Add the lines marked +, and remove those marked -", "diff", "\n".join(lines))
    for each in () if brief else fix.snippets:
        whole = Code(f"To review, then publish at {each.where}", "robots", each.text, "robots.txt")
        yield Fold("The whole file, to copy", [whole], prints=False)
