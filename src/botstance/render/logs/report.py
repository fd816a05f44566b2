"""A log report as a document: the answers, then obedience, then detail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import partial

from botstance._util.wording import counted, listed, moment, shortened
from botstance.logs.report import Bot, LogReport, OtherBot, Total, unread_robots_notes
from botstance.render.cells import Alarm, Cell, Figure, Share, Size, Verbatim
from botstance.render.document import (
    Bar,
    BarChart,
    Block,
    Document,
    Items,
    Prose,
    Section,
    Table,
    TrendChart,
)
from botstance.render.logs.next_steps import Call, next_steps
from botstance.render.logs.summary import first_rows, summary, total
from botstance.render.logs.visitors import own_traffic, referrals, suspects

_IDENTITIES = ("Verified", "Forged", "Unverified")
_MOST_CHARTED = 12
_MOST_LINES = 5
_MOST_BRIEF_CRAWLERS = 8
_MOST_BRIEF_CASES = 1
_MOST_BRIEF_NOTES = 3
_MOST_DRAWN_ROWS = 15
# By table id: the field of a bot that it counts, and its title.
_COUNTS = {
    "crawl-delay": (
        "crawl_delay_breaches",
        "Crawl-delay breaches, by bots that claim to honour it",
    ),
    "refused": ("refused", "Verified bots that the file lets in and the server denies"),
}
_VIOLATION_COLUMNS = {
    "Judged": "judged",
    "Blocked URLs": "violations",
    "Served": "violations_served",
    "Denied": "violations_stopped",
}
_RARE_COLUMNS = {"Other answer": "violations_other", "No status": "violations_unknown"}
_CRAWLER_COLUMNS = {
    "Verified": "violations_verified",
    "Unverified": "violations_unverified",
    "Old copy may allow": "within_cache_lag",
    "Not judged": "unjudged",
}
_SERVED_AND_STOPPED = (
    "Served: the bot got the page. Denied: your server turned it away. "
    "Other answer: a redirect, a missing page or an error. "
    "Forged requests are left out."
)
_EVIDENCE_TITLES = {
    "violations": "Requests for blocked URLs",
    "crawl_delay_breaches": "Requests sooner than Crawl-delay",
    "refused": "Requests for open URLs that the server denied",
    "robots_txt_failures": "Requests for robots.txt that failed",
    "forged": "Forged requests",
}
_plain_table = partial(Table, shows_id=False)


def logs_document(report: LogReport, everything: bool, draws: bool, call: Call) -> Document:
    """Without `everything`, the first rows of the main tables, narrow enough for a terminal."""
    bots = report.bots
    most = _MOST_LINES if not everything else _MOST_DRAWN_ROWS if draws else None
    when = list(_timeline(bots, _MOST_LINES)) if everything else []
    first, *later = next_steps(report, call)
    sections = [
        Section("first", "Do this first", list(first.blocks())),
        Section("summary", "What the log shows", list(summary(report))),
        Section(
            "obeyed", "Did they obey?", list(_obeyed(report, everything, everything and not draws))
        ),
        Section("who", "Who takes your content?", list(_who(report, everything, draws, most))),
        Section("visits", "What do you get back?", list(referrals(report, most))),
        Section("real", "Who forged a crawler's name?", list(_forgers(report, most))),
        Section("suspects", "Who poses as a browser?", list(suspects(report, most))),
        Section("own", "Your site's own traffic", list(own_traffic(report))),
        Section("marks", "What did your guard mark?", list(_marks(report, most))),
        Section("when", "When did they come?", when),
        Section(
            "detail",
            "In detail",
            list(_detail(report)) if everything and bots else [],
            "Show vendors, purposes, identity checks, answers and pages",
        ),
        Section(
            "evidence",
            "Evidence",
            list((_evidence if everything else _first_cases)(bots)),
            "Show the log lines",
        ),
        Section("input", "What was read", list(_input(report, everything))),
        Section(
            "then", "What to do after that", [block for step in later for block in step.blocks()]
        ),
    ]
    seen = [time for bot in bots for time in (bot.first_seen, bot.last_seen) if time]
    span = f", bots seen {min(seen):%Y-%m-%d %H:%M} to {moment(max(seen))}" if seen else ""
    subtitle = f"{counted(report.lines, 'line')}{span}; registry {report.registry_version}"
    return Document("Crawlers in the log", subtitle, [each for each in sections if each.blocks])


def _obeyed(report: LogReport, everything: bool, keeps_zeros: bool) -> Iterator[Block]:
    if report.robots is not None:
        unforged = [bot for bot in report.bots if bot.hits > bot.forged]
        # A service may ask for what only `*` blocks, so it is shown only where it broke a rule.
        unforged = [bot for bot in unforged if bot.kind != "service" or bot.violations]
        others = [(each.name, each) for each in report.other_bots if each.judged]
        bound = [(bot.token, bot) for bot in unforged if not bot.may_not_obey]
        apart = [(bot.token, bot) for bot in unforged if bot.may_not_obey]
        for name, title, named in (
            ("violations", "Requests that broke robots.txt", bound),
            ("other-violations", "Other bots that robots.txt names", others),
            ("may-not-obey", "Fetchers that say they may not obey", apart),
        ):
            shown = [each for each in named if keeps_zeros or _is_in_question(each[1])]
            yield from _violations(name, title, shown, everything, keeps_zeros)
        if total([*unforged, *report.other_bots], "violations"):
            yield Prose(_SERVED_AND_STOPPED, "note")
        clear = [
            name for name, bot in bound + others + apart if bot.judged and not _is_in_question(bot)
        ]
        if clear:
            names = listed(clear, None if everything else _MOST_LINES)
            yield Prose(Verbatim(f"Asked only for what robots.txt allows: {names}."))
        yield from (Prose(Verbatim(note)) for note in unread_robots_notes(report.bots))
    for name, (field, title) in _COUNTS.items():
        rows = [(bot.token, getattr(bot, field)) for bot in report.bots if getattr(bot, field)]
        yield from first_rows(name, title, ["Bot", "Requests"], rows)


def _marks(report: LogReport, most: int | None) -> Iterator[Block]:
    rows = [(each.bot, each.mark, each.hits, each.let_in) for each in report.marks]
    header = ["Bot", "Mark", "Requests", "Not denied"]
    yield from first_rows("guard-marks", "Requests that the rules marked", header, rows, most=most)


def _is_in_question(bot: Bot | OtherBot) -> bool:
    return bool(bot.violations or (isinstance(bot, Bot) and bot.within_cache_lag + bot.unjudged))


def _violations(
    name: str,
    title: str,
    named: Sequence[tuple[str, Bot | OtherBot]],
    everything: bool,
    keeps_zeros: bool,
) -> Iterator[Table]:
    bots = [bot for _, bot in named]
    extra = dict(_RARE_COLUMNS)
    if all(isinstance(bot, Bot) for bot in bots):
        extra |= _CRAWLER_COLUMNS if everything else {"Not judged": "unjudged"}
    columns = _VIOLATION_COLUMNS | {
        column: field for column, field in extra.items() if keeps_zeros or total(bots, field)
    }
    rows = [
        [label, *(getattr(bot, field) for field in columns.values())]
        for label, bot in sorted(named, key=lambda each: -(each[1].violations or 0))
    ]
    return first_rows(
        name, title, ["Bot", *columns], rows, most=None if everything else _MOST_LINES
    )


def _who(report: LogReport, everything: bool, draws: bool, most: int | None) -> Iterator[Block]:
    bots = [bot for bot in report.bots if bot.kind != "service"]
    if draws and bots:
        bars = [
            Bar(bot.token, [bot.verified, bot.forged, bot.unverified], report.requests)
            for bot in bots[:_MOST_CHARTED]
        ]
        yield BarChart(
            "share",
            "Requests in each crawler's name, as a share of all",
            _IDENTITIES,
            bars,
            alarming="Forged",
        )

    def taken(bot: Bot | OtherBot) -> list[Cell]:
        hits = bot.hits - bot.forged if isinstance(bot, Bot) else bot.hits
        cells: list[Cell] = [
            Figure(hits, report.requests),
            Size(bot.bytes),
            Share(bot.bytes, report.bytes),
        ]
        return cells[: len(cost)]

    # A log with no sizes must not seem to show that bots took nothing.
    cost = ["Requests", "Data", "Share of data"][
        : 1 if not report.bytes else 3 if everything else 2
    ]
    identities = _IDENTITIES if everything else ["Forged"]
    rows: list[list[Cell]] = [
        [bot.token, bot.purpose, *taken(bot), *(_identities(bot) if everything else [_forged(bot)])]
        for bot in bots
    ]
    yield from first_rows(
        "bots",
        "AI and search crawlers",
        ["Bot", "Purpose", *cost, *identities],
        rows,
        "Forged requests are left out of a bot's requests and data."
        if total(bots, "forged")
        else "",
        None if everything else _MOST_BRIEF_CRAWLERS,
    )
    rows = [[bot.token, *taken(bot)] for bot in report.bots if bot.kind == "service"]
    note = "Link previews, image proxies and the like work for people. `*` does not bind them."
    yield from first_rows("services", "Services", ["Service", *cost], rows, note, most)
    rows = [[each.name, *taken(each)] for each in report.other_bots]
    note = "These names are the bots' own word, and are not verified."
    yield from first_rows("other-bots", "Other bots", ["Bot", *cost], rows, note, most)


def _forged(bot: Bot) -> Cell:
    return Alarm(bot.forged) if bot.verified or bot.forged else "unknown"


def _identities(each: Bot | Total) -> list[Cell]:
    return [each.verified, Alarm(each.forged), each.unverified]


def _forgers(report: LogReport, most: int | None) -> Iterator[Table]:
    rows: list[list[Cell]] = [
        [each.network, Alarm(each.hits), each.addresses, listed(each.tokens, 2)]
        for each in report.forger_networks
    ]
    header = ["Network", "Forged", "Addresses", "Posed as"]
    yield from first_rows("forgers", "", header, rows, most=most)


def _reasons(bots: list[Bot]) -> Table:
    rows = [(bot.token, why.identity, why.hits, why.reason) for bot in bots for why in bot.reasons]
    return _plain_table(
        "reasons", "How each was checked", ["Bot", "Identity", "Requests", "Why"], rows
    )


def _detail(report: LogReport) -> Iterator[Block]:
    bots = report.bots
    yield _totals("vendors", "Vendor", report.vendors)
    yield _totals("purposes", "Purpose", report.purposes)
    yield _reasons(bots)
    yield _statuses(bots)
    paths: list[list[Cell]] = [
        [bot.token, hits, shortened(path)]
        for bot in bots
        for path, hits in list(bot.top_paths.items())[:_MOST_LINES]
    ]
    note = ""
    if not all(bot.tops_are_exact for bot in bots):
        note = "There were too many paths to count them all, so these are lower bounds."
    yield from first_rows("paths", "Most requested pages", ["Bot", "Requests", "Path"], paths, note)


def _statuses(bots: list[Bot]) -> Table:
    classes = {
        2: "Served (2xx)",
        3: "Redirected or unchanged (3xx)",
        4: "Denied or missing (4xx)",
        5: "Server error (5xx)",
    }
    rows: list[list[Cell]] = []
    for bot in bots:
        hits = Counter[int]()
        for status, count in bot.statuses.items():
            hits[status // 100] += count
        rows.append([bot.token, *(hits[each] for each in classes), bot.robots_txt_reads])
    header = ["Bot", *classes.values(), "Read robots.txt"]
    return _plain_table(
        "statuses", "What the server answered, forged requests included", header, rows
    )


def _totals(name: str, title: str, totals: list[Total]) -> Table:
    rows: list[list[Cell]] = [
        [each.name, each.hits, *_identities(each), Size(each.bytes), Size(each.forged_bytes)]
        for each in totals
    ]
    header = [title, "Requests", *_IDENTITIES, "Data", "Data to forgers"]
    return _plain_table(name, f"By {title.lower()}", header, rows)


def _cases(bots: list[Bot], kind: str) -> Iterator[list[str]]:
    """A row for each request: its bot, line, client, request and the rule that it broke."""
    for bot in bots:
        for each in bot.evidence[kind]:
            request = f"{each.method} {shortened(each.target, 60)} {each.status}"
            who = " ".join(filter(None, [each.identity, each.address]))
            row = [bot.token, f"{each.file}:{each.line}", who, request]
            if kind == "violations":
                rule = each.rule
                row.append(f"{each.robots}:{rule.line} {shortened(str(rule), 40)}" if rule else "")
            yield row


def _evidence(bots: list[Bot]) -> Iterator[Block]:
    for kind, title in _EVIDENCE_TITLES.items():
        if rows := list(_cases(bots, kind)):
            header = ["Bot", "Log line", "Client", "Request", "Rule"][: len(rows[0])]
            yield _plain_table(f"evidence-{kind.replace('_', '-')}", title, header, rows)


def _first_cases(bots: list[Bot]) -> Iterator[Block]:
    """The first case of the busiest bot with one, as sentences, which a terminal can wrap."""
    cases = [
        Verbatim(f"{line}: {token} ({who}), {', against '.join(filter(None, request))}")
        for kind in ("violations", "forged")
        for bot in [each for each in bots if each.evidence[kind]][:_MOST_BRIEF_CASES]
        for token, line, who, *request in [next(_cases([bot], kind))]
    ]
    if cases:
        yield Items(cases)


def _input(report: LogReport, everything: bool) -> Iterator[Block]:
    rows = [(each.name, each.format, each.lines, each.unparsed) for each in report.files]
    header = ["File", "Format", "Lines", "Unreadable"]
    yield from first_rows("files", "", header, rows, most=None if everything else _MOST_LINES)
    items = [
        *report.errors,
        *(f"{each.name}: {problem}" for each in report.files for problem in each.problems),
    ]
    items += [
        f"Unreadable, {each.name}:{line}: {text}"
        for each in report.files
        for line, text in each.samples
    ]
    said = {*report.unchecked, *unread_robots_notes(report.bots)}
    notes = [note for note in report.notes if note not in said]
    if not everything and len(notes) > _MOST_BRIEF_NOTES + 1:
        notes[_MOST_BRIEF_NOTES:] = [f"And {len(notes) - _MOST_BRIEF_NOTES:,} more notes."]
    items += notes
    if items:
        yield Items([Verbatim(each) for each in items])
    if not everything and (report.bots or report.other_bots):
        yield Prose("`--all` shows every row and table, and `--format html` makes a page.", "note")


_LONGEST_DAILY_SPAN = timedelta(days=366)


def _timeline(bots: list[Bot], most: int) -> Iterator[Block]:
    hours = sorted({hour for bot in bots for hour in bot.timeline})
    if not hours:
        return
    shown = bots[:most]
    first, last = hours[0].date(), hours[-1].date()
    if first == last:
        hits = sum(sum(bot.timeline.values()) for bot in shown)
        bars = [
            Bar(f"{hour:%H:%M}", [bot.timeline.get(hour, 0) for bot in shown], hits)
            for hour in hours
        ]
        yield BarChart(
            "timeline", "The busiest bots by hour (UTC)", [bot.token for bot in shown], bars
        )
        return
    unit = "day" if last - first <= _LONGEST_DAILY_SPAN else "month"

    def start_of(day: date) -> date:
        return day if unit == "day" else day.replace(day=1)

    if unit == "day":
        starts = [first + timedelta(days=each) for each in range((last - first).days + 1)]
    else:
        # Only months with requests, since one wrong clock can add decades.
        starts = sorted({start_of(hour.date()) for hour in hours})
    counts = Counter[tuple[str, date]]()
    for bot in shown:
        for hour, hits in bot.timeline.items():
            counts[bot.token, start_of(hour.date())] += hits
    series = {bot.token: [counts[bot.token, start] for start in starts] for bot in shown}
    yield TrendChart("timeline", f"The busiest bots by {unit} (UTC)", starts, {**series})
