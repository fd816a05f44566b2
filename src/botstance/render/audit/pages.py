"""The section of an audit on the site's pages: those that are lost, and how many there are."""

from collections.abc import Iterator

from botstance._util.wording import counted, listed, shortened
from botstance.audit.reach.losses import Extent, LostPart
from botstance.audit.report import AuditReport
from botstance.render.audit.problems import paths_of
from botstance.render.audit.reach import STAGE_TITLES
from botstance.render.document import (
    Block,
    Card,
    Cell,
    Fold,
    Heading,
    Percent,
    Prose,
    Quote,
    Section,
    Table,
    Undrawn,
    Verbatim,
)
from botstance.render.words import names_listed

_MOST_OPEN = 6
_MOST_PARTS = 12
_SOURCES = {"sitemaps": "in the sitemaps", "links": "found by following links"}


def extent_words(extent: Extent) -> str:
    """Words such as `20 of the 340 pages in the sitemaps`."""
    if extent.source == "named" or extent.read > extent.pages:
        return counted(extent.read, "page")
    pages = counted(extent.pages, "page")
    known = f"the {pages}" if extent.is_exact else f"an estimated {pages}"
    return f"{extent.read:,} of {known} {_SOURCES[extent.source]}"


def pages_section(report: AuditReport) -> Section:
    cards = [_card(report, number, each) for number, each in enumerate(report.lost_parts, 1)]
    blocks: list[Block] = list(cards[:_MOST_OPEN])
    if rest := cards[_MOST_OPEN:]:
        blocks.append(Fold(f"{len(rest):,} more", rest))
    if report.extent.read and report.extent.source != "named":
        blocks += [Heading("The parts of the site")] * bool(cards)
        blocks += _extent(report)
    return Section("losses", "Where pages are lost" if cards else "The parts of the site", blocks)


def _card(report: AuditReport, number: int, part: LostPart) -> Card:
    where = f" in {listed(part.parts, 3)}" if part.parts and part.share < 1 else ""
    is_counted = part.stage == "allowed" or report.extent.read >= report.extent.pages
    pages = f"{'About ' * (not is_counted)}{counted(max(1, part.pages), 'page')}{where}"
    blocks: list[Undrawn] = [
        Prose(Verbatim(f"{pages}: {part.detail}."), label="Lost"),
        Prose(f"{names_listed(part.products)}.", label="For"),
        *_as_seen(report, part),
    ]
    title = f"{STAGE_TITLES[part.stage]}: {Percent(part.share)} of the pages"
    tag = "taken as meant" * part.meant
    return Card(f"lost-{number}", title, tag, "plain" if part.meant else "warning", blocks)


def _as_seen(report: AuditReport, part: LostPart) -> Iterator[Undrawn]:
    if not part.url:
        return
    (path,) = paths_of(report, [part.url])
    if part.status is None:
        yield Prose(Verbatim(path), label="Example")
        return
    sent = f" is sent to {paths_of(report, [part.final_url])[0]}, and" if part.final_url else ""
    title = f'the title "{part.title}"' if part.title else "no title"
    text = "this text:" if part.text else "no text of its own."
    seen = f"A crawler that asks for {path}{sent} gets HTTP {part.status}, {title} and {text}"
    yield Prose(Verbatim(seen), label="Example")
    if part.text:
        yield Quote(part.text, "")


def _extent(report: AuditReport) -> Iterator[Block]:
    extent = report.extent
    yield Prose(f"We read {extent_words(extent)}. Each part counts by its size.")
    rows: list[list[Cell]] = [[shortened(x.name), x.pages, x.read] for x in extent.parts]
    if len(rows) > _MOST_PARTS + 1:
        rest = extent.parts[_MOST_PARTS:]
        sums = sum(each.pages for each in rest), sum(each.read for each in rest)
        rows[_MOST_PARTS:] = [[f"{len(rest):,} smaller parts", *sums]]
    yield Table("parts", "", ["Part", "Pages", "Read"], rows)
    if extent.blocked_unlisted:
        examples = listed(paths_of(report, extent.blocked_unlisted_urls[:3]))
        yield Prose(
            Verbatim(
                f"Beside these, the site links to {counted(extent.blocked_unlisted, 'page')} that "
                f"no sitemap lists and robots.txt blocks for search, such as {examples}."
            )
        )
