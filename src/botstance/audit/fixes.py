"""What to change, in order of the reach that it wins, and the points that go with it."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate, chain
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import listed
from botstance.audit.grading.assessment import Assessment, assess
from botstance.audit.grading.grade import Earnings, earnings
from botstance.audit.grading.weights import POLICY_BROKEN
from botstance.audit.reach.table import reach_of
from botstance.audit.reach.wishes import policy_for_file
from botstance.audit.scopes import unreserved
from botstance.audit.snippets import OPEN_TO_ALL, robots_snippet
from botstance.audit.unblocking import open_to_search, side_effects
from botstance.edit.apply import apply_policy, unified_diff
from botstance.edit.planner import UnprovenError
from botstance.edit.splice import Edit
from botstance.findings.catalog import FindingRule
from botstance.findings.finding import Finding
from botstance.findings.problem import Snippet
from botstance.lint.fixing import fix
from botstance.policy.gate import why_no_robots_file
from botstance.policy.model import Policy, Wish
from botstance.robots.file import WILDCARD
from botstance.site.contents import Site
from botstance.site.flaws import flaws_of
from botstance.site.inventory import inventory_of, links_of
from botstance.stance.capture import Capture
from botstance.stance.changes import Change, changes
from botstance.stance.parsed import ParsedFile, parse_file
from botstance.stance.platforms import authors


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
    in_file = list(_robots_steps(now, rules))
    cleared = {rule for step in in_file for rule in step.fix.clears}
    # The steps for robots.txt build on each other, so they stay together and in order.
    groups = [in_file]
    alike: dict[tuple[str, str], list[Finding]] = {}
    # Among equals, what concerns a crawler comes before what only describes the site.
    for each in sorted(now.findings, key=lambda each: (each.severity == "note", not each.tokens)):
        if each.snippets or (each.severity != "note" and each.rule not in cleared):
            alike.setdefault((each.rule, each.fix), []).append(each)
    for (rule, title), found in alike.items():
        snippets = list(dict.fromkeys(snippet for each in found for snippet in each.snippets))
        notes = list(dict.fromkeys(each.author.where for each in found if each.author))
        own = Fix(title=title, clears=[rule], snippets=snippets, notes=notes)
        is_moot = rule in cleared or all(each.severity == "note" for each in found)
        groups.append([_Step(own, set() if is_moot else {rule})])
    every = {rule for group in groups for step in group for rule in step.ends}
    worst, best = (_merit(earnings(now, mended)) for mended in ((), every))

    def gain(group: list[_Step]) -> float:
        """Two faults on one page each win nothing alone, so it counts as the last fix too."""
        ends = {rule for step in group for rule in step.ends}
        if not ends:
            return 0
        first, without = (_merit(earnings(now, mended)) for mended in (ends, every - ends))
        return first - worst + best - without

    groups.sort(key=lambda group: -gain(group))
    return list(_with_gains(now, list(chain.from_iterable(groups)), is_graded))


def _merit(earned: Earnings) -> float:
    return earned.share("access", "content") + earned.share("refusals") / 2 + earned.score / 1e6


def _with_gains(now: Assessment, steps: list[_Step], is_graded: bool) -> Iterator[Fix]:
    state, ended = now, set[str]()
    best = earnings(now)
    score, reach = best.score, best.share("access", "content")
    for step in steps:
        if step.after is None:
            ended |= step.ends
        elif state is now:
            state = step.after
        if step.ends or step.after:
            best = earnings(state, ended)
        points = max(0, best.score - score)
        won = max(0, best.share("access", "content") - reach)
        score, reach = score + points, reach + won
        yield replace(step.fix, points=points * is_graded, reach=round(won, 4))


def _robots_steps(now: Assessment, rules: list[FindingRule]) -> Iterator[_Step]:
    """One file with the findings' repairs and the policy, and one that also lets search in."""
    site = now.site
    if not site.robots_txt.is_known or site.robots_txt.capture.truncated:
        return
    breach = {POLICY_BROKEN}
    is_broken = now.in_file is not None and now.in_file.status == "broken"
    try:
        robots, notes = _repaired(site, rules, now.findings)
    except UnprovenError as error:
        title = f"Edit robots.txt by hand. No edit could be proven, because {error}."
        yield _Step(Fix(title=title, clears=[POLICY_BROKEN] * is_broken), breach)
        return
    if is_broken and not robots.source.body:
        robots = parse_file(OPEN_TO_ALL.encode(), registry=site.registry)
    title, last = "Publish the corrected robots.txt.", now
    steps = []
    if robots.source.body not in (b"", site.robots.source.body):
        last = _with_file(site, rules, robots)
        # One repair can uncover another, as a mended Content-Signal does that no rule backs.
        if set(_faults(last)) - set(_faults(now)):
            with suppress(UnprovenError):
                robots, notes = _repaired(last.site, rules, last.findings)
                last = _with_file(site, rules, robots)
        steps.append(_file_step(now, last, "/robots.txt", title, notes))
    # Opening a site is the owner's to choose, so it is a fix of its own.
    if opened := open_to_search(last.site):
        after = _with_file(site, rules, opened)
        title = "If the site is meant to be found in search, publish a robots.txt that lets it in."
        where = "/robots.txt, if the site is meant to be found"
        if not any(each.rule == "search-blocked" for each in last.findings):
            title = "If these pages are meant to be found, publish a robots.txt that unblocks them."
        notes = ["If not, say so in the audit's policy, and this costs nothing."]
        opening = _file_step(now, after, where, title, [*notes, *side_effects(site, after.site)])
        instead = "Or, to keep search out, publish the corrected robots.txt."
        steps = [opening, *(each._replace(fix=replace(each.fix, title=instead)) for each in steps)]
    yield from steps
    if is_broken and not any(POLICY_BROKEN in step.fix.clears for step in steps):
        title = "Lift the blocks in robots.txt that go against your policy, or change the policy."
        yield _Step(Fix(title=title, clears=[POLICY_BROKEN], notes=notes), breach)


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
    return assess(_serving(site, robots.source.body), rules)


