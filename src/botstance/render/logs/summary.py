"""The answers that open a log report: four tiles and a sentence.

A tile shows 0 only for what was checked, and is green only when every request was.
"""

from collections.abc import Iterable, Iterator, Sequence

from botstance._util.wording import counted, listed
from botstance.logs.report import LogReport
from botstance.render.cells import Cell, Share, Verbatim, percent, size_text
from botstance.render.document import Block, Items, Prose, Table, Tile, Tiles

_ANSWERS = {
    "violations_served": "served",
    "violations_stopped": "denied",
    "violations_other": "redirected or failed",
    "violations_unknown": "with no status logged",
}
_NONE_BROKE = " No crawler that is expected to obey was seen to break robots.txt"


def summary(report: LogReport) -> Iterator[Block]:
    yield Tiles("answers", [_share(report), _forged(report), _disobeyed(report), _visits(report)])
    yield Prose(_claims(report) + _obedience(report) if report.bots else _nobody(report), "lead")
    if report.marks:
        yield Prose(_marks(report))
    if report.unchecked:
        yield Prose("Not checked:")
        yield Items([Verbatim(each) for each in report.unchecked])


def total(records: Iterable[object], field: str) -> int:
    return sum(getattr(each, field) or 0 for each in records)


def first_rows(
    name: str,
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    note: str = "",
    most: int | None = None,
) -> Iterator[Table]:
    """The table's first rows, with a count of the others. Nothing where there are no rows."""
    if most is not None and len(rows) > most + 1:
        rows, note = rows[:most], f"And {len(rows) - most:,} more. {note}".strip()
    if rows:
        yield Table(name, title, header, rows, note, shows_id=False)


def _marks(report: LogReport) -> str:
    marked, let_in = total(report.marks, "hits"), total(report.marks, "let_in")
    forged = sum(each.hits for each in report.marks if each.mark == "forged")
    text = f"Your guard marked {counted(marked, 'request')}: {forged:,} as forged and "
    text += f"{marked - forged:,} as disallowed."
    return text + f" {let_in:,} of them were not denied, as none is in a dry run." * bool(let_in)


def _share(report: LogReport) -> Tile:
    label = "Bots' share"
    if not report.requests:
        return Tile(label, None, "No request was read.")
    known, others = total(report.bots, "hits"), total(report.other_bots, "hits")
    if not known + others and report.is_unknown:
        return Tile(label, None, "Too few requests say who sent them.")
    detail = f"of {counted(report.requests, 'request')}"
    if report.bytes:
        size = total([*report.bots, *report.other_bots], "bytes")
        size += total(report.bots, "forged_bytes")
        detail += f", and {percent(size, report.bytes)} of {size_text(report.bytes)} sent"
    unforged = sum(bot.hits - bot.forged for bot in report.bots if bot.kind != "service")
    crawlers = percent(unforged, report.requests)
    detail += f". AI and search crawlers alone: {crawlers} of requests."
    if own := total(report.own_traffic, "hits"):
        detail += f" Your site's own calls, {percent(own, report.requests)}, are not among them."
    return Tile(label, Share(known + others, report.requests), detail)


def _forged(report: LogReport) -> Tile:
    label, bots = "Forged", report.bots
    if not bots:
        return Tile(label, None, "There was no request in an AI or search crawler's name to check.")
    verified, unverified = total(bots, "verified"), total(bots, "unverified")
    rest = f" {unverified:,} could not be checked." if unverified else ""
    if forged := total(bots, "forged"):
        size = total(bots, "forged_bytes")
        cost = f", and took {size_text(size)}" if size else ""
        claimed = counted(total(bots, "hits"), "request")
        detail = f"of {claimed} in a crawler's name came from someone else{cost}.{rest}"
        return Tile(label, forged, detail, "alarm")
    if not verified:
        why = max((why for bot in bots for why in bot.reasons), key=lambda why: why.hits)
        return Tile(label, None, f"No request could be checked. {why.reason}")
    detail = f"of {counted(verified, 'request')} checked.{rest}"
    return Tile(label, 0, detail, "plain" if unverified or report.unparsed else "good")


