"""What a site's own data says that crawlers lose, and how an audit's report departs from it."""

from dataclasses import dataclass

# Stated here and not read from the registry, so that the truth owes nothing to the product.
RENDER = {"Apple", "Google", "Microsoft"}
HONOUR_NOINDEX = {"Amazon", "Apple", "Google", "Microsoft"}
VENDORS = ("Amazon", "Anthropic", "Apple", "Google", "Microsoft", "OpenAI", "Perplexity")

TOLERANCE = 0.10
LEAST_SOUND_REACH = 0.95
LEAST_REACH_FOR_AN_A = 0.75


@dataclass(frozen=True)
class RealSite:
    """A running site, with counts of its pages. No page has two faults."""

    url: str
    pages: int
    closed: int = 0  # to every crawler, at any stage
    noindex: int = 0
    scripted: int = 0  # empty without JavaScript

    def reach(self, vendor):
        lost = self.closed
        lost += self.noindex if vendor in HONOUR_NOINDEX else 0
        lost += self.scripted if vendor not in RENDER else 0
        return 1 - lost / self.pages

    @property
    def is_sound(self):
        return not (self.closed or self.noindex or self.scripted)


def search_shares(report):
    shares = {row.vendor: row.share for row in report.reach if row.use == "search"}
    return {vendor: shares[vendor] for vendor in VENDORS}


def mistakes(site, report):
    """Each way in which the report of an audit is wrong about the site, in words."""
    tolerance = 1 - LEAST_SOUND_REACH if site.is_sound else TOLERANCE
    for vendor, share in search_shares(report).items():
        truth = site.reach(vendor)
        if share is None:
            yield f"{vendor}'s reach is unknown, not {truth:.0%}"
        elif abs(share - truth) > tolerance:
            yield f"{vendor}'s reach is {share:.0%}, not {truth:.0%}"
    letter = report.grade and report.grade.letter
    if site.is_sound and letter != "A":
        yield f"a sound site is graded {letter}"
    if site.reach("Google") < LEAST_REACH_FOR_AN_A and letter == "A":
        yield f"an A, though Google can use {site.reach('Google'):.0%} of the pages"
