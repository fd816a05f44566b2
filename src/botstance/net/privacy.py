"""What a store or a saved audit may hold of a capture. Both are made to be passed on."""

import re
from hashlib import sha256

from msgspec.structs import replace

from botstance._util.patterns import regex
from botstance.stance.capture import Capture, Headers, Redirect
from botstance.stance.error_pages import CHALLENGE_HEADERS

MASK = "***"
# These speak of the file. Any other may speak of who fetched it, or let a stranger pass for them.
KEPT_HEADERS = frozenset(
    {
        *("age", "cache-control", "expires", "retry-after", "vary"),
        *("date", "etag", "last-modified"),
        *("content-encoding", "content-language", "content-length", "content-type", "server"),
        *("link", "location", "x-robots-tag", "crawler-price"),
        *("content-signal", "content-usage", "tdm-policy", "tdm-reservation"),
        # A revisit record's references, by which a later run may find its original.
        *("warc-payload-digest", "warc-refers-to", "warc-refers-to-date"),
        "warc-refers-to-target-uri",
        *CHALLENGE_HEADERS,
    }
)
# Of headers that are stored already, only those are removed that are known to tell such things.
_PRIVATE_HEADER = regex(
    r"cookie|auth|token|session|secret|key|csrf|xsrf|forwarded|client|remote|user|visitor|geo|\bip\b"
)
_URL_HEADERS = frozenset({"link", "location", "tdm-policy", "warc-refers-to-target-uri"})
# Their presence is the sign, and their values are the visitor's own.
_TICKETS = frozenset({"x-vercel-challenge-token"})
_REWRITTEN = _URL_HEADERS | _TICKETS
# A shorter value, such as a language, is a word of the page too.
_SHORTEST_SECRET = 6
_USER = regex(r"(?<=//)[^/?#\s]*@")
# A mistyped URL's password may hold any character, and need not follow a scheme.
_ANY_USER = regex(r"(?<![^\s'\"])([a-zA-Z][a-zA-Z0-9+.-]*://)?[^\s'\"]\S*@")
_PARAMETERS = regex(r"[?#][^\s>'\"]+|;[\w.-]+=[^\s>'\"]+")
_LOCAL = regex(r"[/\\]|[a-zA-Z]:[/\\](?!/)|(?:file|local)://")
_VALUE = regex(r"(?<==)[^&]+|(?<=[?&#])[^&=]+(?![^&])")


def source_key(place: str) -> str:
    """What a source is known by in a later run, in place of its path."""
    return sha256(place.encode(errors="backslashreplace")).hexdigest()[:16]


def public_name(place: str, taken: set[str]) -> str:
    """A source's name without its folders, numbered if it is `taken`. It is added to those."""
    name = base = (
        re.split(r"/|\\(?!x[89a-f][0-9a-f])", place)[-1] or "/" if _LOCAL.match(place) else place
    )
    # Counting from 2 each time would take long for thousands of files of one name.
    number = 2 if f"{base} (9)" not in taken else len(taken)
    while name in taken:
        name, number = f"{base} ({number})", number + 1
    taken.add(name)
    return name


def public_url(url: str) -> str:
    """The URL without its user and password, and with its parameters' values masked."""
    return _masked(_USER.sub("", url) if "@" in url else url)


def public_text(text: str) -> str:
    """The same for a message or a bad row, which may quote a URL or something like one."""
    return _masked(_ANY_USER.sub(rf"\1{MASK}@", text) if "@" in text else text)


def public_cell(text: str) -> str:
    """A list's cell, without the user and password of any URL in it."""
    return _USER.sub("", text) if "@" in text else text


def public_headers(headers: Headers, is_stored: bool = False) -> Headers:
    return tuple(
        [
            (name, _public_value(key, value) if key in _REWRITTEN else value)
            for name, value in headers
            if (key := name.lower()) in KEPT_HEADERS
            or (is_stored and not _PRIVATE_HEADER.search(key))
        ]
    )


def public_capture(capture: Capture, is_stored: bool = False) -> Capture:
    """The capture as it is stored, which is judged as the whole one is.

    The URL that was asked for stays whole. Those that a server redirected to may carry a session.
    """
    if capture.headers:
        capture = replace(capture, headers=public_headers(capture.headers, is_stored))
    if not (capture.redirects or capture.detail):
        return capture
    final = capture.final_url
    return replace(
        capture,
        final_url=public_url(final) if final and capture.redirects else final,
        redirects=tuple(Redirect(public_url(hop.url), hop.status) for hop in capture.redirects),
        detail=public_text(capture.detail),
    )


def without_parameters(capture: Capture, from_the_start: bool) -> Capture:
    """The capture with the values in its later URLs masked, also where its body repeats them."""
    urls = [hop.url for hop in capture.redirects if hop.url != capture.url]
    urls.append(capture.final_url or "")
    body = capture.body
    for parameters in _PARAMETERS.findall(" ".join(urls)):
        for value in _VALUE.findall(parameters):
            if len(value) >= _SHORTEST_SECRET and value not in (capture.url or ""):
                body = body.replace(value.encode(errors="replace"), MASK.encode())
    first = public_url(capture.url) if capture.url and from_the_start else capture.url
    return replace(
        capture,
        body=body,
        url=first,
        final_url=capture.final_url and public_url(capture.final_url),
        redirects=tuple(Redirect(public_url(hop.url), hop.status) for hop in capture.redirects),
        detail=public_text(capture.detail),
    )


def _public_value(name: str, value: str) -> str:
    if name == "link":
        return re.sub(r"<[^<>]*>", lambda target: public_url(target[0]), value)
    return MASK if name in _TICKETS else public_url(value)


def _masked(text: str) -> str:
    return _PARAMETERS.sub(lambda found: _VALUE.sub(MASK, found[0]), text)
