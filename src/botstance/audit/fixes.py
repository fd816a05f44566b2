"""An audit's fixes in order of the reach that they win, and the robots.txt that they propose."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate, chain
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.grading.assessment import Assessment, assess
from botstance.audit.grading.grade import Earnings, earnings
from botstance.audit.grading.weights import POLICY_BROKEN, REFUSALS_BEARING
from botstance.audit.reach.lost_pages import blocked_unlisted, hidden_share
from botstance.audit.reach.table import reach_of, rows_of
from botstance.audit.reach.wishes import policy_for_file
from botstance.audit.reservation_scopes import unreserved
from botstance.audit.snippets import OPEN_TO_ALL, overriding_pattern, robots_snippet
from botstance.edit.apply import apply_policy
from botstance.edit.planner import UnprovenError
from botstance.edit.splice import Edit, edited, insert_after, line_end_of, rule_record, unified_diff
from botstance.edit.splice import replace as replace_line
from botstance.findings.catalog import FindingRule
from botstance.findings.finding import Finding
from botstance.findings.problem import Snippet
from botstance.lint.repairs import fix
from botstance.policy.gate import why_no_robots_file
from botstance.policy.goals import to_be_closed
from botstance.policy.model import ALLOW, Policy, Wish
from botstance.registry.model import CLASSIC_SEARCH
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.file import WILDCARD
from botstance.robots.rule import Rule
from botstance.site.broken_pages import flaws_of
from botstance.site.capture import SiteCapture
from botstance.site.inventory import inventory_of, links_of
from botstance.site.parsed_site import Site
from botstance.stance.authorship import authors
from botstance.stance.capture import Capture
from botstance.stance.changes import Change, changes
from botstance.stance.parsed import ParsedFile, parse_file

_BLOCKS = ("search-blocked", "sitemap-lists-closed-urls")
# So few pages are opened one by one, since the rule that blocks them is there for others.
_FEW = 3


class Fix(Struct, frozen=True, kw_only=True):
    title: str
    clears: list[str]
    # What the grade gains by it, once the fixes before it are made.
    points: int = 0
    # The same for the reach that the owner wants, as a share with each vendor weighed.
    reach: float = 0
    snippets: list[Snippet] = []
    # Each is a proposal, made without knowing the site's owner.
    review: bool = True
    # For robots.txt: every change of verdict, and what the edit costs or cannot do.
    changes: list[Change] = []
    notes: list[str] = []
    # For robots.txt: the edit as a unified diff. The snippet holds the whole file.
    diff: str | None = None


class _Step(NamedTuple):
    fix: Fix
    # The rules whose faults it ends.
    ends: set[str]
    # For a new robots.txt: the site with it.
    after: Assessment | None = None


def fixes_for(now: Assessment, rules: list[FindingRule], is_graded: bool) -> list[Fix]:
    in_file = _robots_steps(now, rules)
    cleared = {rule for step in in_file for rule in step.fix.clears}
    # The steps for robots.txt build on each other, so they stay together and in order.
    groups = [in_file, *([step] for step in _other_steps(now.findings, cleared))]
    every = {rule for group in groups for step in group for rule in step.ends}
    worst, best = _merit(earnings(now)), _merit(earnings(now, every))

    def gain(group: list[_Step]) -> float:
        """Its gain as the first fix plus as the last: two faults on a page win nothing alone."""
        if not (ends := {rule for step in group for rule in step.ends}):
            return 0
        return _merit(earnings(now, ends)) - worst + best - _merit(earnings(now, every - ends))

    groups.sort(key=lambda group: -gain(group))
    return list(_with_gains(now, chain.from_iterable(groups), is_graded))


def _merit(earned: Earnings) -> float:
    """What fixes are ranked by. Points only break ties: the bar on an A distorts them."""
    return earned.reach + REFUSALS_BEARING * earned.share("refusals") + earned.score / 1e6


def _with_gains(now: Assessment, steps: Iterable[_Step], is_graded: bool) -> Iterator[Fix]:
    state, ended = now, set[str]()
    earned = earnings(now)
    score, reach = earned.score, earned.reach
    for step in steps:
        if step.after is None:
            ended |= step.ends
        # A second file is offered in place of the first, and wins nothing on top of it.
        elif state is now:
            state = step.after
        if step.ends or step.after:
            earned = earnings(state, ended)
        points, won = max(0, earned.score - score), max(0, earned.reach - reach)
        score, reach = score + points, reach + won
        yield replace(step.fix, points=points * is_graded, reach=round(won, 4))


def _other_steps(findings: list[Finding], cleared: set[str]) -> Iterator[_Step]:
    """A step for each remedy that the steps for robots.txt leave, and for each snippet."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    # Among equals, what concerns a crawler comes before what only describes the site.
    for each in sorted(findings, key=lambda each: (each.severity == "note", not each.tokens)):
        if each.snippets or (each.severity != "note" and each.rule not in cleared):
            alike.setdefault((each.rule, each.fix), []).append(each)
    for (rule, title), found in alike.items():
        snippets = list(dict.fromkeys(snippet for each in found for snippet in each.snippets))
        notes = list(dict.fromkeys(each.author.where for each in found if each.author))
        own = Fix(title=title, clears=[rule], snippets=snippets, notes=notes)
        is_moot = rule in cleared or all(each.severity == "note" for each in found)
        yield _Step(own, set() if is_moot else {rule})


