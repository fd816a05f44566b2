"""Crawlers cannot use a Content-Signal line.

A Content-Signal line cannot be read, or stands in no group. The labels are `search`, `ai-input` and
`ai-train`, each with `yes` or `no`, and `use` with `immediate`, `reference` or `full`. Commas part
them, and a path may come first. `train-ai=n` belongs to Content-Usage and means nothing here.
"""

import re
from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.findings.problem import Label, Problem, new_value
from botstance.lint.context import Context
from botstance.signals.preferences import SIGNAL_LABELS, USAGE_LABELS, Syntax, read_declaration
from botstance.stance.declared import declaration_of

SEVERITY = "warning"
WHY = (
    "The line was meant to say how your content may be used. As written, crawlers skip it, so the "
    "wish is not on record."
)
BAD = "User-agent: *\nContent-Signal: search=yes, train-ai=n\nAllow: /\n"
GOOD = "User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /\n"

_EXAMPLES = {"Content-Signal": "search=yes, ai-train=no", "Content-Usage": "search=y, train-ai=n"}
_EITHER_LABEL = SIGNAL_LABELS | USAGE_LABELS
_EITHER_ANSWER = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_BETWEEN_ITEMS = re.compile(r"[,;\s]+")


def check(context: Context) -> Iterator[Problem]:
    return faulty_declarations(context, "Content-Signal")


def faulty_declarations(context: Context, syntax: Syntax) -> Iterator[Problem]:
    """The problems of Content-Signal or Content-Usage lines, which are easily mixed up."""
    for line in context.by_key.get(syntax.lower(), ()):
        if line in context.joined:
            continue
        declaration = read_declaration(syntax, line.value())
        if declaration.problems:
            meant = _meant(syntax, line.value(), declaration.path)
            faults = "; ".join(shortened(each, 120) for each in declaration.problems[:3])
            yield Problem(
                f"Crawlers cannot read all of this {syntax} line: {faults}.",
                f"Write `{syntax}: {shortened(meant)}`."
                if meant
                else f"Write it as in `{syntax}: {_EXAMPLES[syntax]}`.",
                [Label(line.number, "not read as written")],
                new_value(line, meant) if meant else None,
                cause="value",
            )
        elif line.group is None and None not in context.merged_by_mistake:
            yield Problem(
                f"{syntax} stands above any User-agent line, so it is addressed to no crawler.",
                "Move it into each group that it is meant for.",
                [Label(line.number, "in no group")],
                cause="outside",
            )


def _meant(syntax: Syntax, value: str, path: str | None) -> str | None:
    """The line in its own syntax, if every item of it is clear in either."""
    items = []
    for item in filter(None, _BETWEEN_ITEMS.split(value.removeprefix(path or "").lower())):
        label, _, answer = item.replace("_", "-").partition("=")
        allowed = _EITHER_ANSWER.get(answer.strip("\"'"))
        if label not in _EITHER_LABEL or allowed is None:
            return None
        items.append(declaration_of(syntax, _EITHER_LABEL[label], allowed))
    return f"{path or ''} {', '.join(items)}".strip() if items else None
