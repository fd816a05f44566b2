"""The robots.txt files of a site's related hosts, and the edits that make them refuse as much."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from botstance.audit.snippets import robots_snippet
from botstance.edit.apply import apply_policy
from botstance.edit.planner import UnprovenError
from botstance.findings.problem import Snippet
from botstance.policy.gate import Breach, breaches, why_no_robots_file
from botstance.policy.goals import goals_of
from botstance.policy.model import Policy, Wish
from botstance.site.parsed_site import Site
from botstance.site.urls import place_of
from botstance.stance.capture import Failure
from botstance.stance.changes import changes
from botstance.stance.judge import Judge
from botstance.stance.outcome import RobotsTxt, read_capture
from botstance.stance.parsed import parse_file

# After these, a host may still serve crawlers. One that takes no connection serves nobody.
_WHILE_SERVING = (
    Failure.TIMEOUT,
    Failure.CONNECTION,
    Failure.BAD_RESPONSE,
    Failure.INCOMPLETE_BODY,
    Failure.BAD_ENCODING,
)


class OtherHost(NamedTuple):
    name: str
    url: str
    robots_txt: RobotsTxt
    # It differs from the site's own name only by `www.`.
    is_twin: bool


def other_hosts(site: Site) -> Iterator[OtherHost]:
    """The hosts whose file was seen, and is not the site's own under another address."""
    own = place_of(site.capture.origin)
    for capture in site.capture.files.get("other-robots", []):
        other, place = read_capture(capture, registry=site.registry), place_of(capture.url or "")
        if own and place and other.is_known and capture.final_url != site.capture.robots.final_url:
            is_twin = place[0].host.removeprefix("www.") == own[0].host.removeprefix("www.")
            if not (is_twin and other.robots.source.body == site.robots.source.body):
                yield OtherHost(place[0].authority, capture.url or "", other, is_twin)


def unread_hosts(site: Site) -> list[str]:
    """The related hosts that run a web server, and whose robots.txt was not seen."""
    places = (
        place_of(capture.url or "")
        for capture in site.capture.files.get("other-robots", [])
        if (capture.status or capture.failure in _WHILE_SERVING)
        and not read_capture(capture, registry=site.registry).is_known
    )
    return [place[0].authority for place in places if place]


def leaks(site: Site, host: OtherHost) -> list[Breach]:
    """Where the host allows what the site's policy refuses."""
    if site.policy is None:
        return []
    found = breaches(Judge(host.robots_txt.robots, site.judge.as_of), site.policy)
    majors = {vendor.name for vendor in site.registry.vendors if vendor.major}
    allowed = (each for each in found if each.allowed)
    return sorted(allowed, key=lambda each: each.vendor not in majors)


def closing_snippets(site: Site, host: OtherHost, policy: Policy) -> list[Snippet]:
    """The host's own file with the policy's refusals, if an edit that opens nothing is proven."""
    robots, as_of = host.robots_txt.robots, site.judge.as_of
    if why_no_robots_file(host.robots_txt):
        robots = parse_file(b"", registry=site.registry)
    goals = goals_of(policy, site.registry, as_of)
    spared = [token for token, wish in goals.items() if wish.choice == "allow" and not wish.paths]
    policy = replace(policy, ignored=(*policy.ignored, *spared))
    # A path that the policy excepts may be closed on this host, and then stays closed.
    for attempt in (policy, _without_exceptions(policy)):
        try:
            edited = parse_file(apply_policy(robots, attempt, as_of).body, registry=site.registry)
        except UnprovenError:
            continue
        if all(change.after is False for change in changes(robots, edited)):
            return [robots_snippet(host.url, edited)]
    return []


def _without_exceptions(policy: Policy) -> Policy:
    def whole(wish: Wish) -> Wish:
        return replace(wish, paths=()) if wish.choice == "refuse" else wish

    return replace(
        policy,
        uses={use: whole(wish) for use, wish in policy.uses.items()},
        vendors={
            vendor: {use: whole(wish) for use, wish in wishes.items()}
            for vendor, wishes in policy.vendors.items()
        },
        tokens={token: whole(wish) for token, wish in policy.tokens.items()},
    )
