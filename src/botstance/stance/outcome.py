"""Decide what a capture amounts to: a file with rules, no file, or no way to know."""

from functools import cache
from typing import Literal, NamedTuple

from msgspec import Struct

from botstance.registry import Registry
from botstance.stance.capture import Capture, Failure
from botstance.stance.error_pages import challenge_in, status_in_page
from botstance.stance.file_format import Format, looks_like_html, sniff
from botstance.stance.parsed import ParsedFile, parse_file

Outcome = Literal["parsed", "html", "empty", "absent", "refused", "unreachable"]
# The outcomes that say nothing of the file.
UNSEEN = ("refused", "unreachable")

# The site, or the address guard, would answer the same way again.
_LASTING = frozenset(
    {
        Failure.BAD_URL,
        Failure.BAD_ENCODING,
        Failure.BAD_REDIRECT,
        Failure.REDIRECT_LOOP,
        Failure.TOO_MANY_REDIRECTS,
        Failure.PRIVATE_ADDRESS,
    }
)


class Judgement(Struct, frozen=True):
    """A capture's outcome, and why."""

    outcome: Outcome
    reason: str
    """The evidence in plain words, such as "HTTP 503"."""
    advice: str = ""
    """For `refused` and `unreachable`: what RFC 9309 tells a crawler to assume."""


_RFC_REDIRECTS = 5
# A proxy's login, a timeout, the wrong connection, too early, too many, and the codes that nginx
# and AWS give to a dropped connection. The same request may well succeed later.
_ABOUT_THE_REQUEST = frozenset([407, 408, 421, 425, 429, 444, 460, 499])

_ASSUME_CLOSED = "RFC 9309 tells a crawler that meets this to assume that everything is blocked."
_ASSUME_OPEN = (
    "RFC 9309 lets a crawler that gets this answer fetch anything, "
    "but other crawlers may be served a file."
)
_SAYS_NOTHING = (
    "RFC 9309 lets a crawler that gets any 4xx fetch anything, but this one says nothing of the "
    "file. Try again later."
)
_RATE_LIMITED = (
    "RFC 9309 lets a crawler that gets HTTP 429 fetch anything; Google treats it as a server "
    "error and stops. Try again later."
)
_NOT_THE_FILE = (
    "RFC 9309 has no rule for this answer: a crawler may take it for a file with no rules, "
    "but other crawlers may be served the real one."
)
_ENDLESS_REDIRECTS = (
    "RFC 9309 lets a crawler give up after five redirects and assume that there is no file."
)
_NOT_FOLLOWED = "RFC 9309 tells a crawler to follow a redirect and obey the file that it finds."
_OUR_FAULT = "The fault is on this side and says nothing about the site. Mend it and try again."

_FAILURES: dict[Failure, tuple[str, str]] = {
    Failure.BAD_URL: ("invalid URL", _ASSUME_CLOSED),
    Failure.DNS: ("DNS lookup failed", _ASSUME_CLOSED),
    Failure.CONNECTION_REFUSED: ("connection refused", _ASSUME_CLOSED),
    Failure.CONNECTION: ("connection failed", _ASSUME_CLOSED),
    Failure.NO_TLS: ("the server does not speak TLS", _ASSUME_CLOSED),
    Failure.TLS: ("TLS handshake failed", _ASSUME_CLOSED),
    Failure.CERTIFICATE: ("invalid TLS certificate", _ASSUME_CLOSED),
    Failure.PROXY: ("proxy failed", _OUR_FAULT),
    Failure.NO_RESOURCES: ("this machine ran out of resources", _OUR_FAULT),
    Failure.NO_NETWORK: ("this machine has no working network", _OUR_FAULT),
    Failure.DISALLOWED: ("not asked for", ""),
    Failure.NOT_ARCHIVED: ("the archive or table does not give this response", ""),
    Failure.TIMEOUT: ("timed out", _ASSUME_CLOSED),
    Failure.BAD_RESPONSE: ("invalid HTTP response", _ASSUME_CLOSED),
    Failure.INCOMPLETE_BODY: ("the body was cut short", _ASSUME_CLOSED),
    Failure.BAD_ENCODING: ("the body could not be decoded", _ASSUME_CLOSED),
    Failure.BAD_REDIRECT: ("invalid redirect", _ASSUME_CLOSED),
    Failure.REDIRECT_LOOP: ("redirect loop", _ENDLESS_REDIRECTS),
    Failure.TOO_MANY_REDIRECTS: ("too many redirects", _ENDLESS_REDIRECTS),
    Failure.PRIVATE_ADDRESS: ("refused to connect to a private address", _ASSUME_CLOSED),
}

_WHY_EMPTY: dict[Format, str] = {
    "gzip": "gzip data with no Content-Encoding, in which crawlers see no rules",
    "UTF-16": "UTF-16 text, in which crawlers see no rules; it must be saved as UTF-8",
    "UTF-32": "UTF-32 text, in which crawlers see no rules; it must be saved as UTF-8",
    "RTF": "an RTF document, in which crawlers see no rules; it must be saved as plain text",
}


