"""The sections of an audit that show what was seen and what was checked."""

from collections.abc import Iterable, Iterator

from botstance._util.wording import counted, listed, shortened
from botstance.audit.report import AuditReport
from botstance.registry import Registry
from botstance.render.audit.problems import paths_of
from botstance.render.cells import Badge, Cell, Verbatim
from botstance.render.check.summary import controls_of, deciding_lines, stance_rows, summary
from botstance.render.document import Block, Fold, Heading, Items, Prose, Section, Table
from botstance.render.words import USE_TITLES, label_key, stance_label
from botstance.stance.uses import Stance

_MOST_ROWS = 30
_FEW = 3
_PERMISSION = (
    "This table is about permission, not reach. A vendor that may use the site can still lose "
    "most of its pages, as the bars on the first page show."
)
_PARTS = {
    "pages": "the pages",
    "probes": "the server's answers",
    "sitemap": "the sitemaps",
    "legal": "the legal terms",
    "tdmrep": "tdmrep.json",
    "site": "the site",
}


def stances_section(report: AuditReport, stances: list[Stance], registry: Registry) -> Section:
    if all(each.access == "unknown" for each in stances):
        return Section("stances", "", [])
    rows = [[vendor, *map(_cell, uses)] for vendor, uses in stance_rows(stances).items()]
    key = "".join(f"{word.capitalize()}: {what}. " for word, what in label_key(stances)[:-1])
    note = (
        f"Blocking a crawler is your choice, and neither good nor bad. {key}No control: the vendor "
        "documents no way to allow or refuse that use. robots.txt speaks for every page, and a "
        f"page's own tags only for the {counted(len(report.pages), 'page')} read."
    )
    table = Table("stances", "", ["Vendor", *USE_TITLES.values()], rows, note)
    blocks: list[Block] = [Prose(_PERMISSION), table]
    said = summary(stances, report.agents, registry)
    deciding = deciding_lines(controls_of(stances, report.agents), _FEW)
    details = [
        *(f"{who}: {text}" for who, text in said if who not in USE_TITLES.values()),
        *(Verbatim(f"In robots.txt, {verdict}{text}.") for verdict, text in deciding),
        *_merged(dict.fromkeys(note for stance in stances for note in stance.notes)),
    ]
    if details:
        blocks.append(Fold("What decides this", [Items(details)]))
    return Section("stances", "Who may use the site", blocks)


def _merged(notes: Iterable[str]) -> Iterator[str]:
    """Each stance has its own note on a tag. Those that differ only in the product become one."""
    products: dict[str, list[str]] = {}
    for note in notes:
        start, _, product = note.rpartition(" closes ")
        if start and note.startswith("On "):
            products.setdefault(start, []).append(product.removesuffix("."))
        else:
            yield note
    yield from (f"{start} closes {listed(names)}." for start, names in products.items())


def _cell(stance: Stance | None) -> Cell:
    if stance is None:
        return Badge("", "no control")
    label = stance_label(stance)
    remarks = {
        "denied by the server": stance.server == "refuses",
        "unless it pays": stance.server == "charges",
        "server unclear": stance.server == "unknown",
        "with exceptions": stance.access.endswith("-except") and "mostly" not in label,
        "parsers differ": stance.contested,
    }
    return Badge(label, *(words for words, holds in remarks.items() if holds))


def checks_section(report: AuditReport) -> Section:
    return Section("checks", "What was checked", list(_checks(report)))


def _checks(report: AuditReport) -> Iterator[Block]:
    not_run: dict[str, list[str]] = {}
    for check in report.checks:
        if check.status == "not-run":
            not_run.setdefault(check.why, []).append(check.title)
    unknown = [
        Verbatim(f"About {part}: {'; '.join(reasons[:_FEW])}{_rest(reasons)}.")
        for part, reasons in list(gaps_by_part(report).items())[:_MOST_ROWS]
    ]
    if not_run or unknown:
        yield Heading("What could not be checked")
        yield Prose("None of this counts for or against the site.", "note")
    if unknown:
        yield Items(unknown)
    for why, titles in not_run.items():
        yield Fold(f"{counted(len(titles), 'check')} did not run. {why}", [Items(titles)])
    if not_run or unknown:
        yield Heading("What was seen")
    if passed := [each.title for each in report.checks if each.status == "passed"]:
        yield Fold(f"{counted(len(passed), 'check')} passed", [Items(passed)])
    yield from _probes(report)
    yield from _signals(report)
    if report.pages:
        pages = Items([Verbatim(path) for path in paths_of(report, report.pages)])
        yield Fold(f"{counted(len(report.pages), 'page')} read", [pages])
    if report.policy and report.policy.caveats:
        yield Fold("What the policy costs, and cannot do", [Items(report.policy.caveats)])
    basis = f"Judged as of {report.as_of}, with vendors' facts of {report.registry_version}."
    yield Prose(f"{report.grade.method} {basis} Made with botstance.", "note")


def gaps_by_part(report: AuditReport) -> dict[str, list[str]]:
    """Why each part is unknown, by the name that a client would know it by."""
    reasons: dict[str, list[str]] = {}
    for gap in report.gaps:
        reasons.setdefault(_PARTS.get(gap.part, gap.part), []).append(gap.reason.removesuffix("."))
    return reasons


def _rest(reasons: list[str]) -> str:
    return f"; and {len(reasons) - _FEW:,} more" if len(reasons) > _FEW else ""


def _probes(report: AuditReport) -> Iterator[Block]:
    if not report.probes:
        return
    said = {True: "allows it", False: "blocks it", None: "-"}
    alike: dict[tuple[str, str], dict[str, None]] = {}
    for each in report.probes:
        answer = f"{each.answer} ({each.detail})"
        alike.setdefault((said[each.allowed], answer), {})[each.token or "A browser"] = None
    items = [
        Verbatim(f"{listed(names)}: {answer}" + f"; robots.txt {rule}" * (rule != "-") + ".")
        for (rule, answer), names in alike.items()
    ]
    cdn = f"The site is behind {report.cdn}. " if report.cdn else ""
    note = (
        f"{cdn}These requests carried each crawler's name but not its address. A service that "
        "verifies addresses may deny them and admit the real crawler."
    )
    yield Fold("What the server answers each crawler", [Items(items), Prose(note, "note")])


def _signals(report: AuditReport) -> Iterator[Block]:
    pages: dict[tuple[str, str, str], list[str]] = {}
    for each in report.signals:
        signal = f"{each.scope}: {each.signal}" if each.scope else each.signal
        pages.setdefault((shortened(signal), each.carrier, each.effect), []).append(each.page)
    items = [
        f"{signal} ({carrier}) on {listed(paths_of(report, urls), 2)}: {effect}"
        for (signal, carrier, effect), urls in pages.items()
    ]
    if len(items) > _MOST_ROWS:
        items[_MOST_ROWS:] = [f"{len(items) - _MOST_ROWS:,} more are in the audit's data."]
    if items:
        yield Fold("What the pages' own tags say", [Items(items)])
