"""Pages give an error.

A page that was given, listed or linked is missing, denied to everyone, or ends in a server error or
an endless redirect. A page that goes on past the audit's size limit is a note.
"""

from collections.abc import Iterator

from botstance.audit.reach.lost_pages import lost_to
from botstance.findings.problem import Problem
from botstance.site.parsed_site import Site
from botstance.site.urls import paths_shown

SEVERITY = "warning"
WHY = "A page that crawlers cannot get drops out of search, and no assistant can cite it."


def check(site: Site) -> Iterator[Problem]:
    for lost in lost_to(site, "page-unreachable"):
        yield Problem(
            message=f"Crawlers get {lost.details[0]} for {lost.where}.",
            fix="Restore those pages, or redirect each to the one that replaced it.",
            urls=lost.urls,
        )
    if cut := [page.url for page in site.pages if not page.is_whole]:
        yield Problem(
            message=f"{paths_shown(cut)} could not be read whole, so later tags are unknown.",
            fix="Make those pages smaller, by moving scripts, styles and images into files.",
            urls=cut,
            severity="note",
        )
