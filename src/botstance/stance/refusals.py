"""Whether one site refuses a path, and why. Each distinct rule set is asked once."""

from mypy_extensions import mypyc_attr

from botstance.registry import USAGE_TOKEN
from botstance.robots.file import WILDCARD
from botstance.robots.paths import ROBOTS_PATH
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet
from botstance.robots.source import SourceText
from botstance.signals.preferences import SYNTAX_OF_KEY
from botstance.stance.declared import Declared, declaration_of
from botstance.stance.parsed import Binding, ParsedFile
from botstance.stance.refusal_questions import RefusalQuestion


@mypyc_attr(acyclic=True)
class Objector:
    """One source of refusal: a group's rules or its declared preferences."""

    def __init__(self, label: str, source: SourceText, rules: RuleSet, spared: str) -> None:
        self.label = label
        self._source = source
        self._rules = rules
        self._spared = spared
        self._reasons: dict[Rule, str] = {}

    def objection(self, path: str) -> str | None:
        """The reason for refusing a normalised path, if there is one."""
        rule = self._rules.blocker(path)
        if rule is None or path == self._spared:
            return None
        reason = self._reasons.get(rule)
        if reason is None:
            reason = f"{self.label} (line {self._source.line_number(rule.offset)})"
            self._reasons[rule] = reason
        return reason


def objectors_in(robots: ParsedFile, question: RefusalQuestion) -> list[Objector]:
    """Groups that name a token come first, then `*`, then the declared preferences."""
    first = _first_bindings(robots, question)
    asked: list[RuleSet] = []
    objectors = _rule_objectors(robots, first, question, asked)
    objectors += signal_objectors(robots, question)
    last = _bindings(robots, question.last_tokens)
    return objectors + _rule_objectors(robots, last, question, asked)


def refusal_label(syntax: str, use: str) -> str:
    return f"{syntax} {declaration_of(syntax, use, False)}"


def _first_bindings(robots: ParsedFile, question: RefusalQuestion) -> dict[str, str]:
    first = _bindings(robots, question.tokens)
    stronger = question.overrides_usage
    is_overridden = stronger is not None and robots.binding(stronger).bound_by == "own"
    if question.use == "training" and not is_overridden:
        first.setdefault(robots.binding(USAGE_TOKEN).name, USAGE_TOKEN)
    for token in question.named_tokens:
        name = token.lower()
        if name in robots.names():
            first.setdefault(name, token)
    if WILDCARD in first:
        first[WILDCARD] = first.pop(WILDCARD)
    return first


def _bindings(robots: ParsedFile, tokens: tuple[str, ...]) -> dict[str, str]:
    """The name by which each token is bound, with the first token that it binds."""
    bindings: dict[str, str] = {}
    for token in tokens:
        bindings.setdefault(robots.binding(token).name, token)
    return bindings


def _rule_objectors(
    robots: ParsedFile, bindings: dict[str, str], question: RefusalQuestion, asked: list[RuleSet]
) -> list[Objector]:
    objectors: list[Objector] = []
    for token in bindings.values():
        binding = robots.binding(token)
        rules = binding.rules
        if rules in asked or not rules.index(False).rules:
            continue
        if not any(each.signature() == rules.signature() for each in asked):
            label = f"disallowed for {_whom(robots, token, binding, question)}"
            objectors.append(Objector(label, robots.source, rules, ROBOTS_PATH))
        asked.append(rules)
    return objectors


def _whom(robots: ParsedFile, token: str, binding: Binding, question: RefusalQuestion) -> str:
    """Whom a refusal addresses, in the registry's spelling, so that no site's text is shown."""
    if binding.bound_by == "own" or token == WILDCARD:
        return token
    if binding.bound_by == "wildcard" and not question.is_one_crawler:
        return WILDCARD
    lender = robots.fallbacks.registry.token(binding.name)
    return f"{token} via {lender.token if lender else binding.name}"


def signal_objectors(robots: ParsedFile, question: RefusalQuestion) -> list[Objector]:
    """The Content-Signal and Content-Usage lines that the question's tokens hear."""
    use = question.use
    if use is None or "content-" not in robots.source.text.lower():
        return []
    tokens = [*_first_bindings(robots, question).values(), *question.last_tokens]
    if not question.is_one_crawler:
        tokens.append(WILDCARD)
    declared = Declared(robots)
    heard = dict.fromkeys(scopes for token in tokens for scopes in declared.scopes(token, use))
    return [
        Objector(refusal_label(syntax, use), robots.source, scopes.saying(False), "")
        for syntax in SYNTAX_OF_KEY.values()
        for scopes in heard
        if scopes.syntax == syntax and not all(each.allowed for each in scopes.preferences)
    ]
