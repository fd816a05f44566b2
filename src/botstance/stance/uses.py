"""Stances: a file's access for each vendor and use."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from botstance.registry import USAGE_TOKEN, USES, Obedience, Registry, Token, Use, Vendor
from botstance.stance.access import RESTRICTIVE_FIRST, VERDICTS, Level
from botstance.stance.explain import NO_EXCEPTIONS, Citations, Exceptions
from botstance.stance.judge import AgentAccess, Alternative, BindingView, Judge

# `unknown`: it gave the page to no one, so what it gives the real crawler was not seen.
ServerCause = Literal["refuses", "charges", "unknown"]

_WEAKEST_FIRST: tuple[Obedience, ...] = ("no", "may-not", "not-stated", "yes")
_MOST_OPEN_FIRST: tuple[Level, ...] = get_args(Level)


class ControlAccess(Struct, frozen=True):
    """A token that governs the use, with the vendor's statement that it does."""

    token: str
    product: str
    access: Level
    source: str
    checked: str


class Stance(Struct, frozen=True):
    """A vendor's access for one use. The defaults stand for a file that could not be read."""

    vendor: str
    use: Use
    access: Level = "unknown"
    # The weakest promise among the controls.
    obeys: Obedience | None = None
    contested: bool = False
    controls: list[ControlAccess] = []
    exceptions: Exceptions = NO_EXCEPTIONS
    alternatives: list[Alternative] = []
    notes: list[str] = []
    # In an audit, the pages whose own signals close or open the use.
    pages: list[str] = []
    # The lines of robots.txt that give the verdict, the most telling first.
    lines: list[int] = []
    # Blocked, but some control comes with no promise to obey.
    may_not_obey: bool = False
    # In an audit, set when the server is a cause of `access`, with the pages that showed it.
    server: ServerCause | None = None
    server_urls: list[str] = []
    # In an audit, the access of each product that page signals or the server close, or partly.
    products: dict[str, Level] = {}


def governed_uses(registry: Registry) -> Iterator[tuple[Vendor, Use]]:
    """The vendors' uses that have a documented control. robots.txt cannot govern the rest."""
    return ((vendor, use) for vendor in registry.vendors for use in USES if use in vendor.uses)


def reads_usage_token(judge: Judge, vendor: Vendor, use: Use) -> bool:
    """Whether the vendor has started to apply `__usage_ai-training` to this use."""
    policy = vendor.usage_token
    return bool(policy and policy.since and policy.since <= judge.as_of and use in policy.uses)


def controls(
    judge: Judge, vendor: Vendor, use: Use, view: BindingView | None = None
) -> list[Token]:
    """The tokens that must all allow a path for it to be open for the use."""
    registry = judge.registry
    tokens = [registry[name] for name in vendor.controls(use)]
    if vendor.usage_token and reads_usage_token(judge, vendor, use):
        stronger = vendor.usage_token.overridden_by
        if stronger is None or (view or judge.view).bind(registry[stronger]).bound_by != "own":
            tokens.append(registry[USAGE_TOKEN])
    return tokens


def stance_level(judge: Judge, vendor: Vendor, use: Use) -> Level:
    level = judge.level_under(judge.view, controls(judge, vendor, use))
    return "unknown" if _silent_crawler(judge, vendor, use, level) else level


def stance(
    judge: Judge, evidence: Citations, agents: dict[str, AgentAccess], vendor: Vendor, use: Use
) -> Stance:
    tokens = controls(judge, vendor, use)
    access = judge.comparisons.access([judge.binding(token).rules for token in tokens])
    silent = _silent_crawler(judge, vendor, use, access.level)
    alternatives = []
    # Whether the usage token is a control depends on the view too.
    if reads_usage_token(judge, vendor, use) or not all(map(judge.is_settled, tokens)):
        alternatives = judge.contests(lambda view: controls(judge, vendor, use, view))
    notes = [*_usage_token_notes(judge, vendor, use, tokens), *_peer_notes(judge, tokens)]
    if silent:
        notes.append(
            f"{silent} is blocked and {tokens[0].token} is not; "
            f"{vendor.name} does not say what that means for {use}."
        )
    level, obeys = "unknown" if silent else access.level, _obedience(tokens)
    return Stance(
        vendor=vendor.name,
        use=use,
        access=level,
        obeys=obeys,
        contested=bool(alternatives),
        controls=[_control(judge, vendor, use, token) for token in tokens],
        exceptions=NO_EXCEPTIONS if silent else evidence.exceptions(access),
        alternatives=alternatives,
        notes=notes,
        lines=_deciding_lines(level, [agents[token.token] for token in tokens]),
        may_not_obey=_may_not_obey(level, obeys),
    )


