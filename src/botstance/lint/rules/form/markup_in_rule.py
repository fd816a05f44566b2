"""HTML has slipped into a rule.

A cache plugin, an advertisement or an error message adds markup to the file's last line, or a
template ends each line with `<br>`. Crawlers take the markup for part of the pattern, which then
matches none of the site's URLs: `Disallow: /<!-- cached -->` blocks nothing.

End the file with a line break, and keep whatever adds the markup away from `/robots.txt`.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.edit.splice import Edit
from botstance.findings.problem import Label, Problem, Repair
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.lint.malformed import TITLES
from botstance.robots.lines import Line
from botstance.robots.rule import Rule

SEVERITY = "error"
WHY = "The stray code becomes part of the rule, which then matches none of your pages."
BAD = "User-agent: CCBot\nDisallow: /<!-- served from the cache -->\n"
GOOD = "User-agent: CCBot\nDisallow: /\n"


def check(context: Context) -> Iterator[Problem]:
    for line, start in context.glued.items():
        if line.group is not None:
            yield _problem(context, line, start)


def _problem(context: Context, line: Line, start: int) -> Problem:
    source, audience = line.source, context.audience(line.group)
    meant = source.text[line.value_start : start].rstrip()
    rule = Rule(line.key == "allow", meant)
    witness = path_turned_by([rule], audience.rules, context.budget) if meant else None
    end = line.value_start + len(meant)
    written = f"{TITLES[line.key]}: {shortened(source.decode(line.value_start, end), 60)}".strip()
    return Problem(
        f"The markup `{shortened(source.decode(start, line.value_end), 40)}` is read as part of "
        f"the pattern, so `{written}` does nothing for {audience.words}.",
        "Remove the markup, end the file with a line break, and stop whatever adds it.",
        [Label(line.number, "runs on into markup")],
        Repair(lambda: [Edit(end, start, b" # ")], audience.names),
        witness=witness,
        tokens=audience.tokens,
        severity="error" if witness else "note",
        cause="markup",
    )
