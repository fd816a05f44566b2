"""Parts of expressions in Cloudflare's Rules language: for agents, paths and addresses."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import ip_network
from itertools import islice

from botstance.guard.export.model import Model, PathRule, PathRules
from botstance.guard.export.path_regexes import batches, quoted
from botstance.registry.user_agents import TokenFinder
from botstance.stance.unlisted_bots import says_bot
from botstance.verification.ranges import blocks_in, joined, widened

LONGEST_EXPRESSION = 4096
OR = " or "
NOT_ROBOTS_TXT = 'http.request.uri.path ne "/robots.txt"'

# More exceptions than this to one rule cannot fit in an expression.
_MOST_EXCEPTIONS = LONGEST_EXPRESSION // len('http.request.uri strict wildcard "" or ')
_SHORTEST_BLOCK = len("::/0 ")
_WILDCARD_SIGN = re.compile("%2[4A]")
_ESCAPE = re.compile("%[0-9A-F]{2}")


def either(tests: Iterable[str]) -> str:
    return f"({OR.join(tests)})"


def holds_any(regex: str) -> list[str]:
    """A test of the User-Agent for each branch of a regex that is only text."""
    texts = regex.replace(r"\x20", " ").replace("\\", "").split("|")
    return [f'lower(http.user_agent) contains "{each}"' for each in texts]


_IN_NO_APP = f" and not {either(holds_any(' app| for '))}"


class AgentTests:
    """Tests that hold only where a crawler names itself, and never for a mere mention."""

    def __init__(self, model: Model, regexes: bool) -> None:
        registry = model.registry
        finder = TokenFinder(registry)
        # The names that count within a header, and those of them that are also ordinary words.
        self._sought = {*finder.names, *model.variants}
        self._plain = {word.lower() for word in finder.plain_words}
        self._unlisted_bots = set(model.unlisted_bots)
        self._headers = {each.token.lower(): each.user_agent or "" for each in registry.tokens}
        self._regexes = regexes
        # By name: the known headers that hold it and yet are another bot's, with that bot.
        self._lookalikes: dict[str, list[tuple[str, str]]] = {}
        for header in filter(None, self._headers.values()):
            owner = finder.find(header) or ""
            for word in set(re.findall(r"[\w-]+", header.lower())) - {owner.lower()}:
                self._lookalikes.setdefault(word, []).append((header.lower(), owner))

    def tests(self, tokens: Sequence[str], room: int) -> Iterator[tuple[list[str], str]]:
        """Some of the tokens at a time, and a test for them of about `room` characters at most."""
        batch: list[str] = []
        used = 0
        named = [each for each in tokens if each in self._unlisted_bots]
        by_test = {_outsider_test(name): name for name in named}
        for some in batches(by_test, room - len(_IN_NO_APP), OR):
            yield [by_test[each] for each in some], either(some) + _IN_NO_APP
        for token in (each for each in tokens if each not in self._unlisted_bots):
            cost = 2 * len(token) + 4 if self._regexes else len(self._test([token], tokens))
            if batch and used + cost > room - (300 if self._regexes else 0):
                yield batch, self._test(batch, tokens)
                batch, used = [], 0
            batch.append(token)
            used += cost
        if batch:
            yield batch, self._test(batch, tokens)

    def _test(self, batch: list[str], alike: Sequence[str]) -> str:
        names = [token.lower() for token in batch]
        sought = [name for name in names if name in self._sought]
        bare = 'lower(http.user_agent) in {"' + '" "'.join(names) + '"}'
        if self._regexes:
            regexes = list(self._as_regexes(sought))
            tests = [f'http.user_agent matches r"(?i){each}"' for each in regexes]
        else:
            globs = [glob for name in sought for glob in self._globs(name)]
            regexes = [f"^{re.escape(glob)}$".replace(r"\*", ".*") for glob in globs]
            tests = [f'http.user_agent wildcard "{glob}"' for glob in globs]
        others = {
            owner.lower()
            for name in sought
            for header, owner in self._lookalikes.get(name, ())
            if owner and owner not in alike and any(re.search(each, header) for each in regexes)
        }
        unless = (f'not lower(http.user_agent) contains "{each}"' for each in sorted(others))
        return " and ".join([either([*tests, bare]), *unless])

    def _as_regexes(self, names: list[str]) -> Iterator[str]:
        for is_plain, lead in ((False, r"(?:[;(]\x20?|[),\d]\x20)"), (True, r"compatible;\x20?")):
            if same := [each for each in names if (each in self._plain) == is_plain]:
                yield rf"^(?:mozilla/.*{lead})?(?:{'|'.join(map(quoted, same))})(?:$|[/;)\x20])"

    def _globs(self, name: str) -> list[str]:
        """The name with what stands round it in its vendor's header, or else in the usual ones."""
        sample = self._headers.get(name, "").lower()
        lead = "compatible; " if name in self._plain else r"[;(] ?|[),] "
        if found := re.search(rf"(^|{lead}){re.escape(name)}([/;) ]|$)", sample):
            start = "mozilla/*" if found[1] else ""
            if not found[1] or sample.startswith("mozilla/"):
                return [f"{start}{found[1]}{name}{found[2] and found[2] + '*'}"]
        return [f"{name}/*", f"mozilla/*compatible; {name}/*", f"mozilla/*compatible; {name};*"]


