"""The rules for nginx: maps, which it works out only when asked and at most once a request."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network

from botstance._util.wording import counted
from botstance.guard.export.model import Dialect, Export, Model, comment
from botstance.guard.export.nginx_maps import EXEMPT, HIDING, DecisionMaps, NginxMap
from botstance.guard.export.targets import RegexSyntax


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
