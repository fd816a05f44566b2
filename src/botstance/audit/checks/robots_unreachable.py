"""robots.txt cannot be fetched.

robots.txt cannot be read, by this audit or by a crawler that is let in. RFC 9309 tells a crawler to
take a server error as "everything is disallowed", and lets it take 401 or 403 as "everything is
allowed". Either way the file's own rules count for nothing. A file that is simply absent is not
reported.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.audit.probe_results import evidence_of, probe_table, tokens_of, usual_robots
from botstance.audit.snippets import probe_caveat, server_steps, steps_to_admit
from botstance.findings.problem import Problem
from botstance.site.cdn import cdn_of
from botstance.site.parsed_site import Site
from botstance.stance.capture import Failure

SEVERITY = "warning"
WHY = (
    "Without the file, a crawler either stays away from the whole site or takes all of it. Your "
    "own rules count for nothing."
)


def check(site: Site) -> Iterator[Problem]:
    url = f"{site.capture.origin}/robots.txt"
    cdn = cdn_of(site)
    if not site.robots_txt.is_known:
        judgement = site.robots_txt.judgement
        message = f"robots.txt could not be read ({judgement.reason}). {judgement.advice}"
        if usual_robots(site) is not None:
            message += " A browser's User-Agent does get an answer."
        if judgement.outcome == "refused":
            message += f" {probe_caveat(cdn)}"
        steps = [
            f"Request {url} from outside your network, and see which layer answers.",
            "Exempt /robots.txt from logins, rate limits and bot rules.",
            "Serve it as a static file, so that it outlasts a fault of the application.",
        ]
        fix = "Answer every request for /robots.txt with HTTP 200, or 404 if you have no rules."
        if site.capture.robots.failure is Failure.BAD_RESPONSE:
            fix = "Mend the server's reply for /robots.txt, which breaks the rules of HTTP."
        yield Problem(
            message=message,
            fix=fix,
            urls=[url],
            evidence=[judgement.reason],
            snippets=[server_steps(cdn, steps)],
        )
    # A crawler that is refused the pages too has no use for the file.
    rows = [
        row
        for row in probe_table(site)
        if row.robots_answer in ("refused", "challenged")
        and (row.answer == "served" or row.served_urls)
    ]
    if tokens := tokens_of(rows):
        yield Problem(
            message=f"The server gives {listed(tokens, 5)} the page but not robots.txt, so its "
            f"rules go unread. {probe_caveat(cdn)}",
            fix="Serve /robots.txt to every client.",
            urls=[url],
            evidence=evidence_of(rows, of_robots=True),
            tokens=tokens,
            snippets=[steps_to_admit(cdn, tokens)],
        )
