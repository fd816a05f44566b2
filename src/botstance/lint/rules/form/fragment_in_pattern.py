"""A # sign cuts a rule short.

`#` starts a comment wherever it stands, so `Disallow: /#/login` is `Disallow: /` and blocks the
whole site. No rule can speak of a fragment, since crawlers never send one.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.findings.problem import Label, Problem
from botstance.lint.context import Context
from botstance.lint.example_paths import sample_of
from botstance.lint.malformed import TITLES
from botstance.robots.rule import Rule

SEVERITY = "warning"
WHY = (
    "Crawlers drop everything from the # on, so the rule can cover far more than was meant, even "
    "the whole site."
)
BAD = "User-agent: *\nDisallow: /#/login\n"
GOOD = "User-agent: *\nDisallow: /login  # not for crawlers\n"


def check(context: Context) -> Iterator[Problem]:
    text = context.robots.source.text
    for line in context.lines:
        end = line.value_end
        if end == line.end or not line.is_rule() or text[end] != "#" or line.group is None:
            continue
        pattern, after = text[line.value_start : end], text[end + 1 : line.end].rstrip()
        # Words after the mark are a comment that only lacks the space before it.
        if not pattern.startswith(("/", "*")) or " " in after:
            continue
        audience = context.audience(line.group)
        path = sample_of(Rule(line.key == "allow", pattern))
        blocker = audience.rules.blocker(path, context.budget) if path else None
        is_blocking = blocker is not None and blocker.offset == line.value_start
        shown = shortened(line.value(), 60)
        yield Problem(
            f"`#` starts a comment, so for {audience.words} the rule is "
            f"`{TITLES[line.key]}: {shown}`, which covers more than it seems to.",
            "Remove the rule, since crawlers drop fragments. Put a space before a real comment.",
            [Label(line.number, f"read as {shown}")],
            witness=path if is_blocking else None,
            tokens=audience.tokens,
            severity="warning" if is_blocking and after else "note",
            cause="fragment",
        )
