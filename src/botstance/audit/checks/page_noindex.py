"""Pages tell search engines not to list them.

`noindex` or `none`, in a meta tag or an `X-Robots-Tag` header, is on the home page or on pages that
the site wants found. On a page that no sitemap lists, such as a cart, it is taken as meant, unless
such pages far outnumber the listed ones. So it is under a policy that refuses search.
"""

from collections.abc import Iterator

from botstance._util.wording import counted
from botstance.audit.delisting import delisting_problems
from botstance.audit.page_signals import is_noindex
from botstance.audit.reach.wishes import is_refused
from botstance.findings.problem import Problem
from botstance.registry.model import CLASSIC_SEARCH
from botstance.site.contents import Site, facts_of
from botstance.site.flaws import pages_read
from botstance.site.inventory import OUTNUMBERING, inventory_of, unlisted_paths
from botstance.site.urls import paths_shown

SEVERITY = "error"
WHY = (
    "A page with this tag is dropped from search results, and from the AI answers that draw on "
    "them. It is often left over from building the site."
)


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
