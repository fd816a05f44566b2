"""robots.txt blocks search engines.

The home page, or all but a few paths, are blocked for Googlebot, bingbot or Applebot. A public site
is taken to want them. If yours does not, say so with a policy that refuses search.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.coverage import ANY_PATH, known_shares
from botstance.audit.grading.weights import CLASSIC_SEARCH
from botstance.audit.reach.wishes import is_wanted
from botstance.audit.snippets import blocking_rules
from botstance.findings.problem import Label, Problem
from botstance.site.contents import Site

SEVERITY = "error"
WHY = (
    "A search engine that may not crawl the site cannot list its pages or cite them in AI answers. "
    "The rule is often left over from building the site."
)


def check(site: Site) -> Iterator[Problem]:
    if not site.robots_txt.is_known:
        return
    closed: dict[str, str] = {}
    for token in (each for each in CLASSIC_SEARCH if is_wanted(site, each)):
        path = next((p for p in ("/", ANY_PATH) if not site.robots.allowed(p, token)), None)
        # An allowlist that opens every known page shuts nobody out.
        if path and not all(site.robots.allowed(url, token) for url in known_shares(site)):
            closed[token] = path
    if closed:
        levels = {site.judge.level(site.registry[token]) for token in closed}
        part = "all but some paths" if "closed-except" in levels else "the home page"
        rules = blocking_rules(site, [(path, token) for token, path in closed.items()])
        yield Problem(
            message=f"robots.txt blocks {'the whole site' if 'closed' in levels else part} for "
            f"{listed(closed)}, so search cannot read what is there.",
            fix="Let search engines in or, if the site is not meant to be found, say so in "
            "the audit's policy.",
            labels=[Label(rule.line, "this blocks them") for rule in rules],
            witness=next(iter(closed.values())),
            tokens=list(closed),
        )