def _file_step(
    now: Assessment, after: Assessment, where: str, title: str, notes: list[str]
) -> _Step:
    site, robots = now.site, after.site.robots
    # Closing a page hides its faults from the checks, and mends none.
    hidden = {x.rule for row in reach_of(site) for x in row.causes if x.stage != "allowed"}
    left = {*_faults(after), *(hidden - {"render-resource-blocked"})}
    cleared = [rule for rule in _faults(now) if rule not in left]
    proposal = Fix(
        title=title,
        clears=cleared,
        snippets=[robots_snippet(where, robots)],
        changes=list(changes(site.robots, robots)),
        notes=[*notes, *(author.where for author in authors(site.robots))],
        diff=_diff(site.robots.source.body, robots.source.body),
    )
    return _Step(proposal, set(cleared), after)


def _faults(state: Assessment) -> list[str]:
    is_broken = state.in_file is not None and state.in_file.status == "broken"
    serious = dict.fromkeys(each.rule for each in state.findings if each.severity != "note")
    return [*[POLICY_BROKEN] * is_broken, *serious]


def _serving(site: Site, body: bytes) -> Site:
    """The site as it would be with this robots.txt."""
    old = site.capture.robots
    new = Capture(body, old.url, old.url, 200)
    probes = [
        replace(each, robots=new)
        if (each.robots.status, each.robots.body) == (old.status, old.body)
        else each
        for each in site.capture.probes
    ]
    capture = replace(site.capture, robots=new, probes=probes)
    mended = Site(capture, site.registry, site.judge.as_of, site.policy)
    mended.pages, mended.legal_pages = site.pages, site.legal_pages
    mended.sitemaps = site.sitemaps
    mended.results |= {work: work(site) for work in (inventory_of, links_of, flaws_of)}
    return mended


def _diff(old: bytes, new: bytes) -> str:
    before, after = old.splitlines(True), new.splitlines(True)
    starts = list(accumulate(map(len, before), initial=0))
    edits = [
        Edit(starts[first], starts[last], b"".join(after[start:end]))
        for kind, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    ]
    return unified_diff("robots.txt", old, edits)
