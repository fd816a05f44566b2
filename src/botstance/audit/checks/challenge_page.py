"""A crawler that you allow gets a bot challenge.

Crawlers do not solve challenges, so this denies them, whatever the status. When the browser's
probe is challenged too, it is a note: the defence may know the real crawlers by their addresses,
and what they get is unknown.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.probe_results import (
    browser_probe,
    evidence_of,
    pages_named,
    probe_table,
    tokens_of,
    urls_of,
)
from botstance.audit.snippets import probe_caveat, steps_to_admit
from botstance.findings.problem import Problem
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site
from botstance.stance.error_pages import challenge_in

SEVERITY = "warning"
WHY = (
    "Crawlers cannot pass an are-you-human test, so they never see the page and cannot list or "
    "cite it."
)


def check(site: Site) -> Iterator[Problem]:
    table = probe_table(site)
    cdn = cdn_of(site)
    browser = browser_probe(site)
    if rows := [row for row in table if row.allowed and row.answer == "challenged"]:
        tokens = tokens_of(rows)
        yield Problem(
            message=f"robots.txt allows {listed(tokens, 5)}, but the server answers with a bot "
            f"challenge on {pages_named(urls_of(rows))}, which no crawler solves. "
            + probe_caveat(cdn),
            fix="Exempt the real crawlers from the challenge or, if you mean to refuse them, say "
            "so in robots.txt too.",
            urls=urls_of(rows),
            evidence=evidence_of(rows),
            tokens=tokens,
            snippets=[steps_to_admit(cdn, tokens)],
        )
    elif browser and challenge_in(browser.page):
        tokens = tokens_of([row for row in table if row.allowed and row.answer == "unknown"])
        yield Problem(
            message="Even a browser's User-Agent gets a bot challenge, so what crawlers get is "
            f"unknown. {probe_caveat(cdn)}",
            fix="Check that verified crawlers are exempt, and exempt your own address to audit "
            "again.",
            urls=[table[0].url],
            evidence=evidence_of(table[:1]),
            tokens=tokens,
            snippets=[steps_to_admit(cdn, tokens)] if tokens else [],
            severity="note",
        )
