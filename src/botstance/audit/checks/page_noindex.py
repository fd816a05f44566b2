"""Pages tell search engines not to list them.

`noindex` or `none`, in a meta tag or an `X-Robots-Tag` header, is on the home page or on pages that
the site wants found. On a page that no sitemap lists, such as a cart, it is taken as meant, unless
such pages far outnumber the listed ones. So it is under a policy that refuses search.
"""

from collections.abc import Iterator

from botstance._util.wording import counted, listed, shortened
from botstance.audit.page_signals import NOINDEX, is_noindex, signal_name
from botstance.audit.reach.lost_pages import lost_to
from botstance.audit.reach.table import TENTH
from botstance.audit.reach.wishes import is_refused
from botstance.audit.snippets import steps_snippet
from botstance.findings.problem import Problem
from botstance.registry.model import CLASSIC_SEARCH
from botstance.signals.page_facts import Directive
from botstance.site.broken_pages import pages_read
from botstance.site.inventory import OUTNUMBERING, inventory_of, unlisted_paths
from botstance.site.parsed_site import Site, facts_of
from botstance.site.urls import path_shown, paths_shown

SEVERITY = "error"
WHY = (
    "A page with this tag is dropped from search results, and from the AI answers that draw on "
    "them. It is often left over from building the site."
)
_STEPS = {
    "meta": "In the pages' HTML, take {} out of the robots meta tag. An SEO plugin or a setting "
    "of the publishing system often writes it.",
    "header": "In the settings of the server or CDN, take {} out of the X-Robots-Tag header.",
}


def check(site: Site) -> Iterator[Problem]:
    yield from delisting_problems(site, "page-noindex", "A noindex tag", "Remove the noindex tag")
    unlisted, pages = unlisted_paths(site), pages_read(site)
    if (
        is_refused(site, CLASSIC_SEARCH[0])
        or len(unlisted) < OUTNUMBERING * inventory_of(site).size
    ):
        return
    read = [facts_of(pages[path]) for path in unlisted if path in pages]
    if len(read) > 2 and all(map(is_noindex, read)):
        urls = [page.url for page in read]
        yield Problem(
            message=f"The site links {counted(len(unlisted), 'page')} that no sitemap lists, far "
            f"more than are listed, and each that was read has a noindex tag: {paths_shown(urls)}.",
            fix="If those pages are meant to be found, remove the tag and list them again.",
            urls=urls,
            severity="warning",
        )


def delisting_problems(site: Site, rule: str, cause: str, remedy: str) -> Iterator[Problem]:
    """The findings for a tag that takes pages out of search, with the steps that remove it."""
    origin, day = site.capture.origin, site.judge.as_of
    for lost in lost_to(site, rule):
        has_home = f"{origin}/" in lost.urls
        # Pages that no sitemap lists, such as a basket, are no part of the reach.
        is_aside = not (lost.share or has_home)
        if is_aside and NOINDEX in lost.details:
            continue
        pages = {url: pages_read(site).get(url.removeprefix(origin)) for url in lost.urls}
        tags = [
            (url, each)
            for url, page in pages.items()
            for each in (facts_of(page).directives if page else ())
            if (signal_name(each) == NOINDEX if NOINDEX in lost.details else each.has_expired(day))
        ]
        steps = [
            step.format(listed((f'"{name}"' for name in names), 2))
            for carrier, step in _STEPS.items()
            if (
                names := {
                    shortened(x.name.split(":")[0]): 0 for _, x in tags if x.carrier == carrier
                }
            )
        ]
        is_wide = lost.share >= TENTH or has_home
        yield Problem(
            message=f"{cause} keeps {lost.where} out of {listed(lost.products, 4)}.",
            fix=f"{remedy}.",
            urls=lost.urls,
            tokens=lost.tokens,
            evidence=[_quoted(url, each) for url, each in tags],
            snippets=[steps_snippet(f"For {paths_shown(lost.urls)}", steps)] if steps else [],
            severity=None if is_wide else "note" if is_aside else "warning",
        )


def _quoted(url: str, said: Directive) -> str:
    place = "an X-Robots-Tag header" if said.carrier == "header" else "a robots meta tag"
    scope = f" for {said.scope}" * bool(said.scope)
    return f'{path_shown(url)} has "{shortened(said.name)}" in {place}{scope}'
