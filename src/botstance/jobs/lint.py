"""The `lint` job, and its repairs, for a target of any kind."""

from collections.abc import Iterable
from datetime import date

from botstance.errors import InputError
from botstance.findings.catalog import FindingRule
from botstance.lint import repairs
from botstance.lint.rules import LINT_RULES
from botstance.lint.runner import LintReport, lint_report
from botstance.net.settings import FetchSettings
from botstance.net.targets import Target, read_targets
from botstance.registry import Registry
from botstance.stance.outcome import RobotsTxt


def run_lint(
    target: Target,
    *,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> LintReport:
    """Find where a robots.txt does not do what it appears to."""
    rules = LINT_RULES.selection(select, ignore)
    ((name, robots_txt),) = read_targets([target], registry=registry, settings=settings)
    return lint_report(name, robots_txt, as_of or date.today(), rules)


def fix(
    target: Target,
    *,
    unsafe: bool = False,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> repairs.Fixed:
    """The file with its proven repairs made. Nothing is written."""
    rules = LINT_RULES.selection(select, ignore)
    ((name, robots_txt),) = read_targets([target], registry=registry, settings=settings)
    return repaired(name, robots_txt, as_of or date.today(), rules, unsafe)


def repaired(
    target: str, robots_txt: RobotsTxt, as_of: date, rules: list[FindingRule], unsafe: bool
) -> repairs.Fixed:
    if not robots_txt.is_known:
        raise InputError(f"{target!r}: the file was not seen ({robots_txt.judgement.reason})")
    if robots_txt.capture.truncated:
        raise InputError(f"{target!r}: too large to rewrite")
    return repairs.fix(robots_txt.robots, as_of, rules, unsafe)
