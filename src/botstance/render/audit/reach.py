"""An audit's reach: the bars and sentences of page one, and the section on lost pages."""

from collections.abc import Iterable, Iterator

from botstance._util.wording import counted, listed, shortened
from botstance.audit.grading.weights import REACH_UNKNOWN, worth
from botstance.audit.reach.lost_pages import Extent, LostPart
from botstance.audit.reach.stages import Stage
from botstance.audit.reach.table import TENTH, Reach
from botstance.audit.report import AuditReport
from botstance.registry import Use
from botstance.render.audit.problems import paths_of
from botstance.render.cells import Cell, Percent, Verbatim
from botstance.render.document import (
    Block,
    Card,
    Fold,
    Heading,
    Meter,
    Meters,
    Prose,
    Quote,
    Section,
    Slice,
    Table,
    Undrawn,
)
from botstance.render.words import USE_TITLES, names_listed

STAGE_TITLES: dict[Stage, str] = {
    "allowed": "Blocked by robots.txt",
    "served": "Not served",
    "readable": "No text to read",
    "usable": "Ruled out by a tag",
}
_STAGE_MARKS: dict[Stage, str] = {"allowed": "b", "served": "s", "readable": "n", "usable": "t"}
_USES: tuple[Use, ...] = ("search", "answers")
_MOST_GROUPS = 4
_FEW = 3
_MOST_OPEN = 6
_MOST_PARTS = 12
_SOURCES = {"sitemaps": "in the sitemaps", "links": "found by following links"}


def _rows(report: AuditReport, *uses: Use) -> list[Reach]:
    """The vendors that count most come first."""
    rows = (each for each in report.reach if each.use in uses)
    return sorted(rows, key=lambda each: (-worth(each.vendor, "search"), uses.index(each.use)))


def _products(rows: Iterable[Reach], most: int = _FEW) -> str:
    """One product for each vendor."""
    first: dict[str, str] = {}
    for each in rows:
        first.setdefault(each.vendor, each.product)
    return names_listed(first.values(), most)


def reach_meters(report: AuditReport) -> list[Meters]:
    """Nothing where nothing is known, since the grade then says why."""
    rows = _rows(report, *_USES)
    if all(each.share is None and not each.lost for each in rows):
        return []
    columns = {USE_TITLES[use]: [_meter(x) for x in rows if x.use == use] for use in _USES}
    title = "How many of your pages each product can use"
    return [Meters(title, columns, " ".join(_caveats(report, rows)))]


def _shows_bounds(row: Reach) -> bool:
    spread = row.high - row.low
    return row.share is not None and spread >= (TENTH if 0 < row.share < 1 else 3 * TENTH)


def _meter(row: Reach) -> Meter:
    passed = row.share or 0
    assumed = min(row.assumed, passed)
    unknown = 1 - sum(each.share for each in row.lost) if row.share is None else 0
    slices = [
        Slice("passed", "Can use", "#", passed - assumed),
        Slice("assumed", "Assumed usable", "~", assumed),
        *(
            Slice(stage, title, _STAGE_MARKS[stage], _unmeant(row, stage))
            for stage, title in STAGE_TITLES.items()
        ),
        Slice("meant", "Withheld on purpose", "=", sum(each.meant for each in row.lost)),
        Slice("unknown", "Unknown", "?", unknown),
    ]
    return Meter(
        row.product,
        "unknown" if row.share is None else str(Percent(row.share)),
        f"{100 * row.low:.0f}-{100 * row.high:.0f}%" if _shows_bounds(row) else "",
        [each._replace(share=round(each.share, 4)) for each in slices],
    )


def _unmeant(row: Reach, stage: Stage) -> float:
    return sum(each.share - each.meant for each in row.lost if each.stage == stage)