def _robots_steps(now: Assessment, rules: list[FindingRule]) -> list[_Step]:
    """One file with the findings' repairs and the policy, and one that also lets search in."""
    site = now.site
    if not site.robots_txt.is_known or site.robots_txt.capture.truncated:
        return []
    try:
        last, notes = _corrected(now, rules)
    except UnprovenError as error:
        title = f"Edit robots.txt by hand. No edit could be proven, because {error}."
        clears = [POLICY_BROKEN] * now.file_breaks_policy
        return [_Step(Fix(title=title, clears=clears), {POLICY_BROKEN})]
    steps = []
    title = "Publish the corrected robots.txt."
    # Opening a site is the owner's to choose, so it is a fix of its own.
    if opened := _open_to_search(last.site):
        steps.append(_opening_step(now, _with_file(site, rules, opened)))
        title = "Or, to keep search out, publish the corrected robots.txt."
    if last is not now:
        steps.append(_file_step(now, last, "/robots.txt", title, notes))
    cleared = {rule for step in steps for rule in step.fix.clears}
    if now.file_breaks_policy and POLICY_BROKEN not in cleared:
        title = "Lift the blocks in robots.txt that go against your policy, or change the policy."
        left = [x for x in now.faults if x in (POLICY_BROKEN, *_BLOCKS) and x not in cleared]
        steps.append(_Step(Fix(title=title, clears=left, notes=notes), set(left)))
    return steps


def _corrected(now: Assessment, rules: list[FindingRule]) -> tuple[Assessment, list[str]]:
    """The site with its robots.txt repaired, or `now` if there is nothing to repair."""
    site = now.site
    robots, notes = _repaired(site, rules, now.findings)
    if now.file_breaks_policy and not robots.source.body:
        robots = parse_file(OPEN_TO_ALL.encode(), registry=site.registry)
    if robots.source.body in (b"", site.robots.source.body):
        return now, notes
    last = _with_file(site, rules, robots)
    # One repair can uncover another, as a mended Content-Signal does that no rule backs.
    if set(last.faults) - set(now.faults):
        with suppress(UnprovenError):
            robots, notes = _repaired(last.site, rules, last.findings)
            last = _with_file(site, rules, robots)
    return last, notes


def _opening_step(now: Assessment, after: Assessment) -> _Step:
    title = "If these pages are meant to be found, publish a robots.txt that unblocks them."
    if "search-blocked" in now.faults:
        title = "If the site is meant to be found in search, publish a robots.txt that lets it in."
    notes = [
        "If not, say so in the audit's policy, and this costs nothing.",
        *_side_effects(now.site, after.site),
    ]
    if earnings(after).unseen > earnings(now).unseen + 0.01:
        notes.append("The blocked pages were not read. The gain holds if they have no other fault.")
    return _file_step(now, after, "/robots.txt, if the site is meant to be found", title, notes)


