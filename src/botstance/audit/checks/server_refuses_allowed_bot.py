"""The server denies a crawler that robots.txt lets in.

The first page, and pages of each part, are requested under each major crawler's User-Agent and
under a browser's. This is reported when the browser gets the page and the crawler gets an error, a
closed connection, a page with next to no text, or a `noindex` that the browser does not get. HTTP
402 asks the crawler to pay, which is a note unless it keeps out a search crawler. A crawler that is
only redirected to the same text is a note. The probe comes from your address, not the vendor's, so
a CDN that verifies addresses may deny it and admit the real bot. With `--logs`, what the verified
crawler got outranks the probe, either way.
"""

from collections.abc import Iterator

from botstance._util.wording import counted, listed
from botstance.audit.probe_results import (
    ProbeResult,
    evidence_of,
    pages_named,
    probe_table,
    tokens_of,
    urls_of,
)
from botstance.audit.reach.table import reach_of
from botstance.audit.snippets import probe_caveat, steps_to_admit, steps_to_stop_charging
from botstance.findings.problem import Problem
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site

SEVERITY = "warning"
WHY = "A crawler that the server denies cannot list or cite your pages, whatever robots.txt says."
_ADMIT = "Let the real crawlers through or, if you mean to refuse them, say so in robots.txt too."


def check(site: Site) -> Iterator[Problem]:
    allowed = [row for row in probe_table(site) if row.allowed]
    cdn = cdn_of(site)
    yield from _in_the_log(site, cdn)
    refused = [
        row for row in allowed if row.answer == "refused" and not (row.charged or row.noindex)
    ]
    redirected = [row for row in allowed if row.answer == "redirected"]
    for rows, what in (
        (refused, "turns {who} away from {pages}, which a browser gets"),
        (redirected, "sends {who} from {pages} to another page than a browser"),
    ):
        if tokens := tokens_of(rows):
            urls = urls_of(rows)
            what = what.format(who="it" if len(tokens) == 1 else "them", pages=pages_named(urls))
            yield Problem(
                message=f"robots.txt allows {listed(tokens, 5)}, but the server {what}. "
                + probe_caveat(cdn),
                fix=_ADMIT,
                urls=urls,
                evidence=evidence_of(rows),
                tokens=tokens,
                snippets=[steps_to_admit(cdn, tokens)],
                severity="note" if rows is redirected else None,
            )
    if hidden := [row for row in allowed if row.noindex]:
        yield Problem(
            message=f"The server sends {listed(tokens_of(hidden), 5)} a noindex on "
            f"{pages_named(urls_of(hidden))}, which a browser does not get.",
            fix="Remove the rule that adds noindex for these crawlers. Look in the server, the CDN "
            "and any service that renders pages for crawlers.",
            urls=urls_of(hidden),
            evidence=evidence_of(hidden),
            tokens=tokens_of(hidden),
        )
    if charged := [row for row in allowed if row.charged]:
        yield _pay_per_crawl(site, charged, cdn)


def _in_the_log(site: Site, cdn: str | None) -> Iterator[Problem]:
    wanted = {row.token for row in reach_of(site) if row.wanted}
    for token, logged in site.capture.logged.items():
        if any(logged.lost.values()):
            urls = [site.capture.origin + path for path in logged.examples]
            last = f", the last on {logged.until:%Y-%m-%d}" if logged.until else ""
            yield Problem(
                message=f"The log shows {counted(logged.denied, 'request')} of the verified "
                f"{token} turned away with HTTP {logged.status} where robots.txt allows it{last}.",
                fix=_ADMIT,
                urls=urls,
                evidence=[f"Denied in the log: {pages_named(urls)}"] if urls else [],
                tokens=[token],
                snippets=[steps_to_admit(cdn, [token])],
                severity=None if token in wanted else "note",
            )


def _pay_per_crawl(site: Site, rows: list[ProbeResult], cdn: str | None) -> Problem:
    tokens, urls = tokens_of(rows), urls_of(rows)
    known = filter(None, map(site.registry.token, tokens))
    searching = [each.token for each in known if "search" in site.registry.uses_of(each)]
    prices = listed(dict.fromkeys(row.price for row in rows if row.price), 3)
    fix = "Nothing is needed if you mean to charge them."
    if searching:
        fix = f"Stop charging {listed(searching, 5)}, unless you mean to leave their search."
    return Problem(
        message=f"The server asks {listed(tokens, 5)} to pay per crawl (HTTP 402, "
        f"{prices or 'no price named'}) for {pages_named(urls)}. A crawler that does not pay gets "
        "nothing, though robots.txt allows it.",
        fix=fix,
        urls=urls,
        evidence=evidence_of(rows),
        tokens=tokens,
        snippets=[steps_to_stop_charging(cdn, searching)] if searching else [],
        severity=None if searching else "note",
    )
