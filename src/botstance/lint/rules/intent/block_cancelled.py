"""An Allow line cancels a block.

Groups that name the same crawler are merged, wherever they stand, and between rules of equal
length Allow wins. Cloudflare's managed block causes this both ways: its `Allow: /` for `*` cancels
a site's own blanket block, and a site's own `Allow: /` for GPTBot cancels Cloudflare's block.

Delete whichever rule is not meant. Where the Allow is not yours to delete, write `Disallow: /*`,
which is longer and wins.
"""

from collections.abc import Iterator

from botstance.edit.splice import replace
from botstance.findings.problem import Problem, Repair
from botstance.lint.context import MOST_LABELS, Context, some
from botstance.lint.misgrouping import Cancellation
from botstance.robots.file import WILDCARD
from botstance.stance.authorship import cloudflare_lines

SEVERITY = "error"
WHY = "The file looks as if it keeps this crawler out, but the crawler is free to take the pages."
BAD = """\
# BEGIN Cloudflare Managed content
User-agent: *
Allow: /
# END Cloudflare Managed Content

User-agent: *
Disallow: /
"""
GOOD = """\
# BEGIN Cloudflare Managed content
User-agent: *
Allow: /
# END Cloudflare Managed Content

User-agent: *
Disallow: /*
"""


def check(context: Context) -> Iterator[Problem]:
    if not context.cancellations:
        return
    managed = cloudflare_lines(context.robots)
    by_origin: dict[tuple[bool, bool], list[Cancellation]] = {}
    for each in context.cancellations:
        origin = WILDCARD in each.names, context.line_of(each.allow).number in managed
        by_origin.setdefault(origin, []).append(each)
    for (_, is_managed), found in by_origin.items():
        yield _problem(context, found, is_managed)


def _problem(context: Context, found: list[Cancellation], is_managed: bool) -> Problem:
    names = list(dict.fromkeys(name for each in found for name in each.names))
    spelt = [context.spelling(name) for name in names]
    whom = some("every unnamed crawler" if name == WILDCARD else name for name in spelt)
    _, block, allow = found[0]
    how = "wins the tie" if len(allow.pattern) == len(block.pattern) else "is longer and wins"
    merged = context.line_of(block).group is not context.line_of(allow).group
    labels = []
    for each in found[:MOST_LABELS]:
        labels += [
            context.at_rule(each.block, "this block has no effect"),
            context.at_rule(each.allow, "because this rule wins"),
        ]
    fix, repair = "Delete whichever of the two rules you do not mean.", None
    # Cloudflare's Allow is boilerplate, so only there is it plain that the block is meant.
    if is_managed and allow.pattern == "/":
        fix = "Write `Disallow: /*`, which is longer than Cloudflare's `Allow: /` and wins."
        repair = Repair(
            lambda: [replace(context.line_of(each.block), b"Disallow: /*") for each in found],
            frozenset(names),
        )
    rules = context.robots.rule_set(context.robots.names()[names[0]])
    return Problem(
        f"The block on {whom} does nothing: {'groups for the same name merge, and ' * merged}"
        f"`Allow: {allow.pattern}` {how}.",
        fix,
        labels,
        repair,
        "/" if rules.allows("/") else None,
        spelt,
    )
