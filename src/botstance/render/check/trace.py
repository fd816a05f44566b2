"""The text of `test`: a verdict, and how it came about."""

from collections.abc import Iterator

from botstance._util.wording import listed, shortened
from botstance.render.terminal import paint, paragraph
from botstance.stance.explain import Explanation

_MOST_BEATEN = 10


def verdict_line(explanation: Explanation) -> str:
    word = paint("allowed   ", "open") if explanation.allowed else paint("disallowed", "closed")
    where = paint(f"  line {explanation.line}", "dim") if explanation.line else ""
    return f"{word}  {paint(explanation.token)}  {paint(explanation.url, 'strong')}{where}"


def unknown_line(url: str, token: str) -> str:
    return f"{paint('unknown   ', 'doubt')}  {paint(token)}  {paint(url, 'strong')}"


def trace(explanation: Explanation) -> Iterator[str]:
    yield verdict_line(explanation)
    tried = []
    for candidate in explanation.candidates:
        where = listed((f"line {line}" for line in candidate.lines), 3) or "not in the file"
        tried.append(f"{candidate.token} ({where}{', binds' if candidate.binds else ''})")
    yield from _row("groups", ", then ".join(tried))
    yield from _row("", explanation.group_reason)
    if not explanation.url.endswith(explanation.path):
        yield from _row("path", explanation.path)
    yield from _row("rule", shortened(explanation.reason, 200))
    for rule in explanation.beaten[:_MOST_BEATEN]:
        yield from _row("beats", shortened(f"line {rule.line} ({rule})", 200))
    if len(explanation.beaten) > _MOST_BEATEN:
        yield from _row("beats", f"{len(explanation.beaten) - _MOST_BEATEN:,} more")


def _row(label: str, text: str) -> list[str]:
    return paragraph(text, f"  {label:8}", "dim")