def _repaired(
    site: Site, rules: list[FindingRule], findings: list[Finding]
) -> tuple[ParsedFile, list[str]]:
    """The file with each step proven, and what it costs or cannot do."""
    as_of = site.judge.as_of
    by_name = {rule.name: rule for rule in rules}
    serious = [finding for finding in findings if finding.severity != "note"]
    is_unusable = why_no_robots_file(site.robots_txt) is not None
    robots = parse_file(b"", registry=site.registry) if is_unusable else site.robots
    for rule in dict.fromkeys(finding.rule for finding in serious if finding.fixable):
        fixed = fix(robots, as_of, [by_name[rule]], True)
        repaired = parse_file(fixed.body, registry=site.registry)
        # A repair that opens a path is the owner's to choose, so it stays a fix of its own.
        if not _opens_a_path(robots, repaired):
            robots = repaired
    policy = policy_for_file(site)
    # The site has said no to training in some other way, so robots.txt should say it too.
    if any(by_name[finding.rule].trait == "refuses-training" for finding in serious):
        policy = policy or Policy()
        policy = replace(policy, uses={"training": Wish("refuse", unreserved(site)), **policy.uses})
    if policy is None:
        return robots, []
    applied = apply_policy(robots, policy, as_of)
    notes = applied.caveats
    if kept := listed(each.token for each in applied.kept if each.breaks_policy):
        notes = [f"The blocks that name {kept} stay. Lift them if you mean to.", *notes]
    return parse_file(applied.body, registry=site.registry), notes


def _opens_a_path(old: ParsedFile, new: ParsedFile) -> bool:
    """Whether it may, for some crawler. A misspelt name that is gone was never a crawler's."""
    names, registry = {WILDCARD, *new.names()}, new.fallbacks.registry
    return any(
        each.after is not False and (each.token.lower() in names or registry.token(each.token))
        for each in changes(old, new)
    )


def _with_file(site: Site, rules: list[FindingRule], robots: ParsedFile) -> Assessment:
    """The site as it would be with this robots.txt."""
    capture = with_robots_txt(site.capture, robots.source.body)
    mended = Site(capture, site.registry, site.judge.as_of, site.policy)
    # These do not depend on the rules, and take an eighth of the judging to work out again.
    mended.pages, mended.legal_pages = site.pages, site.legal_pages
    mended.sitemaps = site.sitemaps
    mended.results |= {work: work(site) for work in (inventory_of, links_of, flaws_of)}
    return assess(mended, rules)


def _file_step(
    now: Assessment, after: Assessment, where: str, title: str, notes: list[str]
) -> _Step:
    site, robots = now.site, after.site.robots
    # Closing a page hides its faults from the checks, and mends none.
    hidden = {x.rule for row in reach_of(site) for x in row.causes if x.stage != "allowed"}
    left = {*after.faults, *(hidden - {"render-resource-blocked"})}
    cleared = [rule for rule in now.faults if rule not in left]
    cleared.sort(key=lambda rule: rule not in (POLICY_BROKEN, *_BLOCKS))
    proposal = Fix(
        title=title,
        clears=cleared,
        snippets=[robots_snippet(where, robots)],
        changes=list(changes(site.robots, robots)),
        notes=[*notes, *(author.where for author in authors(site.robots))],
        diff=_diff(site.robots.source.body, robots.source.body),
    )
    return _Step(proposal, set(cleared), after)


def _diff(old: bytes, new: bytes) -> str:
    before, after = old.splitlines(True), new.splitlines(True)
    starts = list(accumulate(map(len, before), initial=0))
    edits = [
        Edit(starts[first], starts[last], b"".join(after[start:end]))
        for kind, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    ]
    return unified_diff("robots.txt", old, edits)


def _open_to_search(site: Site) -> ParsedFile | None:
    """The file without the blocks that cost wanted reach, but for AI crawlers' by name."""
    robots = site.robots
    closing = {
        row.vendor_use.crawler: row.vendor_use.wish.closing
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


def with_robots_txt(capture: SiteCapture, body: bytes) -> SiteCapture:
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


def _side_effects(before: Site, after: Site) -> list[str]:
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
    patterns = (overriding_pattern(path, rule.pattern).encode() for path in paths)
    return insert_after(line, (rule_record(True, each) for each in patterns), line_end_of(robots))
