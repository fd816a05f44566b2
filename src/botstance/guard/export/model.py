"""What a server is to enforce, in no server's syntax, and what a dialect makes of it."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from typing import NamedTuple, TypeVar

from botstance.guard.agent_and_paths import merged
from botstance.registry import Registry
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet

Key = TypeVar("Key")

_REASONS = {
    "forged": "this request does not come from the crawler that it names.",
    "disallowed": "this site blocks this URL for the crawler that the request names.",
}


class PathRule(NamedTuple):
    allow: bool
    # In normal form. It covers the whole path and query, and `*` is its only special character.
    glob: str


# The first rule that matches decides, and a path that none matches is open.
PathRules = tuple[PathRule, ...]
CLOSED: PathRules = (PathRule(False, "/*"),)


class ForgeryTest(NamedTuple):
    """When a request that names a bot is forged: from an address in none of these blocks."""

    networks: tuple[str, ...]
    # Seconds since 1970, after which a miss proves nothing. None: it always does.
    until: int | None = None
    # A header that holds this, in any case, or is the bare token, may be from a person's machine.
    user_mark: str = ""
    # No crawler sends the name, so it is forged from any address, even a private one.
    never_sent: bool = False
    # A request with a Signature header may be the bot's from anywhere, which no server can check.
    signs: bool = False


class BotGroup(NamedTuple):
    """Tokens that are treated alike."""

    tokens: tuple[str, ...]
    # A path is denied when any of these closes it.
    paths: tuple[PathRules, ...]
    forgery: ForgeryTest | None = None


class Model(NamedTuple):
    """All that one site's rules enforce. `bots` has only those that can be denied something."""

    bots: tuple[BotGroup, ...]
    registry: Registry
    # Names that only robots.txt or the policy has: suffixed forms of a token, and all the others.
    variants: tuple[str, ...]
    unlisted_bots: tuple[str, ...]
    # What is always served. The paths also stand at the head of every bot's rules.
    exempt_networks: tuple[str, ...]
    exempt_paths: PathRules
    # Of a denial.
    status: int
    headers: tuple[tuple[str, str], ...]
    # Starts the names that an operator sees: a lower-case letter, then letters, digits and `_`.
    prefix: str
    # Keeps one site's rules apart from another's, where a server's names are global.
    site: int = 0
    # The blocks from which no request is forged, and the CDNs' among them.
    proxy_networks: tuple[str, ...] = ()
    cdn_networks: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    # Deny nothing, and only make the decision available to the log.
    dry_run: bool = False

    @property
    def path_lists(self) -> dict[PathRules, int]:
        """A number for each distinct list of rules, so that bots can share it."""
        return numbered(paths for bots in self.bots for paths in bots.paths)

    @property
    def reasons(self) -> dict[str, str]:
        """The text of each kind of denial."""
        return {code: f"{HTTPStatus(self.status).phrase}: {why}" for code, why in _REASONS.items()}


class Export(NamedTuple):
    """Each file's text by its name, and what the server cannot enforce."""

    files: dict[str, str]
    left_out: tuple[str, ...] = ()


class Dialect(NamedTuple):
    """One server. Its module has this as `DIALECT`. Rules that cannot fit raise `InputError`."""

    export: Callable[[Model], Export]
    # Lines to paste in one place, for a model that tests for no forgery.
    snippet: Callable[[Model], list[str]]
    snippet_place: str
    # What to do with the files. `{prefix}` and each file's name in braces are filled in.
    install: tuple[str, ...]
    # Shell commands, empty if the server has none.
    check: str = ""
    reload: str = ""


def first_match(rules: RuleSet) -> PathRules:
    """The rules in the order in which they win, without those that plainly decide nothing."""
    ordered: list[PathRule] = []
    for rule in _unshadowed(rules.rules()):
        ordered.append(PathRule(rule.allow, glob := _rooted(rule.glob())))
        if glob == "/*":
            break
    while ordered and ordered[-1].allow:
        ordered.pop()
    if ordered and ordered[-1].glob == "/*":
        while len(ordered) > 1 and not ordered[-2].allow:
            del ordered[-2]
    return tuple(ordered)


def for_resolved(paths: PathRules) -> PathRules:
    """The rules for a resolved path, which `Allow: /a%2Fb` has to meet as `/a/b`."""
    return tuple(
        PathRule(allow, each)
        for allow, glob in paths
        for each in dict.fromkeys([glob, merged(glob) if allow else glob])
    )


def _unshadowed(rules: Iterable[Rule]) -> Iterator[Rule]:
    seen = set()
    for rule in sorted(rules, key=lambda rule: (-rule.rank, rule.glob())):
        if rule.pattern.startswith(("/", "*")) and rule.glob() not in seen:
            seen.add(rule.glob())
            yield rule


def _rooted(glob: str) -> str:
    return "/*" if glob in ("*", "*/*") else glob


def numbered(keys: Iterable[Key]) -> dict[Key, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def comment(*paragraphs: str) -> list[str]:
    """Comment lines. Even a comment can escape: Caddy expands {$NAME}, and Apache joins at \\."""
    plain = (
        "".join(each if " " <= each <= "~" and each not in "\\{}$" else "?" for each in text)
        for text in paragraphs
    )
    return [f"# {line}" for text in plain for line in textwrap.wrap(text, 96)]
