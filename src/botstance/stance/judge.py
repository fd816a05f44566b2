"""The access that one file gives each token, and the other answers that make it contested."""

from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance.registry import Registry, Token
from botstance.robots.readings import PREFIX, STANDARD, STRICT
from botstance.stance.access import Comparisons, Level
from botstance.stance.explain import NO_EXCEPTIONS, Citations, Exceptions, RuleLine
from botstance.stance.fallbacks import group_order_of
from botstance.stance.parsed import Binding, BoundBy, ParsedFile


class BindingView(NamedTuple):
    """One way to bind tokens to groups: a reading, or a vendor's unconfirmed statement."""

    name: str
    bind: Callable[[Token], Binding]
    follows: str | None = None


class Alternative(Struct, frozen=True):
    """The access that another reading gives, or a statement that its vendor no longer confirms."""

    reading: str
    access: Level
    # The token whose group binds, if the vendor's statement still holds. None for a parser.
    follows: str | None = None


class Judge:
    """A file, the registry and a date. Everything that follows from them is worked out once."""

    def __init__(self, robots: ParsedFile, as_of: date) -> None:
        self.robots = robots
        self.registry: Registry = robots.fallbacks.registry
        self.as_of = as_of
        self.comparisons = Comparisons()
        self._bindings: dict[str, Binding] = {}
        self._settled: dict[str, bool] = {}

    def binding(self, token: Token) -> Binding:
        binding = self._bindings.get(token.token)
        if binding is None:
            binding = self._bindings[token.token] = self.robots.binding(token.token)
        return binding

    def level(self, token: Token) -> Level:
        return self.comparisons.level([self.binding(token).rules])

    def is_named(self, token: Token) -> bool:
        return self.binding(token).bound_by == "own"

    def if_unnamed(self, token: Token) -> Binding:
        """What would bind the token if no group named it."""
        name, *rest = self.robots.group_order(token.token)
        if self.robots.source.reading.prefix_tokens:
            return self.robots.bind((self.binding(token).name[:-1] or name, *rest), True)
        return self.robots.bind(tuple(rest))

    def naming_matters(self, token: Token) -> bool | None:
        if not self.is_named(token):
            return False
        return self.comparisons.differ(self.binding(token).rules, self.if_unnamed(token).rules)

    def is_settled(self, token: Token) -> bool:
        """Whether every view gives the token the same rules, as it does for most."""
        settled = self._settled.get(token.token)
        if settled is None:
            signatures = {view.bind(token).rules.signature() for view in self._views}
            settled = self._settled[token.token] = len(signatures) == 1
        return settled

    def alternatives(self, token: Token) -> list[Alternative]:
        """The other answers for a token, which make it contested."""
        return [] if self.is_settled(token) else self.contests(lambda _: [token])

    def contests(self, controls: Callable[[BindingView], list[Token]]) -> list[Alternative]:
        """Other answers for some tokens together, if any view departs from the standard one."""
        levels = {view: self.level_under(view, controls(view)) for view in self._views}
        # A budget that ran out is no disagreement between parsers.
        if len(set(levels.values()) - {"unknown"}) < 2:
            return []
        shown = self.level_under(self.view, controls(self.view))
        return [
            Alternative(view.name, level, view.follows)
            for view, level in levels.items()
            if level not in (shown, "unknown")
        ]

    def level_under(self, view: BindingView, tokens: list[Token]) -> Level:
        return self.comparisons.level([view.bind(token).rules for token in tokens])

    @property
    def view(self) -> BindingView:
        # Keeping it would make a cycle, and leave every parse to the garbage collector.
        return BindingView(self.robots.reading, self.binding)

    @cached_property
    def standard(self) -> ParsedFile:
        robots = self.robots
        return robots if robots.source.reading is STANDARD else robots.reread(STANDARD)

    @cached_property
    def _views(self) -> list[BindingView]:
        standard, strict = self.standard, self.robots.reread(STRICT)
        stated = {name for token in self.registry.tokens for name in token.unconfirmed_fallbacks}
        return [
            BindingView(STANDARD.name, lambda token: standard.binding(token.token)),
            BindingView(STRICT.name, lambda token: strict.binding(token.token)),
            BindingView(
                PREFIX.name, lambda token: standard.bind(standard.group_order(token.token), True)
            ),
            *(
                _following(standard, name)
                for name in sorted(stated)
                if name.lower() in standard.names()
            ),
        ]


def _following(robots: ParsedFile, name: str) -> BindingView:
    def bind(token: Token) -> Binding:
        extra = (name,) if name in token.unconfirmed_fallbacks else ()
        return robots.bind(group_order_of(token, (*token.fallbacks, *extra)))

    return BindingView(f"follows {name}", bind, name)


class AgentAccess(Struct, frozen=True):
    """One token's access and what decides it. The defaults stand for an unread file."""

    token: str
    vendor: str
    access: Level = "unknown"
    root_allowed: bool | None = None
    bound_by: BoundBy | None = None
    contested: bool = False
    naming_matters: bool | None = None
    # The token that binds, as the file spells it, and the User-agent lines that hold it.
    group: str | None = None
    group_lines: list[int] = []
    # The rule that decides the generic path.
    rule: RuleLine | None = None
    exceptions: Exceptions = NO_EXCEPTIONS
    alternatives: list[Alternative] = []

    @property
    def lines(self) -> list[int]:
        """The deciding lines, the most telling first."""
        return [self.rule.line, *self.group_lines] if self.rule else self.group_lines


def every_access(judge: Judge, evidence: Citations) -> list[AgentAccess]:
    """The access of each token. Those that the file's names cannot touch share one answer."""
    touched = judge.registry.touched_by({*judge.robots.names(), *judge.standard.names()})
    shared: dict[bool, AgentAccess] = {}
    agents = []
    for token in judge.registry.tokens:
        if token.token in touched:
            agents.append(agent_access(judge, evidence, token))
            continue
        answer = shared.get(token.follows_wildcard)
        if answer is None:
            answer = shared[token.follows_wildcard] = agent_access(judge, evidence, token)
        agents.append(replace(answer, token=token.token, vendor=token.vendor))
    return agents


def agent_access(judge: Judge, evidence: Citations, token: Token) -> AgentAccess:
    binding = judge.binding(token)
    access = judge.comparisons.access([binding.rules])
    alternatives = judge.alternatives(token)
    return AgentAccess(
        token=token.token,
        vendor=token.vendor,
        access=access.level,
        root_allowed=binding.rules.allows("/"),
        bound_by=binding.bound_by,
        contested=bool(alternatives),
        naming_matters=judge.naming_matters(token),
        group=binding.lines[0].token() if binding.lines else None,
        group_lines=evidence.group_lines(binding),
        rule=evidence.blanket(access),
        exceptions=evidence.exceptions(access),
        alternatives=alternatives,
    )
