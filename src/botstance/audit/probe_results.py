"""The probes' results: what the server answered each crawler, beside what a browser got."""

from typing import NamedTuple

from msgspec import Struct

from botstance._util.wording import listed
from botstance.audit.page_signals import closes_page, readers
from botstance.registry.model import CLASSIC_SEARCH
from botstance.site.broken_pages import pages_read
from botstance.site.capture import LogEvidence, PageProbe, Probe
from botstance.site.cdn import cdn_of
from botstance.site.inventory import inventory_of
from botstance.site.parsed_site import Site, facts_of, per_site, remembered, was_served
from botstance.site.probe_answers import (
    TURNED_AWAY,
    Answer,
    ProbeReply,
    answer_of,
    answer_to,
    detail_of,
    is_copy,
)
from botstance.site.urls import path_shown
from botstance.stance.capture import Capture
from botstance.stance.error_pages import challenge_in
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.stance.parsed import ParsedFile

_WORST_FIRST: tuple[Answer, ...] = (*TURNED_AWAY, "redirected", "served", "unknown")
# No status: the connection was closed.
_DENIALS = (None, 401, 403, 406, 429, 503)


class ProbeResult(Struct, frozen=True):
    """A User-Agent's worst answer on the pages that robots.txt allows it, or else on the first."""

    # None: a browser.
    token: str | None
    # Whether robots.txt allows it the page. None for a browser, or when the file is unknown.
    allowed: bool | None
    status: int | None
    answer: Answer
    # The evidence in plain words: "HTTP 403".
    detail: str
    url: str
    # The same for its request of robots.txt.
    robots_answer: Answer
    robots_detail: str
    # Of the pages probed that robots.txt does not close to it, those that it got and was denied.
    served_urls: list[str] = []
    refused_urls: list[str] = []
    # HTTP 402, and the `crawler-price` that came with it.
    charged: bool = False
    price: str | None = None
    # Refused by a noindex that a browser does not get.
    noindex: bool = False
    # The CDN or firewall that denied it as an impostor, which leaves its answer unknown.
    firewall: str | None = None


class ProbedPage(NamedTuple):
    """A page that was asked for under one name, and what the answer means."""

    # That of the page which the audit read there.
    path: str
    page: Capture
    # The browser's copy, where the crawler's was not kept for being the same.
    whole: Capture
    reply: ProbeReply


@per_site
def probed_pages(site: Site) -> dict[str | None, list[ProbedPage]]:
    """The answers by token, the first page's first."""
    capture = site.capture
    probes = [*(PageProbe(x.token, x.page) for x in capture.probes), *capture.section_probes]
    browser = {each.page.url: each.page for each in reversed(probes) if each.token is None}
    pages = pages_read(site)
    paths = {page.final_url: path for path, page in reversed(pages.items())}
    paths |= {page.url: path for path, page in pages.items()}
    if capture.probes:
        paths[capture.probes[0].page.url] = next(iter(pages), "/")
    cdn, found = cdn_of(site), dict[str | None, list[ProbedPage]]()
    for token, page in ((each.token, each.page) for each in probes if each.page.url in browser):
        usual = browser[page.url]
        whole = usual if page.truncated and not page.body else page
        reply = _reply(site, token, page, whole, usual)
        # These deny the impostors of search engines by default, and a probe is one.
        is_denial = reply.answer == "challenged" or page.status in _DENIALS
        if token in CLASSIC_SEARCH and cdn and is_denial and reply.answer in TURNED_AWAY:
            detail = f"{cdn} denied the probe ({reply.detail}), as it denies any impostor"
            reply = ProbeReply("unknown", detail, firewall=cdn)
        found.setdefault(token, []).append(ProbedPage(paths.get(page.url, ""), page, whole, reply))
    for token, logged in capture.logged.items():
        if token in found and logged.served:
            found[token] = _overruled(site, found[token], logged, browser)
    return found


def _overruled(
    site: Site, probes: list[ProbedPage], logged: LogEvidence, browser: dict[str | None, Capture]
) -> list[ProbedPage]:
    """The probes, less the denials of an impostor where the log shows the real crawler served."""
    denied = [
        each
        for each in probes
        if each.page.status in _DENIALS
        and (each.reply.answer in TURNED_AWAY or each.reply.firewall)
    ]
    if any(each.reply.answer == "served" for each in probes):
        parts = [part.paths for part in inventory_of(site).parts if part.name in logged.served]
        denied = [each for each in denied if any(each.path in paths for paths in parts)]
    return [
        each._replace(
            whole=browser[each.page.url],
            reply=ProbeReply(
                "served", f"{detail_of(each.page)}, but the log shows the real one served"
            ),
        )
        if each in denied
        else each
        for each in probes
    ]


@per_site
def probe_table(site: Site) -> list[ProbeResult]:
    """A row for each User-Agent, the browser's first."""
    browser, asked = browser_probe(site), probed_pages(site)
    probes = (each for each in site.capture.probes if each.token in asked)
    return [_row(site, probe, browser) for probe in probes] if browser else []


