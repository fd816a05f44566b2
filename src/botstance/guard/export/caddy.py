"""Rules for a Caddyfile. A `map` takes its first match, and runs only when its value is needed."""

from collections.abc import Iterable, Iterator

from botstance.guard.export.address_regexes import hides_client, holds_bot
from botstance.guard.export.agent_regexes import (
    BROWSER_LEAD,
    AgentRegex,
    prefilter_regexes,
    re2_agent_regexes,
    unlisted_agent_regexes,
)
from botstance.guard.export.model import (
    BotGroup,
    Dialect,
    Export,
    ForgeryTest,
    Model,
    PathRules,
    comment,
    for_resolved,
)
from botstance.guard.export.path_regexes import RESOLVING, STEPS, RegexSyntax, path_notes, quoted
from botstance.verification.forwarding_headers import ADDRESS_HEADERS

_SYNTAX = RegexSyntax(pcre=False)
_LONGEST_REGEX = 50_000
# Of a site's `handle` blocks, Caddy tries that with the longest path first. This path is `*`,
# since an unknown placeholder is empty.
_EVERY_PATH = f"path *{{first.{'_' * 120}}}"
_AGENT = "{http.request.header.User-Agent}"
# What a map gives for "no bot" and for "open". To Caddy, `-` would mean "try the next row".
_NO = "no"
_HEADERS = " ".join(f"{{http.request.header.{name}}}" for name in ADDRESS_HEADERS)
_WHOLE_CHARACTERS = (
    "Caddy's regexes read whole characters, so a pattern that ends inside a character misses that "
    "character if it is sent unescaped."
)


def _export(model: Model) -> Export:
    lines = comment("Written by botstance guard export. Import it in a site's block.")
    if not model.bots:
        return Export({"site.caddy": "\n".join(lines) + "\n"})
    notes = path_notes(model, _SYNTAX, _LONGEST_REGEX)
    left_out = [_WHOLE_CHARACTERS, *notes] if notes else []
    return Export({"site.caddy": "\n".join([*lines, "", *_rules(model)]) + "\n"}, tuple(left_out))


def _rules(model: Model) -> list[str]:
    name, lists = model.prefix, model.path_lists
    lines = [
        *comment("Which bot the request names. Most headers stop at the first regex."),
        f"@{name}_named header_regexp User-Agent `(?i){'|'.join(prefilter_regexes(model))}`",
        f"vars @{name}_named {name}_bots {{{name}_named}}",
        *_bot_of_agent(model),
        "",
        *comment("The target as it was sent, and as the server resolves it."),
        *_targets(name),
    ]
    for paths, number in lists.items():
        lines += ["", *_path_maps(name, number, paths)]
    closed = (
        (str(place), "".join(_verdicts(name, lists[paths]) for paths in bots.paths))
        for place, bots in enumerate(model.bots)
        if bots.paths
    )
    lines += ["", *_map(f"{{http.vars.{name}_bots}}", f"{name}_closed", closed)]
    if any(bots.forgery for bots in model.bots):
        lines += [
            "",
            *comment("What keeps a request from being called forged."),
            *_not_forged(model),
        ]
    forged = []
    for place, bots in enumerate(model.bots):
        if bots.forgery:
            tests = _forgery(model, place, bots, bots.forgery)
            forged += _denial(model, f"{name}_forged{place}", tests, "forged")
    tests = [f'expression `{{{name}_closed}}.contains("x")`']
    blocked = _denial(model, f"{name}_disallowed", tests, "disallowed")
    # The first `handle` to match answers, and the last `header` has the last word.
    return lines + (blocked + forged if model.dry_run else forged + blocked)


def _bot_of_agent(model: Model) -> Iterator[str]:
    """Maps that give the place in `Model.bots` of the bot that the User-Agent names."""
    name = model.prefix
    (first, inner), unlisted_bots = re2_agent_regexes(model), unlisted_agent_regexes(model)
    leading = _rows(first) | {f"~(?i){BROWSER_LEAD}": "within"} | _rows(unlisted_bots)
    within = _rows([*inner, *unlisted_bots])
    yield from _map(_AGENT, f"{name}_leading", leading.items())
    yield from _map(_AGENT, f"{name}_inner", within.items())
    choice = [("within", f"{{{name}_inner}}"), ("~^.*$", "$0")]
    yield from _map(f"{{{name}_leading}}", f"{name}_named", choice)


def _rows(namings: list[AgentRegex]) -> dict[str, object]:
    """Without repeats, which a `map` refuses."""
    rows: dict[str, object] = {}
    for regex, place in namings:
        rows.setdefault(f"~(?i){regex}", _NO if place is None else place)
    return rows


