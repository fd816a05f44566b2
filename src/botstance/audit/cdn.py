"""The CDN in front of a site, and where its owner decides which crawlers get in."""

from botstance._util.wording import listed
from botstance.audit.snippets import steps_snippet
from botstance.findings.problem import Snippet
from botstance.site.contents import Site, per_site
from botstance.site.firewalls import CDNS, cdn_in

_OWN_SERVER = {
    "look": "Search the server's configuration, .htaccess and security plugins for the names.",
    "change": "Take the names out of each rule that tests User-Agent, then reload the server.",
}


@per_site
def cdn_of(site: Site) -> str | None:
    """The name of the CDN or firewall, by the site's own answers."""
    capture = site.capture
    answers = [*capture.pages[:1], *(probe.page for probe in capture.probes)]
    # A robots.txt may be kept on another host.
    answers += [] if capture.robots.redirects else [capture.robots]
    return cdn_in([*answers, *(probe.page for probe in capture.section_probes)])


def caveat(cdn: str | None) -> str:
    """What a refused probe does not prove."""
    where = f"The site is behind {cdn}." if cdn else "No CDN shows in the headers."
    return (
        f"{where} A CDN or firewall that verifies crawlers' addresses may deny this probe and "
        "admit the real bot."
    )


def steps_to_admit(cdn: str | None, tokens: list[str]) -> Snippet:
    place = CDNS[cdn] if cdn else _OWN_SERVER
    steps = [
        f"Check your access log. If verified requests from {listed(tokens, 8)} "
        "get HTTP 200, only forgeries are denied and nothing needs to change.",
        place["look"],
        place["change"],
        *([place["beware"]] if "beware" in place else []),
        "Leave /robots.txt open to every client, even those that you refuse.",
    ]
    return _steps(cdn, steps)


def steps_to_stop_charging(cdn: str | None, tokens: list[str]) -> Snippet:
    place = CDNS[cdn] if cdn else _OWN_SERVER
    change = place.get("charges", "Exempt them from the rule or service that answers HTTP 402.")
    return _steps(cdn, [f"Decide which of {listed(tokens, 8)} may crawl for free.", change])


def _steps(cdn: str | None, steps: list[str]) -> Snippet:
    return steps_snippet(f"In {cdn}" if cdn else "On your web server", steps)
