"""Expressions for Cloudflare's custom rules. Each blocks by itself, so any may be left out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from botstance._util.wording import counted, listed
from botstance.errors import InputError
from botstance.guard.export.cloudflare_expressions import (
    LONGEST_EXPRESSION,
    NOT_ROBOTS_TXT,
    OR,
    AgentTests,
    covering,
    either,
    holds_any,
    path_tests,
    wildcards,
)
from botstance.guard.export.model import CLOSED, Dialect, Export, ForgeryTest, Model, comment
from botstance.guard.export.path_regexes import batches
from botstance.registry import Registry
from botstance.registry.user_agents import ON_A_DEVICE

# Of an expression, for what every rule leaves alone.
_ROOM_FOR_EXEMPTIONS = 900
_ROOM_FOR_PATHS = 2600
_BESIDE_ADDRESSES = 1050
_MOST_NAMED = 8
_INEXACT = (
    "A bot is recognised where crawlers usually name themselves (any-plan.txt: as in its vendor's "
    "own header), and other headers that name it are let through. One that names two bots may be "
    "held to the rules of either.",
    "Paths are judged only as Cloudflare normalises them, which leaves %2F as it is. An Allow rule "
    "takes any text for an escape in its query, and for a literal * or $.",
    "Cloudflare answers with its own block page, and the rules cannot give a reason.",
)


class _Plan(NamedTuple):
    file: str
    regexes: bool
    # Each plan's name and how many custom rules it has, the smallest first.
    sizes: tuple[tuple[str, int], ...]


_PLANS = (
    _Plan("any-plan.txt", False, (("Free", 5), ("Pro", 20))),
    _Plan("business.txt", True, (("Business", 100), ("Enterprise", 1000))),
)


class _Term(NamedTuple):
    """A reason to block. They sort by importance."""

    minor: bool
    kind: int
    tokens: list[str]
    test: str


def _export(model: Model) -> Export:
    if model.dry_run:
        raise InputError(
            "Cloudflare's rules have no dry run. To see what they would deny, run `botstance guard "
            "try` on your server's log"
        )
    files = {}
    left_out = dict.fromkeys(_INEXACT)
    if model.status != 403:
        note = f"Set the response code {model.status} in each rule, which takes a paid plan."
        left_out[f"{note} Its headers cannot be set."] = None
    common = _common(model)
    room = LONGEST_EXPRESSION - len(f"{common} and ()")
    for plan in _PLANS:
        notes: list[str] = []
        agents = AgentTests(model, plan.regexes)
        terms = sorted(
            [*_path_terms(model, agents, room, notes), *_forgery_terms(model, agents, room, notes)]
        )
        rules = _rules(terms, room, notes)
        for name, size in plan.sizes:
            if beyond := [token for rule in rules[size:] for term in rule for token in term.tokens]:
                notes.append(
                    f"The {name} plan holds the first {size} of the {len(rules):,} rules for "
                    f"{plan.file}, so it lets through some requests of {_some(beyond)}."
                )
        files[plan.file] = _text(plan, common, rules[: plan.sizes[-1][1]])
        left_out |= dict.fromkeys(notes)
    return Export(files, tuple(left_out))


def _common(model: Model) -> str:
    """What every rule asks: the request is not for /robots.txt, not exempt, and from no app."""
    served = [test for rule in model.exempt_paths for test in wildcards(rule)]
    if model.exempt_networks:
        served.append(f"ip.src in {{{' '.join(model.exempt_networks)}}}")
    if len(either(served)) > _ROOM_FOR_EXEMPTIONS:
        raise InputError("the exemptions do not fit in Cloudflare's expressions; give fewer")
    return f"{NOT_ROBOTS_TXT} and not {either([*served, *holds_any(ON_A_DEVICE)])}"


def _rules(terms: list[_Term], most: int, notes: list[str]) -> list[list[_Term]]:
    """The terms packed into rules, each in the first that has room."""
    rules: list[list[_Term]] = []
    room: list[int] = []
    for term in terms:
        if len(term.test) > most:
            notes.append(f"A rule for {_some(term.tokens)} does not fit in an expression.")
            continue
        fits = (place for place, left in enumerate(room[:100]) if left >= len(term.test))
        place = next(fits, len(rules))
        if place == len(rules):
            rules.append([])
            room.append(most)
        rules[place].append(term)
        room[place] -= len(term.test) + len(OR)
    return rules


def _text(plan: _Plan, common: str, rules: list[list[_Term]]) -> str:
    sizes = listed([f"{name} has {size:,}" for name, size in plan.sizes])
    lines = comment(
        "Written by botstance guard export. Paste each expression into a custom rule of its own, "
        f"with the action Block. The most important come first: {sizes} rules."
    )
    for number, rule in enumerate(rules, 1):
        tokens = [token for term in rule for token in term.tokens]
        expression = f"{common} and {either(term.test for term in rule)}"
        lines += ["", *comment(f"Rule {number}: {_some(tokens)}"), expression]
    return "\n".join(lines) + "\n"


def _some(tokens: list[str]) -> str:
    names = list(dict.fromkeys(tokens))
    more = [counted(len(names) - _MOST_NAMED, "other bot")] if len(names) > _MOST_NAMED else []
    return listed([*names[:_MOST_NAMED], *more])


def _by_importance(tokens: list[str], registry: Registry) -> Iterator[tuple[bool, list[str]]]:
    """The tokens that matter most first, and apart from the others."""
    for minor in (False, True):
        if same := [each for each in tokens if _is_minor(each, registry) == minor]:
            yield minor, same


def _is_minor(name: str, registry: Registry) -> bool:
    token = registry.token(name)
    return token is None or token.minor or not token.user_agent


def _path_terms(model: Model, agents: AgentTests, most: int, notes: list[str]) -> Iterator[_Term]:
    for paths in model.path_lists:
        bound = [token for bots in model.bots if paths in bots.paths for token in bots.tokens]
        tests, unfit = ([], 0) if paths == CLOSED else path_tests(paths, _ROOM_FOR_PATHS)
        if unfit:
            notes.append(
                f"Too long for an expression: {counted(unfit, 'rule')} for {_some(bound)}."
            )
        closed = [f" and {either(each)}" for each in batches(tests, _ROOM_FOR_PATHS, OR)]
        if paths == CLOSED:
            closed = [""]
        room = most - max(map(len, closed), default=0) - 100
        for minor, tokens in _by_importance(bound, model.registry):
            for named, test in agents.tests(tokens, room):
                yield from (_Term(minor, bool(each), named, f"({test}{each})") for each in closed)


def _forgery_terms(
    model: Model, agents: AgentTests, most: int, notes: list[str]
) -> Iterator[_Term]:
    by_proof: dict[ForgeryTest, list[str]] = {}
    for bots in model.bots:
        if bots.forgery:
            by_proof.setdefault(bots.forgery, []).extend(bots.tokens)
    widened = []
    for forgery, tokens in by_proof.items():
        tests = []
        if not forgery.never_sent:
            known, is_wider = covering(
                [*forgery.networks, *model.proxy_networks], most - _BESIDE_ADDRESSES
            )
            tests.append(f"not ip.src in {known}")
            widened += tokens * is_wider
        if forgery.until is not None:
            tests.append(f"http.request.timestamp.sec le {forgery.until}")
        if forgery.signs:
            tests.append('not any(lower(http.request.headers.names[*])[*] eq "signature")')
        if forgery.user_mark:
            mark = re.sub(r"[^\w /.;:=-]+", "*", f"*{forgery.user_mark}*", flags=re.ASCII)
            tests.append(f'not http.user_agent wildcard "{mark}"')
            tests += [f'not http.user_agent wildcard "{each}"' for each in tokens]
        forged = "".join(f" and {each}" for each in tests)
        for minor, same in _by_importance(tokens, model.registry):
            for named, test in agents.tests(same, most - len(forged) - 100):
                yield _Term(minor, 2, named, f"({test}{forged})")
    if widened:
        notes.append(
            f"To fit, the address blocks of {_some(widened)} were widened, so a forger near them "
            "is let through."
        )


def _snippet(model: Model) -> list[str]:
    """Two sets, as regexes need a Business plan."""
    files, left_out = _export(model)
    lines = comment(*(f"Left out: {each}" for each in left_out))
    titles = "1, for any plan.", "2, for a Business or Enterprise plan."
    for title, text in zip(titles, files.values(), strict=True):
        lines += ["", f"# SET {title}", *text.splitlines()]
    return lines


DIALECT = Dialect(
    _export,
    _snippet,
    "Paste each expression of one set, without the comments, into a WAF custom rule of its own "
    '(Edit expression), with the action Block. Keep "Normalize incoming URLs" on.',
    install=(
        "Paste each expression of {any-plan.txt}, or on a Business or Enterprise plan of "
        "{business.txt}, into a custom rule of its own with the action Block.",
        'Keep "Normalize incoming URLs" on.',
        "To see first what they would deny, on any plan, run `botstance guard try` on a log.",
    ),
)
