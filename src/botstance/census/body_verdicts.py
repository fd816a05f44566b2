"""Each token's verdict on one robots.txt body. It is a pure function, so a body needs it once.

Most files name few of the registry's tokens or none, and the rest share the answer for `*`. Only
the tokens and stances that depart from it are judged and kept.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from botstance.census.packed_verdicts import (
    DEEP_PATH,
    UNBOUND_VERDICT,
    RuleLayout,
    TokenVerdict,
    packed,
)
from botstance.registry import USAGE_TOKEN, Registry, Token, Use, Vendor
from botstance.registry.extra_tokens import extra_token
from botstance.robots.file import WILDCARD
from botstance.robots.readings import STANDARD, reading_named
from botstance.robots.ruleset import RuleSet
from botstance.stance.access import Level
from botstance.stance.authorship import authors
from botstance.stance.capture import Capture
from botstance.stance.declared import preferences
from botstance.stance.judge import Judge
from botstance.stance.outcome import Outcome, classify
from botstance.stance.parsed import Binding, ParsedFile
from botstance.stance.uses import governed_uses, reads_usage_token, stance_level

# Longer values are junk, such as a whole file on one line.
_LONGEST_NAME = 200
# What a verdict depends on: its rules, those it would have unnamed, and how it is named.
_Case = tuple[RuleSet, RuleSet | None, str, bool, bool]


class Judged(NamedTuple):
    # What the body amounts to when it comes with a plain 200.
    outcome: Outcome
    # And as a saved file, which may be a server's error page.
    saved_outcome: Outcome
    wildcard: int
    agents: list[tuple[str, int]]
    # By `stance_key`.
    stances: list[tuple[str, Level]]
    # The User-agent values, in lower case, without `*`.
    names: list[str]
    platforms: list[str]
    preferences: Sequence[tuple[str, str, bool, str | None, tuple[str, ...]]]


def stance_key(vendor: Vendor, use: Use) -> str:
    return f"{vendor.name}/{use}"


class Method(NamedTuple):
    """What a judgement depends on besides the body: the registry, the reading and the date."""

    registry: Registry
    reading: str
    as_of: date


class JudgingPlan:
    """The tokens and stances that each User-agent name can affect, worked out once."""

    def __init__(self, method: Method) -> None:
        registry, reading, as_of = method
        self.registry = registry
        self.reading = reading_named(reading)
        self.as_of = as_of
        blank = self.judge_of(b"")
        self.unbound = {
            token.token
            for token in registry.tokens
            if "*" not in blank.robots.group_order(token.token)
        }
        # For a name in a file, the tokens that its group may bind.
        self.claims: dict[str, list[Token]] = {}
        for token in registry.tokens:
            own, *fallbacks = blank.robots.group_order(token.token)
            prefixes = [own[:size] for size in range(1, len(own)) if self.reading.prefix_tokens]
            for name in {own, *prefixes, *fallbacks} - {"*"}:
                self.claims.setdefault(name, []).append(token)
        # And those that it binds only by prefix, or by a statement that is no longer confirmed.
        self.doubtful_claims: dict[str, list[Token]] = {}
        for token in registry.tokens:
            own = token.token.lower()
            prefixes = [own[:size] for size in range(1, len(own))]
            for name in {*prefixes, *[each.lower() for each in token.unconfirmed_fallbacks]}:
                self.doubtful_claims.setdefault(name, []).append(token)
        self.anyone = extra_token(WILDCARD)
        # `*` binds these under the `google` reading alone, so its being contested is not theirs.
        self.ignoring_wildcard = {
            each.token for each in registry.tokens if not each.follows_wildcard
        }
        self.ignoring_wildcard -= self.unbound
        # For a token, the stances that it bears on; and the stances that `*` never decides.
        self.uses: dict[str, tuple[Vendor, Use]] = {}
        self.stances_of: dict[str, list[str]] = {}
        self.always: list[str] = []
        # The stances that are just one token's access.
        self.sole_control: dict[str, str] = {}
        # The date matters only through these.
        self.usage_readers: list[str] = []
        for vendor, use in governed_uses(registry):
            key = stance_key(vendor, use)
            self.uses[key] = vendor, use
            names = [registry[control.token].token for control in vendor.uses[use].controls]
            if self.unbound.issuperset(names):
                self.always.append(key)
            if reads_usage_token(blank, vendor, use):
                names.append(USAGE_TOKEN)
                self.usage_readers.append(key)
            if crawler := vendor.uses[use].unknown_if_closed:
                names.append(registry[crawler].token)
            if len(names) == 1:
                self.sole_control[key] = names[0]
            for name in names:
                self.stances_of.setdefault(name, []).append(key)

    def judge_of(self, body: bytes) -> Judge:
        return Judge(ParsedFile(body, self.reading, self.registry), self.as_of)


def judge_body(body: bytes, plan: JudgingPlan) -> Judged:
    judge = plan.judge_of(body)
    robots = judge.robots
    wildcard = _plain_verdict(judge, robots.wildcard())
    names = robots.names()
    bound: dict[str, Token] = {}
    for name in names:
        claimed = plan.claims.get(name)
        if claimed is not None:
            for token in claimed:
                bound[token.token] = token
    # Access comes first, as in `check`, so that no lesser question takes its budget.
    levels = {name: judge.level(token) for name, token in bound.items()}
    stances: list[tuple[str, Level]] = []
    keys = [key for name in bound for key in plan.stances_of.get(name, [])]
    for key in sorted({*keys, *plan.always}):
        level = levels.get(plan.sole_control.get(key, ""))
        if level is None:
            vendor, use = plan.uses[key]
            level = stance_level(judge, vendor, use)
        if level != wildcard.access:
            stances.append((key, level))

    written = authors(robots)
    by_platform = {number for author in written for number in author.lines}
    known: dict[_Case, TokenVerdict] = {}
    verdicts = {name: _verdict(judge, bound[name], by_platform, known) for name in sorted(bound)}
    values, trimmed = _values(robots)
    for token in _in_doubt(judge, plan, trimmed):
        name = token.token
        is_contested = bool(judge.alternatives(token))
        shared = UNBOUND_VERDICT if name in plan.unbound else wildcard
        verdict = verdicts.get(name, shared)
        if token is plan.anyone:
            wildcard = wildcard._replace(contested=is_contested)
        elif verdict.contested != is_contested:
            verdicts[name] = verdict._replace(contested=is_contested)
    agents = [(name, packed(verdicts[name])) for name in sorted(verdicts)]
    platforms = sorted({author.platform for author in written})
    served = classify(Capture(body, status=200), bool(names)).outcome
    saved = served if names else classify(Capture(body), False).outcome
    declared = [(x.syntax, x.use, x.allowed, x.path, x.agents) for x in preferences(robots)]
    return Judged(served, saved, packed(wildcard), agents, stances, values, platforms, declared)


def _in_doubt(judge: Judge, plan: JudgingPlan, trimmed: set[str]) -> list[Token]:
    """The tokens that may be contested, after `anyone` if `*` may be.

    It comes after the verdicts, for the rules that bind must have been read.
    """
    robots, registry = judge.robots, plan.registry
    if plan.reading is not STANDARD or robots.source.has_forgiven or WILDCARD in trimmed:
        touched = registry.touched_by({*robots.names(), *judge.standard.names(), *trimmed})
        touched.update(plan.ignoring_wildcard)
        return [plan.anyone, *[registry[name] for name in sorted(touched)]]
    doubted = registry.touched_by(trimmed) if trimmed else set()
    names = robots.names()
    for name in names:
        claimed = plan.doubtful_claims.get(name)
        if claimed is not None:
            for token in claimed:
                if token.token.lower() not in names and judge.binding(token).name != name:
                    doubted.add(token.token)
    return [registry[name] for name in sorted(doubted)]


def _verdict(
    judge: Judge, token: Token, by_platform: set[int], known: dict[_Case, TokenVerdict]
) -> TokenVerdict:
    binding = judge.binding(token)
    rules = binding.rules
    is_own = binding.bound_by == "own"
    # Under the `prefix` reading, a shorter name's group counts as the token's own.
    named = is_own and binding.name == token.token.lower()
    is_platforms = (
        named
        and bool(by_platform)
        and all(line.line_number() in by_platform for line in binding.lines)
    )
    unnamed = judge.if_unnamed(token).rules if is_own else None
    case = rules, unnamed, binding.bound_by, named, is_platforms
    verdict = known.get(case)
    if verdict is None:
        plain = _plain_verdict(judge, binding)
        wildcard = judge.robots.wildcard().rules
        verdict = known[case] = TokenVerdict(
            plain.access,
            plain.bound_by,
            plain.root_allowed,
            plain.deep_allowed,
            plain.has_disallow,
            plain.shape,
            named,
            is_platforms,
            named and not set(wildcard.groups).isdisjoint(rules.groups),
            judge.naming_matters(token),
            unnamed is not None and unnamed.allows("/") != plain.root_allowed,
            judge.comparisons.differ(rules, wildcard),
            plain.access != "closed" and judge.comparisons.opens(rules, wildcard),
        )
    return verdict


def _plain_verdict(judge: Judge, binding: Binding) -> TokenVerdict:
    rules = binding.rules
    return TokenVerdict(
        judge.comparisons.access([rules]).level,
        binding.bound_by,
        rules.allows("/"),
        rules.allows(DEEP_PATH),
        bool(rules.index(False).rules),
        _layout(rules),
    )


def _layout(rule_set: RuleSet) -> RuleLayout:
    """A rule that is only repeated still counts as one."""
    rules = rule_set.rules()
    if not rules:
        return "no-rules"
    first = rules[0]
    for rule in rules:
        if rule.pattern != first.pattern or rule.allow != first.allow:
            return "several-rules"
    if first.pattern != "/":
        return "one-rule"
    return "allow-all" if first.allow else "disallow-all"


def _values(robots: ParsedFile) -> tuple[list[str], set[str]]:
    """The User-agent values; and the tokens that have text after them, which `strict` misses."""
    source = robots.source
    values: set[str] = set()
    trimmed: set[str] = set()
    for line in robots.agent_lines():
        end = source.content_end(line.start, source.line_end(line.start))
        value = source.decode(line.start, end)[:_LONGEST_NAME].lower()
        if value and value != WILDCARD:
            values.add(value)
        if end > line.end:
            trimmed.add(line.token().lower())
    return sorted(values), trimmed
