"""Some crawlers get a different robots.txt.

What you see in a browser, and what this report judges, is then not what those crawlers obey. Files
are compared by their effect on every path, so comments and order do not count. It is a note when
the difference touches only rules that the recipient does not read.
"""

from collections.abc import Iterator

from botstance._util.wording import listed, shortened
from botstance.audit.probe_results import probe_table, robots_of, usual_robots
from botstance.audit.snippets import server_steps
from botstance.findings.problem import Problem
from botstance.registry import USAGE_TOKEN
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site
from botstance.stance.changes import Change, changes
from botstance.stance.parsed import ParsedFile

SEVERITY = "warning"
WHY = "The rules that you see and approve are not the ones that these crawlers follow."


def check(site: Site) -> Iterator[Problem]:
    usual = usual_robots(site)
    if usual is None:
        return
    variants: dict[bytes, tuple[ParsedFile, list[str | None]]] = {}
    # An error for every URL is one refusal, and not also a missing file.
    shut_out = {row.token for row in probe_table(site) if row.answer == "refused"}
    for probe in site.capture.probes:
        served = robots_of(site, probe)
        if probe.token in shut_out and served.judgement.outcome != "parsed":
            continue
        body = served.robots.source.body
        if served.is_known and body != usual.source.body:
            variants.setdefault(body, (served.robots, []))[1].append(probe.token)
    # A timestamp in a comment makes every copy distinct, so group them again by effect.
    effects: dict[tuple[Change, ...], list[str | None]] = {}
    for robots, recipients in variants.values():
        if found := tuple(each for each in changes(usual, robots) if each.witness):
            effects.setdefault(found, []).extend(recipients)
    for found, recipients in effects.items():
        yield _problem(site, found, recipients)


def _problem(site: Site, found: tuple[Change, ...], recipients: list[str | None]) -> Problem:
    tokens = [token for token in recipients if token]
    read = {name for token in tokens for name in _read_by(site, token)}
    felt = [each for each in found if each.token in read or None in recipients]
    cdn = cdn_of(site)
    where = f", on your server or in {cdn}" if cdn else ""
    steps = [
        f"Find the rule that chooses /robots.txt by User-Agent{where}, and remove it.",
        "Put each crawler's rules in its own User-agent group of the one file.",
        "Purge /robots.txt from every cache.",
    ]
    names = listed([token or "a browser" for token in recipients], 5)
    return Problem(
        message=f"The server gives {names} a robots.txt with other rules than the one judged here.",
        fix="Serve one robots.txt to every client.",
        urls=[f"{site.capture.origin}/robots.txt"],
        evidence=[
            f"Their copy {'allows' if each.after else 'disallows'} "
            f"{shortened(each.witness or '')} for {each.token}; the usual one does not"
            for each in (felt or found)[:5]
        ],
        tokens=tokens,
        snippets=[server_steps(None, steps)],
        severity=None if felt else "note",
    )


def _read_by(site: Site, crawler: str) -> list[str]:
    """The crawler's own token, and the controls that its vendor reads from the same copy."""
    token = site.registry.token(crawler)
    vendor = site.registry.vendor(token.vendor) if token else None
    if vendor is None:
        return [crawler]
    controls = [each.token for each in vendor.tokens if not each.crawls]
    return [crawler, *controls, *([USAGE_TOKEN] if vendor.usage_token else [])]
