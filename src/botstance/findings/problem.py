"""A problem: what a lint rule or an audit check yields for one fault."""

from collections.abc import Callable, Iterable
from typing import Literal, get_args

from msgspec import Struct

from botstance.edit.splice import Edit, delete
from botstance.robots.lines import Line

Severity = Literal["error", "warning", "note"]
# The gravest first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Label(Struct, frozen=True):
    """A line of robots.txt, and a few words to print under it."""

    line: int
    text: str = ""


class Repair(Struct, frozen=True):
    """An automatic fix. Whether it is safe is proven when it is applied, not declared."""

    # Called only by `--fix`.
    edits: Callable[[], list[Edit]]
    # Lower-case tokens, or `*`. Only crawlers that are one, or are bound by one, may change.
    affects: frozenset[str] = frozenset()


def new_value(line: Line, value: str, affects: Iterable[str] = ()) -> Repair:
    """The repair that gives a line another value."""
    edit = Edit(line.value_start, line.value_end, value.encode())
    return Repair(lambda: [edit], frozenset(affects))


def removal(lines: list[Line]) -> Repair:
    return Repair(lambda: [delete(line) for line in lines])


class Snippet(Struct, frozen=True):
    """Something to paste, or steps to take. Text from the site is escaped for `language`."""

    # Where it goes: "In the <head> of /about", "/.well-known/tdmrep.json".
    where: str
    # html, http, json, markdown, robots, nginx, xml or steps.
    language: str
    text: str


class Problem(Struct, frozen=True):
    """One fault, as a rule yields it. `Finding` is its published form."""

    # What goes wrong, and for which crawler.
    message: str
    # What to do about it, in a sentence.
    fix: str
    # The first is the place to look.
    labels: list[Label] = []
    repair: Repair | None = None
    # A path that shows it.
    witness: str | None = None
    tokens: list[str] = []
    # Where this case is milder or worse than the rule's usual one.
    severity: Severity | None = None
    # A rule's problems with the same cause become one, once the silenced ones are left out.
    cause: str | None = None
    # Lines of robots.txt that play a part in a fault elsewhere.
    lines: list[int] = []
    urls: list[str] = []
    # Short quotations and observations that show it.
    evidence: list[str] = []
    snippets: list[Snippet] = []


def joined_repairs(repairs: list[Repair]) -> Repair | None:
    """One repair that makes them all."""
    if not repairs:
        return None
    return Repair(
        lambda: list(dict.fromkeys(edit for repair in repairs for edit in repair.edits())),
        frozenset[str]().union(*{repair.affects for repair in repairs}),
    )
