"""The CDN or firewall in front of a site, as its headers and denials show it."""

from importlib.resources import files

from botstance.registry.toml_files import read_table
from botstance.site.parsed_site import Site, per_site

CDNS = read_table(str(files("botstance.registry") / "cdn_consoles.toml"))
SIGN_HEADERS = frozenset(name for cdn in CDNS.values() for name, _ in cdn["signs"])
# A longer answer is a page of the site's, which may well name its plugins.
_LONGEST_DENIAL = 64 * 1024


@per_site
def cdn_of(site: Site) -> str | None:
    """The name of the first CDN or firewall that shows in the site's own answers."""
    capture = site.capture
    answers = [*capture.pages[:1], *(x.page for x in capture.probes)]
    answers += [each.page for each in capture.section_probes]
    # A robots.txt may be kept on another host.
    answers += [] if capture.robots.redirects else [capture.robots]
    headers = {(name.lower(), value.lower()) for each in answers for name, value in each.headers}
    denials = {each.body[:_LONGEST_DENIAL].lower() for each in answers if (each.status or 0) >= 400}
    for name, cdn in CDNS.items():
        signs, marks = cdn["signs"], cdn.get("pages", ())
        if any(key == sign and part in value for sign, part in signs for key, value in headers):
            return name
        if any(mark.encode() in body for mark in marks for body in denials):
            return name
    return None
