"""The section of an audit for lawyers. It says no more than the captures prove."""

from collections.abc import Iterator

from botstance._util.wording import counted, listed, moment
from botstance.audit.legal_record import InForce, PolicyTerm
from botstance.audit.report import AuditReport
from botstance.render.cells import Verbatim
from botstance.render.document import Block, Facts, Heading, Prose, Quote, Section
from botstance.render.words import USE_TITLES
from botstance.site.reservations import Reservation

_MOST_QUOTES = 40
_KINDS: dict[str, str] = {
    "tdmrep": "TDM Reservation Protocol",
    "content-signal": "Content-Signal",
    "content-usage": "Content-Usage",
    "rsl": "RSL licence",
    "ai.txt": "ai.txt",
    "prose": "Clause found by a text search, to be confirmed by a reader",
}
_POLICY_STATES = {"met": "The site meets it.", "broken": "The site does not meet it."}


def record_section(report: AuditReport) -> Section:
    return Section("record", "For your lawyers", list(_blocks(report)))


def _blocks(report: AuditReport) -> Iterator[Block]:
    yield Prose("What the site declared when it was read. This is a record, and not legal advice.")
    yield Facts(list(_facts(report)))
    yield Heading("Reservations and permissions, as the site words them")
    quotes = [*_rule_quotes(report), *_reservation_quotes(report)]
    yield from quotes[:_MOST_QUOTES]
    if len(quotes) > _MOST_QUOTES:
        yield Prose(f"{len(quotes) - _MOST_QUOTES:,} more are in the audit's data.", "note")
    if not quotes:
        was_read = report.is_judged and report.pages and not report.gaps
        unread = "" if was_read else " Part of the site could not be read, and may hold some."
        yield Prose(f"None was found in the files and pages that were read.{unread}")


def _facts(report: AuditReport) -> Iterator[tuple[str, str]]:
    record = report.record
    if report.policy:
        state = _POLICY_STATES.get(report.policy.status, "Whether the site meets it is unknown.")
        yield "Policy", Verbatim(" ".join([*map(_term, record.policy), state]))
    else:
        yield "Policy", "None was stated. The site is judged by what its own files appear to mean."
    moved = f", served from {report.final_url}" if report.redirects else ""
    yield "File", Verbatim(f"{record.url or 'robots.txt'}{moved}")
    yield "Captured", f"{record.captured_at:%Y-%m-%d %H:%M:%S} UTC"
    if record.sha256 is None or record.size is None:
        yield "SHA-256", Verbatim(f"None, since no file was served ({report.reason}).")
        return
    yield "SHA-256", f"`{record.sha256}`"
    size = counted(record.size, "byte")
    yield (
        "Size",
        f"The first {size} were read, and the digest is theirs." if report.truncated else size,
    )
    if record.in_force:
        yield "In force", " ".join(_since(record.in_force))


def _term(term: PolicyTerm) -> str:
    use = USE_TITLES[term.use] if term.use else "Access"
    party = f" for {term.party}" if term.party else ""
    paths = f", except {listed(term.except_paths)}" if term.except_paths else ""
    return f"{use}{party}: {'allowed' if term.choice == 'allow' else 'refused'}{paths}."


def _since(run: InForce) -> Iterator[str]:
    other = run.differed_at and moment(run.differed_at)
    if run.since:
        yield (
            f"Seen since {moment(run.since)}: the same bytes are in "
            f"{counted(run.captures, 'earlier capture')} and in this one."
        )
        days = run.longest_gap_days
        gap = counted(days, "day") if days else "less than a day"
        yield f"Nothing is known of the time between captures, the longest of which is {gap}."
        if other:
            yield f"The capture before them, at {other}, did not find this file."
        else:
            yield "No earlier capture could be compared, so the file may be older."
    elif other:
        yield f"Only this audit shows it. The capture before, at {other}, did not find this file."
    else:
        yield "Only this audit shows it. There is no earlier capture to compare it with."
    if run.unread:
        yield f"{counted(run.unread, 'other attempt')} to read it failed."


def _rule_quotes(report: AuditReport) -> Iterator[Quote]:
    alike: dict[tuple[str, bool], dict[int, list[str]]] = {}
    for each in report.record.training_rules:
        groups = alike.setdefault((each.rule, bool(each.has_exceptions)), {})
        name = "every crawler not named" if each.group == "*" else each.group
        groups.setdefault(each.line, []).append(name)
    for (rule, has_exceptions), groups in alike.items():
        who = "; ".join(f"line {line} for {listed(names)}" for line, names in groups.items())
        but = " Other lines make exceptions." * has_exceptions
        yield Quote(rule, f"Addressed to training crawlers. {report.record.url}, {who}.{but}")


def _reservation_quotes(report: AuditReport) -> Iterator[Quote]:
    alike: dict[tuple[str, str, tuple[str, ...]], list[Reservation]] = {}
    for each in report.reservations:
        alike.setdefault((each.quote, each.kind, each.agents), []).append(each)
    for (quote, kind, agents), same in alike.items():
        effects = dict.fromkeys(
            f"{'reserves' if each.reserves else 'allows'} {each.use}" for each in same
        )
        scopes = dict.fromkeys(each.scope for each in same)
        where = "" if list(scopes) == ["/"] else f" at {listed(scopes, 3)}"
        whom = f" for {listed(agents, 8)}" if agents else ""
        sources = dict.fromkeys(
            each.source + (f", line {each.line}" if each.line else "") for each in same
        )
        yield Quote(quote, f"{_KINDS[kind]}: {listed(effects)}{where}{whom}. {listed(sources, 3)}")
