"""Two instructions share one line.

A record ends only at a line end, so crawlers take the second one for part of the first one's
value. It happens when a program that appends to the file leaves out the line end, or writes a
literal `\\n`.
"""

from collections.abc import Iterator
from itertools import pairwise

from botstance.edit.splice import Edit, line_end_of, replace
from botstance.findings.problem import Label, Problem, Repair
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.lint.malformed import TITLES
from botstance.robots.lines import Line
from botstance.robots.readings import STANDARD
from botstance.stance.parsed import ParsedFile

SEVERITY = "error"
WHY = "Crawlers read the two as one, so neither does what it was written to do."
BAD = "User-agent: GPTBot Disallow: /\n"
GOOD = "User-agent: GPTBot\nDisallow: /\n"


def check(context: Context) -> Iterator[Problem]:
    for line in sorted(context.joined, key=lambda line: line.number):
        yield _problem(context, line)


def _problem(context: Context, line: Line) -> Problem:
    body = line.source.body
    bounds = pairwise([line.key_start, *context.joined[line], line.value_end])
    records = [_trimmed(body[start:end]) for start, end in bounds]
    # The line is read as it was meant, below a User-agent line if it has none.
    opening = [] if line.key == "user-agent" else [b"User-agent: *"]
    meant = ParsedFile(b"\n".join([*opening, *records]), STANDARD, None)
    first, second, *rest = meant.lines()[len(opening) :]
    audience = context.audience(line.group)
    names = {agent.token().lower() for agent in meant.agent_lines()[len(opening) :]}
    witness = None
    if rules := meant.groups()[0].rules():
        bound = audience.rules if opening else context.robots.binding(first.value()).rules
        witness = path_turned_by(rules[:5], bound, context.budget)
    loses_rules = any(each.key == "user-agent" for each in (second, *rest)) or witness
    is_key_doubled = first.key == second.key and not first.value()

    def edits() -> list[Edit]:
        kept = records[1:] if is_key_doubled else records
        return [replace(line, line_end_of(context.robots).join(kept))]

    title = TITLES[second.key]
    return Problem(
        f"{title} follows {TITLES[line.key]} on the same line, so crawlers take it for part of the "
        "first record's value and never obey it.",
        "Put each record on a line of its own.",
        [Label(line.number, f"{title} needs a line of its own")],
        Repair(edits, audience.names_with(names, context.budget)),
        witness=witness,
        tokens=audience.tokens,
        severity="error" if loses_rules else "warning",
        cause="joined",
    )


def _trimmed(record: bytes) -> bytes:
    return record.strip().replace(b"\\r", b" ").replace(b"\\n", b" ").rstrip()
