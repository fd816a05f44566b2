"""The guard's decision on one request. No I/O."""

from typing import Literal

from msgspec import Struct

from botstance.guard.bounds import Bot, Bounds
from botstance.guard.requests import paths_of
from botstance.verification.verdicts import NO_METHOD, SIGNED, Verdict

Code = Literal["no-bot", "robots-txt", "exempt", "open", "fault", "forged", "disallowed", "refused"]


class Admission(Struct, frozen=True, gc=False):
    """Whether a request is served, and why. No field holds text from the request."""

    allowed: bool
    code: Code
    reason: str
    token: str | None = None
    identity: Literal["verified", "forged", "unverified"] | None = None
    # The line of robots.txt that closes the URL.
    line: int | None = None
    # What to answer with, if it is denied.
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()


NO_BOT = Admission(True, "no-bot", "The request names no bot.")
UNNAMED_SIGNER = Admission(True, "no-bot", "The signer is no known bot.", None, "verified")
FAULT = Admission(True, "fault", "The guard failed, so the request was let through.")


def admission(bounds: Bounds, bot: Bot, verdict: Verdict, address: str, url: str) -> Admission:
    """The decision on a bot's request, given the verdict on who sent it."""
    token, identity, exempt = bot.token, verdict.status, bounds.exempt
    paths = paths_of(url)
    if not paths:
        return Admission(True, "robots-txt", "/robots.txt is always served.", token, identity)
    # Each spelling of the path must be exempt, or `/feeds/../` would lead anywhere.
    judged = [each for each in enumerate(paths) if not each[1].startswith(exempt.paths)]
    if not judged or exempt.covers(address, token):
        return Admission(True, "exempt", "The site exempts this request.", token, identity)
    answer = bounds.status, bounds.denial_headers
    if identity == "forged":
        reason = f"The request names {token}, but is forged. {verdict.reason}"
        return Admission(False, "forged", reason, token, identity, None, *answer)
    for limit in bot.limits:
        for place, path in judged:
            if (rule := limit.blocker(path, is_resolved=place > 0)) is None:
                continue
            line, reason = None, f"The site's policy refuses this URL to {token}."
            if limit.code == "disallowed" and bounds.robots:
                line = bounds.robots.source.line_number(rule.offset)
                reason = f"robots.txt blocks this URL for {token}, on line {line}."
            return Admission(False, limit.code, reason, token, identity, line, *answer)
    return Admission(True, "open", f"The URL is open to {token}. {verdict.reason}", token, identity)


def signed_admission(
    bounds: Bounds, named: Bot | None, token: str, address: str, url: str
) -> Admission:
    """The decision on a request that `token` signed. Rules for a name that it gives hold too."""
    if named and named.entry:
        return admission(bounds, named, SIGNED, address, url)
    if named and not (decision := admission(bounds, named, NO_METHOD, address, url)).allowed:
        return decision
    return admission(bounds, bounds.bots[token], SIGNED, address, url)