def is_about_the_file(status: int) -> bool:
    """Whether a status is one of the 4xx after which RFC 9309 lets a crawler fetch anything."""
    return 400 <= status < 500 and status not in _ABOUT_THE_REQUEST


def classify(capture: Capture, has_groups: bool) -> Judgement:
    """Judge a capture, given whether the parse of its body found a User-agent group."""
    if capture.failure is not None:
        reason, advice = _FAILURES[capture.failure]
        if capture.detail:
            reason = f"{reason}: {capture.detail}"
        return Judgement("unreachable", reason, advice)

    status = capture.status
    defence = challenge_in(capture)
    source = "local file" if status is None else f"HTTP {status}"
    if defence is not None:
        return Judgement("refused", f"{source}, a bot challenge ({defence})", _advice(status))

    if status is None and not has_groups and (status := status_in_page(capture.body)):
        source = f"{source}, a server's error page for HTTP {status}"

    outcome: Outcome
    if status is None or (200 <= status < 300 and status != 202):
        if has_groups:
            outcome, reason = "parsed", source
        elif looks_like_html(capture.body):
            outcome, reason = "html", f"{source}, an HTML page with no rules"
        else:
            outcome, reason = "empty", f"{source}, {_why_empty(capture.body)}"
    elif status in (401, 403):
        return Judgement("refused", source, _advice(status))
    elif is_about_the_file(status):
        outcome, reason = "absent", source
    elif 300 <= status < 400:
        reason = f"{source}, a redirect whose target was not captured"
        return Judgement("unreachable", reason, _NOT_FOLLOWED)
    else:
        return Judgement("unreachable", source, _advice(status))

    return Judgement(outcome, reason + _caveats(capture))


def _advice(status: int | None) -> str:
    if status is None or 200 <= status < 400:
        return _NOT_THE_FILE
    if status == 429:
        return _RATE_LIMITED
    if status in _ABOUT_THE_REQUEST:
        return _SAYS_NOTHING
    return _ASSUME_OPEN if 400 <= status < 500 else _ASSUME_CLOSED


def _why_empty(body: bytes) -> str:
    plainly = "no User-agent group" if body.strip() else "no content"
    return _WHY_EMPTY.get(sniff(body, has_groups=False), plainly)


def _caveats(capture: Capture) -> str:
    notes = ""
    if capture.redirects and not capture.ends_at_robots_txt:
        notes += f", redirected to {capture.final_url}"
    if len(capture.redirects) > _RFC_REDIRECTS:
        notes += (
            f", after {len(capture.redirects)} redirects "
            f"(a crawler may stop at {_RFC_REDIRECTS} and assume that there is no file)"
        )
    if capture.truncated:
        notes += ", truncated at the size limit"
    return notes


class RobotsTxt(NamedTuple):
    """A capture, its outcome and its parse."""

    capture: Capture
    judgement: Judgement
    robots: ParsedFile

    @property
    def is_known(self) -> bool:
        """When False, `robots` is empty and says nothing about the site."""
        return self.judgement.outcome not in UNSEEN

    @property
    def is_truncated(self) -> bool:
        """Whether the file was seen, but for an end that lies past the size limit."""
        return self.is_known and (self.robots.truncated or self.capture.truncated)

    @property
    def is_shown(self) -> bool:
        """Whether the site gave its file or said that there is none, which a 451 does not."""
        return self.is_known and not withholds(self.judgement.outcome, self.capture.status)


def withholds(outcome: Outcome, status: int | None) -> bool:
    """Whether a status such as 400 or 451 counts as no file, though there may well be one."""
    return outcome == "absent" and status not in (None, 404, 410)


def read_capture(
    capture: Capture, reading: str = "standard", registry: Registry | None = None
) -> RobotsTxt:
    robots = parse_file(capture.body, reading, registry)
    judgement = classify(capture, bool(robots.agent_lines()))
    if judgement.outcome in ("absent", "refused", "unreachable"):
        # The body of an error is not the site's rules, whatever it looks like.
        robots = parse_file(b"", reading, registry)
    return RobotsTxt(capture, judgement, robots)


@cache
def should_ask_again(status: int | None, failure: str | None) -> bool:
    """Whether a capture with this status and `Failure` met trouble that may have passed."""
    if failure is not None:
        return failure not in _LASTING
    return classify(Capture(status=status), True).outcome == "unreachable"


def cause_may_pass(cause: str | None) -> bool:
    """The same for a visit's `cause`, which is a `Failure` or such as `HTTP 503`."""
    status = (cause or "").removeprefix("HTTP ")
    if status.isdecimal():
        return should_ask_again(int(status), None)
    return should_ask_again(None, cause)
