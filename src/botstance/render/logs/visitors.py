"""The parts of a log report on requests that name no bot: visits, suspects and the site's own."""

from collections.abc import Iterator

from botstance._util.wording import counted
from botstance.logs.report import LogReport
from botstance.render.cells import Cell, Figure, Size, Verbatim
from botstance.render.document import Block, Prose
from botstance.render.logs.summary import first_rows

_HINDRANCES = {
    "proxy": "most requests came through a CDN or proxy, which hides who sent them",
    "no-habits": "the log shows too little of what readers do to tell a scraper from them",
}


def referrals(report: LogReport, most: int | None) -> Iterator[Block]:
    """A search engine's crawls stand against its visits, and the others against the assistant's."""
    engines = sorted(report.referrals, key=lambda each: -each.search_visits)
    rows = [
        _trade(each.search_engine, each.search_visits, each.search_crawls)
        for each in engines
        if each.search_engine and (each.search_visits or each.search_crawls)
    ]
    header = ["Search engine", "Visits sent", "Search crawls", "Crawls per visit"]
    note = "A visit is the client's own word. Scrapers may fake it."
    yield from first_rows("search-referrals", "From search", header, rows, note, most)
    rows = []
    for each in report.referrals:
        crawls = each.crawls - (each.search_crawls if each.search_engine else 0)
        if each.assistant and (each.visits or crawls):
            rows.append(_trade(each.vendor, each.visits, crawls))
    header = ["Vendor", "Visits sent", "Crawls", "Crawls per visit"]
    note = "Some apps do not say where a visitor came from, so visits are a lower bound."
    if any(each.search_engine and each.search_crawls for each in report.referrals):
        note += " A search engine's crawls stand in the table above, though its AI uses them too."
    yield from first_rows("referrals", "From AI assistants", header, rows, note, most)


def _trade(name: str, visits: int, crawls: int) -> list[Cell]:
    if not (visits and crawls):
        return [name, visits, crawls, "no crawls" if visits else "no visits"]
    ratio = crawls / visits
    return [name, visits, crawls, round(ratio) if ratio >= 10 else float(f"{ratio:.2g}")]


def suspects(report: LogReport, most: int | None) -> Iterator[Block]:
    if report.suspects is None:
        return
    if found := report.suspects:
        yield Prose(
            f"Suspected: {counted(len(found), 'network')}. This is a suspicion from behaviour, but "
            'where the evidence says "proof". The guard denies no one for it.'
        )
    elif report.suspects_hidden_by:
        yield Prose(f"Unknown: {_HINDRANCES[report.suspects_hidden_by]}.")
    else:
        yield Prose(
            "No network showed enough signs of a crawler. One that takes few pages, acts as a "
            "reader does or hides among readers' addresses would not be seen."
        )
    rows: list[list[Cell]] = [
        [each.network, each.hits, Size(each.bytes), Verbatim("; ".join(each.evidence))]
        for each in found
    ]
    header = ["Network", "Requests", "Data", "Evidence"]
    yield from first_rows("suspects", "", header, rows, most=most and 2 * most)
    rows = [[x.path, x.hits, x.addresses, x.through_proxies] for x in report.floods or ()]
    header = ["Path", "POSTs", "Addresses", "Through a proxy"]
    yield from first_rows("floods", "Floods of POSTs", header, rows)


def own_traffic(report: LogReport) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [each.name, Figure(each.hits, report.requests), *[Size(each.bytes)] * bool(report.bytes)]
        for each in report.own_traffic
    ]
    header = ["What", "Requests", *["Data"] * bool(report.bytes)]
    yield from first_rows("own-traffic", "", header, rows, "These are neither readers nor bots.")