def _map(source: str, name: str, rows: Iterable[tuple[str, object]]) -> Iterator[str]:
    yield f"map {source} {{{name}}} {{"
    for test, value in rows:
        yield f"\t`{test}` `{value}`"
    yield f"\tdefault {_NO}"
    yield "}"


def _targets(name: str) -> Iterator[str]:
    origin_form = (r"~^(?:\w+://[^/?]*)?/?(.*)$", "/$1")
    yield from _map("{http.request.orig_uri}", f"{name}_step0", [origin_form])
    rows = [*((f"~{regex}", "$1/$2$3") for regex in RESOLVING), ("~^.*$", "$0")]
    for step in range(STEPS):
        yield from _map(f"{{{name}_step{step}}}", f"{name}_step{step + 1}", rows)


def _not_forged(model: Model) -> Iterator[str]:
    name = model.prefix
    served = [_SYNTAX.robots_txt, *(regex for _, regex in _SYNTAX.regexes(model.exempt_paths))]
    rows = [(f"~{regex}", "yes") for regex in dict.fromkeys(served)]
    yield from _map(f"{{{name}_step0}}", f"{name}_always", rows)
    hops = [rf"\d+:{each}" for each in hides_client(model)]
    for place, bots in enumerate(model.bots):
        hops += (f"{place}:{each}" for each in (holds_bot(bots.forgery) if bots.forgery else ()))
    source = f'"{{http.vars.{name}_bots}}: {_HEADERS} "'
    yield from _map(source, f"{name}_forwarded", [(f"~(?i)^{each}", "yes") for each in hops])


def _path_maps(name: str, number: int, paths: PathRules) -> Iterator[str]:
    """Two maps, for the target as sent and as resolved, that give `x` where it is closed."""
    yield from _map(f"{{{name}_step0}}", f"{name}_sent{number}_", _path_rows(paths))
    resolved = [(f"~{_SYNTAX.unresolved}", _NO), *_path_rows(for_resolved(paths))]
    yield from _map(f"{{{name}_step{STEPS}}}", f"{name}_served{number}_", resolved)


def _path_rows(paths: PathRules) -> list[tuple[str, str]]:
    rows = {f"~{_SYNTAX.robots_txt}": _NO}
    for allow, regex in _SYNTAX.regexes(paths, _LONGEST_REGEX):
        rows.setdefault(f"~{regex}", _NO if allow else "x")
    return list(rows.items())


def _verdicts(name: str, number: int) -> str:
    return f"{{{name}_sent{number}_}}{{{name}_served{number}_}}"


def _forgery(model: Model, place: int, bots: BotGroup, forgery: ForgeryTest) -> list[str]:
    name = model.prefix
    holds = [f'{{http.vars.{name}_bots}} == "{place}"', f'{{{name}_always}} != "yes"']
    if not forgery.never_sent:
        holds.append(f'{{{name}_forwarded}} != "yes"')
    if forgery.until is not None:
        holds.append(f"int({{time.now.unix}}) <= {forgery.until}")
    tests = [f"expression `{' && '.join(holds)}`"]
    if forgery.user_mark:
        own = f"(?i){quoted(forgery.user_mark)}|^(?:{'|'.join(bots.tokens)})$"
        tests.append(f"not header_regexp User-Agent `{own}`")
    if forgery.signs:
        tests.append("header !Signature")
    if not forgery.never_sent:
        tests.append(f"not remote_ip {' '.join([*forgery.networks, *model.proxy_networks])}")
    return tests


def _denial(model: Model, matcher: str, tests: list[str], code: str) -> list[str]:
    action = [
        f"handle @{matcher} {{",
        *(f"\theader {name} `{value}`" for name, value in model.headers),
        f'\trespond "{model.reasons[code]}" {model.status}',
        "}",
    ]
    if model.dry_run:
        action = [f"header @{matcher} Botstance-Would-Deny {code}"]
    if model.exempt_networks:
        tests = [*tests, f"not remote_ip {' '.join(model.exempt_networks)}"]
    return ["", f"@{matcher} {{", *(f"\t{each}" for each in (_EVERY_PATH, *tests)), "}", *action]


DIALECT = Dialect(
    _export,
    _rules,
    "Paste this at the top of your site's block in the Caddyfile, then run: caddy reload",
    install=("In your site's block of the Caddyfile: import {site.caddy}",),
    check="caddy validate --config /etc/caddy/Caddyfile",
    reload="caddy reload --config /etc/caddy/Caddyfile",
)
