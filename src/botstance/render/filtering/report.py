"""`filter --report`: the facts of a run, for whoever must account for a dataset."""

from collections import Counter
from collections.abc import Iterator, Set
from datetime import datetime
from hashlib import sha256

from botstance._util.wording import counted, listed, moment
from botstance.filtering.capture_in_force import DAYS_OF_NOW
from botstance.filtering.manifest import FilterManifest, manifest_text
from botstance.filtering.reason_codes import VERDICTS
from botstance.filtering.summary import FilterSummary, TopHosts
from botstance.inputs.datasets.dates import time_of
from botstance.net.host_names import domain_of
from botstance.render.cells import Cell, Figure, percent
from botstance.render.document import (
    Block,
    Code,
    Document,
    Facts,
    Fold,
    Items,
    Prose,
    Section,
    Table,
    Tile,
    Tiles,
)
from botstance.render.filtering.summary import ages_of, opt_outs_checked
from botstance.stance.refusal_questions import RefusalQuestion

_MOST_DOMAINS = 50
_MOST_UNKNOWN_HOSTS = 10
_MOST_FILES = 20
_AGE_BANDS = (7, 30, 90, 365)
_MEANINGS = {
    "keep": "no opt-out that was checked refuses the row",
    "drop": "the site refuses it",
    "unknown": "what the site said could not be established",
}
_SIGNALS = {
    "disallowed": "robots.txt: a Disallow rule",
    "content-signal": "Content-Signal",
    "content-usage": "Content-Usage",
    "tdmrep": "TDM Reservation Protocol (TDMRep)",
    "ai-txt": "ai.txt",
    "noai": "noai",
    "noimageai": "noimageai",
    "rsl-refused": "RSL licence: a refusal",
    "rsl-condition": "RSL licence: a condition, such as payment",
}
_NEVER_CHECKED = (
    "The meaning of terms of use, licences and notices in plain language.",
    "Opt-outs inside a file, such as an image's IPTC or C2PA metadata.",
    "Opt-outs lodged elsewhere: in a registry, with a collecting society or by letter.",
    "Whether the site holds the rights to what it serves, and whether a work is also published, "
    "and reserved, at another address.",
    "Which crawler fetched the rows, and whether it obeyed at the time.",
)


def report_document(
    manifest: FilterManifest,
    summary: FilterSummary,
    questions: tuple[RefusalQuestion, ...],
    now: datetime,
    is_manifest_kept: bool,
) -> Document:
    options = manifest.options
    subject = listed(each.tokens[0] if each.is_one_crawler else each.use for each in questions)
    asked = (
        f"the crawler{'s' * (len(questions) > 1)} {subject}" if options.agent else f"AI {subject}"
    )
    uses = {each.use for each in questions}
    sections = [
        Section("answer", "", [*_answer(manifest, asked)]),
        Section("method", "Date and method", [*_method(manifest, summary, asked, now)]),
        Section("checked", "Which opt-outs were checked", [*_checked(summary, uses)]),
        Section("rows", "Rows by crawler, signal and reason", [*_rows(summary)]),
        Section("ages", "How old the sites' files were", [*_ages(summary)]),
        Section("domains", "The top domains", [*_domains(summary)]),
        Section("hashes", "Hashes", [*_hashes(manifest, is_manifest_kept)]),
    ]
    subtitle = (
        f"Run on {moment(now)}. This states what was checked and found. It is not legal advice, "
        "and makes no claim of compliance with any law."
    )
    return Document("Opt-outs checked for a dataset", subtitle, sections)


