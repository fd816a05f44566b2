"""An audit as a client's report: the answer on page one, then the problems, then the evidence."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from botstance._util.wording import counted, day_text, listed, shortened
from botstance.audit.grading.grade import FULL_MARKS, LETTERS
from botstance.audit.reach.table import TENTH
from botstance.audit.report import AuditReport
from botstance.registry import Registry
from botstance.render.audit.evidence import checks_section, gaps_by_part, stances_section
from botstance.render.audit.legal_record import record_section
from botstance.render.audit.problems import Problems
from botstance.render.audit.reach import (
    extent_words,
    meant_sentences,
    pages_section,
    reach_meters,
    reach_sentences,
    unknown_sentences,
    without_problems,
)
from botstance.render.brand import Brand, prepared_by
from botstance.render.check.summary import shown_stances, use_summary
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
    Step,
    Steps,
)
from botstance.stance.uses import Stance

_FIRST_STEPS = 3
_BRIEF_NOTES = 2
_POLICY_STATES = {"met": "The site meets your policy.", "broken": "The site breaks your policy."}
_ENDINGS = {"html": ".html", "markdown": ".md", "text": ".txt", "json": ".json"}


class Addition(Struct, frozen=True):
    """A section from outside the audit, and what it adds to page one."""

    section: Section
    lines: Sequence[str]
    cover: Sequence[Block] = ()
    steps: Sequence[Step] = ()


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
    with_record: bool = False,
) -> Document:
    """The report. `everything` adds every vendor and the record, and plain text shows all of it."""
    stances = shown_stances(report.stances, registry, everything)
    problems = Problems(report)
    later = [step for each in additions for step in each.steps]
    steps = [*problems.steps(), *later][:_FIRST_STEPS]
    cover = [block for each in additions for block in each.cover]
    grade = Section(
        "grade", "", [_scorecard(report, problems, bool(later)), *cover, *reach_meters(report)]
    )
    sentences = [*_sentences(report, stances, steps), *(x for y in additions for x in y.lines if x)]
    added = [each.section for each in additions]
    record = [record_section(report)] if with_record or everything else []
    sections = [
        grade,
        Section("summary", "", list(_summary(report, sentences, steps, problems))),
        _problems_section(problems),
        pages_section(report),
        *added,
        stances_section(report, stances, registry),
        *record,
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
        *record,
        Section("notes", "", [Items(notes)] if notes else []),
    ]
    return Document(
        title=report.origin.partition("://")[2],
        subtitle=day_text(report.captured_at) + prepared_by(brand),
        sections=[each for each in sections if each.blocks],
        name=report_name(report),
        brand=brand,
        kind="AI crawler audit",
        brief=() if everything else brief,
    )


def _scorecard(report: AuditReport, problems: Problems, fails_later: bool) -> Scorecard:
    grade = report.grade
    parts = [
        Gauge(
            each.title,
            each.score,
            _mark(each.score),
            # The whole says why there is no grade.
            "Not judged."
            if grade.why and each.why.startswith("Not judged")
            else problems.behind(each),
            _tone(each.score),
        )
        for each in grade.scores
    ]
    if grade.score is None:
        return Scorecard(Gauge("No grade", None, "?", grade.why, "plain"), parts)
    found = counted(len(problems.serious), "problem")
    clear = without_problems(report) or "No problem was found in what was read."
    if fails_later and not without_problems(report):
        clear = "The pages are open, but some products fall short further on."
    detail = f"{found} to fix." if problems.serious else clear
    if grade.score == LETTERS["A"] - 1 and any(
        x.unmeant >= TENTH for x in report.reach if x.wanted
    ):
        detail += " There is no A while any product loses a tenth of the pages."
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
    if len(paths) != 1 or report.extent.read > 1 or paths[0] in ("", "/"):
        return ""
    # A backtick in an address would mark code.
    return shortened(paths[0]).replace("`", "%60")


def _mark(score: int | None) -> str:
    return "n/a" if score is None else str(score)


def _tone(score: int | None) -> Mood:
    if score is None:
        return "plain"
    return "good" if score >= LETTERS["A"] else "warning" if score >= LETTERS["C"] else "alarm"


def _sentences(report: AuditReport, stances: list[Stance], steps: list[Step]) -> Iterator[str]:
    yield from reach_sentences(report)
    yield from meant_sentences(report)
    yield from unknown_sentences(report, [each.text for each in steps])
    is_said = any(each.message.endswith(report.advice or "") for each in report.findings)
    if not report.is_judged and report.advice and not is_said:
        yield report.advice
    if any(each.access != "unknown" for each in stances):
        yield f"AI training is {use_summary(stances, 'training', ' vendors')}"


def _coverage(report: AuditReport) -> str:
    """Words such as `We read robots.txt and 20 of the 340 pages in the sitemaps.`"""
    read, pages = report.extent.read, extent_words(report.extent)
    crawlers = len(
        {each.token for each in report.probes if each.token and each.answer != "unknown"}
    )
    page = _lone_page(report)
    parts = ["robots.txt"] * (report.record.sha256 is not None)
    parts += [f"the server's answers to {counted(crawlers, 'crawler')}"] if crawlers else []
    parts += [f"the page {page}" if page else pages] if read else []
    text = f"We read {listed(parts)}." if parts else "Nothing could be read."
    text += " No page could be read." * (bool(parts) and not read)
    text += " The site has no robots.txt." * (report.outcome == "absent")
    if hidden := report.extent.blocked_unlisted:
        text += f" Blocked, and in no sitemap: {counted(hidden, 'more linked page')}."
    if read and (unknown := gaps_by_part(report)):
        text += f" Not fully read: {listed(unknown, 3)}."
    return text + (f" Left out on request: {listed(report.ignored, 3)}." if report.ignored else "")


def _summary(
    report: AuditReport, sentences: list[str], steps: list[Step], problems: Problems
) -> Iterator[Block]:
    yield from (Heading("In short"), Items(sentences))
    if steps:
        yield from (Heading("What to do first"), Steps(steps))
    elif report.grade.score is None:
        yield Heading("What to do first")
        yield Prose("Make sure that the site answers visitors and crawlers, then audit it again.")
    elif not (problems.serious or without_problems(report)):
        yield from (Heading("What to do first"), Prose("Nothing needs fixing."))
    yield from (Heading("What was read"), Prose(_coverage(report)))


def _problems_section(problems: Problems) -> Section:
    blocks: list[Block] = list(problems.cards(brief=False))
    if problems.notes:
        title = f"{counted(len(problems.notes), 'note')}, with no effect on the grade"
        blocks.append(Fold(title, problems.note_cards()))
    return Section("fixes", "Problems and fixes" if problems.serious else "Worth knowing", blocks)
