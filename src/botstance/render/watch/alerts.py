"""Alerts as text, as an Atom feed (RFC 4287), and as messages for Slack's incoming webhooks."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import click
from msgspec.structs import replace

from botstance._util.wording import counted, listed, moment, shortened
from botstance.render.audit.change_words import SiteChange, site_change_lines
from botstance.render.cells import Percent
from botstance.render.edit.changes import difference_text, verdict_text
from botstance.render.terminal import paint, paragraph
from botstance.watch.journal import Alert, PartChange, PartLoss, State
from botstance.watch.robots_alerts import is_file_gone

FEED_TITLE = "botstance watch"

# Discord's limit, which is the lowest. Slack takes 4,000.
MOST_CHARACTERS = 2_000
_CUT = "\n[cut short]"
_FIX = "run 'botstance apply FILE --write' on the site's file with this policy, and publish it."
_REFUSAL_FIX = (
    "look for a rule on User-Agents in the server, firewall or CDN or, if you mean it, say so in "
    "robots.txt. A CDN that verifies crawlers' addresses may deny this test and admit the real "
    "bot: 'botstance logs' shows which."
)
_LOSS_FIX = "run 'botstance audit {}', which gives the steps for each cause."
_MOST_LINES = 20
_MOST_NAMES = 30
_GAP = "\n\n"
# Services make links of bare domains and mentions of bare names, whatever a message's options say.
_JOINTS = re.compile(r"(?<=[@#~\].:])(?=\D)(?=\S)|(?<=[@#~.])(?=\d)")
_ZERO_WIDTH_SPACE = "\u200b"
_AS_PLAIN_TEXT = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}


def alert_text(alert: Alert) -> Iterator[str]:
    yield paint(title(alert), "strong") + paint(f" ({moment(alert.time)})", "dim")
    yield from _details(alert)


def title(alert: Alert) -> str:
    """The alert's title, which holds nothing that the site wrote."""
    return f"{alert.site}: " + (_deep_event(alert) or f"robots.txt {_event(alert)}")


def plain_details(alert: Alert) -> str:
    return click.unstyle("\n".join(_details(alert))).strip()


def _deep_event(alert: Alert) -> str:
    who = listed([each.token for each in alert.answers], 3)
    if alert.kind == "refusal":
        if all(each.after == "redirected" for each in alert.answers):
            return f"the server now sends {who} to another page"
        when = "" if all(each.before == "unknown" for each in alert.answers) else "now "
        return f"the server {when}denies {who}, which robots.txt lets in"
    if alert.kind == "admission":
        return f"the server lets {who} in again"
    if alert.parts:
        return _loss_event(alert)
    if alert.kind == "signal":
        return "the home page's signals changed"
    if alert.kind == "reservation":
        said = {each.present for each in alert.reservations}
        if not all(each.statement.reserves for each in alert.reservations) or len(said) > 1:
            return "a reservation changed"
        return "a reservation is new" if True in said else "a reservation is gone"
    return "a page signal or reservation breaks the policy" if alert.beyond_robots else ""


def _loss_event(alert: Alert) -> str:
    who = listed({each.vendor: None for part in alert.parts for each in part.losses}, 3)
    if len(alert.parts) == 1:
        what = f"a part with {_share(alert.parts[0].share)} of the pages is"
    else:
        share = _share(sum(part.share for part in alert.parts))
        what = f"{len(alert.parts)} parts with {share} of the pages are"
    if alert.kind == "regain":
        return f"{what} no longer lost to {who}"
    return f"{what} {'now ' * any(part.is_new for part in alert.parts)}lost to {who}"


def _share(share: float) -> str:
    return str(Percent(max(share, 0.01)))


def _part_lines(part: PartChange, has_ended: bool) -> Iterator[str]:
    size = f"about {counted(part.pages, 'page')}, {_share(part.share)} of the site"
    yield f"In {shortened(part.part, 200)} ({size}), such as {shortened(part.urls[0], 200)}:"
    causes: dict[str, list[PartLoss]] = {}
    for loss in part.losses:
        cause = loss.detail
        if loss.rule in ("server-refuses-allowed-bot", "challenge-page"):
            cause = f"the server denies {loss.token} ({cause})"
        causes.setdefault(f"{loss.stage}: {cause}", []).append(loss)
    for cause, losses in causes.items():
        products = listed({each.product: None for each in losses}, _MOST_NAMES)
        if has_ended:
            yield f"Ended for {products}. It was not {cause}."
        elif all(each.meant for each in losses):
            yield f"Not {cause}. Lost to {products}, which may be meant."
        else:
            against = ", against the policy" * any(each.against_policy for each in losses)
            yield f"Not {cause}. Lost to {products}{against}."
    if not part.is_new:
        yield "This may have been so for some time."


