"""Regexes that say which bot a User-Agent names, as `TokenFinder` does. Match them in any case."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from botstance.guard.export.model import Model
from botstance.guard.export.path_regexes import alternations
from botstance.registry.user_agents import BORROWED, ON_A_DEVICE, TokenFinder, is_borrowed
from botstance.stance.unlisted_bots import AN_APP, escaped, regexes, says_bot

_LONGEST_NAMES = 2800
_SEPARATORS = r"\x20;(),\x22"
_BORROWED = BORROWED.pattern.replace(".*", r"[\w-]*")
# iMessage names both to get a link's preview, from the sender's own phone.
_IMESSAGE = "facebookexternalhit.*twitterbot|twitterbot.*facebookexternalhit"

_LABEL = r"[\s\x22\x27>]*(?:http_)?user[-_\x20]?agent\b[\x22\x27]?\s*[:=\x20]"
_LEAD = rf"^(?:{_LABEL})?+[^\w(]*+"
# A header that starts with a name which is no browser's.
_OTHER_LEAD = rf"{_LEAD}(?!(?:{_BORROWED})(?![\w-]))[\w-]++(?!://)"
# Whole headers. `#` is a version. Without a JIT, PCRE pays for each letter, so the fixed text in
# <angle brackets> is only measured: a name there would have to replace it letter for letter.
_BROWSERS = (
    r"Moz<illa/5.0 >\((?:Wi<ndows NT 10.0; >Wi<n64; x>64"
    r"|iP<hone; CPU >iP<hone OS >#< like Mac OS >X"
    r"|Li<nux; >An<droid >#; K|Mac<intosh; >In<tel Mac OS X >#"
    r"|X11; (?:Ubuntu; )?Linux x86_64)"
    r"(?:\) Ap<pleWebKit>/# \(KH<TML, like Gec>ko\) "
    r"(?:Chr<ome>/# (?:Mobile )?Saf<ari>/#(?: Edg/#)?|Ver<sion>/# (?:Mob<ile>/# )?Saf<ari>/#"
    r"|CriOS/# Mobile/# Safari/#)|; rv:#\) Gecko/# Firefox/#)$"
)
# The header of most large crawlers. It has one name, and no other word but a browser's.
PLAIN_HEADER = (
    r"^(?:Mozilla/5\.0 (?:(?:\((?:Macintosh; Intel Mac OS X [\d_]++"
    r"|Linux; Android [\d.]++; Nexus 5X Build/MMB29P)\) )?AppleWebKit/537\.36 \(KHTML, like Gecko"
    r"(?:\) Chrome/[\d.]++ (?:Mobile )?Safari/537\.36|\))?(?:; | \()|\()compatible; )?+"
    r"([\w-]++)/[\d.]++(?:;? \(?\+?(?:https?://|\w++@)[\w./#?=-]++)?\)?"
    r"(?: Chrome/[\d.]++ Safari/[\d.]++)?$"
)


class AgentRegex(NamedTuple):
    """A regex for User-Agents, and the bots that those name."""

    regex: str
    # A place in `Model.bots`. None: the header names nobody who can be denied.
    bots: int | None


class _Words(NamedTuple):
    """Regexes round a bot's name that rule out a mention in an address, or after `like`."""

    before: str
    after: str
    lead: str


_PCRE = _Words(
    # Skipping addresses lets PCRE try only the places where one, or a name, can start.
    before=rf"(?:(?:://|@|\.(?<=[a-z]\.)[a-z][a-z])[^{_SEPARATORS}]*+(*SKIP)(*FAIL)"
    r"|(?<![\w-])(?<!(?-i:[Ll]ike)\x20|(?-i:not)\x20))",
    after=r"(?![\w-]|\.[a-z]|[\w.]*+@)",
    lead=_LEAD,
)
_RE2 = _Words(
    before=r"(?:^|[;(),\x22]|(?:^|[^et]|[^k]e|[^i]ke|[^l]ike|[^o]t|[^n]ot)\x20"
    rf"|(?:^|[{_SEPARATORS}])(?:[^{_SEPARATORS}@:.]|:/?[^{_SEPARATORS}@:./]|\d\.|\.\d)*"
    rf"(?:[^\w{_SEPARATORS}@.-]|\d\.))",
    after=r"(?:$|[^\w.@-]|\.(?:$|[^a-z@]))",
    lead=rf"^(?:{_LABEL})?[^\w(]*",
)
# With no look-around: a header that starts as a browser's does, with an address, or with no word.
BROWSER_LEAD = rf"{_RE2.lead}(?:(?:{_BORROWED})(?:[^\w-]|$)|[\w-]+://|\()"


