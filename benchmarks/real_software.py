"""Audits of real software: no false alarm as it comes, and the true loss once it is broken."""

import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pytest
from timing import say

import botstance

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from real_sites import dokuwiki, hugo, mediawiki, nextjs, python_manual, wordpress
from real_sites.truth import mistakes, search_shares

PROGRAMS = {
    "WordPress": wordpress,
    "Hugo": hugo,
    "DokuWiki": dokuwiki,
    "MediaWiki": mediawiki,
    "the Python manual": python_manual,
    "Next.js": nextjs,
}
# One that renders and honours noindex, and one that does neither.
SHOWN = ("Google", "OpenAI")


@dataclass
class Audit:
    """A job whose report must agree with the site's own data."""

    name: str
    software: ModuleType
    setup: str

    def run(self):
        try:
            site, report, seconds = self.audit()
        except pytest.skip.Exception as missing:
            return say(f"{self.name}: {missing}", False)
        wrong, shares = list(mistakes(site, report)), search_shares(report)
        figures = ", ".join(
            f"{vendor} {percent(shares[vendor])} (truly {site.reach(vendor):.0%})"
            for vendor in SHOWN
        )
        grade = report.grade.letter if report.grade else "none"
        met = say(f"{self.name}: {figures}, grade {grade}", not wrong)
        print("   " + "; ".join([f"{site.pages} pages, {seconds:.1f} s", *wrong]))
        return met

    def audit(self):
        with (
            tempfile.TemporaryDirectory() as folder,
            self.software.serve(Path(folder), self.setup) as site,
        ):
            start = time.perf_counter()
            report = botstance.run_audit(site.url)
            return site, report, time.perf_counter() - start


def percent(share):
    return "unknown" if share is None else f"{share:.0%}"


def jobs():
    for name, software in PROGRAMS.items():
        for setup in software.SOUND + software.BROKEN:
            yield Audit(f"{name}, {setup}", software, setup)