def with_access(stance: Stance, level: Level) -> Stance:
    """The stance once page signals have given it this access. No line decides a turned verdict."""
    lines = stance.lines if VERDICTS[level] == VERDICTS[stance.access] else []
    may_not_obey = _may_not_obey(level, stance.obeys)
    return replace(stance, access=level, lines=lines, may_not_obey=may_not_obey)


def _may_not_obey(level: Level, obeys: Obedience | None) -> bool:
    return VERDICTS[level] == "blocked" and obeys != "yes"


def _deciding_lines(level: Level, agents: list[AgentAccess]) -> list[int]:
    """The lines of the controls that have the stance's verdict, the most restrictive first."""
    if level == "unknown":
        return []
    if len(agents) == 1:
        return agents[0].lines
    agreeing = [each for each in agents if VERDICTS[each.access] == VERDICTS[level]]
    agreeing.sort(key=lambda each: RESTRICTIVE_FIRST.index(each.access))
    return list(dict.fromkeys(line for each in agreeing for line in each.lines))


def _obedience(tokens: list[Token]) -> Obedience:
    # The usage token is a control only for a vendor that says it reads it.
    promises = ("yes" if token.token == USAGE_TOKEN else token.obeys for token in tokens)
    return min(promises, key=_WEAKEST_FIRST.index)


def _silent_crawler(judge: Judge, vendor: Vendor, use: Use, level: Level) -> str | None:
    """The crawler whose block leaves the use unknown, because its vendor does not say."""
    crawler = vendor.uses[use].unknown_if_closed
    if crawler and level != "closed" and judge.level(judge.registry[crawler]) == "closed":
        return crawler
    return None


def _control(judge: Judge, vendor: Vendor, use: Use, token: Token) -> ControlAccess:
    listed = vendor.uses[use].controls
    product = next((each for each in listed if each.token == token.token), listed[-1]).product
    source, checked = token.source, token.checked
    if token.token == USAGE_TOKEN and vendor.usage_token:
        source, checked = vendor.usage_token.source, vendor.checked
    return ControlAccess(token.token, product, judge.level(token), source, checked.isoformat())


def _usage_token_notes(
    judge: Judge, vendor: Vendor, use: Use, tokens: list[Token]
) -> Iterator[str]:
    policy = vendor.usage_token
    usage = judge.registry[USAGE_TOKEN]
    if policy is None or use != "training" or usage in tokens or not judge.is_named(usage):
        return
    if reads_usage_token(judge, vendor, use):
        if judge.comparisons.differ(judge.binding(usage).rules, judge.binding(tokens[0]).rules):
            yield f"The {policy.overridden_by} group overrides {USAGE_TOKEN}."
    elif policy.since:
        yield f"{vendor.name} reads {USAGE_TOKEN} from {policy.since}."
    elif judge.level_under(judge.view, [*tokens, usage]) != judge.level_under(judge.view, tokens):
        yield f"{vendor.name} has promised to read {USAGE_TOKEN}, with no date yet."


def _peer_notes(judge: Judge, tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if not token.follows_peers or judge.is_named(token):
            continue
        openness = _MOST_OPEN_FIRST.index(judge.level(token))
        for peer in judge.registry.tokens:
            alike = peer.purpose == token.purpose and judge.is_named(peer)
            if alike and _MOST_OPEN_FIRST.index(judge.level(peer)) < openness:
                yield (
                    f"{token.token} may follow the more open rules for {peer.token}: "
                    f"{token.vendor} says that it follows other {token.purpose} bots, "
                    "but not which."
                )
                break