def agent_regexes(model: Model) -> list[AgentRegex]:
    """PCRE regexes, of which the first to match decides."""
    names, unlisted_bots = _AgentNames(model, True), unlisted_agent_regexes(model)
    found = [
        *names.own_places(),
        *(AgentRegex(f"^(?={_OTHER_LEAD}).*?(?:{regex})", place) for regex, place in unlisted_bots),
        AgentRegex(_OTHER_LEAD, None),
        *names.in_browser_headers(),
        *unlisted_bots,
    ]
    while found and found[-1].bots is None:
        found.pop()
    return found


def re2_agent_regexes(model: Model) -> tuple[list[AgentRegex], list[AgentRegex]]:
    """For RE2: those for a header's start, and those for one that starts as a browser's does."""
    names = _AgentNames(model, False)
    return [*names.unknown_suffixes(), *names.own_places()], list(names.in_browser_headers())


def unlisted_agent_regexes(model: Model) -> list[AgentRegex]:
    """For a header in which the registry finds no token."""
    places = _places_of(model)
    alike: dict[tuple[int | None, bool], list[str]] = {}
    # Those that are denied nothing go first, in case a header names two.
    for name in sorted(model.unlisted_bots, key=places.__contains__):
        alike.setdefault((places.get(name), says_bot(name)), []).append(escaped(name))
    found = [
        AgentRegex(regex, place)
        for (place, say_bot), names in alike.items()
        for either in alternations(names, _LONGEST_NAMES)
        for regex in regexes(f"(?:{either})", say_bot)
    ]
    return [AgentRegex(AN_APP, None), *found] if places.keys() & set(model.unlisted_bots) else []


def plain_names(model: Model) -> Iterator[AgentRegex]:
    """For the name in `PLAIN_HEADER`, if it is a major vendor's as the vendor spells it."""
    finder, places = TokenFinder(model.registry), _places_of(model)
    alike: dict[int | None, list[str]] = {}
    for token in model.registry.tokens:
        is_sought = token.token.lower() in finder.names and token.token not in finder.plain_words
        if is_sought and token.user_agent and not token.minor:
            alike.setdefault(places.get(token.token), []).append(token.token)
    for place, names in alike.items():
        yield from (AgentRegex(f"^(?:{either})$", place) for either in alternations(names))


def prefilter_regexes(model: Model) -> list[str]:
    """Cheap regexes, of which one matches every header that names a bot which can be denied."""
    unlisted_bots = _places_of(model).keys() & set(model.unlisted_bots)
    words = {re.split("[ .]", name.lower())[0] for name in unlisted_bots}
    words.update(_AgentNames(model, True).deniable())
    branches = (
        f"{letter}(?:{either})"
        for letter, same in groupby(sorted(words), itemgetter(0))
        for either in alternations((name[1:] or r"\b" for name in same), _LONGEST_NAMES)
    )
    return [rf"\b(?:{either})\b" for either in alternations(branches)]


def common_browser(model: Model) -> str:
    """A PCRE regex for whole headers of browsers, to match from the start and in its own case."""
    words = set(re.findall("[a-z][a-z0-9_]+", re.sub("[<>]", "", _BROWSERS).lower()))
    names = _AgentNames(model, True)
    # A registry of the user's could hold one of these words.
    if words.intersection(names.deniable()) - names.harmless():
        return "(*FAIL)"
    measured = re.sub("<(.*?)>", lambda fixed: f".{{{len(fixed[1])}}}", _BROWSERS)
    return "(?s)" + measured.replace(" ", r"\x20").replace("#", r"[\d._E]++")


def _places_of(model: Model) -> dict[str, int]:
    return {token: place for place, bots in enumerate(model.bots) for token in bots.tokens}


