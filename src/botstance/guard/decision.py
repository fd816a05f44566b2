"""The guard's decision on one request. No I/O."""

from typing import Literal

from msgspec import Struct

from botstance.guard.agent_and_paths import paths_of
from botstance.guard.site_rules import BotRules, SiteRules
from botstance.verification.verdicts import NO_METHOD, SIGNED, Verdict

Code = Literal["no-bot", "robots-txt", "exempt", "open", "fault", "forged", "disallowed", "refused"]


class Admission(Struct, frozen=True, gc=False):
    """Whether a request is served, and why. No field holds text from the request.

    `token` and `identity` are None if it names no bot. A denial has the `status` and `headers`
    to answer with, and the `line` of robots.txt if that closes the URL.
    """

    allowed: bool
    code: Code
    reason: str
    token: str | None = None
    identity: Literal["verified", "forged", "unverified"] | None = None
    line: int | None = None
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()


NO_BOT = Admission(True, "no-bot", "The request names no bot.")
UNNAMED_SIGNER = Admission(True, "no-bot", "The signer is no known bot.", None, "verified")
FAULT = Admission(True, "fault", "The guard failed, so the request was let through.")


def admission(
    site: SiteRules, bot: BotRules, verdict: Verdict, address: str, url: str
) -> Admission:
    """The decision on a bot's request, given the verdict on who sent it."""
    token, identity, exempt = bot.token, verdict.status, site.exempt
    paths = paths_of(url)
    if not paths:
        return Admission(True, "robots-txt", "/robots.txt is always served.", token, identity)
    # Each spelling of the path must be exempt, or `/feeds/../` would lead anywhere.
    judged = [each for each in enumerate(paths) if not each[1].startswith(exempt.paths)]
    if not judged or exempt.covers(address, token):
        return Admission(True, "exempt", "The site exempts this request.", token, identity)
    answer = site.status, site.denial_headers
    if identity == "forged":
        reason = f"The request names {token}, but is forged. {verdict.reason}"
        return Admission(False, "forged", reason, token, identity, None, *answer)
    for restriction in bot.restrictions:
        for place, path in judged:
            if (rule := restriction.blocker(path, is_resolved=place > 0)) is None:
                continue
            line, reason = None, f"The site's policy refuses this URL to {token}."
            if restriction.code == "disallowed" and site.robots:
                line = site.robots.source.line_number(rule.offset)
                reason = f"robots.txt blocks this URL for {token}, on line {line}."
            return Admission(False, restriction.code, reason, token, identity, line, *answer)
    return Admission(True, "open", f"The URL is open to {token}. {verdict.reason}", token, identity)


def signed_admission(
    site: SiteRules, named: BotRules | None, token: str, address: str, url: str
) -> Admission:
    """The decision on a request that `token` signed. Rules for a name that it gives hold too."""
    if named and named.entry:
        return admission(site, named, SIGNED, address, url)
    if named and not (decision := admission(site, named, NO_METHOD, address, url)).allowed:
        return decision
    return admission(site, site.bots[token], SIGNED, address, url)
