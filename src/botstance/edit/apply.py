"""Makes a file meet a policy, with proof."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import date
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from botstance._util.wording import listed
from botstance.edit.frameworks.common import Form
from botstance.edit.planner import (
    OVER_THE_LIMIT,
    UnprovenError,
    edits_for,
    prove_only,
    within_budget,
)
from botstance.edit.splice import Edit, composed, edited, unified_diff
from botstance.policy.caveats import Contradiction, caveats, contradictions
from botstance.policy.consent import NamedBlock, consented_goals, is_consented
from botstance.policy.gate import Breach, breaches, is_named, out_of_search
from botstance.policy.goals import goals_of, leader_of
from botstance.policy.model import ALLOW, Policy, Wish
from botstance.registry import USAGE_TOKEN
from botstance.stance.changes import Change
from botstance.stance.declared import Preference, declaration_of
from botstance.stance.judge import Judge
from botstance.stance.parsed import ParsedFile

StepKind = Literal["file", "code", "switch"]


class LastStep(Struct, frozen=True):
    """A file to upload, code to paste or a switch to turn, and what the site then serves."""

    platform: str
    name: str
    kind: StepKind
    # Empty where nothing is to be done.
    instructions: list[str]
    source: str
    checked: date
    # The file or the code, and the name to save it under.
    text: str = ""
    file_name: str = ""
    served: str = ""
    # What a switch does to the owner's wishes, a sentence each, and where it breaks the policy.
    effects: list[str] = []
    breaches: list[Breach] = []
    notes: list[str] = []


class Kept(NamedBlock, frozen=True):
    """A block by name that stays for want of consent. `line` is that of the edited file."""

    breaks_policy: bool


class Applied(Struct, frozen=True):
    """The edited file. It meets the policy but for `breaches`, and `changes` are all it changes."""

    body: bytes
    changes: list[Change]
    caveats: list[str]
    original: bytes
    edits: list[Edit]
    kept: list[Kept] = []
    # What needs the owner's consent, or a change at the platform that writes the line.
    breaches: list[Breach] = []
    # Declared preferences that were turned round, as they stood.
    mended: list[Preference] = []
    # The edit as a framework's code, where that was asked for.
    form: Form | None = None
    # The framework that plainly wrote the file, and so may write over the edit.
    framework: str | None = None
    # The major vendors' search crawlers that stay blocked and are no breach, with their products.
    out_of_search: dict[str, str] = {}
    # How the owner publishes it. `apply` always gives one.
    step: LastStep | None = None

    def choices(self) -> dict[Kept, list[str]]:
        """Each block that the owner can lift, with the tokens that follow it and go with it."""
        by_token = {each.token: each for each in self.kept}
        choices: dict[Kept, list[str]] = {}
        for each in self.kept:
            leader = by_token.get(each.group, each) if each.breaks_policy else each
            choices.setdefault(leader, []).extend([] if leader is each else [each.token])
        return choices

    def diff(self, name: str = "robots.txt") -> str:
        """The edit as a unified diff, which is empty if nothing had to change."""
        return unified_diff(name, self.original, self.edits)


def apply_policy(
    robots: ParsedFile, policy: Policy, as_of: date, unblock: Collection[str] = ()
) -> Applied:
    """The edit that meets the policy. Raises `UnprovenError` if it might be wrong.

    `unblock` holds the tokens whose blocks by name may be lifted, or `all`.
    """
    with within_budget():
        return _apply(robots, policy, as_of, unblock)


def _apply(robots: ParsedFile, policy: Policy, as_of: date, unblock: Collection[str]) -> Applied:
    wished = goals_of(policy, robots.fallbacks.registry, as_of)
    goals, held = consented_goals(robots, policy, wished, unblock)
    edits = edits_for(robots, goals, _overriders(robots, goals), policy.must_stay_open)
    after = edited(robots, edits) if edits else robots
    # Preferences come second, because a new group takes copies of them along.
    mended, blocks = _to_mend(robots, after, policy, unblock)
    if mended:
        edits = composed(robots.source.body, edits, (x for each in mended for x in _repair(each)))
        after = edited(robots, edits)
    if edits and robots.truncated:
        raise UnprovenError(f"the file is {OVER_THE_LIMIT}")
    found = prove_only(robots, after, _called_for(robots, goals)) if edits else []
    settled, left = consented_goals(after, policy, wished, unblock)
    judge = Judge(after, as_of)
    broken = list(breaches(judge, policy))
    _prove_excused(broken, left, {(each.line.number, each.preference.use) for each in mended})
    if edits and edits_for(after, settled, _overriders(after, settled), policy.must_stay_open):
        raise UnprovenError("the policy asks for more than one token's rules can say")
    breaking = {breach.token for breach in broken}
    kept = {each.token: Kept(**asdict(each), breaks_policy=True) for each in blocks}
    had_block = {each.token for each in held}
    for block in (each for each in left if each.token in had_block):
        breaks = block.token in breaking or (block.group == USAGE_TOKEN and block.group in breaking)
        kept[block.token] = Kept(**asdict(block), breaks_policy=breaks)
    return Applied(
        after.source.body,
        found,
        [*caveats(judge, policy, found), *_left_behind(robots, after, found, wished, kept)],
        robots.source.body,
        edits,
        list(kept.values()),
        broken,
        [each.preference for each in mended],
        out_of_search=out_of_search(judge, policy, broken),
    )


def _left_behind(
    before: ParsedFile,
    after: ParsedFile,
    found: list[Change],
    goals: Collection[str],
    kept: Collection[str],
) -> Iterator[str]:
    """A note on the crawlers that only followed a block that was lifted, and stay blocked."""
    opened = {each.token.lower(): each for each in found if each.after}
    by_leader: dict[str, list[str]] = {}
    for token in (each.token for each in before.fallbacks.registry.borrowers):
        change = opened.get(before.binding(token).name)
        if (
            change
            and token not in (*goals, *kept)
            and not after.allowed(change.witness or "/", token)
        ):
            by_leader.setdefault(change.token, []).append(token)
    for leader, tokens in by_leader.items():
        yield (
            f"The block of {leader} also bound {listed(tokens)}, and stays for them. To let one "
            f'in, add a line such as `{tokens[0]} = "allow"` under [tokens] in a policy file.'
        )


def _to_mend(
    before: ParsedFile, after: ParsedFile, policy: Policy, unblock: Collection[str]
) -> tuple[list[Contradiction], list[NamedBlock]]:
    """The owner's contradicting preferences, but for each `no` that is a block by name."""
    registry = before.fallbacks.registry
    mended: list[Contradiction] = []
    unasked: dict[int, list[NamedBlock]] = {}
    for each in contradictions(after, policy):
        said = each.preference
        if each.author:
            continue
        if not said.allowed and id(said.agents) not in unasked:
            unasked[id(said.agents)] = [
                NamedBlock(token, token, each.witness, said.line)
                for token in said.agents
                if is_named(before, token) and not is_consented(policy, unblock, registry, token)
            ]
        if said.allowed or not unasked[id(said.agents)]:
            mended.append(each)
    return mended, [block for blocks in unasked.values() for block in blocks]


