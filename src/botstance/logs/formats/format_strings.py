"""Read an nginx `log_format` or an Apache `LogFormat` into fields and the text between them."""

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.logs.formats import field_names

_VARIABLE = regex(
    r"\$\{(?P<braced>\w+)\}|\$(?P<nginx>\w+)"
    r"|%[<>]?(?:!?\d{3}(?:,\d{3})*)?(?:\{(?P<argument>[^}]*)\})?[<>]?(?P<apache>\^t[io]|[A-Za-z%])"
)
_APACHE = {
    "a": "remote_addr",
    "h": "remote_host",
    "v": "server_name",
    "V": "host",
    "r": "request",
    "m": "request_method",
    "U": "uri",
    "q": "args",
    "s": "status",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "O": "bytes_sent",
}
_STRFTIME = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%R": "%H:%M", "%h": "%b"}
_SPACES = {"time_local": 1, "request": 2}
# In Apache's quotes, perhaps with its nickname.
_QUOTED = regex(r'"(?:[^"\\]|\\.)*"(?:\s+[\w-]+)?', re.DOTALL)
_DIRECTIVES = ("log_format", "logformat", "customlog")
# Variables that are one value when they stand side by side.
_JOINED = (
    (regex(r"\$(?:document_)?uri\$is_args\$(?:args|query_string)|%U%q"), "${request_uri}"),
    (regex(r"(?:\$scheme://)?\$(?:http_host|host|server_name)(?=\$\{?request_uri)"), "$site"),
    (regex(r"\$site\$\{?request_uri\}?"), "${request_url}"),
    (regex(r"\$remote_addr:\$remote_port|%[ah]:%\{remote\}p"), "${client}"),
)


class Variable(NamedTuple):
    name: str
    # The text that follows it.
    after: str = ""
    # For strptime, if it is a time in a spelling of the user's own.
    pattern: str = ""

    @property
    def spaces(self) -> int:
        return self.pattern.count(" ") or _SPACES.get(self.name, 0)


class Template(NamedTuple):
    lead: str
    variables: list[Variable]


def is_template(text: str) -> bool:
    return _VARIABLE.search(text) is not None


@lru_cache(maxsize=64)
def read_template(text: str) -> Template:
    text = _unwrapped(text.strip()).replace('\\"', '"').replace("\\t", "\t").removesuffix("\\n")
    for pattern, joined in _JOINED:
        text = pattern.sub(joined, text)
    # The first entry only holds the text before any variable.
    variables, position = [Variable("")], 0
    for match in _VARIABLE.finditer(text):
        _extend(variables, text[position : match.start()])
        position = match.end()
        if match["apache"] == "%":
            _extend(variables, "%")
        elif match["apache"] == "t" and not match["argument"]:
            _extend(variables, "[")
            variables.append(Variable("time_local", "]"))
        else:
            _append(variables, _variable(match), match[0])
    _extend(variables, text[position:])
    if len(variables) == 1:
        raise InputError("the log format holds no variable; give the whole format, in quotes")
    return Template(variables[0].after, variables[1:])


def shape_of(template: Template) -> re.Pattern[str]:
    """The lines that fit the template, with no spare word in a time, address, host or status."""
    exact = (field_names.TIME, field_names.ADDRESS, field_names.HOST, field_names.STATUS)
    pieces = [re.escape(template.lead)]
    for variable in template.variables:
        text = ".*?"
        if field_names.role_of(variable.name) in exact:
            text = f"(?:[^ ]*, )*+(?:[^ ]*+ ){{{variable.spaces}}}[^ ]*?"
        pieces.append(f"(?>{text}{re.escape(variable.after)})")
    return re.compile("".join(pieces))


def _unwrapped(text: str) -> str:
    """The format itself, from a whole directive or from its quoted part."""
    directive = text.split(None, 1)[0].lower()
    is_quoted = text[0] == "'" or _QUOTED.fullmatch(text) is not None
    if directive not in _DIRECTIVES and not is_quoted:
        return text
    try:
        words = shlex.split(text.replace("\\\n", ""), comments=True)
    except ValueError:
        raise InputError("the log format has a quote that is never closed") from None
    if directive == "log_format":
        words = [word for word in words[2:] if not word.startswith("escape=")]
    elif directive in _DIRECTIVES:
        words = words[1:2] if directive == "logformat" else words[2:3]
    elif text[0] == '"':
        words = words[:1]
    return "".join(words).removesuffix(";")


def _variable(match: re.Match[str]) -> Variable:
    letter, argument = match["apache"], match["argument"] or ""
    if letter is None:
        name = match["braced"] or match["nginx"]
        # These say nothing of the request, whatever they mean as a JSON key.
        return Variable("other" if name in ("request_time", "hostname") else name)
    if letter == "i":
        return Variable(f"http_{argument}")
    if letter in "ah" and argument == "c":
        # The peer of the connection, which behind mod_remoteip is the proxy.
        return Variable("realip_remote_addr")
    if letter != "t":
        return Variable(_APACHE.get(letter, "other"))
    spelling = argument.removeprefix("begin:").removeprefix("end:")
    if spelling in ("sec", "msec", "usec", "%s"):
        return Variable("msec")
    if spelling.endswith("_frac"):
        spelling = "%f"
    return Variable("time", pattern=re.sub("%.", lambda m: _STRFTIME.get(m[0], m[0]), spelling))


def _extend(variables: list[Variable], text: str) -> None:
    variables[-1] = variables[-1]._replace(after=variables[-1].after + text)


def _append(variables: list[Variable], variable: Variable, written: str) -> None:
    last = variables[-1]
    if last.pattern and variable.pattern:
        variables[-1] = Variable("time", pattern=last.pattern + last.after + variable.pattern)
    elif last.after or not last.name:
        variables.append(variable)
    elif field_names.role_of(last.name) or field_names.role_of(variable.name):
        raise InputError(f"the log format has nothing between {written} and the field before it")