def rules_for(site: Site, token: str) -> ParsedFile:
    """The robots.txt that the crawler is given, if that has other rules, or else the usual one."""

    def own_copy() -> ParsedFile:
        probe = next((each for each in site.capture.probes if each.token == token), None)
        own = robots_of(site, probe) if probe and site.robots_txt.is_known else site.robots_txt
        rules = (each.binding(token).rules.signature() for each in (own.robots, site.robots))
        is_other = own.judgement.outcome == "parsed" and len(set(rules)) > 1
        return own.robots if is_other else site.robots

    return remembered(site, ("rules", token), own_copy)


def _row(site: Site, probe: Probe, browser: Probe) -> ProbeResult:
    own, token = robots_of(site, probe), probe.token
    # An error or a stub for every URL is one refusal, and not a file that allows everything.
    is_shut_out = answer_to(probe.page, browser.page).answer in TURNED_AWAY
    has_own = own.judgement.outcome == "parsed" or (own.is_known and not is_shut_out)
    rules = own.robots if has_own else usual_robots(site)
    first, *others = probed_pages(site)[token]
    # A page that nobody is given tells nothing of a browser.
    others = [each for each in others if token or each.reply.answer != "unknown"]
    replies: dict[str, tuple[int | None, ProbeReply]] = {
        each.page.url or site.capture.origin: (each.page.status, each.reply)
        for each in (first, *others)
    }
    allowed = {
        url: rules.allowed(url, token) if token and rules is not None else None for url in replies
    }
    answers = {url: replies[url][1].answer for url in replies if allowed[url] is not False}
    url = min(answers, key=lambda at: _WORST_FIRST.index(answers[at]), default=next(iter(replies)))
    status, reply = replies[url]
    served = [at for at in answers if answers[at] in ("served", "redirected")]
    is_local = reply.answer != "served" and "served" in answers.values()
    return ProbeResult(
        token=token,
        allowed=allowed[url],
        status=status,
        answer=reply.answer,
        detail=reply.detail + f" on {path_shown(url)}" * is_local,
        url=url,
        robots_answer=answer_of(probe.robots, own.is_known, robots_of(site, browser).is_known),
        robots_detail=detail_of(probe.robots),
        served_urls=served,
        refused_urls=[at for at in answers if answers[at] in TURNED_AWAY],
        charged=reply.charged,
        price=reply.price,
        noindex=reply.noindex,
        firewall=next(filter(None, (each.firewall for _, each in replies.values())), None),
    )


def _reply(
    site: Site, token: str | None, page: Capture, whole: Capture, browser: Capture
) -> ProbeReply:
    """The answer, as a refusal if the crawler alone is sent to another text or gets noindex."""
    reply = answer_to(page, browser)
    if reply.answer not in ("served", "redirected") or not was_served(browser):
        return reply
    if whole is browser or is_copy(page, browser):
        return reply
    if reply.answer == "redirected" and not browser.redirects:
        given, usual_text = (facts_of(each).content.prose for each in (page, browser))
        if 2 * len(given & usual_text) < len(usual_text):
            return ProbeReply("refused", reply.detail)
    reader = next((x for x in readers(site) if (x.token, x.use) == (token, "search")), None)
    if reader is None or reply.answer != "served":
        return reply
    own, usual = (closes_page(site, reader, facts_of(each)) for each in (page, browser))
    if own and not usual:
        detail = f"{reply.detail}, with a noindex that a browser does not get"
        return ProbeReply("refused", detail, noindex=True)
    return reply


def browser_probe(site: Site) -> Probe | None:
    return next((probe for probe in site.capture.probes if probe.token is None), None)


def robots_of(site: Site, probe: Probe) -> RobotsTxt:
    """The file that this User-Agent was given."""
    usual = site.capture.robots
    logged = site.capture.logged.get(probe.token or "")
    is_overruled = logged is not None and logged.served and probe.robots.status in _DENIALS
    if site.robots_txt.is_known and (is_overruled or _same_answer(probe.robots, usual)):
        return site.robots_txt
    return read_capture(probe.robots, registry=site.registry)


def usual_robots(site: Site) -> ParsedFile | None:
    """The file that the audit was given or, failing that, a browser."""
    if site.robots_txt.is_known:
        return site.robots
    browser = browser_probe(site)
    robots_txt = robots_of(site, browser) if browser else site.robots_txt
    return robots_txt.robots if robots_txt.is_known else None


def tokens_of(rows: list[ProbeResult]) -> list[str]:
    return [row.token for row in rows if row.token]


def urls_of(rows: list[ProbeResult]) -> list[str]:
    """The pages on which the rows got their answers."""
    return list(dict.fromkeys(url for row in rows for url in row.refused_urls or [row.url]))


def pages_named(urls: list[str]) -> str:
    return listed(("the home page" if path == "/" else path for path in map(path_shown, urls)), 3)


def evidence_of(rows: list[ProbeResult], *, of_robots: bool = False) -> list[str]:
    """A line for each distinct answer."""
    by_detail: dict[str, list[str]] = {}
    for row in rows:
        detail = row.robots_detail if of_robots else row.detail
        by_detail.setdefault(detail, []).append(row.token or "a browser")
    return [f"As {listed(names, 8)}: {detail}" for detail, names in by_detail.items()]


def _same_answer(one: Capture, other: Capture) -> bool:
    return (one.status, one.body) == (other.status, other.body) and challenge_in(one) is None
