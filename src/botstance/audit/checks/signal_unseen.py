"""A crawler cannot see the tag that is meant for it.

A page's signal addresses a crawler that robots.txt keeps from fetching the page. It is a warning
when no crawler that reads the signal can see it, and a note when some can.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.page_signals import NOINDEX, outcomes, own_pages, readers
from botstance.audit.snippets import allow_snippets, blocking_rules, quoted_rules
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "warning"
WHY = "A crawler must fetch a page to see its tags, so this one never learns what you ask of it."


def check(site: Site) -> Iterator[Problem]:
    # By whether any crawler sees the signal: the page, the signal and who does not.
    cases: dict[bool, list[tuple[str, str, str]]] = {}
    for page in own_pages(site):
        heard = [
            (reader, each) for reader in readers(site) for each in outcomes(site, reader, page)
        ]
        seen = {each.directive for _, each in heard if each.effect in ("closes", "limits", "opens")}
        for reader, each in heard:
            if each.effect == "unseen":
                case = page.url, each.signal.name, reader.token
                cases.setdefault(each.directive in seen, []).append(case)
    for is_seen, found in cases.items():
        urls, names, tokens = (list(dict.fromkeys(column)) for column in zip(*found, strict=True))
        rules = blocking_rules(site, dict.fromkeys((url, token) for url, _, token in found))
        yield Problem(
            message=f"{listed(tokens)} cannot see {listed(names)} on {paths_shown(urls)}, "
            "because robots.txt forbids fetching the page."
            + " A URL that is linked can stay in a search index."
            * (NOINDEX in names),
            fix="Let those crawlers fetch the page, or rely on robots.txt and remove the tag.",
            urls=urls,
            tokens=tokens,
            lines=[rule.line for rule in rules],
            evidence=quoted_rules(rules),
            snippets=[] if is_seen else allow_snippets(rules),
            severity="note" if is_seen else None,
        )
