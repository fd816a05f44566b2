"""A comment that should silence a finding does not.

`# botstance: ignore[a, b]` silences rules on its own line or, when it stands alone, on the next
record. `# botstance: ignore-file[a]` silences them everywhere. A misspelt name, or none, silences
nothing.
"""

from collections.abc import Iterator
from itertools import islice

from botstance._util.wording import shortened
from botstance.findings.problem import Label, Problem
from botstance.lint.context import Context
from botstance.lint.rules import LINT_RULES

SEVERITY = "warning"
WHY = "A finding that someone meant to set aside will keep coming back. Crawlers are not affected."
BAD = "# botstance: ignore-file[duplicate-rules]\nUser-agent: *\nDisallow: /cart/\n"
GOOD = "# botstance: ignore-file[duplicate-rule]\nUser-agent: *\nDisallow: /cart/\n"

# Looking for the nearest name is slow.
_MOST_REPORTED = 100


def check(context: Context) -> Iterator[Problem]:
    return islice(_problems(context), _MOST_REPORTED)


def _problems(context: Context) -> Iterator[Problem]:
    for each in context.ignore_comments:
        labels = [Label(each.comment.number, "silences nothing")]
        if not each.rules:
            fix = "Write `# botstance: ignore[RULE]` or `# botstance: ignore-file[RULE]`."
            yield Problem("The comment names no rule to silence.", fix, labels, cause="")
        for name in each.rules:
            if name not in LINT_RULES.names:
                nearest = LINT_RULES.nearest(name)
                fix = f"Write {nearest}." if nearest else "Write the name of a rule."
                yield Problem(f"There is no rule `{shortened(name, 60)}`.", fix, labels, cause=name)
