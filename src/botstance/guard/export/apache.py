"""Rules for Apache 2.4. Variables carry the decision, and `<If>` outranks the site's `Require`."""

from collections.abc import Iterator, Sequence
from time import gmtime, strftime

from botstance.guard.export.address_regexes import hides_client, holds_bot
from botstance.guard.export.agent_regexes import agent_regexes, common_browser, prefilter_regexes
from botstance.guard.export.model import (
    CLOSED,
    BotGroup,
    Dialect,
    Export,
    ForgeryTest,
    Model,
    PathRules,
    comment,
    for_resolved,
)
from botstance.guard.export.path_regexes import (
    RESOLVING,
    STEPS,
    RegexSyntax,
    alternations,
    path_notes,
    quoted,
)
from botstance.verification.forwarding_headers import ADDRESS_HEADERS

_SYNTAX = RegexSyntax()
# THE_REQUEST is the whole request line, and its target may start with a scheme and a host.
_IN_REQUEST_LINE = RegexSyntax(start=r"^\S+\s++(?:\w+://[^/\s]*)?+", end=r"(?!\S)")
# Apache's own reading of the target, which has a ? even with no query.
_RESOLVED = "escape(%{REQUEST_URI}) . '?' . %{QUERY_STRING}"
_IN_RESOLVED = RegexSyntax(end=r"\??$")
_HEADERS = " . ".join(["' '", *(f"req_novary('{name}') . ' '" for name in ADDRESS_HEADERS)])
# %{HTTP_USER_AGENT} would add `Vary: User-Agent` to every page, which defeats caches.
_AGENT = "req_novary('User-Agent')"
# Apache knows only its local time, which is at most this far behind UTC.
_FURTHEST_WEST = 12 * 3600
_NETWORKS_A_LINE = 100
_LOCAL_TIME = "Apache knows only local time, so a list stops proving forgery up to 26 hours early."


def _export(model: Model) -> Export:
    lines = comment("Written by botstance guard export. Include it in a <VirtualHost>.")
    name = model.prefix
    lists = model.path_lists
    if model.bots:
        lines += ["", *comment("Which bot the request names."), *_bot_of_agent(model, lists)]
        lines += ["", *comment("The target as it was sent, and as it resolves."), *_targets(name)]
    for paths, number in lists.items():
        lines += ["", *_path_rules(name, number, paths)]
    for place, bots in enumerate(model.bots):
        if bots.forgery:
            lines += ["", *_forgery(model, place, bots, bots.forgery)]
    if any(bots.forgery for bots in model.bots):
        lines += ["", *comment("A proxy may hide the client."), *_unless_hidden(model)]
    lines += _unless_in(name, model.exempt_networks)
    if not model.dry_run:
        for code in model.reasons:
            lines += ["", f"<If \"reqenv('{name}') == '{code}'\">", *_answer(model, code), "</If>"]
    left_out = path_notes(model, _SYNTAX)
    if any(bots.forgery and bots.forgery.until is not None for bots in model.bots):
        left_out.insert(1, _LOCAL_TIME)
    return Export({"site.conf": "\n".join(lines) + "\n"}, tuple(left_out))


def _when(pending: str, test: str, action: str) -> str:
    """A line that acts only while a variable is set. Plain `SetEnvIf` would read a header first."""
    return f"SetEnvIfExpr \"-n reqenv('{pending}') && {test}\" {action}"


def _matches(variable: str, regex: str) -> str:
    return f"reqenv('{variable}') =~ m#{regex}#"


def _bot_of_agent(model: Model, lists: dict[PathRules, int]) -> Iterator[str]:
    name = model.prefix
    yield f'SetEnvIfExpr "{_AGENT} !~ m#^{common_browser(model)}#" {name}_unusual'
    for regex in prefilter_regexes(model):
        yield _when(f"{name}_unusual", f"{_AGENT} =~ m#{regex}#i", f"{name}_unnamed")
    for regex, place in agent_regexes(model):
        action = f"!{name}_unnamed"
        if place is not None:
            action += f" {name}_bots={place}"
            for paths in model.bots[place].paths:
                action += f" {name}_sent{lists[paths]} {name}_served{lists[paths]}"
        yield _when(f"{name}_unnamed", f"{_AGENT} =~ m#{regex}#i", action)


def _targets(name: str) -> Iterator[str]:
    target = r"%{THE_REQUEST} =~ m#^\S+\s+(?:\w+://[^/?\s]*)?/?(\S*)#"
    yield _when(f"{name}_bots", target, f"{name}_sent=/$1 {name}_served=/$1")
    first = _matches(f"{name}_served", f"(?|{'|'.join(RESOLVING)})")
    step = _when(f"{name}_bots", first, f"{name}_served=$1/$2$3")
    yield from [step] * STEPS


def _path_rules(name: str, number: int, paths: PathRules) -> Iterator[str]:
    """The first line to match unsets the variable that the later ones wait on."""
    sent, served = (
        [(True, _SYNTAX.robots_txt), *_SYNTAX.regexes(each)]
        for each in (paths, for_resolved(paths))
    )
    for form, tests in (("sent", sent), ("served", [(True, _SYNTAX.unresolved), *served])):
        pending = f"{name}_{form}{number}"
        for allow, regex in tests:
            action = f"!{pending}" if allow else f"!{pending} {name}=disallowed"
            yield _when(pending, _matches(f"{name}_{form}", regex), action)


