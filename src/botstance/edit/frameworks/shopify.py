"""Shopify's form: the theme's `robots.txt.liquid`."""

from collections.abc import Iterable
from itertools import takewhile
from urllib.parse import quote

from botstance.edit.frameworks.common import CLOSING, MARK, AgentRun, Form, Served, runs_of
from botstance.edit.layout import stated_effect
from botstance.robots.lines import Line
from botstance.stance.authorship import authors

_PATH = "templates/robots.txt.liquid"
# Fields are written one by one, so that no line depends on how Shopify prints an object.
_GROUPS = """\
{%- for group in robots.default_groups %}
{%- assign agent = group.user_agent.value | downcase %}

User-agent: {{ group.user_agent.value }}
{%- assign closed = false %}
{%- for rule in group.rules %}
{{ rule.directive }}: {{ rule.value }}
{%- if rule.directive == 'Allow' or rule.directive == 'Disallow' %}
{%- assign closed = true %}
{%- endif %}
{%- endfor %}
OWN{%- if group.sitemap.value %}
Sitemap: {{ group.sitemap.value }}
{%- endif %}
{%- endfor %}
"""
_LAST_CLOSED = "{%- if forloop.last and closed == false %}\nDisallow:\n{%- endif %}\n"
_EXISTING = (
    "If the theme has that template already, default rules that it leaves out would come back. "
    f'Keep it, and end it with only the part from "{MARK.decode()}" on, in place of any such '
    "part. If the group above has no Allow or Disallow, put an empty `Disallow:` between."
)


def shopify_form(served: Served) -> Form:
    found = (each.lines for each in authors(served.base) if each.platform == "Shopify")
    theirs = next(found, frozenset())
    if theirs and served.added is not None:
        code, output = _adding(served, theirs, _text([MARK, *served.added.splitlines()]))
        if served.is_met_by(output.encode()):
            return Form("shopify", _PATH, code, True, [_EXISTING])
    whole = _text([MARK, *served.whole.splitlines()])
    served.prove(whole.encode(), "Shopify")
    why = served.why_whole("Shopify")
    fixed = (
        f"{why}, so the template holds the whole file. Shopify's later changes to its default "
        "rules will not show, and every domain of the shop gets the same Sitemap lines."
    )
    return Form("shopify", _PATH, _escaped(whole), False, [fixed])


def _adding(served: Served, theirs: frozenset[int], added: str) -> tuple[str, str]:
    """The template, and its output if the default groups hold the lines in `theirs`."""
    runs = list(runs_of(served.base))
    defaults = [run for run in runs if len(run.agents) == 1 and run.agents[0].number in theirs]
    lines = served.base.lines()
    above = list(takewhile(lambda line: not line.key, lines))
    heading = _written(above).rstrip("\n")
    own, output = "", heading
    for run in defaults:
        if extra := _written(line for line in run.records if line.number not in theirs):
            agent = run.agents[0].value().lower()
            own += f"{{%- if agent == '{agent}' %}}\n{_escaped(extra)}{{%- endif %}}\n"
        given = [line for line in run.records if line.number in theirs]
        output += "\n" + _written([*run.agents, *given]) + extra
    taken = {run.agents[0] for run in defaults}
    others = [run for run in runs if taken.isdisjoint(run.agents)]
    if defaults and not others:
        own += _LAST_CLOSED
        output += _closing(defaults[-1])
    rest = "".join("\n" + _written([*run.agents, *run.records]) for run in others)
    rest += _closing(others[-1]) if others else ""
    # A comment may be a legal reservation.
    below = (line for line in lines[len(above) :] if not stated_effect(line))
    comments = _written(line for line in below if not (line.key or line.is_blank()))
    rest += (comments and "\n" + comments) + "\n" + added
    return f"{_escaped(heading)}\n{_GROUPS.replace('OWN', own)}{_escaped(rest)}", output + rest


def _closing(run: AgentRun) -> str:
    """What keeps a group with no rule from taking in the next."""
    return "" if any(line.is_rule() for line in run.records) else _text([CLOSING])


def _written(lines: Iterable[Line]) -> str:
    return _text(line.raw().rstrip(b"\r\n") for line in lines)


def _text(lines: Iterable[bytes]) -> str:
    """The lines, with percent escapes for what a theme's editor or a terminal would not keep."""
    text = b"".join(line + b"\n" for line in lines).decode(errors="surrogateescape")
    return "".join(
        each if each.isprintable() or each in "\t\n" else quote(each, errors="surrogateescape")
        for each in text
    )


def _escaped(text: str) -> str:
    """Text that opens no tag. `raw` would not do, as the text can end it."""
    return text.replace("{", "{{ '{' }}")
