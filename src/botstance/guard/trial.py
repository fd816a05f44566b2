"""`guard try`: what a guard would have denied among the requests of a log. No I/O."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Protocol

from msgspec import Struct

from botstance._util.masking import masked_target
from botstance._util.wording import shortened
from botstance.guard.decision import Code, admission
from botstance.guard.site_rules import SiteRules
from botstance.verification.verdicts import SIGNED, Verdict

MOST_EXAMPLES = 3
_LONGEST_PATH = 200


class LoggedRequest(Protocol):
    """A request as a log has it. A time of -1 is none."""

    token: str
    agent: str
    address: str
    host: str
    target: str
    time: int
    status: int
    size: int
    file: str
    line: int


class DeniedRequest(Struct, frozen=True):
    file: str
    line: int
    time: datetime | None
    path: str
    # What the server really answered.
    status: int


class Denials(Struct):
    """The requests of one bot that would have been denied for one reason."""

    token: str
    identity: str
    code: Code
    reason: str
    # The line of robots.txt.
    line: int | None
    hits: int = 0
    bytes: int = 0
    examples: list[DeniedRequest] = []


class Trial(Struct):
    """The requests that name a bot, and those of them that would have been denied."""

    bot_requests: int = 0
    denied: int = 0
    verified_denied: int = 0
    # Requests that were allowed with no proof of who sent them, by the reason.
    unverified: dict[str, int] = {}
    # Those of verified crawlers first, then by size.
    denials: list[Denials] = []


def trial_of(
    rules_of: Callable[[str], SiteRules], requests: Iterable[tuple[LoggedRequest, Verdict]]
) -> Trial:
    """The live decision on each request. `rules_of` gives a host's rules."""
    trial = Trial()
    groups: dict[tuple[str, str], Denials] = {}
    for request, verdict in requests:
        site = rules_of(request.host)
        signer = site.bots.get(request.token) if verdict is SIGNED else None
        bot = site.bot_of(request.agent) or signer
        # A server answers a request with no path by itself.
        if bot is None or not request.target:
            continue
        trial.bot_requests += 1
        decided = admission(site, bot, verdict, request.address, request.target)
        if decided.allowed:
            if verdict.status == "unverified":
                trial.unverified[verdict.reason] = trial.unverified.get(verdict.reason, 0) + 1
            continue
        trial.denied += 1
        trial.verified_denied += verdict.status == "verified"
        key = verdict.status, decided.reason
        if key not in groups:
            reason = verdict.reason if decided.code == "forged" else decided.reason
            groups[key] = Denials(bot.token, verdict.status, decided.code, reason, decided.line)
        group = groups[key]
        group.hits += 1
        group.bytes += request.size
        if len(group.examples) < MOST_EXAMPLES:
            time = datetime.fromtimestamp(request.time, UTC) if request.time >= 0 else None
            path = shortened(masked_target(request.target), _LONGEST_PATH)
            group.examples.append(
                DeniedRequest(request.file, request.line, time, path, request.status)
            )
    trial.denials = sorted(
        groups.values(), key=lambda each: (each.identity != "verified", -each.hits, each.token)
    )
    return trial
