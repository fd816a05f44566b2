"""Builds the model of a site's rules, for `guard export` and `apply --export`."""

import re
from collections.abc import Iterable
from time import time as clock
from zlib import crc32

from botstance._util.wording import counted, listed
from botstance.errors import InputError
from botstance.guard.export import dialect_of
from botstance.guard.export.model import (
    CLOSED,
    BotGroup,
    ForgeryTest,
    Model,
    PathRule,
    PathRules,
    comment,
    first_match,
)
from botstance.guard.site_rules import SiteRules
from botstance.policy.model import Policy
from botstance.registry import Registry, Token
from botstance.robots.ruleset import RuleSet
from botstance.verification import verdicts
from botstance.verification.address_checker import AddressChecker
from botstance.verification.downloads import day_of
from botstance.verification.ranges import Range, blocks_in, joined, named_ranges
from botstance.verification.verifier import Verifier

_PREFIX = re.compile("[a-z][a-z0-9_]{0,23}")
# In halves, since Apache refuses a block of length 0.
_EVERY_ADDRESS = {4: ("0.0.0.0/1", "128.0.0.0/1"), 16: ("::/1", "8000::/1")}
# NAT64 wraps an IPv4 address, which no server looks into.
_WRAPPED = "64:ff9b::/96"
_YEAR_2286 = 10**10
_MOST_NAMED = 8

_NEEDS_DNS = "only reverse DNS could prove it, which the live guard asks"
_NO_LIST = "no copy of the vendor's list is at hand. A run without --offline tries to fetch it"
_TOO_OLD = "the list of addresses is too old. A run without --offline fetches the vendor's"
_ROAMS = "it may run on a person's own machine"
_CAVEAT = (
    "These rules deny the bots that the policy refuses, and leave /robots.txt reachable. A "
    "User-Agent can be forged, so they stop only those that give their name."
)


def model_of(
    rules: SiteRules,
    verifier: Verifier,
    prefix: str = "botstance",
    dry_run: bool = False,
    site: str = "",
) -> Model:
    """The rules, and the tests for forgery that need no look-up. Lists that are due are fetched.

    `site` is any text that stays the same for one site's exports, and differs for another's.
    """
    if not _PREFIX.fullmatch(prefix):
        raise InputError(
            f"{prefix!a} cannot be a prefix: use up to 24 lower-case letters, digits and '_', "
            "a letter first"
        )
    tokens = [x for x in rules.registry.tokens if x.token.lower() not in rules.exempt.tokens]
    checkers = verifier.checkers({token.token for token in tokens})
    forgeries: dict[str, ForgeryTest] = {}
    unproven: dict[str, list[str]] = {}
    for token in tokens:
        found = _forgery_test(token, checkers[token.token])
        if isinstance(found, ForgeryTest):
            forgeries[token.token] = found
        elif found:
            unproven.setdefault(found, []).append(token.token)
    left_out = [
        f"Forgeries of {_some(names)} are not denied: {why}." for why, names in unproven.items()
    ]
    if signers := [name for name, forgery in forgeries.items() if forgery.signs]:
        left_out.append(f"Signatures: a signed request as {_some(signers)} is never called forged.")
    named = named_ranges()
    return path_model(rules, forgeries, prefix, site)._replace(
        proxy_networks=(*_blocks(each for ranges in named.values() for each in ranges), _WRAPPED),
        cdn_networks=_blocks(each for name in named.keys() - {"private"} for each in named[name]),
        left_out=tuple(left_out),
        dry_run=dry_run,
    )


def path_model(
    rules: SiteRules, forgeries: dict[str, ForgeryTest], prefix: str, site: str
) -> Model:
    exempt = tuple(PathRule(True, f"{path}*") for path in rules.exempt.paths)
    ordered: dict[RuleSet, PathRules] = {}
    alike: dict[tuple[tuple[PathRules, ...], ForgeryTest | None], list[str]] = {}
    for name, bot in (rules.bots | rules.variants).items():
        if bot.token.lower() in rules.exempt.tokens or (bot.entry and bot.entry.kind == "app"):
            continue
        for _, closing in bot.restrictions:
            if closing not in ordered:
                ordered[closing] = first_match(closing)
        paths = tuple(dict.fromkeys(filter(None, (ordered[each] for _, each in bot.restrictions))))
        forgery = forgeries.get(bot.token) if bot.entry else None
        if paths or forgery:
            paths = tuple(exempt + each for each in ((CLOSED,) if CLOSED in paths else paths))
            alike.setdefault((paths, forgery), []).append(name)
    return Model(
        tuple(BotGroup(tuple(names), *treatment) for treatment, names in alike.items()),
        rules.registry,
        tuple(rules.variants),
        tuple(rules.unlisted_bots.names.values()),
        _blocks(rules.exempt.ranges),
        exempt,
        rules.status,
        (("Cache-Control", "private, no-store"), *rules.denial_headers),
        prefix,
        crc32(ascii((prefix, site)).encode()) & 0xFFFFF,
    )


def expiry_of(model: Model) -> str | None:
    """The first day on which some list is too old to prove a forgery."""
    ends = [bots.forgery.until for bots in model.bots if bots.forgery and bots.forgery.until]
    return day_of(min(ends)) if ends else None


def _forgery_test(token: Token, checker: AddressChecker) -> ForgeryTest | str:
    """When a claim of the token is forged, or why that cannot be told. Empty: nobody could."""
    method = token.verification
    misses = {size: checker.without_dns(size) for size in _EVERY_ADDRESS}
    decisive = {size: miss for size, miss in misses.items() if miss.near.status == "forged"}
    if not decisive:
        if misses[4].near is verdicts.NO_METHOD:
            return ""
        return _NEEDS_DNS if method.reverse_dns and not method.complete_list else _NO_LIST
    near, _, start, end = next(iter(decisive.values()))
    if near is verdicts.CONTROL_TOKEN:
        return ForgeryTest((), never_sent=True)
    if checker.roams and not method.user_machine_mark:
        return _ROAMS
    if not start <= clock() <= end:
        return _TOO_OLD
    undecided = [x for size in misses.keys() - decisive.keys() for x in _EVERY_ADDRESS[size]]
    return ForgeryTest(
        (*_blocks(checker.ranges), *undecided),
        end if end < _YEAR_2286 else None,
        method.user_machine_mark if checker.roams else "",
        signs=bool(method.signature_agent),
    )


def _blocks(ranges: Iterable[Range]) -> tuple[str, ...]:
    blocks = blocks_in(joined(ranges))
    halves = {"0.0.0.0/0": _EVERY_ADDRESS[4], "::/0": _EVERY_ADDRESS[16]}
    return tuple(each for block in blocks for each in halves.get(block, (block,)))


def _some(names: list[str]) -> str:
    if len(names) <= _MOST_NAMED + 1:
        return listed(names)
    return listed([*names[:_MOST_NAMED], counted(len(names) - _MOST_NAMED, "other")])


def snippet(server: str, policy: Policy, registry: Registry) -> str:
    """A policy's rules as one text to paste. They hold no addresses, and so never grow old."""
    dialect = dialect_of(server)
    model = path_model(SiteRules(None, policy, registry), {}, "botstance_policy", "")
    if not model.bots:
        lines = comment("Nothing to deny: the policy refuses no bot that sends requests.")
    else:
        lines = [*comment(dialect.snippet_place, _CAVEAT), "", *dialect.snippet(model)]
    return "\n".join(lines) + "\n"
