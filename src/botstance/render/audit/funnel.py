"""The funnel on an audit's first page, and its trend over the runs of a list."""

from collections.abc import Iterable, Iterator

from botstance._util.wording import day_text, listed
from botstance.funnel.records import Funnel, FunnelRow, FunnelSources, FunnelStage, VendorCounts
from botstance.funnel.trend import Decline, FunnelPoint
from botstance.render.audit.citations import answers_addition
from botstance.render.audit.report import Addition
from botstance.render.cells import Badge, Cell, Percent, Verbatim
from botstance.render.document import (
    Block,
    Facts,
    Fold,
    Items,
    Prose,
    Section,
    Step,
    Table,
    TrendChart,
)

STAGE_WORDS: dict[FunnelStage, str] = {
    "allowed": "blocked",
    "served": "denied",
    "readable": "unreadable",
    "usable": "ruled out",
    "crawled": "never crawled",
    "cited": "not cited",
    "visited": "not visited",
}
_NOT_SEEN = "not seen"
# The audit has its own steps for the others.
_LATER: tuple[FunnelStage, ...] = ("crawled", "cited", "visited")
# The vendors that count most are always shown, and the others where the log or answers have them.
_ALWAYS_SHOWN = 6
_FEW = 3
_NO_FAULT = "For the products on page one, no stage that was seen fails."
_HARMLESS = (
    "The denials of {} cost under a tenth of the pages: they were few, were not for pages, or "
    "have stopped."
)
_HEADER = ["Can use", "Came", "Pages got", "Turned away", "Cited you", "AI visits"]


def funnel_additions(funnel: Funnel) -> list[Addition]:
    rows, sources = _shown(funnel.rows), funnel.sources
    cells: list[list[Cell]] = [[x.product, *_cells(x), _badge(x)] for x in rows]
    header = ["Product", *_HEADER, "Verdict"]
    title = "From allowed to visited"
    table = Table("funnel-table", title, header, cells, _basis(sources), False, True)
    breaks = breaks_of(funnel.rows)
    causes = [
        (each.product, Verbatim(f"{_sentence(each)} {each.fix}")) for each in rows if each.fails_at
    ]
    blocks: list[Block] = [Facts(causes) if causes else Prose(_NO_FAULT)]
    others = [each for each in funnel.rows if each.fails_at and each not in rows]
    for stage in dict.fromkeys(each.fails_at for each in others if each.fails_at):
        who = listed(each.product for each in others if each.fails_at == stage)
        blocks.append(Prose(f"Smaller products, {STAGE_WORDS[stage]}: {who}.", "note"))
    if harmless := [x.token for x in rows if x.denied and x.fails_at not in ("allowed", "served")]:
        blocks.append(Prose(_HARMLESS.format(listed(harmless)), "note"))
    blocks += [Prose(Verbatim(_unseen(rows)), "note")] * any(each.unseen for each in rows)
    blocks += [Prose(each, "note") for each in sources.notes]
    steps: dict[str, Step] = {}
    for each in (each for each in breaks if each.fails_at in _LATER):
        steps.setdefault(each.fix, Step(each.fix, _title(each), "funnel"))
    said = [*sources.not_joined, *(f"{_title(x)}: {x.cause}." for x in breaks[:_FEW])]
    addition = Addition(
        Section("funnel", "Where each product stops", blocks),
        [Verbatim(each) for each in said],
        cover=[table],
        steps=list(steps.values()),
    )
    if funnel.answers and sources.asked_at:
        return [addition, answers_addition(funnel.answers, funnel.audit)]
    return [addition]


def funnel_fields(funnel: Funnel) -> dict[str, object]:
    """What an audit's JSON gains."""
    answers = {"answers": funnel.answers} if funnel.answers else {}
    return {"funnel": funnel.rows, "funnel_sources": funnel.sources, **answers}


def _shown(rows: list[FunnelRow]) -> list[FunnelRow]:
    worst = min((each.reach or 0 for each in rows[:_ALWAYS_SHOWN]), default=0)
    return [
        each
        for at, each in enumerate(rows)
        if at < _ALWAYS_SHOWN or each.crawls or each.visits or (each.reach or 0) < worst
    ]


def breaks_of(rows: list[FunnelRow]) -> list[FunnelRow]:
    """Those that fail. One that was asked, or that came, says more than one that stayed away."""
    failing = (each for each in _shown(rows) if each.fails_at)
    return sorted(
        failing, key=lambda x: (x.fails_at == "crawled" and x.cited is None, x.fails_at in _LATER)
    )