def _answer(manifest: FilterManifest, asked: str) -> Iterator[Block]:
    rows, counts = manifest.rows, manifest.verdicts
    yield Prose(
        f"This run looked for the machine-readable opt-outs that sites address to {asked}. It "
        f"found an answer for {rows - counts['unknown']:,} of {counted(rows, 'row')}.",
        "lead",
    )
    tiles = [
        Tile(name.capitalize(), counts[name], f"{percent(counts[name], rows)}: {_MEANINGS[name]}.")
        for name in VERDICTS
    ]
    yield Tiles("verdicts", tiles)
    notes = [
        "The output holds only the rows marked keep. Those marked drop or unknown were left out."
        if manifest.options.kept_only
        else "The output holds every row with its verdict. This run removed none: leaving out the "
        "rows marked drop or unknown is a later step, of which this report knows nothing."
    ]
    if manifest.failed_files:
        failed = f"{manifest.failed_files:,} of {counted(len(manifest.files), 'file')}"
        notes.append(f"{failed} could not be read. Their rows are in no count, and in no output.")
    yield Items(notes)


def _method(
    manifest: FilterManifest, summary: FilterSummary, asked: str, now: datetime
) -> Iterator[Block]:
    options, span = manifest.options, [time_of(each).date() for each in summary.ages.span]
    when = "The latest stored file of each site, whenever the row was crawled."
    if options.date is not None:
        when = f"The file that was in force on {span[0] if span else options.date}."
    elif options.date_column is not None:
        dates = f" Those dates run from {span[0]} to {span[1]}." if span else ""
        when = f"The file that was in force at each row's own date.{dates}"
    if options.also_now:
        days = DAYS_OF_NOW if options.max_age is None else options.max_age
        when += (
            f" Also the latest file, at most {counted(days, 'day')} old on {options.today}; "
            "a refusal in either counts."
        )
    limit = "None was set." if options.max_age is None else f"{counted(options.max_age, 'day')}."
    hosts = "A row is judged by the file of its own host, or the one to which that redirects."
    if options.share_www:
        hosts += (
            " Where none was stored, that of the same host with or without www stood in, for "
            f"{counted(summary.with_twin_only, 'row')}."
        )
    yield Facts(
        [
            ("Date of the run", moment(now)),
            ("Question", f"Does the site refuse this address to {asked}?"),
            ("Judged by", when),
            ("Greatest age of a file", limit),
            ("Hosts", hosts),
            ("Rules", "robots.txt is read as RFC 9309 and the crawlers' makers describe it."),
            ("Crawler names that count", listed(manifest.tokens)),
            ("Source of the files", f"A store of {counted(manifest.store.captures, 'capture')}."),
            ("Software", f"botstance {manifest.versions['botstance']}, rules {manifest.rules}"),
            ("List of crawlers", f"Registry {manifest.registry.version}"),
        ]
    )


def _checked(summary: FilterSummary, uses: Set[str | None]) -> Iterator[Block]:
    kept = summary.rows("keep")
    checked, notes = opt_outs_checked(summary, uses)
    rows: list[list[Cell]] = [
        [
            name[0].upper() + name[1:] if name.startswith("the") else name,
            Figure(count, kept),
            kept - count,
        ]
        for name, count in checked.items()
    ]
    title = f"For the {counted(kept, 'row')} marked keep"
    yield _table("checked", title, ["Opt-out", "Checked", "Not checked"], rows)
    yield from map(Prose, notes)
    yield Items(_NEVER_CHECKED, "Not checked for any row")


