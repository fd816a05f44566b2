"""The preferences that a file declares beside its rules: to whom, for which use and where."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct

from botstance.robots.group import Group
from botstance.robots.lines import Line
from botstance.robots.octets import to_octets
from botstance.robots.paths import path_of
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet
from botstance.robots.source import SourceText
from botstance.signals.preferences import (
    DECLARED_USES,
    SIGNAL_LABELS,
    SYNTAX_OF_KEY,
    USAGE_LABELS,
    Declaration,
    DeclaredUse,
    Syntax,
    read_declaration,
)
from botstance.stance.parsed import ParsedFile

# Between equally long paths a refusal wins, and silence loses.
_WEIGHTS = {None: 0, True: 1, False: 2}
_WORDS = {
    "Content-Signal": (SIGNAL_LABELS, ("no", "yes")),
    "Content-Usage": (USAGE_LABELS, ("n", "y")),
}


def declaration_of(syntax: str, use: str, allowed: bool) -> str:
    """An answer as a syntax writes it, such as `ai-train=no`."""
    labels, answers = _WORDS[syntax]
    return next(f"{label}={answers[allowed]}" for label, each in labels.items() if each == use)


class Preference(Struct, frozen=True):
    """What a line says of one use. It changes no stance until a vendor honours the syntax."""

    syntax: Syntax
    line: int
    use: DeclaredUse
    allowed: bool
    path: str | None
    agents: tuple[str, ...] = ()
    """The tokens addressed, as written. None at all means everyone: it stands above the groups."""


class Addressed(NamedTuple):
    """A Content-Signal or Content-Usage line, with the tokens that it addresses."""

    agents: tuple[str, ...]
    line: Line
    declaration: Declaration

    def preference(self, use: DeclaredUse) -> Preference | None:
        said = self.declaration
        if (allowed := said.allowed.get(use)) is None:
            return None
        return Preference(said.syntax, self.line.number, use, allowed, said.path, self.agents)


class Scopes:
    """What one syntax tells one crawler about one use, path by path. The longest path wins."""

    def __init__(
        self, source: SourceText, lines: list[Addressed], syntax: Syntax, use: DeclaredUse
    ) -> None:
        self.syntax = syntax
        self._source = source
        self._said = {
            each.line.start: (each.declaration.path, each.preference(use)) for each in lines
        }
        self._rule_sets: dict[bool, RuleSet] = {}
        self.preferences = [said for _, said in self._said.values() if said is not None]

    def at(self, path: str) -> Preference | None:
        """The preference that holds for a normalised path."""
        rule = self.saying(False).winner(path)
        return None if rule is None else self._said[rule.offset][1]

    def saying(self, allowed: bool) -> RuleSet:
        """A rule set that disallows exactly the paths for which the answer is `allowed`.

        With it `robots.compare` answers for all paths. A rule's offset is that of its line.
        """
        if allowed not in self._rule_sets:
            group = Group(self._source, 0)
            for offset, (path, preference) in self._said.items():
                said = None if preference is None else preference.allowed
                rule = Rule(said is not allowed, to_octets(path or "").decode("latin-1"), offset)
                rule.rank = (len(rule.pattern) + 1) * len(_WEIGHTS) + _WEIGHTS[said]
                group.rules().append(rule)
            self._rule_sets[allowed] = RuleSet([group])
        return self._rule_sets[allowed]


class Declared:
    """A file's preferences. A crawler hears the lines above the groups, and its own group's."""

    def __init__(self, robots: ParsedFile) -> None:
        self.robots = robots
        self.lines: list[Addressed] = []
        self._runs: list[list[Addressed]] = []
        self._runs_of: dict[str | None, list[int]] = {}
        self._scopes: dict[tuple[tuple[int, ...], Syntax, DeclaredUse], Scopes] = {}
        for agents, lines in addressed_lines(robots, SYNTAX_OF_KEY):
            for name in {each.lower() for each in agents} if agents else [None]:
                self._runs_of.setdefault(name, []).append(len(self._runs))
            run = [
                Addressed(agents, line, read_declaration(SYNTAX_OF_KEY[line.key], line.value()))
                for line in lines
            ]
            self._runs.append(run)
            self.lines += run

    @property
    def preferences(self) -> list[Preference]:
        """Every preference, in the file's order."""
        found = (each.preference(use) for each in self.lines for use in each.declaration.allowed)
        return [each for each in found if each is not None]

    def preference(self, token: str, use: str, url: str) -> Preference | None:
        """What is declared to a token, or `*`, for a use of a URL or path. Any refusal wins."""
        path = path_of(url, self.robots.source.reading)
        found = [said for scopes in self.scopes(token, use) if (said := scopes.at(path))]
        return min(found, key=lambda said: said.allowed, default=None)

    def scopes(self, token: str, use: str) -> list[Scopes]:
        """One for each syntax that speaks to the token of this use."""
        runs = self.audience(token)
        found = (
            self.scopes_in(runs, syntax, each)
            for syntax in SYNTAX_OF_KEY.values()
            for each in DECLARED_USES
            if runs and each == use
        )
        return [scopes for scopes in found if scopes.preferences]

    def audience(self, token: str) -> tuple[int, ...]:
        """A key that is equal for tokens which hear the same lines, and empty if there are none."""
        if not self.lines:
            return ()
        binding = self.robots.binding(token)
        own = [] if binding.bound_by == "none" else self._runs_of.get(binding.name, [])
        return (*self._runs_of.get(None, []), *own)

    def heard_by(self, audience: tuple[int, ...]) -> list[Addressed]:
        return [each for run in audience for each in self._runs[run]]

    def scopes_in(self, audience: tuple[int, ...], syntax: Syntax, use: DeclaredUse) -> Scopes:
        key = audience, syntax, use
        if key not in self._scopes:
            # Content-Usage takes the longest path whole. In Content-Signal a missing key is mute.
            lines = [
                each
                for each in self.heard_by(audience)
                if each.declaration.syntax == syntax
                and (use in each.declaration.allowed or syntax == "Content-Usage")
            ]
            self._scopes[key] = Scopes(self.robots.source, lines, syntax, use)
        return self._scopes[key]


def preferences(robots: ParsedFile) -> list[Preference]:
    return Declared(robots).preferences


def addressed_lines(
    robots: ParsedFile, keys: Collection[str]
) -> Iterator[tuple[tuple[str, ...], list[Line]]]:
    """The lines with these keys under each run of User-agent lines, after the run's tokens.

    Such a line ends a run, so that fused groups each keep their own. Above the groups there are
    no tokens.
    """
    # Few files have any, and the rest need no line objects.
    lowered = robots.source.body.lower()
    if not any(key.encode() in lowered for key in keys):
        return
    tokens = {line.line_number(): line.token() for line in robots.agent_lines()}
    agents: dict[str, str] = {}
    found: list[Line] = []
    has_ended = True
    for line in robots.lines():
        if line.number in tokens:
            if has_ended:
                if found:
                    yield tuple(agents.values()), found
                agents, found, has_ended = {}, [], False
            agents.setdefault(tokens[line.number].lower(), tokens[line.number])
        elif line.key in keys:
            found.append(line)
            has_ended = True
        elif line.is_rule():
            has_ended = True
    if found:
        yield tuple(agents.values()), found


def names_a_licence(robots: ParsedFile) -> bool:
    """Whether a License line points to terms that the file itself does not hold."""
    return "license" in robots.source.text.lower() and any(
        line.key == "license" and line.value() for line in robots.lines()
    )
