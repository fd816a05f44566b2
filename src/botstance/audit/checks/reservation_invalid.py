"""Crawlers cannot read a rights notice.

tdmrep.json must be an array, and `tdm-reservation` must be 0 or 1: anything else counts as unset.
An RSL licence must be well-formed XML in the RSL namespace, at the URL that the site gives.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.audit.reservation_scopes import tdmrep_snippets
from botstance.findings.problem import Problem, Snippet
from botstance.signals.preferences import SYNTAX_OF_KEY, read_declaration
from botstance.signals.tdmrep_and_ai_txt import reserved_by
from botstance.site.parsed_site import Site, outcome_of
from botstance.site.reservations import licences, tdm_file

SEVERITY = "warning"
WHY = "A notice that machines cannot read may not count as reserving your rights."

_MOST_SHOWN = 5


def check(site: Site) -> Iterator[Problem]:
    url, file = tdm_file(site)
    yield from _problem(
        "tdmrep.json",
        [(url, fault) for fault in file.problems] if file else [],
        'Write an array of entries, each with a "location" and a "tdm-reservation" of 1 (reserved) '
        "or 0. The example reserves the whole site.",
        tdmrep_snippets(site)[:1],
    )
    yield from _problem(
        "tdm-reservation",
        [
            (page.url, f"the {carrier} value '{shortened(value, 40)}' counts as unset")
            for page in site.pages
            for carrier, value in page.tdm_reservation.items()
            if reserved_by(value) is None
        ],
        "Write 1 to reserve text and data mining, or 0 to allow it.",
    )
    yield from _problem(
        "a preference header",
        [
            (page.url, f"in {SYNTAX_OF_KEY[key]}, {shortened(fault, 120)}")
            for page in site.pages
            for key, value in page.preference_headers
            for fault in read_declaration(SYNTAX_OF_KEY[key], value).problems
        ],
        "Write it as in `Content-Signal: ai-train=no` or `Content-Usage: train-ai=n`.",
    )
    yield from _problem(
        "the RSL licence",
        list(_licence_faults(site)),
        "Serve a valid RSL 1.0 document, or remove the reference to it.",
    )


def _licence_faults(site: Site) -> Iterator[tuple[str, str]]:
    for url, _, licence in licences(site):
        yield from ((url, fault) for fault in licence.problems)
    for capture in site.capture.files.get("licence", []):
        if outcome_of(capture) == "absent":
            yield capture.url or "", f"it answers HTTP {capture.status}"


def _problem(
    what: str, faults: list[tuple[str, str]], fix: str, snippets: list[Snippet] | None = None
) -> Iterator[Problem]:
    if faults:
        yield Problem(
            message=f"Crawlers cannot read {what} as written: {faults[0][1]}.",
            fix=fix,
            urls=list(dict.fromkeys(url for url, _ in faults)),
            evidence=[f"{url}: {fault}" for url, fault in faults[:_MOST_SHOWN]],
            snippets=snippets or [],
        )