def _rows(summary: FilterSummary) -> Iterator[Block]:
    total = summary.counts.total()
    signals: Counter[str] = Counter()
    crawlers: Counter[str] = Counter()
    for verdict, cause, code, count in summary.tallies:
        if verdict == "drop":
            signals[_SIGNALS[code]] += count
        if code == "disallowed":
            name = cause.rpartition("disallowed for ")[2].partition(",")[0]
            crawlers["Every crawler (*)" if name == "*" else name] += count
    if signals:
        note = "A row that is refused in several ways counts once, under the first that was found."
        yield _table(
            "signals", "Dropped, by signal", ["Signal", "Rows"], _shares(signals, total), note
        )
    if crawlers:
        title = "Dropped by robots.txt, by the crawler that the rule addresses"
        yield _table("crawlers", title, ["Crawler", "Rows"], _shares(crawlers, total))
    for verdict, title in (("keep", "Kept"), ("unknown", "Unknown")):
        causes = Counter({cause: n for (x, cause), n in summary.counts.items() if x == verdict})
        if causes:
            yield _table(verdict, f"{title}, by reason", ["Reason", "Rows"], _shares(causes, total))
    if summary.unknown_hosts.rows:
        hosts = summary.unknown_hosts
        rows = _shares(Counter(hosts.rows), total)[:_MOST_UNKNOWN_HOSTS]
        title = "The hosts with most unknown rows"
        yield _table("unknown-hosts", title, ["Host", "Rows"], rows, _slack(hosts))
    yield Prose(f"Every share is of all {counted(total, 'row')}.", "note")


def _ages(summary: FilterSummary) -> Iterator[Block]:
    yield from map(Prose, ages_of(summary))
    columns = {"At the row's date": summary.ages.at_date, "At the run": summary.ages.today}
    if not (columns := {title: ages for title, ages in columns.items() if ages}):
        return
    rows: list[list[Cell]] = []
    for after, most in zip((-1, *_AGE_BANDS), (*_AGE_BANDS, None), strict=True):
        band = f"{after + 1} to {most} days" if most else f"Over {after} days"
        counts = (
            Figure(sum(n for x, n in ages.items() if after < x <= (most or x)), sum(ages.values()))
            for ages in columns.values()
        )
        rows.append([band, *counts])
    note = "A site may have changed its file since it was captured."
    yield _table("ages", "Rows by the age of their robots.txt", ["Age", *columns], rows, note)


def _domains(summary: FilterSummary) -> Iterator[Block]:
    hosts, domains = summary.kept_hosts, Counter[str]()
    for host, count in hosts.rows.items():
        domains[domain_of(host)] += count
    if not domains:
        yield Prose("No row was marked keep.")
        return
    rows = _shares(domains, summary.rows("keep"))[:_MOST_DOMAINS]
    title = f"The top {len(rows)}" if len(rows) < len(domains) else f"All {len(rows)}"
    note = f"By the number of rows, not by the size of their content. {_slack(hosts)}".strip()
    yield _table("domains", f"{title} among the rows marked keep", ["Domain", "Rows"], rows, note)


def _hashes(manifest: FilterManifest, is_manifest_kept: bool) -> Iterator[Block]:
    text = manifest_text(manifest)
    hashes = [
        ("Store of the sites' files", manifest.store.sha256),
        ("Manifest of this run", sha256(text).hexdigest()),
        ("List of crawlers", manifest.registry.sha256),
    ]
    for each in manifest.files[:_MOST_FILES]:
        hashes.append((f"Input {each.input.name}", each.input.sha256 or "not read"))
        hashes += [(f"Output {each.output.name}", each.output.sha256)] if each.output else []
    yield Facts([(label, f"`{digest}`") for label, digest in hashes])
    yield Prose(
        "Each is a SHA-256. The manifest has those of every file, and every option. With it, the "
        "store and the input, `botstance filter --reproduce` repeats the run and compares hashes."
    )
    if not is_manifest_kept:
        code = Code("The manifest", "json", text.decode(), "manifest.json")
        yield Fold("The manifest", [code], prints=False)


def _table(
    name: str, title: str, header: list[str], rows: list[list[Cell]], note: str = ""
) -> Table:
    return Table(name, title, header, rows, note, shows_id=False)


def _shares(counts: Counter[str], total: int) -> list[list[Cell]]:
    ranked = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    return [[name, Figure(count, total)] for name, count in ranked]


def _slack(hosts: TopHosts) -> str:
    return (
        "Only the hosts with most rows were tallied, so each figure is a lower bound: a host's may "
        f"be short by up to {counted(hosts.slack, 'row')}."
    ) * bool(hosts.slack)
