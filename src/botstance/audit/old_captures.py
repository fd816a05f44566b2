"""What the audit does differently for a capture that an earlier version saved.

Those drew an `even` sample: as many pages from each folder, from few sitemaps, and of the pages
that led to one address only the first. They are judged by today's method, with these allowances.
"""

from botstance.site.capture import SiteCapture
from botstance.site.inventory import inventory_of
from botstance.site.parsed_site import Site

_EVEN_SAMPLE_SIZE = 20


def dropped_share(site: Site) -> float:
    """The share of the sample that was drawn and not kept, by which the bounds widen."""
    if not _is_even_sample_of_sitemaps(site):
        return 0
    return max(0, 1 - len(site.capture.pages) / min(_EVEN_SAMPLE_SIZE, inventory_of(site).known))


def missed_most_sitemaps(site: Site) -> bool:
    """Whether it read too few for a grade. Today's visit reads some of each series."""
    return _is_even_sample_of_sitemaps(site) and inventory_of(site).beyond > 0.5


def methods_differ(old: SiteCapture, new: SiteCapture) -> bool:
    """Whether one capture could see problems that the other could not."""
    return (old.sampling == "even") != (new.sampling == "even")


def _is_even_sample_of_sitemaps(site: Site) -> bool:
    return site.capture.sampling == "even" and inventory_of(site).source == "sitemaps"
