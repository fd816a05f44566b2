"""robots.txt is longer than crawlers read.

RFC 9309 lets a crawler stop after 500 KiB, and Google does. Whatever stands below that point, such
as a list of AI crawlers appended to a generated file, binds nobody.
"""

from collections.abc import Iterator

from botstance._util.wording import listed
from botstance.findings.problem import Label, Problem
from botstance.lint.context import Context
from botstance.lint.example_paths import path_turned_by
from botstance.robots.readings import SIZE_LIMIT, STANDARD
from botstance.stance.parsed import ParsedFile

SEVERITY = "error"
WHY = "Crawlers may stop reading at the limit, so the rules below it count for nothing."
BAD = (
    "User-agent: *\n" + "Disallow: /archive/1999/\n" * 21_000 + "User-agent: GPTBot\nDisallow: /\n"
)
GOOD = "User-agent: *\nDisallow: /archive/\n\nUser-agent: GPTBot\nDisallow: /\n"

_MOST_RULES_TRIED = 20


def check(context: Context) -> Iterator[Problem]:
    robots = context.robots
    if not robots.truncated:
        return
    source = robots.source
    last = context.audience(context.lines[-1].group if context.lines else None)
    # What is cut off, read as a file of its own that goes on with the last group.
    rest = ParsedFile(b"User-agent: *\nAllow:\n" + source.body[source.limit :], STANDARD, None)
    continued, *later = rest.groups()
    lost = [
        token
        for name in rest.names()
        if name not in robots.names() and (token := context.registry.token(name))
    ]
    rules, bound = continued.rules(), last.rules
    if lost:
        rules = rest.binding(lost[0].token).rules.rules()
        bound = context.judge.binding(lost[0]).rules
    tokens = [token.token for token in lost]
    if tokens:
        effect = f"They never see the groups for {listed(tokens, 3)}."
    elif rules or later or rest.truncated:
        effect = "They lose whatever rules stand below."
    else:
        effect = "No rule stands below that point."
    yield Problem(
        f"The file is over {SIZE_LIMIT // 1024} KiB, and crawlers may stop reading there. {effect}",
        "Shorten the file with wider patterns, and put the most important groups first.",
        [Label(line.number, "the last line that is read") for line in context.lines[-1:]],
        witness=path_turned_by(rules[:_MOST_RULES_TRIED], bound, context.budget),
        tokens=tokens,
        severity="error" if rules or later or rest.truncated else "note",
    )