def _title(row: FunnelRow) -> str:
    return f"{row.product}, {_verdict(row)}"


def first_break(rows: list[FunnelRow], losses: list[Decline]) -> str:
    """Where citations or visits fell, only a break of those vendors explains it."""
    losers = {each.vendor for each in losses}
    breaks = (each for each in breaks_of(rows) if each.vendor in losers or not losers)
    return next((f"{_title(each)}: {each.cause}." for each in breaks), "")


def _sentence(row: FunnelRow) -> str:
    return f"{_verdict(row).capitalize()}: {row.cause}."


def _verdict(row: FunnelRow) -> str:
    if row.fails_at:
        return STAGE_WORDS[row.fails_at]
    return "no fault seen" if row.unseen else "no stage fails"


def _badge(row: FunnelRow) -> str:
    return Badge(_verdict(row)) if row.fails_at else _verdict(row)


def _cells(row: VendorCounts) -> list[Cell]:
    came = _count(row.search_crawls)
    if row.search_crawls is None and row.crawls:
        came = "unverified"
    elif isinstance(row, FunnelRow) and row.is_partial:
        came += " or more"
    cited = _NOT_SEEN if row.cited is None else f"{row.cited:,} of {row.answers:,}"
    reach = "unknown" if row.reach is None else str(Percent(row.reach))
    pages = _NOT_SEEN if row.pages_crawled is None else str(Percent(row.pages_crawled))
    return [reach, came, pages, _count(row.denied), cited, _count(row.visits)]


def _count(count: int | None) -> str:
    return _NOT_SEEN if count is None else f"{count:,}"


def _basis(sources: FunnelSources) -> str:
    log = f"The log is of {sources.log_period}." if sources.log_period else ""
    asked = sources.asked_at
    return " ".join(
        [
            *filter(None, [log if sources.has_log else "No log was joined."]),
            f"The answers are of {day_text(asked)}." if asked else "No answers were joined.",
            "Came: its search crawler's verified requests. AI visits: readers from its assistant, "
            "such as Gemini or Copilot, and not from classic search.",
        ]
    )


def _unseen(rows: list[FunnelRow]) -> str:
    questions: dict[FunnelStage, str] = {
        "served": "how many pages it can use",
        "crawled": "whether it came",
        "cited": "whether it cites you",
        "visited": "whether it sends readers",
    }
    said = (
        f"{words}, for {'any product' if len(who) == len(rows) else listed(who, _FEW)}"
        for stage, words in questions.items()
        if (who := [each.product for each in rows if stage in each.unseen])
    )
    return f"Not seen: {'; '.join(said)}."


def trend_addition(
    points: list[FunnelPoint], losses: list[Decline], rows: list[FunnelRow]
) -> Addition:
    days = [each.audited_at.date() for each in points]
    blocks: list[Block] = [Items([each.words for each in losses])] * bool(losses)
    blocks += _chart(points)
    header = ["Run", "Log of", *_HEADER]
    for at, row in enumerate(_shown(rows)):
        cells: list[list[Cell]] = [
            [day.isoformat(), _log_days(point), *_cells(each)]
            for day, point in zip(days, points, strict=True)
            for each in point.vendors
            if each.vendor == row.vendor
        ]
        is_open = at < _FEW or row.cited is not None
        table = Table(f"trend-{at}", row.product * is_open, header, cells, "", False, True)
        blocks.append(table if is_open else Fold(row.product, [table], prints=False))
    step = Step("Find out why citations or visits fell.", "See the trend", "trend")
    section = Section("trend", "The trend, run by run", blocks)
    return Addition(section, [each.words for each in losses[:2]], steps=[step] * bool(losses))


def _log_days(point: FunnelPoint) -> str:
    period = point.log_period
    return f"{period.start.date()} to {period.end.date()}" if period else "-"


def _chart(points: Iterable[FunnelPoint]) -> Iterator[TrendChart]:
    """The last run of each day."""
    known = {x.audited_at.date(): round(100 * x.reach) for x in points if x.reach is not None}
    if len(known) > 1:
        title = "Pages that search and AI answers can use, in percent"
        yield TrendChart("trend-reach", title, list(known), {"Reach": list(known.values())})