def _caveats(report: AuditReport, rows: list[Reach]) -> Iterator[str]:
    bounded = any(map(_shows_bounds, rows))
    spreads = (x.high - x.low for x in rows if x.share is not None and not _shows_bounds(x))
    if bounded:
        yield "A range is what the sample leaves likely."
    if (off := round(100 * max(spreads, default=0))) > 1:
        which = "Other figures" if bounded else "The figures come from a sample, and"
        yield f"{which} may be off by up to {off} points."
    if assumed := [each for each in rows if each.assumed and each.share]:
        share = Percent(max(each.assumed for each in assumed))
        yield (
            f"Assumed: {share} of the pages need JavaScript, which is run for "
            f"{_products(assumed)}. An audit that renders pages confirms it."
        )
    if unasked := [each for each in rows if each.share and not each.probed]:
        is_all = not any(each.probed for each in report.reach)
        who = "crawlers' names" if is_all else f"the crawler's name for {_products(unasked)}"
        yield f"The server was not asked under {who}, so a refusal there would not show."


def reach_sentences(report: AuditReport) -> Iterator[str]:
    """One for search, one for answers, and one for each other use that is wanted and lost."""
    for use in dict.fromkeys([*_USES, *(x.use for x in report.reach if x.wanted and x.unmeant)]):
        rows = [each for each in _rows(report, use) if use in _USES or each.wanted]
        if known := [each for each in rows if each.share is not None]:
            yield f"{USE_TITLES[use]}: {_shares(known, len(rows))}."


def _shares(rows: list[Reach], of: int) -> str:
    """Words such as `Siri can use 62% of your pages; ChatGPT search and 3 more can use none`."""
    groups: dict[str, list[Reach]] = {}
    for row in rows:
        share = str(Percent(row.share or 0))
        groups.setdefault({"0%": "none", "100%": "all"}.get(share, share), []).append(row)
    (share, first), *others = groups.items()
    who = f"all {of} products" if len(first) == of > 1 else _products(first, 2)
    said = [f"{who} can use {share} of your pages"]
    if len(others) >= _MOST_GROUPS:
        rest = [row for _, group in others[_MOST_GROUPS - 2 :] for row in group]
        low, high = (Percent(pick(each.share or 0 for each in rest)) for pick in (min, max))
        others[_MOST_GROUPS - 2 :] = [(f"{low} to {high}", rest)]
    return "; ".join(
        [*said, *(f"{_products(group, 2)} can use {share}" for share, group in others)]
    )


def meant_sentences(report: AuditReport) -> Iterator[str]:
    said = [
        f"{shortened(each.detail, 160)} ({Percent(each.share)} of the pages, for "
        f"{names_listed(each.products, 2)})"
        for each in report.lost_parts
        if each.meant
    ]
    if said:
        more = f"; and {len(said) - _FEW} more" * (len(said) > _FEW)
        yield Verbatim(f"Taken as meant, at no cost to the grade: {'; '.join(said[:_FEW])}{more}.")


def unknown_sentences(report: AuditReport, steps: Iterable[str]) -> Iterator[str]:
    """Whose reach is unknown and why, and how to settle it unless one of the `steps` says so."""
    rows = [each for each in _rows(report, *_USES) if each.share is None]
    if not rows:
        return
    reasons = dict.fromkeys(each.why for each in rows if each.why not in report.grade.why)
    who = _products(rows)
    if len(rows) == len(_rows(report, *_USES)):
        who = "search and AI answers"
    # The grade has given the reason, in the words of the failed request.
    is_said = not report.is_judged and report.reason in report.grade.why
    why = f": {shortened('; '.join(reasons), 240)}" if reasons and not is_said else ""
    fixes = (each.fix for each in report.findings if each.rule == REACH_UNKNOWN)
    settle = [each for each in dict.fromkeys(fixes) if each not in steps][:1]
    yield Verbatim(" ".join([f"How many pages {who} can use is unknown{why}.", *settle]))


def without_problems(report: AuditReport) -> str:
    """What to say when no problem was found. Only a known, whole reach earns an all-clear."""
    wanted = [each for each in report.reach if each.wanted]
    if any(each.share is None for each in wanted):
        return "Part of the reach is unknown, so problems may remain."
    if any(each.unmeant >= TENTH / 10 for each in wanted):
        return "Some pages are lost, for reasons that are not counted as problems."
    if any(each.meant for each in report.lost_parts):
        return "Some products are kept from pages, which is taken as meant. Check that it is."
    return ""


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
