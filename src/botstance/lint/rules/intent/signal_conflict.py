"""A stated AI preference contradicts the rules.

Content-Signal or Content-Usage says one thing, and the rules or the groups another. No model vendor
has said that it honours these lines, so `ai-train=no` with the training crawlers let in blocks
nothing, and `search=yes` gives nothing to a crawler that is blocked. A signal also belongs to its
group: one under `*` is never seen by a crawler that has a group of its own.

Make the rules say what the signal says, and repeat the signal in each named group that is let in.
An exception for a few crawlers may be a choice, and is only a note.
"""

from collections.abc import Iterator
from typing import NamedTuple

from botstance.edit.splice import Edit, insert_after, line_end_of
from botstance.findings.problem import Label, Problem, Repair
from botstance.lint.context import Context, names_of, some, subject
from botstance.registry import Token
from botstance.robots.budget import BudgetExceededError
from botstance.robots.compare import FRESH, GENERIC_PATH
from botstance.robots.group import Group
from botstance.robots.lines import Line
from botstance.robots.rule import Rule
from botstance.signals.preferences import SYNTAX_OF_KEY, DeclaredUse, read_declaration

SEVERITY = "warning"
WHY = (
    "Crawlers act on the rules, so the preference that you state may not be what happens to your "
    "content."
)
BAD = """\
User-agent: *
Content-Signal: search=yes
Disallow: /
"""
GOOD = """\
User-agent: *
Content-Signal: search=yes
Allow: /
"""

_PURPOSE = {"training": "training", "search": "search", "answers": "use in AI answers"}
# No real file scopes signals to more paths, and each one is tried against every crawler.
_MOST_SIGNALS_TRIED = 200


class _Signal(NamedTuple):
    line: Line
    group: Group
    use: DeclaredUse
    allowed: bool
    scope: str | None


def check(context: Context) -> Iterator[Problem]:
    if context.by_key.keys().isdisjoint(SYNTAX_OF_KEY):
        return
    signals = list(_signals(context))
    everyones = set(context.wildcard.groups)
    settled: set[tuple[DeclaredUse, bool]] = set()
    for yes, no in _contradictions(signals, everyones):
        settled.add((yes.use, True))
        yield Problem(
            f"One line allows {_PURPOSE[yes.use]} and another reserves it, for the same crawlers.",
            "Keep the one that you mean.",
            [Label(yes.line.number, "this allows it"), Label(no.line.number, "this reserves it")],
        )
    for signal in signals[:_MOST_SIGNALS_TRIED]:
        if (signal.use, signal.allowed) not in settled:
            problem = _against_the_rules(context, signal, signals, signal.group in everyones)
            if problem is not None:
                settled.add((signal.use, signal.allowed))
                yield problem
    yield from _hidden_from_named_groups(context, signals, everyones)
    if any((each.use, each.allowed) not in settled for each in signals[_MOST_SIGNALS_TRIED:]):
        raise BudgetExceededError


def _signals(context: Context) -> Iterator[_Signal]:
    """The signals, but for those in a fused group, whose rules were not written for them."""
    fused = {end.agents[0].group: end.following.number for end in context.false_ends}
    for key, syntax in SYNTAX_OF_KEY.items():
        for line in context.by_key.get(key, ()):
            if line.group is None or (context.fusions and line.number < fused.get(line.group, 0)):
                continue
            declaration = read_declaration(syntax, line.value())
            scope = None if declaration.path == "/" else declaration.path
            for use, allowed in declaration.allowed.items():
                yield _Signal(line, line.group, use, allowed, scope)


def _contradictions(
    signals: list[_Signal], everyones: set[Group]
) -> Iterator[tuple[_Signal, _Signal]]:
    """The first yes and no that contradict each other, for each use."""
    seen: dict[tuple[Group | None, DeclaredUse, str | None, bool], _Signal] = {}
    found: dict[DeclaredUse, tuple[_Signal, _Signal]] = {}
    for signal in signals:
        audience = None if signal.group in everyones else signal.group
        seen[audience, signal.use, signal.scope, signal.allowed] = signal
        other = seen.get((audience, signal.use, signal.scope, not signal.allowed))
        if other is not None:
            found.setdefault(signal.use, (signal, other) if signal.allowed else (other, signal))
    return iter(found.values())


