"""Crawlers cannot use a Content-Usage line.

A Content-Usage line cannot be read, or stands in no group. The labels are `train-ai`, `ai-use` and
`search`, each with `y` or `n`, all in lower case. Commas part them, and a path may come first. One
syntax error voids the whole line. `ai-train=no` belongs to Content-Signal and means nothing here.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem
from botstance.lint.context import Context
from botstance.lint.rules.form.bad_content_signal import faulty_declarations

SEVERITY = "warning"
WHY = (
    "The line was meant to say how your content may be used. As written, crawlers skip it, so the "
    "wish is not on record."
)
BAD = "User-agent: *\nContent-Usage: ai-train=no\nAllow: /\n"
GOOD = "User-agent: *\nContent-Usage: train-ai=n\nAllow: /\n"


def check(context: Context) -> Iterator[Problem]:
    return faulty_declarations(context, "Content-Usage")
