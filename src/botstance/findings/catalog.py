"""The rules that a command has, a user's choice among them, and running them.

A rule is a module, and its package is its kind. It holds `SEVERITY`, `check(subject)`, `WHY` it
matters to a site's owner, and a docstring, which is its title and then its manual. It may hold a
`TRAIT`, and example files that do and do not set it off, `BAD` and `GOOD`.
"""

import pkgutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from itertools import chain
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from botstance._util.wording import closest, counted, shortened, words_in
from botstance.errors import InputError
from botstance.findings.problem import Problem, Severity, joined_repairs
from botstance.robots.budget import BudgetExceededError

# What a rule can read besides plain text, or what a warning or an error from it proves.
Trait = Literal["reads-html", "reads-bytes", "breaks-policy", "refuses-training"]

# For each rule and severity. They bound the work and the output on a file of junk.
_MOST_PROBLEMS = 2000
_MOST_FINDINGS = 20


class FindingRule(NamedTuple):
    """A lint rule, or a check of the audit."""

    name: str
    kind: str
    severity: Severity
    title: str
    manual: str
    check: Callable[[Any], Iterator[Problem]]
    trait: Trait | None = None
    bad: str | bytes = ""
    good: str | bytes = ""
    why: str = ""


Found = list[tuple[FindingRule, Problem]]


class Catalog:
    """A command's rules. `packages` names the package of each kind, imported at first use."""

    def __init__(self, command: str, **packages: str) -> None:
        self.command = command
        self.packages = packages

    @cached_property
    def rules(self) -> dict[str, FindingRule]:
        found = (
            _rule(kind, package, entry.name)
            for kind, package in self.packages.items()
            for entry in pkgutil.iter_modules(import_module(package).__path__)
        )
        return dict(sorted((rule.name, rule) for rule in found))

    @cached_property
    def names(self) -> list[str]:
        """The names of the rules and of their kinds."""
        return [*self.rules, *self.packages]

    def nearest(self, name: str) -> str | None:
        return next(iter(closest(name[:80], self.names)), None)

    def selection(
        self, select: str | Iterable[str] = (), ignore: str | Iterable[str] = ()
    ) -> list[FindingRule]:
        """The rules chosen by name or kind. None selected means all; a name outweighs a kind."""
        selected, ignored = self._known(select), self._known(ignore)

        def is_wanted(rule: FindingRule) -> bool:
            for name in (rule.name, rule.kind):
                if name in ignored or name in selected:
                    return name not in ignored
            return not selected

        return list(filter(is_wanted, self.rules.values()))

    def _known(self, text: str | Iterable[str]) -> list[str]:
        names = words_in(text)
        for name in names:
            if name not in self.names:
                hint = f"`botstance {self.command} --list` shows them"
                if nearest := self.nearest(name):
                    hint = f"did you mean {nearest!r}?"
                raise InputError(f"unknown rule {shortened(name)!r}; {hint}")
        return names


def _rule(kind: str, package: str, module_name: str) -> FindingRule:
    module = import_module(f"{package}.{module_name}")
    name = module_name.replace("_", "-")
    # `python -OO` drops docstrings.
    title, _, manual = (module.__doc__ or name).strip().partition("\n\n")
    trait = getattr(module, "TRAIT", None)
    bad, good = getattr(module, "BAD", ""), getattr(module, "GOOD", "")
    title, why = title.removesuffix("."), getattr(module, "WHY", "")
    return FindingRule(
        name, kind, module.SEVERITY, title, manual, module.check, trait, bad, good, why
    )


def run(
    rules: Iterable[FindingRule], subject: object, silenced: Mapping[str, set[int]]
) -> tuple[Found, list[str]]:
    """The problems off each rule's `silenced` lines, and the rules whose budget ran out."""
    found: Found = []
    unfinished = []
    for rule in rules:
        quiet = silenced.get(rule.name)
        kept = []
        severities: Counter[Severity] = Counter()
        try:
            for problem in rule.check(subject):
                if quiet and any(label.line in quiet for label in problem.labels):
                    continue
                # Counted apart, so that a flood of notes hides no error.
                severity = problem.severity or rule.severity
                severities[severity] += 1
                if severities[severity] <= _MOST_PROBLEMS:
                    kept.append(problem)
                elif severity == "error":
                    break
        except BudgetExceededError:
            unfinished.append(rule.name)
        if kept:
            found += [(rule, problem) for problem in _gathered(kept)]
    return found, unfinished


def _gathered(found: list[Problem]) -> Iterator[Problem]:
    by_cause: dict[object, list[Problem]] = {}
    for index, problem in enumerate(found):
        cause = index if problem.cause is None else problem.cause
        key = cause, problem.severity, problem.repair is None
        if key not in by_cause and len(by_cause) >= _MOST_FINDINGS:
            key = "the rest", problem.severity, problem.repair is None
        by_cause.setdefault(key, []).append(problem)
    for repeats in by_cause.values():
        yield repeats[0] if len(repeats) == 1 else _merged(repeats, len(found) >= _MOST_PROBLEMS)


def _merged(repeats: list[Problem], is_cut: bool) -> Problem:
    first, *rest = repeats
    more = "at least " * is_cut + counted(len(rest), "more place")
    return replace(
        first,
        message=f"{first.message} This recurs in {more}.",
        labels=[*first.labels, *(label for problem in rest for label in problem.labels[:1])],
        tokens=list(dict.fromkeys(chain.from_iterable(each.tokens for each in repeats))),
        repair=joined_repairs([each.repair for each in repeats if each.repair is not None]),
        urls=list(dict.fromkeys(url for each in repeats for url in each.urls)),
    )
