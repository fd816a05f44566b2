"""The robots.txt that gives back the pages which a site's own rules keep from what it wants."""

from itertools import chain

from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.reach.losses import blocked_unlisted, hidden_share
from botstance.audit.reach.table import reach_of, rows_of
from botstance.audit.reach.wishes import policy_for_file
from botstance.edit.apply import apply_policy
from botstance.edit.planner import UnprovenError
from botstance.edit.splice import Edit, edited, insert_after, line_end_of, rule_record
from botstance.edit.splice import replace as replace_line
from botstance.policy.goals import to_be_closed
from botstance.policy.model import ALLOW, Policy, Wish
from botstance.registry.model import CLASSIC_SEARCH
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.file import WILDCARD
from botstance.robots.rule import Rule
from botstance.site.capture import SiteCapture
from botstance.site.contents import Site
from botstance.site.inventory import inventory_of
from botstance.stance.capture import Capture
from botstance.stance.parsed import ParsedFile, parse_file

# So few pages are opened one by one, since the rule that blocks them is there for others.
_FEW = 3


def open_to_search(site: Site) -> ParsedFile | None:
    """The file without the blocks that cost wanted reach, but for AI crawlers' by name."""
    robots = site.robots
    closing = {
        row.consumer.crawler: row.consumer.wish.closing
        for row, reach in zip(rows_of(site), reach_of(site), strict=True)
        if reach.wanted and any(x.stage == "allowed" and not x.meant for x in reach.causes)
    }
    if hidden := blocked_unlisted(site) if hidden_share(site) else []:
        closing.setdefault(CLASSIC_SEARCH[0], ())
    edits: dict[int, Edit] = {}
    by_name = []
    for token in (x for x in closing if x in CLASSIC_SEARCH or robots.binding(x).bound_by != "own"):
        if _needs_naming(robots, token):
            by_name.append(token)
        elif not _shares_group(robots, token):
            for rule, paths in _blocking(site, token, hidden, closing[token]).items():
                edits.setdefault(rule.offset, _lifting(robots, rule, paths))
    try:
        robots = edited(robots, edits.values())
        for policy in (Policy(tokens=dict.fromkeys(by_name, ALLOW)), policy_for_file(site)):
            if policy and policy != Policy():
                body = apply_policy(robots, policy, site.judge.as_of).body
                robots = parse_file(body, registry=site.registry)
    except UnprovenError:
        return None
    return robots if (edits or by_name) and robots.source.body != site.robots.source.body else None


def serving(capture: SiteCapture, body: bytes) -> SiteCapture:
    """The capture with this robots.txt, also for each probe that got the usual one."""
    old = capture.robots
    new = Capture(body, old.url, old.url, 200)
    probes = [
        replace(each, robots=new)
        if (each.robots.status, each.robots.body) == (old.status, old.body)
        else each
        for each in capture.probes
    ]
    return replace(capture, robots=new, probes=probes)


def side_effects(before: Site, after: Site) -> list[str]:
    """Who stays out under the new file, and who gets in that was not asked for."""
    out, training = [], []
    for was, now in zip(reach_of(before), reach_of(after), strict=True):
        old, new = (sum(x.share for x in row.lost if x.stage == "allowed") for row in (was, now))
        if now.use == "search" and new >= max(old, 0.5):
            out.append(now.product)
        elif now.use == "training" and not now.wanted and new < old:
            training.append(now.vendor)
    notes = [f"It still keeps out {listed(out)}."] * bool(out)
    if not after.robots.wildcard().rules.allows(GENERIC_PATH):
        notes.append("Crawlers that the file does not name stay out.")
    if training:
        notes.append(
            f"It also opens these pages to AI training by {listed(training, 3)}. To keep that "
            "out, audit with a policy that refuses training."
        )
    return notes


def _needs_naming(robots: ParsedFile, token: str) -> bool:
    """Whether it is shut out by anything but a plain `User-agent: *` block, which is lifted.

    A group that is merely emptied would escape the rules for everyone, and an allowlist is kept.
    """
    binding = robots.binding(token)
    if binding.rules.allows(GENERIC_PATH):
        return False
    is_allowlist = all(robots.binding(each).bound_by != "wildcard" for each in CLASSIC_SEARCH)
    return binding.bound_by != "wildcard" or is_allowlist or _shares_group(robots, token)


def _shares_group(robots: ParsedFile, token: str) -> bool:
    """Whether lifting its rules would lift those of a crawler that is no search engine."""
    groups = {line.group for line in robots.binding(token).lines}
    names = {line.token().lower() for line in robots.agent_lines() if line.group in groups}
    return not names <= {WILDCARD, token.lower(), *map(str.lower, CLASSIC_SEARCH)}


def _blocking(
    site: Site, token: str, hidden: list[str], closing: tuple[Wish, ...]
) -> dict[Rule, list[str]]:
    """The site's paths that are to be open, by the rule that closes them."""
    rules, inventory = site.robots.binding(token).rules, inventory_of(site)
    meant = [to_be_closed(each) for each in closing]
    found: dict[Rule, list[str]] = {}
    known = (path for part in inventory.parts for path in part.paths)
    for path in map(site.path, chain(known, hidden)):
        is_tool = inventory.source == "links" and "?" in path
        if (rule := rules.blocker(path)) and not (is_tool or any(x.allows(path) for x in meant)):
            found.setdefault(rule, []).append(path)
    if inventory.source == "links" and found:
        # Beside the part that is lost, the basket and the login stay blocked.
        most = max(map(len, found.values()))
        return {rule: each for rule, each in found.items() if len(each) >= min(most, _FEW + 1)}
    return found


def _lifting(robots: ParsedFile, rule: Rule, paths: list[str]) -> Edit:
    line = robots.lines()[robots.source.line_number(rule.offset) - 1]
    if len(paths) > _FEW or rule.matches(GENERIC_PATH):
        # An empty rule, since a group with none would join the next.
        return replace_line(line, b"Disallow:")
    # The longer pattern wins, and a `*` adds length.
    patterns = (f"{path.ljust(len(rule.pattern) - 1, '*')}$".encode() for path in paths)
    return insert_after(line, (rule_record(True, each) for each in patterns), line_end_of(robots))
