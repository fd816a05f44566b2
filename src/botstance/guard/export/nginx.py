"""The rules for nginx: maps, which it works out only when asked and at most once a request."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from botstance._util.wording import counted
from botstance.guard.export.address_regexes import address_regexes, hides_client, holds_bot
from botstance.guard.export.agent_regexes import (
    PLAIN_HEADER,
    agent_regexes,
    common_browser,
    plain_names,
    prefilter_regexes,
)
from botstance.guard.export.model import Dialect, Export, Model, comment, for_resolved, numbered
from botstance.guard.export.path_regexes import RESOLVING, RegexSyntax, alternations, quoted, up_to
from botstance.verification.forwarding_headers import ADDRESS_HEADERS

# nginx cannot loop. A target that takes more steps is judged as nginx itself resolves it.
MOST_STEPS = 10
# The names, beside those of the lists, that the look-up of the address gives.
HIDING, EXEMPT = "x", "e"
_TARGET = RegexSyntax()
_RESOLVED = r"^(?:[^/%\x5c?]++|/(?![/.]))*+(?:\?|$)"
_HEADERS = " ".join(f"$http_{name.replace('-', '_')}" for name in ADDRESS_HEADERS)
_AGENT = "$http_user_agent"


class NginxMap(NamedTuple):
    """One step of the decision: the first regex to match `source` sets `variable`.

    A regex that starts with `*` matches in any case.
    """

    about: str
    source: str
    variable: str
    rules: Iterable[tuple[str, str]]
    default: str = ""


class DecisionMaps:
    """One site's maps. A bot's value lists its rule sets and its forgery test: `-a0-b2-p1-`.

    Variables are few and short, and no key is a plain string, so that no hash needs more room.
    `inline` maps are all worked out for each request, and have no look-up of the address.
    """

    def __init__(self, model: Model, inline: bool = False) -> None:
        self._model = model
        self._inline = inline
        self.own = f"$bs{model.site:05x}_"
        # These depend on no rule, and nginx lets each site define them.
        self._shared = self.own if inline else "$bs_"
        self.paths = model.path_lists
        self.lists = numbered(bots.forgery.networks for bots in model.bots if bots.forgery)
        self._layers = "ab"[: max((len(bots.paths) for bots in model.bots), default=0)]

    def __iter__(self) -> Iterator[NginxMap]:
        """Each after those that it needs. The last is the decision."""
        model, own, shared = self._model, self.own, self._shared
        yield from self._bot_of_agent()
        yield from self._path_forms()
        for depth, layer in enumerate(self._layers):
            for form, path, how in (("1", "as", "as it was sent"), ("2", "is", "resolved")):
                about = f"Whether a rule set blocks the path, {how}. The longest pattern is first."
                rules = self._path_rules(depth, layer, is_resolved=form == "2")
                yield NginxMap(about, f"{own}bot:{shared}{path}", f"{own}{layer}{form}", rules)
        sent, resolved = ("".join(f"{own}{x}{form}" for x in self._layers) for form in "12")
        yield NginxMap(
            "Few paths have a second form.", f"{shared}is", f"{own}also", [(".", resolved)]
        )
        if self.lists:
            yield from self._forgery()
        yield NginxMap(
            "Nothing is denied on /robots.txt, which leaves both forms of the path empty.",
            f"{f'{own}fake' * bool(self.lists)}{sent}{own}also:{shared}as{shared}is",
            f"{own}judge",
            [("^f[^:]*:.", "forged"), ("^d", "disallowed")],
        )
        if model.exempt_networks and self._inline:
            exempt = [(f"*^{each}", "") for each in address_regexes(model.exempt_networks)]
            yield NginxMap(
                "The exempt addresses.", "$remote_addr ", f"{own}deny", exempt, f"{own}judge"
            )
        elif model.exempt_networks:
            exempt = [(f"-{EXEMPT}-", "")]
            yield NginxMap(
                "The exempt addresses.", f"{own}lists", f"{own}deny", exempt, f"{own}judge"
            )
        judged = [(".", f"{own}deny" if model.exempt_networks else f"{own}judge")]
        yield NginxMap("Only a bot is judged.", f"{own}bot", f"{own}other", judged)
        yield NginxMap(
            "The decision: forged, disallowed or empty. A common browser costs this one test.",
            _AGENT,
            f"{own}denial",
            [(f"^(?!{common_browser(model)})", f"{own}other")],
        )

    def _bot_of_agent(self) -> Iterator[NginxMap]:
        model, own = self._model, self.own
        sought = [f"*{regex}" for regex in prefilter_regexes(model)]
        yield NginxMap(
            "The header, if the name of a bot that can be denied is in it at all.",
            _AGENT,
            f"{own}agent",
            [(regex, _AGENT) for regex in sought],
        )
        yield NginxMap(
            "Which bot the header names: its rule sets (a, b) and its list of addresses (p).",
            f"{own}agent",
            f"{own}named",
            [(f"*{regex}", self._value(place)) for regex, place in agent_regexes(model)],
        )
        name = f"{self._shared}name"
        yield NginxMap(
            "The name in a header of the usual shape.", _AGENT, name, [(PLAIN_HEADER, "$1")]
        )
        quick = [(regex, self._value(place)) for regex, place in plain_names(model)]
        quick += [*((regex, f"{own}named") for regex in sought), (".", "")]
        yield NginxMap("The same bot, found sooner.", name, f"{own}bot", quick, f"{own}named")

    def _value(self, place: int | None) -> str:
        if place is None:
            return ""
        bots = self._model.bots[place]
        parts = [f"{a}{self.paths[paths]}" for a, paths in zip("ab", bots.paths, strict=False)]
        return f"-{'-'.join([*parts, f'p{place}'] if bots.forgery else parts)}-"

    def _path_rules(self, depth: int, layer: str, is_resolved: bool) -> Iterator[tuple[str, str]]:
        used = (bots.paths[depth] for bots in self._model.bots if len(bots.paths) > depth)
        # Each regex costs a call, so a bot meets as few as can be of those that are for others.
        yield f"^(?![^:]*-{layer})", ""
        for paths in sorted(dict.fromkeys(used), key=len):
            start = f"^[^:]*?-{layer}{self.paths[paths]}-[^:]*+:"
            regexes = RegexSyntax(start).regexes(for_resolved(paths) if is_resolved else paths)
            yield from ((regex, "" if allow else "d") for allow, regex in regexes)
            yield start, ""

    def _path_forms(self) -> Iterator[NginxMap]:
        shared, target = self._shared, "$request_uri"
        if self._inline:
            yield NginxMap(
                "The target, for a bot.", f"{shared}bot", f"{shared}uri", [(".", target)]
            )
            target = f"{shared}uri"
        sent = [(_TARGET.robots_txt, ""), (r"^/?([^\x23]*)", "/$1")]
        yield NginxMap("The path and query as they were sent.", target, f"{shared}as", sent)
        last = f"{shared}as"
        for step in range(1, MOST_STEPS + 1):
            rules = [(regex, "$1/$2$3") for regex in RESOLVING]
            yield NginxMap(f"Step {step} of resolving it.", last, f"{shared}{step}", rules, last)
            last = f"{shared}{step}"
        rules = [*((regex, "$uri$is_args$args") for regex in RESOLVING), (_TARGET.robots_txt, "")]
        yield NginxMap(
            "What is still unresolved is left to nginx.", last, f"{shared}end", rules, last
        )
        yield NginxMap(
            "The resolved path, if that is another: slashes are merged, then dots are removed.",
            f"{shared}as",
            f"{shared}is",
            [(_RESOLVED, ""), *((regex, f"{shared}end") for regex in RESOLVING)],
        )

    def _forgery(self) -> Iterator[NginxMap]:
        model, own = self._model, self.own
        forgeries = {place: bots.forgery for place, bots in enumerate(model.bots) if bots.forgery}
        hops = [f"^[^:]*:{each}" for each in hides_client(model)]
        for forgery in {each.networks: each for each in forgeries.values()}.values():
            places = "|".join(
                str(x) for x in forgeries if forgeries[x].networks == forgery.networks
            )
            hops += (f"^[^:]*-p(?:{places})-:{each}" for each in holds_bot(forgery))
        yield NginxMap(
            "Not forged, if a proxy may have passed on the real bot's request.",
            f"{own}bot: {_HEADERS} ",
            f"{own}hops",
            [(f"*{regex}", "") for regex in hops],
            "f",
        )
        yield NginxMap(
            "Most requests name no address but their own.",
            f"$remote_addr {_HEADERS}",
            f"{own}alone",
            [(r"^(\S++)(?: ++\1(?!\S))*+ *+$", "f")],
            f"{own}hops",
        )
        yield NginxMap("Whether it is signed.", "$http_signature", "$bs_sig", [(".", "s")])
        exempt = list(RegexSyntax(start="^[^:]*:").regexes(model.exempt_paths))
        rules = [(regex, "") for _, regex in exempt]
        for never_sent, value in ((False, f"{own}alone"), (True, "f")):
            tests = (self._forged(x) for x in forgeries if forgeries[x].never_sent == never_sent)
            start = "^[^:]*:[^\\s]*\\s" if exempt else "^"
            rules += ((f"*{start}[^:p]*+p(?:{either})", value) for either in alternations(tests))
        yield NginxMap(
            "Forged: the address is on no list of the bot's, and that list is not yet too old.",
            f"{':$bs_as ' * bool(exempt)}{own}bot:{own}lists:$msec:$bs_sig:{_AGENT}",
            f"{own}doubt",
            rules,
        )
        on_list = (f"{x}-:.*-{self.lists[forgeries[x].networks]}-" for x in forgeries)
        yield NginxMap(
            "Most bots have no list, or are on it.",
            f"{own}bot:{own}lists",
            f"{own}fake",
            [(f"^[^:p]*+(?::|p(?:{either}))", "") for either in alternations(on_list)],
            f"{own}doubt",
        )

    def _forged(self, place: int) -> str:
        tokens, _, forgery = self._model.bots[place]
        assert forgery
        regex = f"{place}-:"
        if not forgery.never_sent:
            regex += f"(?![^:]*-(?:{self.lists[forgery.networks]}|{HIDING})-)[^:]*:"
            regex += "[^:]*:" if forgery.until is None else rf"{up_to(forgery.until)}\.\d*:"
            regex += ":" if forgery.signs else "s?+:"
        if forgery.user_mark:
            regex += f"(?!.*{quoted(forgery.user_mark)}|(?:{'|'.join(tokens)})$)"
        return regex


def _export(model: Model) -> Export:
    """http.conf and server.conf. The second depends on no rule, so any two of a site fit."""
    maps = DecisionMaps(model)
    left_out = []
    if overlong := {rule for paths in maps.paths for rule in RegexSyntax().overlong(paths)}:
        left_out.append(
            f"{counted(len(overlong), 'pattern')} too long for nginx to take whole. Where that "
            "matters, the request is served."
        )
    mark = NginxMap("For the log. Each server block sets it.", "", f"${model.prefix}_denial", [])
    http = [
        *comment("Written by botstance guard export. Include it in the http block."),
        *comment(*(f"Left out: {each}" for each in (*model.left_out, *left_out))),
        *(line for each in [*maps, mark] for line in _as_map(each)),
        *_geo(model, maps),
    ]
    server = comment(
        "Written by botstance guard export. Include it at the top of the server block."
    )
    files = {"http.conf": http, "server.conf": [*server, *_denial(model, maps)]}
    return Export({name: "\n".join(lines) + "\n" for name, lines in files.items()}, tuple(left_out))


def _snippet(model: Model) -> list[str]:
    """The same maps as `set` and `if`, which may all stand in the server block."""
    maps = DecisionMaps(model, inline=True)
    return [*(line for each in maps for line in _as_ifs(each, maps.own)), "", *_denial(model, maps)]


def _as_map(step: NginxMap) -> Iterator[str]:
    yield from ("", f"# {step.about}", f'map "{step.source}" {step.variable} {{')
    yield from (f'    "~{regex}" "{value}";' for regex, value in step.rules)
    yield from (f'    default "{step.default}";', "}")


def _as_ifs(step: NginxMap, own: str) -> Iterator[str]:
    """Last rule first, so that the first to match has the last word."""
    yield from (f"# {step.about}", f'set {own}in "{step.source}";')
    yield f'set {step.variable} "{step.default}";'
    for regex, value in reversed(list(step.rules)):
        if "$1" in value:
            # `set` would escape a numbered capture.
            first, *rest = re.split(r"(?<!\\)\((?!\?)", regex)
            regex = first + "".join(f"(?<bs_c{n}>{each}" for n, each in enumerate(rest, 1))
            value = re.sub(r"\$(\d)", r"$bs_c\1", value)
        test = f'~* "{regex[1:]}"' if regex.startswith("*") else f'~ "{regex}"'
        yield f'if ({own}in {test}) {{ set {step.variable} "{value}"; }}'


def _denial(model: Model, maps: DecisionMaps) -> list[str]:
    denial, folder = f"{maps.own}denial", f"/{model.prefix}-denied"
    mark = f"set ${model.prefix}_denial {denial};"
    if model.dry_run:
        return [
            "# A dry run: the decision is made before any rewrite, and nothing is denied.",
            f"if ({denial}) {{ {mark} }}",
        ]
    # An add_header in the server block would cancel those that it inherits.
    lines = [f"if ({denial}) {{ {mark} rewrite ^ {folder}/{denial}? last; }}"]
    for code, reason in model.reasons.items():
        lines += [
            f"location = {folder}/{code} {{",
            "    internal;",
            "    default_type text/plain;",
            *(f"    add_header {name} '{value}' always;" for name, value in model.headers),
            f'    return {model.status} "{reason}\\n";',
            "}",
        ]
    return lines


def _geo(model: Model, maps: DecisionMaps) -> Iterator[str]:
    """nginx takes the narrowest block, so each also carries the lists of those round it."""
    named = {str(number): networks for networks, number in maps.lists.items()}
    named |= {HIDING: model.proxy_networks if named else (), EXEMPT: model.exempt_networks}
    lists: dict[IPv4Network | IPv6Network, set[str]] = {}
    for name, networks in named.items():
        for network in networks:
            lists.setdefault(ip_network(network), set()).add(name)
    yield ""
    yield f"# The lists that hold the address. {HIDING} is private or a CDN's, and {EXEMPT} exempt."
    yield f"geo $remote_addr {maps.own}lists {{"
    around: list[IPv4Network | IPv6Network] = []
    for block in sorted(lists, key=lambda each: (each.version, each[0], each.prefixlen)):
        while around and block[0] not in around[-1]:
            around.pop()
        if around:
            lists[block] |= lists[around[-1]]
        around.append(block)
        yield f"    {block} -{'-'.join(sorted(lists[block]))}-;"
    yield "}"


DIALECT = Dialect(
    _export,
    _snippet,
    "Paste this at the top of your site's server block, then run: nginx -t && nginx -s reload",
    install=(
        "In the http block:               include {http.conf};",
        "At the top of the server block:  include {server.conf};",
        "To log each decision, add ${prefix}_denial to your log_format.",
        "Behind a proxy or a CDN, set real_ip_header and set_real_ip_from.",
    ),
    check="nginx -t -q",
    reload="nginx -s reload",
)
