"""The server does not stop a crawler that robots.txt blocks.

This is normal: robots.txt is a request, and a crawler that obeys it never asks for the page. It
matters only for those that make no such promise, which a server rule can deny.
`botstance apply --export` writes such rules, and `botstance logs` shows who obeys.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.probe_results import evidence_of, probe_table, tokens_of
from botstance.findings.problem import Problem
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site

SEVERITY = "note"
WHY = (
    "robots.txt is a request, not a lock. A crawler that chooses to ignore it still gets your "
    "pages."
)


def check(site: Site) -> Iterator[Problem]:
    rows = [row for row in probe_table(site) if row.allowed is False and row.answer == "served"]
    if not rows:
        return
    tokens = tokens_of(rows)
    message = (
        f"robots.txt blocks {listed(tokens, 5)}, and the server still gives the page to a "
        "request under such a name. That is normal: robots.txt only asks."
    )
    if cdn := cdn_of(site):
        message += f" {cdn} may still stop the real bot by its address."
    fix = "Nothing is needed: the vendors say that these obey. Your access log shows if they do."
    known = filter(None, map(site.registry.token, tokens))
    if unbound := [token.token for token in known if token.obeys != "yes"]:
        fix = (
            f"There is no promise to obey for {listed(unbound, 5)}. A rule "
            f"{f'in {cdn}' if cdn else 'on your server'} can turn such crawlers away."
        )
    yield Problem(
        message=message, fix=fix, urls=[rows[0].url], evidence=evidence_of(rows), tokens=tokens
    )