def _forgery(model: Model, place: int, bots: BotGroup, forgery: ForgeryTest) -> Iterator[str]:
    name = model.prefix
    suspect = f"{name}_suspect{place}"
    holds = [
        f"reqenv('{name}_bots') == '{place}'",
        f"!({_matches(f'{name}_sent', _SYNTAX.robots_txt)})",
    ]
    if forgery.signs:
        holds.append("-z req_novary('Signature')")
    if forgery.until is not None:
        last = strftime("%Y%m%d%H%M%S", gmtime(forgery.until - _FURTHEST_WEST))
        holds.append(f"%{{TIME}} -le {last}")
    yield _when(f"{name}_bots", " && ".join(holds), suspect)
    for _, regex in _SYNTAX.regexes(model.exempt_paths):
        yield _when(suspect, _matches(f"{name}_sent", regex), f"!{suspect}")
    if forgery.user_mark:
        for own in (
            quoted(forgery.user_mark),
            *(f"^(?:{each})$" for each in alternations(bots.tokens)),
        ):
            yield _when(suspect, f"{_AGENT} =~ m#{own}#i", f"!{suspect}")
    yield from _unless_in(suspect, forgery.networks)
    yield from _unless_forwarded(suspect, holds_bot(forgery))
    yield _when(suspect, "true", f"{name}=forged" if forgery.never_sent else f"{name}_unlisted")


def _unless_hidden(model: Model) -> Iterator[str]:
    unlisted = f"{model.prefix}_unlisted"
    yield from _unless_in(unlisted, model.proxy_networks)
    yield from _unless_forwarded(unlisted, hides_client(model))
    yield _when(unlisted, "true", f"{model.prefix}=forged")


def _unless_in(variable: str, networks: Sequence[str]) -> Iterator[str]:
    return (_when(variable, test, f"!{variable}") for test in _from_any(networks))


def _from_any(networks: Sequence[str]) -> Iterator[str]:
    for start in range(0, len(networks), _NETWORKS_A_LINE):
        tests = (f"-R '{each}'" for each in networks[start : start + _NETWORKS_A_LINE])
        yield f"({' || '.join(tests)})"


def _unless_forwarded(variable: str, regexes: list[str]) -> Iterator[str]:
    return (_when(variable, f"{_HEADERS} =~ m#^{each}#i", f"!{variable}") for each in regexes)


def _answer(model: Model, code: str) -> list[str]:
    # To Header, a % starts a placeholder.
    headers = ((name, value.replace("%", "%%")) for name, value in model.headers)
    return [
        "    Require all denied" if model.status == 403 else f"    Redirect {model.status}",
        f'    ErrorDocument {model.status} "{model.reasons[code]}"',
        "    <IfModule headers_module>",
        *(f"        Header always set {name} '{value}'" for name, value in headers),
        "    </IfModule>",
    ]


def _snippet(model: Model) -> list[str]:
    """The same tests as sections with `Require` alone, which work in an .htaccess too."""
    served = [f"{_AGENT} =~ m#^{common_browser(model)}#", *_from_any(model.exempt_networks)]
    branches: list[tuple[str, list[str]]] = [(test, []) for test in served]
    for regex, place in agent_regexes(model):
        lists = () if place is None else model.bots[place].paths
        denials = [line for paths in lists for line in _sections_for(paths)]
        branches.append((f"{_AGENT} =~ m#{regex}#i", denials))
    return _first_of(branches)


def _sections_for(paths: PathRules) -> list[str]:
    def judged(subject: str, syntax: RegexSyntax, rules: PathRules) -> list[str]:
        tests = [(True, syntax.robots_txt), *syntax.regexes(rules)]
        denial = ["Require all denied"]
        return _first_of([(f"{subject} =~ m#{x}#", denial * (not allow)) for allow, x in tests])

    sent = judged("%{THE_REQUEST}", _IN_REQUEST_LINE, paths)
    resolved = judged(_RESOLVED, _IN_RESOLVED, for_resolved(paths)) * (paths != CLOSED)
    differs = f"%{{THE_REQUEST}} =~ m#{_IN_REQUEST_LINE.unresolved}#"
    return sent + _first_of([(differs, resolved)] * bool(resolved))


def _first_of(branches: list[tuple[str, list[str]]]) -> list[str]:
    lines = []
    for number, (test, body) in enumerate(branches):
        word = "ElseIf" if number else "If"
        lines += [f'<{word} "{test}">', *(f"    {line}" for line in body), f"</{word}>"]
    return lines


DIALECT = Dialect(
    _export,
    _snippet,
    "Paste this into your site's <VirtualHost>, or into the .htaccess at its root (Apache 2.4).",
    install=(
        "Enable the modules: a2enmod setenvif headers alias",
        "In your site's <VirtualHost>: Include {site.conf}",
    ),
    check="apachectl configtest",
    reload="apachectl graceful",
)
