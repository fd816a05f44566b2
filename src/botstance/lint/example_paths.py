"""Paths that show a finding, such as one whose verdict a lost rule would turn."""

from collections.abc import Iterable

from botstance.robots.budget import Budget
from botstance.robots.compare import opened_by
from botstance.robots.group import Group
from botstance.robots.paths import ROBOTS_PATH, path_of
from botstance.robots.readings import STANDARD
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet


def sample_of(rule: Rule) -> str | None:
    """A plain path that the rule matches."""
    glob = rule.glob().removesuffix("*")
    if glob.startswith("*/"):
        glob = glob[1:]
    path = path_of("/" * (not glob.startswith("/")) + glob.replace("*", "x"), STANDARD)
    return path if rule.matches(path) and not path.startswith(ROBOTS_PATH) else None


def path_turned_by(lost: Iterable[Rule], rules: RuleSet, budget: Budget) -> str | None:
    """A path whose verdict one of `lost` would turn among the rules. None proves nothing."""
    for rule in lost:
        path = sample_of(rule)
        if path is None or (rules.blocker(path, budget) is None) == rule.allow:
            continue
        if rules.index(not rule.allow).best(path, rule, budget) is rule:
            return path
    return None


def missed_path(group: Group, bound: RuleSet, budget: Budget) -> str | None:
    """A path on which the group and the rules that bind instead disagree."""
    meant = RuleSet([group])
    witness = opened_by(bound, meant, budget) or opened_by(meant, bound, budget)
    return None if witness is None else witness.path()
