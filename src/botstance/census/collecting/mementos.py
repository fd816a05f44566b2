"""A response that a web archive replayed, as the capture that the archive once made."""

import re
from datetime import datetime
from urllib.parse import urljoin

from msgspec.structs import replace

from botstance._util.dates import http_time, stamp_time
from botstance.errors import InputError
from botstance.net.origin import Origin, split_url
from botstance.net.privacy import KEPT_HEADERS
from botstance.stance.capture import REDIRECT_STATUSES, Capture
from botstance.stance.error_pages import CHALLENGE_HEADERS

# Any site could serve such a path, and so speak for another. Only these are believed.
_ARCHIVES = re.compile(
    r"(?:.+\.)?(?:archive\.org|archive-it\.org|arquivo\.pt|webarchive\.org\.uk|webarchive\.loc\.gov"
    r"|webarchive\.nationalarchives\.gov\.uk|archive\.org\.au|vefsafn\.is)|localhost|127\.0\.0\.1"
)
_REPLAY = re.compile(
    r"https?://[^/]+(?:/[^/?]+){0,3}?/(?P<stamp>\d{4,17})(?P<flag>[a-z]{2}_)?/"
    r"(?:(?P<scheme>https?)://?)?(?P<rest>[^/?]+\.[^/?]+/.*)"
)
_ORIGINAL = re.compile(r'<(https?://[^<>]+)>\s*;\s*rel="?original\b')
_SITES_OWN = "x-archive-orig-"


def is_replay(origin: Origin, url: str) -> bool:
    """Whether an archive serves another site's file here. Raises InputError if in doubt."""
    if not (match := _REPLAY.fullmatch(url)):
        return False
    if _ARCHIVES.fullmatch(origin.host):
        return True
    if len(match["stamp"]) == 14 and match["rest"].endswith("/robots.txt"):
        raise InputError(f"{origin.host} replays another site's file, but is no known web archive")
    return False


def archived(replayed: Capture, headers: dict[str, str]) -> tuple[Origin, Capture] | None:
    """The site's own capture, or None if the archive only points to another date (RFC 7089).

    `headers` are all of the response's, by their names in lower case.
    """
    match = _REPLAY.fullmatch(replayed.url or "")
    assert match
    named = _ORIGINAL.search(headers.get("link", ""))
    origin, path = split_url(named[1] if named else original_url(match[0]))
    url, status = origin.url(path), replayed.status
    own = {
        name.removeprefix(_SITES_OWN): text
        for name, text in headers.items()
        if name.startswith(_SITES_OWN)
    }
    is_memento = "memento-datetime" in headers or bool(own)
    if status in REDIRECT_STATUSES:
        # An archive rewrites a Location to its own replay, or else leaves it as the site sent it.
        location = headers.get("location", "")
        replay = urljoin(match[0], location)
        own["location"] = (
            original_url(replay) if _REPLAY.fullmatch(replay) else urljoin(url, location)
        )
        is_same = own["location"] == original_url(match[0])
        if not is_memento and (is_same or "x-archive-redirect-reason" in headers):
            return None
    elif status and status >= 400 and not is_memento:
        raise InputError(f"the archive gave no capture of {url}, but its own HTTP {status}")
    elif status == 200 and not match["flag"] and "html" in headers.get("content-type", ""):
        raise InputError(f"{url} is inside the archive's own page; put id_ after its timestamp")
    # The other headers are the archive's, but for a revisit's references.
    passed_on = ("warc-", "content-type", *CHALLENGE_HEADERS)
    kept = [(x, text) for x, text in replayed.headers if x.lower().startswith(passed_on)]
    kept += [pair for pair in own.items() if pair[0] in KEPT_HEADERS]
    time = _time(match["stamp"], headers.get("memento-datetime"), url)
    return origin, replace(replayed, url=url, final_url=url, headers=tuple(kept), fetched_at=time)


def original_url(url: str) -> str:
    """The site's own URL, if this is a replay's."""
    match = _REPLAY.fullmatch(url)
    return f"{match['scheme'] or 'http'}://{match['rest']}" if match else url


def stamp_in(url: str) -> str:
    """The timestamp of a replay's URL, if it is whole."""
    match = _REPLAY.fullmatch(url)
    return match["stamp"][:14] if match and len(match["stamp"]) >= 14 else ""


def _time(stamp: str, said: str | None, url: str) -> datetime:
    """When the archive made the capture. A short timestamp only asks for the nearest one."""
    time = http_time(said) if said else stamp_time(stamp) if len(stamp) >= 14 else None
    if time is None:
        raise InputError(f"the archive does not say when it captured {url}")
    return time
