"""The CDNs and firewalls that can be told by their answers."""

from collections.abc import Iterable
from importlib.resources import files

from botstance.registry.tables import read_table
from botstance.stance.capture import Capture

CDNS = read_table(str(files("botstance.registry") / "cdn_consoles.toml"))
SIGN_HEADERS = frozenset(name for cdn in CDNS.values() for name, _ in cdn["signs"])
# A longer answer is a page of the site's, which may well name its plugins.
_LONGEST_DENIAL = 64 * 1024


def cdn_in(answers: Iterable[Capture]) -> str | None:
    """The name of the first CDN or firewall that shows in one of the answers."""
    answers = list(answers)
    headers = {(name.lower(), value.lower()) for each in answers for name, value in each.headers}
    denials = {each.body[:_LONGEST_DENIAL].lower() for each in answers if (each.status or 0) >= 400}
    for name, cdn in CDNS.items():
        signs, marks = cdn["signs"], cdn.get("pages", ())
        if any(key == sign and part in value for sign, part in signs for key, value in headers):
            return name
        if any(mark.encode() in body for mark in marks for body in denials):
            return name
    return None
