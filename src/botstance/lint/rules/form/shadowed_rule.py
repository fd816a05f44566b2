"""A rule is always overridden by another.

A rule never wins, because a rule of the other kind outranks it on every path. The longest pattern
wins, wildcards counted, and Allow wins a tie. The order of the lines plays no part. So `Allow: /*/`
undoes `Disallow: /a/`, and `Disallow: /*` undoes `Allow: /`. The claim is exact: it is made only
when no path at all is decided by the rule.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.findings.problem import Label, Problem
from botstance.lint.context import Context
from botstance.lint.example_paths import sample_of
from botstance.robots.compare import FRESH, GENERIC_PATH, witnesses
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet

SEVERITY = "warning"
WHY = "The file seems to open or block these pages, and crawlers do the opposite."
BAD = "User-agent: *\nDisallow: /tmp/\nAllow: /tmp/*\n"
GOOD = "User-agent: *\nDisallow: /tmp/\nAllow: /tmp/public/\n"

_RULE_COST = 10


def check(context: Context) -> Iterator[Problem]:
    if "allow" not in context.by_key or "disallow" not in context.by_key:
        return
    robots = context.robots
    rule_sets: dict[RuleSet, str] = {}
    for name, lines in robots.names().items():
        if name:
            rule_sets.setdefault(robots.rule_set(lines), lines[0].token())
    reported: set[Rule] = set()
    for rule_set, name in rule_sets.items():
        for rule in _never_winning(context, rule_set):
            # A whole block that is undone is a matter of intent, which has its own rule.
            if rule in reported or (not rule.allow and rule.matches(GENERIC_PATH)):
                continue
            path = sample_of(rule)
            if path is None:
                continue
            # The rule to show is one that covers more than this one path.
            probe = path if rule.anchored else path + FRESH
            winner = rule_set.index(not rule.allow).best(probe, rule, context.budget)
            if winner is not None and winner is not rule:
                reported.add(rule)
                yield _problem(context, name, rule, winner, path)


def _never_winning(context: Context, rule_set: RuleSet) -> Iterator[Rule]:
    rules = rule_set.rules()
    context.budget.spend(len(rules) * _RULE_COST)
    for allow in (False, True):
        # No rule can lose to rules that are all shorter.
        longest = max([rule.rank for rule in rules if rule.allow != allow], default=0)
        doubtful = [rule for rule in rules if rule.allow == allow and rule.rank < longest]
        if doubtful:
            winning = {each.rule.pattern for each in witnesses(rule_set, allow, [], context.budget)}
            yield from [rule for rule in doubtful if rule.pattern not in winning]


def _problem(context: Context, name: str, rule: Rule, winner: Rule, path: str) -> Problem:
    line, other = context.line_of(rule), context.line_of(winner)
    who = "crawlers under *" if name == "*" else shortened(name, 40)
    token = context.registry.token(name)
    why = "Allow wins a tie" if len(rule.pattern) == len(winner.pattern) else "the longer one wins"
    return Problem(
        f"`{'Allow' if rule.allow else 'Disallow'}: {shortened(line.value(), 60)}` "
        f"{'opens' if rule.allow else 'blocks'} nothing for {who}: every path that it matches is "
        f"also matched by an opposite rule, and {why}.",
        "Remove the rule that is not meant, or make the one that should win the longer.",
        [Label(line.number, "never wins"), Label(other.number, "outranks it")],
        witness=path,
        tokens=[token.token] if token else [],
        # `Allow: /` is boilerplate: whoever adds a wider Disallow means that one.
        severity="note" if rule.allow and rule.matches(GENERIC_PATH) else None,
        cause="allow" if rule.allow else "disallow",
    )
