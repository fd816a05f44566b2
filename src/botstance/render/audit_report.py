"""An audit as a client's report: the answer on page one, then the problems, then the evidence."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from botstance._util.wording import counted, listed, shortened
from botstance.audit.grading.grade import FULL_MARKS, LETTERS
from botstance.audit.report import AuditReport
from botstance.registry import Registry, Use
from botstance.render.audit_evidence import (
    check_counts,
    checks_section,
    gaps_by_part,
    stances_section,
)
from botstance.render.audit_problems import Problems
from botstance.render.audit_record import record_section
from botstance.render.brand import Brand
from botstance.render.document import (
    Block,
    Document,
    Fold,
    Gauge,
    Heading,
    Items,
    Mood,
    Prose,
    Scorecard,
    Section,
    Steps,
    Verbatim,
)
from botstance.render.summary import shown_stances, use_summary
from botstance.stance.uses import Stance

_FIRST_STEPS = 3
_BRIEF_NOTES = 2
_SUBJECTS: dict[Use, str] = {
    "search": "Search",
    "answers": "Use in AI answers",
    "training": "AI training",
}
_POLICY_STATES = {"met": "The site meets your policy.", "broken": "The site breaks your policy."}
_ENDINGS = {"html": ".html", "markdown": ".md", "text": ".txt", "json": ".json"}


class Addition(Struct, frozen=True):
    """A section from outside the audit, and its one sentence for page one."""

    section: Section
    line: str


def report_name(report: AuditReport, output_format: str | None = None) -> str:
    """A name such as `example.com-ai-crawler-audit-2027-01-31`, with the format's ending."""
    site = re.sub(r"[^a-z0-9.-]+", "_", report.origin.partition("://")[2].lower()).strip("_.")
    ending = _ENDINGS[output_format] if output_format else ""
    return f"{site[-200:]}-ai-crawler-audit-{report.captured_at:%Y-%m-%d}{ending}"


def audit_document(
    report: AuditReport,
    registry: Registry,
    everything: bool,
    *,
    brand: Brand | None = None,
    additions: Sequence[Addition] = (),
) -> Document:
    """The report. With `everything` it shows every vendor, and plain text shows all of it."""
    stances = shown_stances(report.stances, registry, everything)
    problems = Problems(report)
    grade = Section("grade", "", [_scorecard(report, problems)])
    sentences = [*_sentences(report, stances), *(each.line for each in additions if each.line)]
    added = [each.section for each in additions]
    record = record_section(report)
    sections = [
        grade,
        Section("summary", "", list(_summary(report, sentences, problems))),
        _problems_section(problems),
        *added,
        stances_section(report, stances, registry),
        record,
        checks_section(report),
    ]
    notes = [f"Note: {each.title}." for each in problems.notes]
    if len(notes) > _BRIEF_NOTES + 1:
        notes[_BRIEF_NOTES:] = [f"{len(notes) - _BRIEF_NOTES} more notes, which cost nothing."]
    brief = [
        grade,
        Section("summary", "", [Items([*sentences, _coverage(report)])]),
        Section("fixes", "", list(problems.cards(brief=True))),
        *added,
        *([record] if report.record.in_force else []),
        Section("checks", "", [Items([*notes, f"{check_counts(report)}."])]),
    ]
    time = report.captured_at
    by = f". Prepared by {brand.agency}" if brand and brand.agency else ""
    return Document(
        title=report.origin.partition("://")[2],
        subtitle=f"{time.day} {time:%B %Y}{by}",
        sections=[each for each in sections if each.blocks],
        name=report_name(report),
        brand=brand,
        kind="AI crawler audit",
        brief=() if everything else brief,
    )


