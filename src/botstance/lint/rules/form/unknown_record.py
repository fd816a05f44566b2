"""Crawlers do not understand a line.

RFC 9309 allows other records, and crawlers skip what they do not know, so this does no harm unless
the line was meant to do something. `Noindex`, which Google once read, is the usual case. `Host`,
`Clean-param`, `Request-rate` and `Visit-time` are established extensions and are not reported.
"""

from collections.abc import Iterator

from botstance._util.wording import shortened
from botstance.findings.problem import Label, Problem
from botstance.lint.context import Context
from botstance.registry.typos import visible

SEVERITY = "note"
WHY = "Crawlers skip the line. If someone relies on it, it is not doing its job."
BAD = "User-agent: *\nNoindex: /drafts/\n"
GOOD = "User-agent: *\nDisallow: /drafts/\n"

_EXTENSIONS = ("host", "clean-param", "request-rate", "visit-time")
_PAGE_DIRECTIVES = ("noindex", "nofollow", "noarchive", "nosnippet")


def check(context: Context) -> Iterator[Problem]:
    for odd in context.malformed_lines:
        line = odd.line
        if odd.fault != "other" or line.key in _EXTENSIONS:
            continue
        if line.key in _PAGE_DIRECTIVES:
            yield Problem(
                f"`{line.written_key()}` is no robots.txt record, so crawlers skip the line.",
                "Use a robots meta tag or an X-Robots-Tag header on those pages.",
                [Label(line.number, "skipped")],
                cause="page directive",
            )
        elif text := visible(line.source.decode(line.key_start, line.value_end)[:200]).strip():
            yield Problem(
                f"`{shortened(text, 40)}` is no record that crawlers know, so they skip the line.",
                "If it is meant for people, start it with `#`.",
                [Label(line.number, "skipped")],
                cause="unknown",
            )