def _deep_details(alert: Alert) -> Iterator[str]:
    changes: list[SiteChange] = [*alert.answers, *alert.signals, *alert.reservations]
    lines = list(site_change_lines(changes, _MOST_NAMES))
    lines += [line for part in alert.parts for line in _part_lines(part, alert.kind == "regain")]
    for line in lines[:_MOST_LINES]:
        yield from paragraph(line)
    if len(lines) > _MOST_LINES:
        yield f"{len(lines) - _MOST_LINES:,} more are in the JSON."
    if sources := {shortened(each.statement.source, 200): None for each in alert.reservations}:
        yield from paragraph(listed(sources, 3), "Source: ", "strong")
    if alert.kind == "refusal":
        yield from paragraph(_REFUSAL_FIX, "Fix: ", "strong")
    if alert.kind == "loss":
        yield from paragraph(_LOSS_FIX.format(alert.site), "Fix: ", "strong")


def _event(alert: Alert) -> str:
    if change := alert.difference:
        if is_file_gone(change):
            return "is gone" if alert.outcome == "absent" else "is now a web page"
        if change.differs and not (change.changes or change.stances):
            return "changed what it declares"
        return "changed in effect" if change.differs else "may have changed in effect"
    if alert.kind == "policy":
        return "breaks the policy" + (" for a new crawler" if alert.new_tokens else "")
    state = "denied by the server" if alert.outcome == "refused" else alert.outcome
    return f"is {state}" if alert.kind == "outage" else "can be read again"


def _details(alert: Alert) -> Iterator[str]:
    if alert.difference:
        yield from difference_text(alert.difference)
    yield from _deep_details(alert)
    if alert.new_tokens:
        # First, since a webhook's message may be cut short.
        yield from paragraph(f"{listed(alert.new_tokens, 20)}.", "New in the registry: ", "strong")
    if alert.policy and alert.policy.breaches:
        yield from paragraph(_FIX, "Fix: ", "strong")
    if alert.policy:
        # The caveats are about the policy, and would be the same in every alert.
        yield from verdict_text(replace(alert.policy, caveats=[]))
    if alert.since and alert.runs:
        yield from paragraph(
            f"Not seen in {counted(alert.runs, 'run')} since {moment(alert.since)}: "
            f"{shortened(alert.reason, 300)}."
        )
    elif alert.since:
        yield f"The outage began at {moment(alert.since)}."


def atom_feed(state: State, alerts: Sequence[Alert]) -> bytes:
    """The same alerts give the same bytes. `alerts` is oldest first, and the feed newest first."""
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = max((alert.time for alert in alerts), default=state.started)
    _add(feed, id=state.id, title=FEED_TITLE, updated=updated.isoformat(timespec="seconds"))
    _add(SubElement(feed, "author"), name="botstance")
    for alert in reversed(alerts):
        entry = SubElement(feed, "entry")
        time = alert.time.isoformat(timespec="seconds")
        _add(entry, id=alert.id, title=title(alert), updated=time)
        SubElement(entry, "link", rel="alternate", href=alert.url)
        SubElement(entry, "category", term=alert.kind)
        # Readers run the lines of plain text together.
        content = SubElement(entry, "content", type="xhtml")
        block = SubElement(content, "div", xmlns="http://www.w3.org/1999/xhtml")
        _add(block, pre=plain_details(alert))
    indent(feed)
    document: bytes = tostring(feed, "utf-8", xml_declaration=True)
    return document + b"\n"


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text


def slack_messages(alerts: Iterable[Alert]) -> Iterator[tuple[list[Alert], bytes]]:
    """Each message with its alerts. They share messages, since Slack takes about one a second."""
    held: list[Alert] = []
    texts: list[str] = []
    for alert in alerts:
        text = _text(alert)
        if _size(_GAP.join([*texts, text])) > MOST_CHARACTERS:
            yield held, _message(texts)
            held, texts = [], []
        held.append(alert)
        texts.append(text)
    if held:
        yield held, _message(texts)


def _text(alert: Alert) -> str:
    details = _JOINTS.sub(_ZERO_WIDTH_SPACE, plain_details(alert))
    text = escape(f"{title(alert)} ({moment(alert.time)})\n{details}", quote=False)
    if _size(text) <= MOST_CHARACTERS:
        return text
    start = _units(text)[: 2 * (MOST_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore")
    return re.sub(r"&\w*$", "", start) + _CUT


def _size(text: str) -> int:
    """The length in UTF-16 units, which is the most that a service counts."""
    return len(_units(text)) // 2


def _units(text: str) -> bytes:
    return text.encode("utf-16-le", "replace")


def _message(texts: list[str]) -> bytes:
    return json.dumps({"text": _GAP.join(texts), **_AS_PLAIN_TEXT}).encode()
