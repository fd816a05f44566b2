"""The `confirm` job: is the live file what its owner published, and if not, who changed it?"""

from collections.abc import Iterator
from datetime import date
from typing import Literal

from msgspec import Struct

from botstance._util.wording import listed, without_credentials
from botstance.edit.last_step import switch_step
from botstance.errors import InputError
from botstance.jobs.apply import UnseenError, editable
from botstance.jobs.diff import difference
from botstance.net.settings import FetchSettings
from botstance.net.targets import Target, read_targets
from botstance.policy.gate import Compliance, gate, is_named
from botstance.policy.model import Policy
from botstance.registry import Registry
from botstance.stance.authorship import CLOUDFLARE, authors, has_only_a_switch, origin_start
from botstance.stance.capture import Capture
from botstance.stance.changes import Change, PreferenceChange
from botstance.stance.explain import deciding_line
from botstance.stance.judge import Judge
from botstance.stance.outcome import RobotsTxt, read_capture


class Confirmation(Struct, frozen=True):
    """What `confirm` answers. In `changes`, `before` is the expected file and `after` the live."""

    target: str
    status: Literal["done", "differs", "unknown"]
    # Who or what made the difference, or why it is unknown. A sentence each.
    causes: list[str] = []
    changes: list[Change] = []
    preferences: list[PreferenceChange] = []
    policy: Compliance | None = None
    # The major vendors' search crawlers that the live file blocks and no breach names.
    out_of_search: dict[str, str] = {}


def confirm(
    target: Target,
    expected: Target | None = None,
    *,
    policy: Policy | None = None,
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> Confirmation:
    """Whether the live file has the effect of the `expected` one, and meets the `policy`."""
    if expected is None and policy is None:
        raise InputError("give the file that you published, or a policy")
    try:
        body = None if expected is None else editable(expected, registry, settings).source.body
    except UnseenError as error:
        raise InputError(f"cannot compare with the file that you published: {error}") from None
    ((name, live),) = read_targets([target], registry=registry, settings=settings)
    return confirmation(name, live, body, None, policy, as_of or date.today())


def confirmation(
    name: str,
    live: RobotsTxt,
    expected: bytes | None,
    earlier: bytes | None,
    policy: Policy | None,
    as_of: date,
) -> Confirmation:
    """The verdict on a fetched file. `earlier` is the one from before the edit, if known."""
    target = live.capture.url or without_credentials(name)
    if not live.is_shown:
        cause = f"The live file was not seen ({live.judgement.reason}). Open it in a browser."
        return Confirmation(target, "unknown", [cause])

    def read(body: bytes) -> RobotsTxt:
        return read_capture(Capture(body, status=200), registry=live.robots.fallbacks.registry)

    def is_alike(one: bytes, other: bytes) -> bool:
        return difference(("", ""), read(one), read(other), as_of).differs is False

    judge = Judge(live.robots, as_of)
    verdict = gate(live, judge, policy) if policy else None
    meant = live if expected is None else read(expected)
    found = difference(("", ""), meant, live, as_of)
    status = verdict.status if verdict else "met"
    if status != "broken" and not found.differs and (found.differs is None or status != "met"):
        cause = verdict.reason if verdict and verdict.reason else "it is too tangled to compare"
        return Confirmation(target, "unknown", [f"The file was read, but {cause}."])
    blocked = (verdict or gate(live, judge, Policy())).out_of_search
    if status == "met" and not found.differs:
        return Confirmation(target, "done", policy=verdict, out_of_search=blocked)
    (cdn, own), (cdn_meant, own_meant) = _parts(live), _parts(meant)
    is_own_live = expected is not None and is_alike(own, own_meant)
    changes = found.changes or []
    if verdict and status == "met" and is_own_live and not any(x.after for x in changes):
        cause = "Your own part is live, with Cloudflare's managed block before it."
        return Confirmation(target, "done", [cause], policy=verdict, out_of_search=blocked)
    if live.judgement.outcome != "parsed":
        causes = [f"The site serves no rules at that address ({live.judgement.reason})."]
    elif expected is not None and not found.differs:
        causes = ["The live file is the one that you published, but that breaks the policy."]
    elif expected is None and policy and has_only_a_switch(live.robots):
        step = switch_step("squarespace", live.robots, policy, as_of)
        can_do = " ".join([*step.instructions, *step.effects])
        causes = [f"Squarespace writes this file, and has only a switch. {can_do}"]
    elif earlier is not None and not is_own_live and is_alike(earlier, live.robots.source.body):
        causes = ["The site still serves the old file. Publish the edit, or empty your cache."]
    else:
        # A crawler that is merely not named can be refused in the site's own part.
        broken = verdict.breaches if verdict else []
        theirs = [
            x for x in broken if x.declared or not x.allowed or is_named(live.robots, x.token)
        ]
        lines = {each.line for each in theirs}
        lines |= {deciding_line(live.robots, x.token, x.witness or "/") for x in changes}
        is_cdn_as_meant = not theirs if expected is None else is_alike(cdn, cdn_meant)
        causes = [] if is_cdn_as_meant else list(_cloudflares_part(live, lines, bool(cdn_meant)))
        if is_own_live:
            causes.append("Your own part of the file is live, as you published it.")
        elif expected is not None or not causes or len(theirs) < len(broken):
            causes += _own_part(live)
    return Confirmation(target, "differs", causes, changes, found.preferences, verdict, blocked)


def _parts(robots_txt: RobotsTxt) -> tuple[bytes, bytes]:
    """What Cloudflare put first, and the site's own text."""
    source, start = robots_txt.robots.source, origin_start(robots_txt.robots)
    return source.body[source.start : start], source.body[start:]


def _cloudflares_part(live: RobotsTxt, deciding: set[int | None], is_meant: bool) -> Iterator[str]:
    """`deciding` are the lines with the wrong effect. `is_meant`: whether a block was expected."""
    author = next((each for each in authors(live.robots) if each.platform == CLOUDFLARE), None)
    if author is None:
        if is_meant:
            yield "Cloudflare's managed block is gone. Its switch is off, or the site has left it."
    elif theirs := sorted(author.lines & deciding):
        yield f"Cloudflare wrote line{'s' * (len(theirs) > 1)} {listed(theirs, 6)}. {author.where}"
    elif not is_meant:
        yield f"Cloudflare adds lines of its own. {author.where}"


def _own_part(live: RobotsTxt) -> Iterator[str]:
    yield (
        "The site's own part of the file is not as you meant it. Either the edit is not "
        "published yet, a cache holds the old file, or someone has changed it since."
    )
    for author in authors(live.robots):
        if author.platform != CLOUDFLARE:
            yield f"{author.platform} writes this file, or a part of it."