def _against_the_rules(
    context: Context, signal: _Signal, signals: list[_Signal], is_everyones: bool
) -> Problem | None:
    # The crawlers for answers also serve search, so no rule could refuse answers alone.
    if signal.use == "answers" and not signal.allowed:
        return None
    audience = _audience(context, signal, signals, is_everyones)
    probe = GENERIC_PATH
    if signal.scope is not None:
        octets = signal.scope.encode().decode("latin-1")
        probe = Rule(True, octets).glob().replace("*", FRESH)
    defying = [token for token in audience if _is_open(context, token, probe) != signal.allowed]
    if not defying:
        return None
    first, names, purpose = defying[0], names_of(defying), _PURPOSE[signal.use]
    path = probe.removesuffix(FRESH).replace(FRESH, "x")
    witness = path if _is_open(context, first, path) != signal.allowed else None
    if signal.allowed:
        is_void = signal.use != "training" and len(defying) == len(audience)
        return Problem(
            f"This line allows {purpose}, but {subject(names, 'is', 'are')} blocked.",
            "Let those crawlers in, or change the signal.",
            [
                Label(signal.line.number, "this says yes"),
                *context.at_verdict(context.rules(first), probe, f"this blocks {first.token}"),
            ],
            witness=witness,
            tokens=names,
            severity=None if is_void else "note",
        )
    # Where most are blocked, the gaps are training-partly-refused's finding.
    if is_everyones and len(defying) * 2 <= len(audience):
        return None
    return Problem(
        f"This line reserves {purpose}, but {some(names)} may still crawl for it, and no vendor "
        "of theirs has said that it honours the line.",
        "Block those crawlers in robots.txt too.",
        [Label(signal.line.number, "no rule backs this reservation")],
        witness=witness,
        tokens=names,
    )


def _audience(
    context: Context, signal: _Signal, signals: list[_Signal], is_everyones: bool
) -> list[Token]:
    """The use's crawlers that a signal speaks to, or for `*` seems to."""
    classes = context.token_classes
    tokens = classes.training.values() if signal.use == "training" else classes.serving[signal.use]
    if not is_everyones:
        return [token for token in tokens if signal.group in context.rules(token).groups]
    with_own = {each.group for each in signals if each.use == signal.use}
    with_own.difference_update(context.wildcard.groups)
    return [
        token
        for token in tokens
        if not context.is_misgrouped(token) and with_own.isdisjoint(context.rules(token).groups)
    ]


def _is_open(context: Context, token: Token, path: str) -> bool:
    is_training = token.token in context.token_classes.training
    rule_sets = context.training_rules(token) if is_training else [context.rules(token)]
    return all(rules.blocker(path) is None for rules in rule_sets)


def _hidden_from_named_groups(
    context: Context, signals: list[_Signal], everyones: set[Group]
) -> Iterator[Problem]:
    hidden = [signal for signal in signals if signal.group in everyones]
    if not hidden:
        return
    speaking = {line.group for key in SYNTAX_OF_KEY for line in context.by_key.get(key, ())}
    blind = [
        token
        for token in context.deliberate
        if token.token in context.token_classes.controls
        and not context.is_blocked(token)
        and speaking.isdisjoint(context.rules(token).groups)
    ]
    if not blind:
        return
    blind.sort(key=lambda token: token.token not in context.token_classes.training)
    hidden.sort(key=lambda signal: signal.allowed or signal.use != "training")
    first, names = hidden[0], names_of(blind)
    loses_a_refusal = (
        first.use == "training" and not first.allowed and names[0] in context.token_classes.training
    )
    lines = sorted({signal.line for signal in hidden}, key=lambda line: line.number)
    yield Problem(
        f"{subject(names, 'is', 'are')} named, and a named crawler ignores the `*` group, so it "
        f"never sees the {SYNTAX_OF_KEY[first.line.key]} there.",
        "Repeat the line in each named group.",
        [
            Label(first.line.number, "this is only for unnamed crawlers"),
            *context.at_tokens(blind, "this group has no signal"),
        ],
        Repair(lambda: _copies(context, lines, blind)),
        tokens=names,
        severity=None if loses_a_refusal else "note",
    )


def _copies(context: Context, signals: list[Line], tokens: list[Token]) -> list[Edit]:
    robots = context.robots
    records = [robots.source.body[line.key_start : line.value_end] for line in signals]
    last_agent = {agent.group: agent for agent in robots.agent_lines()}
    groups = dict.fromkeys(context.rules(token).groups[-1] for token in tokens)
    lines = (context.lines[last_agent[group].line_number() - 1] for group in groups)
    line_end = line_end_of(robots)
    return [insert_after(line, records, line_end) for line in lines]