def _outsider_test(name: str) -> str:
    """For a bot that is not in the registry, in the commonest shapes of a header."""
    rest = "*" if says_bot(name) else "*+http*"
    globs = [f"{name}/{rest}", f"mozilla/*compatible; {name}/{rest}", *[name] * says_bot(name)]
    return OR.join(f'http.user_agent wildcard "{each.lower()}"' for each in globs)


def wildcards(rule: PathRule) -> list[str]:
    """Tests for a rule. Cloudflare leaves `$` and `*` bare, and may leave a query as it came."""
    globs = [rule.glob, rule.glob.replace("%24", "$").replace("%2A", r"\*")]
    if rule.allow:
        route, mark, query = _WILDCARD_SIGN.sub("*", rule.glob).partition("?")
        globs = [re.sub(r"\*+", "*", route + mark + _ESCAPE.sub("*", query))]
    raw = "r" if "\\" in globs[-1] else ""
    return [f'http.request.uri strict wildcard {raw}"{each}"' for each in dict.fromkeys(globs)]


def path_tests(paths: PathRules, room: int) -> tuple[list[str], int]:
    """Tests of which one holds on every closed path, and how many rules did not fit in any."""
    by_exceptions: dict[tuple[PathRule, ...], list[str]] = {}
    left_out = 0
    for rule, exceptions in _with_exceptions(paths):
        if len(exceptions) > _MOST_EXCEPTIONS:
            left_out += 1
        else:
            by_exceptions.setdefault(exceptions, []).append(OR.join(wildcards(rule)))
    tests = []
    for exceptions, closing in by_exceptions.items():
        unless = ""
        if exceptions:
            unless = f" and not {either(each for rule in exceptions for each in wildcards(rule))}"
        fitting = [each for each in closing if len(each) + len(unless) + 4 <= room]
        left_out += len(closing) - len(fitting)
        tests += [
            f"({either(each)}{unless})" for each in batches(fitting, room - len(unless) - 4, OR)
        ]
    return tests, left_out


def _with_exceptions(paths: PathRules) -> Iterator[tuple[PathRule, tuple[PathRule, ...]]]:
    """Each rule that closes, with the earlier ones that allow and may match the same path."""
    allows: dict[str, list[PathRule]] = {}
    starts: list[str] = []
    for rule in paths:
        start = rule.glob.partition("*")[0]
        place = bisect_left(starts, start)
        if rule.allow:
            if start not in allows:
                starts.insert(place, start)
            allows.setdefault(start, []).append(rule)
            continue
        shorter = [start[:cut] for cut in range(len(start))] if allows else []
        nearby = starts[place : place + _MOST_EXCEPTIONS + 1]
        related = [*shorter, *(each for each in nearby if each.startswith(start))]
        found = (other for each in related for other in allows.get(each, ()))
        yield rule, tuple(islice(found, _MOST_EXCEPTIONS + 1))


def covering(networks: Iterable[str], room: int) -> tuple[str, bool]:
    """A set that holds all the blocks within `room` characters, and whether it had to hold more."""
    ranges = [(each[0].packed, each[-1].packed) for each in map(ip_network, networks)]
    bits = 32
    while True:
        ranges = joined(ranges)
        # Spelling blocks out is slow, so it waits until they might fit.
        if len(ranges) * _SHORTEST_BLOCK <= room + 1:
            text = " ".join(blocks_in(ranges))
            if len(text) <= room:
                return f"{{{text}}}", bits < 32
        bits -= 1
        free_bits = {4: 32 - bits, 16: 128 - 2 * bits}
        ranges = [widened(first, last, free_bits[len(first)]) for first, last in ranges]