def _disobeyed(report: LogReport) -> Tile:
    label = "Disobeyed"
    if report.robots is None:
        return Tile(label, None, "No robots.txt was given. Name yours with `--robots`.")
    bound = [bot for bot in report.bots if not bot.may_not_obey]
    everyone = [*bound, *report.other_bots]
    judged, unjudged = total(everyone, "judged"), total(bound, "unjudged")
    apart = total(report.bots, "violations") - total(bound, "violations")
    rest = f" {unjudged:,} could not be judged." if unjudged else ""
    if apart:
        rest += f" Not counted: {apart:,} by fetchers that say they may not obey."
    if violations := total(everyone, "violations"):
        answers = {words: total(everyone, field) for field, words in _ANSWERS.items()}
        split = listed(f"{count:,} {words}" for words, count in answers.items() if count)
        detail = f"of {counted(judged, 'request')} broke robots.txt: {split}.{rest}"
        denied = answers["denied"]
        return Tile(label, violations, detail, "plain" if denied == violations else "warning")
    if not judged:
        return Tile(label, None, f"No request of a crawler that should obey was judged.{rest}")
    detail = f"of {counted(judged, 'request')} judged by robots.txt.{rest}"
    if report.is_unknown:
        return Tile(label, None, f"None {detail}")
    is_clear = not (rest or report.unparsed or total(bound, "within_cache_lag"))
    return Tile(label, 0, detail, "good" if is_clear else "plain")


def _visits(report: LogReport) -> Tile:
    label = "Visits from AI"
    senders = [each for each in report.referrals if each.visits]
    if not senders:
        if not report.requests:
            return Tile(label, None, "No request was read.")
        if not report.with_referer:
            return Tile(label, None, "The log has no Referer field to say where people came from.")
        if not report.bots and report.is_unknown:
            return Tile(label, None, "Too few requests say who sent them.")
        checked = counted(report.with_referer, "request")
        return Tile(label, 0, f"of {checked} were people sent by an AI assistant.")
    who = listed((f"{each.visits:,} by {each.vendor}" for each in senders), 2)
    rest = "" if report.with_referer else " The log has no Referer field, so there may be more."
    return Tile(label, total(senders, "visits"), f"sent by assistants: {who}.{rest}")


def _nobody(report: LogReport) -> str:
    seen = f"{counted(report.with_agent, 'request')} with a client's User-Agent"
    if report.other_bots:
        others = counted(len(report.other_bots), "other bot")
        return f"{others} came, but no AI or search crawler, among {seen}."
    if not report.is_unknown:
        return f"No request claims to come from a known crawler, among {seen}."
    unknown = "Whether crawlers came is unknown"
    if report.left_out:
        return f"{unknown}: every bot's request is for another host than `--host` names."
    if not report.without_agent and not report.unparsed:
        return f"{unknown}: the log holds no visitor's request."
    if report.unparsed > report.without_agent:
        return f"{unknown}: most lines could not be parsed. Give their format with `--log-format`."
    held = f"only {seen}" if report.with_agent else "no clients' User-Agents"
    return (
        f"{unknown}: the log holds {held}. A proxy may drop or replace the header. In Traefik, set "
        "accessLog.fields.headers.names.User-Agent to keep; behind CloudFront, forward the header "
        "or read CloudFront's own logs."
    )


def _claims(report: LogReport) -> str:
    bots = report.bots
    verified, forged, unverified = (
        total(bots, each) for each in ("verified", "forged", "unverified")
    )
    services = sum(bot.kind == "service" for bot in bots)
    senders = [counted(len(bots) - services, "known crawler")] * (services < len(bots))
    senders += [f"{counted(services, 'service')} (link previews and the like)"] * bool(services)
    return (
        f"{counted(total(bots, 'hits'), 'request')} claimed to come from {listed(senders)}: "
        f"{verified:,} verified, {forged:,} forged and {unverified:,} unverified."
    )


def _obedience(report: LogReport) -> str:
    if report.robots is None:
        return ""
    bound = [bot for bot in report.bots if not bot.may_not_obey]
    judged, unjudged = total(bound, "judged"), total(report.bots, "unjudged")
    if violations := total(bound, "violations"):
        who = listed((bot.token for bot in bound if bot.violations), 4)
        text = (
            f" {who} made {counted(violations, 'request')} for blocked URLs, of which "
            f"{total(bound, 'violations_verified'):,} verified."
        )
        if others := total(report.other_bots, "violations"):
            text += f" Other bots made {others:,}."
        if unread := [bot.token for bot in bound if bot.violations and bot.robots_txt_failures]:
            text += f" The server failed requests for robots.txt from {listed(unread, 4)}."
    elif broke := [each.name for each in report.other_bots if each.violations]:
        text = f" {counted(len(broke), 'other bot')} asked for blocked URLs."
    elif report.is_unknown:
        text = " Whether they obeyed robots.txt is unknown."
    elif judged:
        text = f"{_NONE_BROKE}, in {counted(judged, 'request')}."
        if lagging := total(bound, "within_cache_lag"):
            text += f" It blocked {lagging:,}, but an older, cached copy may not have."
    else:
        text = f"{_NONE_BROKE}: none asked for a page."
    return text + (f" {counted(unjudged, 'request')} could not be judged." if unjudged else "")