def _prove_excused(
    broken: list[Breach], left: list[NamedBlock], mended: Collection[tuple[int, str]]
) -> None:
    """Prove that each breach left is a block that had to stay, or another's preference."""
    blocked = {name for each in left for name in (each.token, each.group)}
    for breach in broken:
        if breach.declared:
            if (breach.line, breach.use) in mended:
                raise UnprovenError(f"the {breach.declared} on line {breach.line} would not change")
        elif breach.allowed or breach.token not in blocked:
            verdict = "open to" if breach.allowed else "blocked for"
            raise UnprovenError(f"{breach.witness} would still be {verdict} {breach.token}")


def _overriders(robots: ParsedFile, goals: dict[str, Wish]) -> list[str]:
    """Tokens that must be named to set the cross-vendor token aside, where it says otherwise."""
    general = goals.get(USAGE_TOKEN)
    if general in (None, ALLOW) and USAGE_TOKEN not in robots.names():
        return []
    policies = (vendor.usage_token for vendor in robots.fallbacks.registry.vendors)
    tokens = (usage.overridden_by for usage in policies if usage and usage.overridden_by)
    return [
        each for each in tokens if each in goals and general != goals[each] and goals[each].opens
    ]


def _called_for(robots: ParsedFile, goals: dict[str, Wish]) -> Callable[[Change], bool]:
    """A test of whether the goals call for a change. A refusal opens only its exceptions."""
    wishes = {token.lower(): wish for token, wish in goals.items()}
    registry = robots.fallbacks.registry
    for token in registry.borrowers:
        if (leader := leader_of(registry, token)) in goals:
            wishes.setdefault(token.token.lower(), goals[leader])

    def is_meant(change: Change) -> bool:
        wish = wishes.get(change.token.lower())
        if wish and change.after:
            return wish.opens and (wish.choice == "allow" or bool(wish.paths))
        return wish is not None and (wish.opens or bool(wish.paths))

    return is_meant


def _repair(wrong: Contradiction) -> Iterator[Edit]:
    """The edits that turn a declared preference's answer round."""
    said, line = wrong.preference, wrong.line
    (label, _, old), (_, _, new) = (
        declaration_of(said.syntax, said.use, allowed).encode().partition(b"=")
        for allowed in (said.allowed, not said.allowed)
    )
    answer = re.compile(rb"(?i)[\s,:]%b\s*=\s*(%b)\b" % (label, old))
    for found in answer.finditer(line.source.body, line.value_start - 1, line.value_end):
        yield Edit(*found.span(1), new)