class _AgentNames:
    """The registry's names, and the place in `Model.bots` of each token that has one."""

    def __init__(self, model: Model, pcre: bool) -> None:
        self._finder = finder = TokenFinder(model.registry)
        variants, places = model.variants, _places_of(model)
        self._pcre = pcre
        self._words = _PCRE if pcre else _RE2
        self._variants = {name.lower(): name for name in variants}
        self._tokens = finder.names | {name: finder.find(name) or "" for name in self._variants}
        known = self._tokens | finder.whole_headers | self._variants
        self._places = {name: places.get(token) for name, token in known.items()}

    def deniable(self) -> list[str]:
        return [name for name, place in self._places.items() if place is not None]

    def harmless(self) -> set[str]:
        """The names that count in no header of a common browser."""
        plain = {name.lower() for name in self._finder.plain_words}
        return plain.union(self._finder.whole_headers)

    def unknown_suffixes(self) -> Iterator[AgentRegex]:
        """Suffixes that make no variant, which a regex with no look-ahead must rule out first."""
        names = self._finder.names
        for stem in filter(self._is_stem, names):
            longer = [each for each in names if each.startswith(f"{stem}-")]
            others = [f"{each}-" for each in longer if not self._is_stem(each)]
            others += [rf"{stem}(?:-[\w-]*)?-extended"] * (f"{stem}-extended" not in names)
            yield AgentRegex(rf"\b(?:{'|'.join(others)})", None)

    def own_places(self) -> Iterator[AgentRegex]:
        """A header's own first name decides, unless it goes on to name a longer form of it."""
        for either, place in self._alike(self._finder.whole_headers):
            if place is not None:
                yield AgentRegex(f"^{either}$", place)
        yield AgentRegex(f"{_IMESSAGE}|{ON_A_DEVICE}", None)
        before, after, lead = self._words
        for name in sorted(self._finder.names, key=len, reverse=True):
            cuts = [name[:cut] for cut, sign in enumerate(name) if sign == "-"]
            cuts = [each for each in cuts if not is_borrowed(each)]
            if cuts and any(self._places.get(each) is not None for each in (name, *cuts)):
                own = rf"{lead}(?:{'|'.join(cuts)})(?:[^\w-].*?)??"
                yield AgentRegex(own + before + name + after, self._places[name])
        for (_, is_plain), same in groupby(sorted(self._tokens, key=self._kind), self._kind):
            for either, place in self._alike(same):
                yield AgentRegex(("^" if is_plain else lead) + either + after, place)
                if is_plain:
                    yield AgentRegex(rf"{lead}{either}{after}.*\+http", place)

    def in_browser_headers(self) -> Iterator[AgentRegex]:
        """The weightiest name decides. A plain word counts only where a crawler names itself."""
        before, after, _ = self._words
        for (_, _, is_plain), same in groupby(sorted(self._tokens, key=self._rank), self._rank):
            for either, place in self._alike(same, _LONGEST_NAMES // 2):
                regex = before + either + after
                if is_plain:
                    regex = rf"compatible;\x20?{either}{after}|{regex}.*\+http"
                yield AgentRegex(regex, place)

    def _rank(self, name: str) -> tuple[int, bool, bool]:
        return -self._finder.weight(self._tokens[name]), *self._kind(name)

    def _kind(self, name: str) -> tuple[bool, bool]:
        return self._is_stem(name), self._tokens[name] in self._finder.plain_words

    def _is_stem(self, name: str) -> bool:
        """Whether it takes any suffix, and so has to come after the names that have one."""
        return name in self._finder.names and self._tokens[name] in self._finder.stems

    def _alike(
        self, names: Iterable[str], longest: int = _LONGEST_NAMES
    ) -> Iterator[tuple[str, int | None]]:
        grouped: dict[int | None, list[str]] = {}
        for name in names:
            grouped.setdefault(self._places[name], []).append(self._with_suffixes(name))
        for place, same in grouped.items():
            yield from ((f"(?:{either})", place) for either in alternations(same, longest))

    def _with_suffixes(self, name: str) -> str:
        if not self._is_stem(name):
            return name
        if not self._pcre:
            return rf"{name}(?:-[\w-]*)?"
        longer = [each[len(name) :] for each in self._finder.names if each.startswith(f"{name}-")]
        taken = "|".join([*(rf"{each}\b" for each in longer), r"[\w-]*-extended(?![\w-])"])
        return rf"{name}(?:(?!{taken})-[\w-]*+)?"