def _scorecard(report: AuditReport, problems: Problems) -> Scorecard:
    grade = report.grade
    parts = [
        Gauge(
            each.title,
            each.score,
            _mark(each.score),
            problems.behind(each),
            _tone(each.score),
        )
        for each in grade.scores
    ]
    if grade.score is None:
        return Scorecard(Gauge("No grade", None, "?", grade.why, "plain"), parts)
    found = counted(len(problems.serious), "problem")
    detail = f"{found} to fix." if problems.serious else "No problem was found in what was read."
    if page := _lone_page(report):
        detail += f" Only the page {page} was read, and no other page is judged."
    if report.policy:
        state = _POLICY_STATES.get(report.policy.status, "Whether it meets your policy is unknown.")
        detail = f"{detail} {state}"
    title = f"Grade {grade.letter}: {grade.score} of {FULL_MARKS}"
    return Scorecard(Gauge(title, grade.score, grade.letter, detail, _tone(grade.score)), parts)


def _lone_page(report: AuditReport) -> str:
    """The path, if just one inner page was read: it must not pass for the whole site."""
    paths = [url.removeprefix(report.origin) for url in report.pages if url != report.url]
    if len(paths) != 1 or paths[0] in ("", "/"):
        return ""
    # A backtick in an address would mark code.
    return shortened(paths[0]).replace("`", "%60")


def _mark(score: int | None) -> str:
    return "n/a" if score is None else str(score)


def _tone(score: int | None) -> Mood:
    if score is None:
        return "plain"
    return "good" if score >= LETTERS["A"] else "warning" if score >= LETTERS["C"] else "alarm"


def _sentences(report: AuditReport, stances: list[Stance]) -> Iterator[str]:
    if not report.is_judged:
        yield Verbatim(f"What robots.txt tells crawlers is unknown ({report.reason}).")
        yield from filter(None, [report.advice])
    if any(each.access != "unknown" for each in stances):
        yield from (
            f"{name} is {use_summary(stances, use, ' vendors')}" for use, name in _SUBJECTS.items()
        )
    elif report.is_judged:
        yield "Whether the site is open to search, AI answers and AI training is unknown."


def _coverage(report: AuditReport) -> str:
    """Words such as `We read 20 of 340 pages and robots.txt.`"""
    read, known = sum(url != report.url for url in report.pages), report.pages_known
    pages = (
        f"{read:,} of {counted(known, 'page')}"
        if known and known >= read
        else counted(read, "page")
    )
    crawlers = len(
        {each.token for each in report.probes if each.token and each.answer != "unknown"}
    )
    page = _lone_page(report)
    parts = [f"the page {page}" if page else pages] if read else []
    parts += ["robots.txt"] * (report.record.sha256 is not None)
    parts += [f"the server's answers to {counted(crawlers, 'crawler')}"] if crawlers else []
    text = f"We read {listed(parts)}." if parts else "Nothing could be read."
    text += " No page could be read." * (bool(parts) and not read)
    text += " The site has no robots.txt." * (report.outcome == "absent")
    if read and (unknown := gaps_by_part(report)):
        text += f" Not fully read: {listed(unknown, 3)}."
    return text + (f" Left out on request: {listed(report.ignored, 3)}." if report.ignored else "")


def _summary(report: AuditReport, sentences: list[str], problems: Problems) -> Iterator[Block]:
    yield from (Heading("In short"), Items(sentences))
    if steps := problems.steps()[:_FIRST_STEPS]:
        yield from (Heading("What to do first"), Steps(steps))
    elif report.grade.score is None:
        yield Heading("What to do first")
        yield Prose("Make sure that the site answers visitors and crawlers, then audit it again.")
    elif not problems.serious:
        yield from (Heading("What to do first"), Prose("Nothing needs fixing."))
    yield from (Heading("What was read"), Prose(_coverage(report)))


def _problems_section(problems: Problems) -> Section:
    blocks: list[Block] = list(problems.cards(brief=False))
    if problems.notes:
        title = f"{counted(len(problems.notes), 'note')}, with no effect on the grade"
        blocks.append(Fold(title, problems.note_cards()))
    return Section("fixes", "Problems and fixes" if problems.serious else "Worth knowing", blocks)
