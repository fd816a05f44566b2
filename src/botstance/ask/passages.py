"""The words around a place in an answer, with as much of its layout as keeps their meaning."""

import re
from bisect import bisect_right
from itertools import takewhile

# The number of an item, or a short abbreviation such as "Co.", ends no sentence.
_SENTENCE_END = re.compile(
    r"[.!?\u3002\u0964](?:(?<![.!?])\s*|(?<!\d.)(?<!\b[A-Z][a-z].)(?:\[[^\]]{1,20}\])*+\s+)"
)
_ITEM = re.compile(r"\s*(?:[-+\u2022]|\d+[.)])\s")
# Characters quoted on each side of a name, and of any other line, at most.
_AROUND = 240
_MOST_SUB_ITEMS = 3


def passages(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """For each line that holds some of the spans: its sentences around them, under its heading."""
    lines = list(re.finditer(r"[^\n]*\S[^\n]*", text)) if spans else []
    starts, texts = [each.start() for each in lines], [each[0] for each in lines]
    places: dict[int, list[tuple[int, int]]] = {}
    for start, end in spans:
        at = bisect_right(starts, start) - 1
        places.setdefault(at, []).append((start - starts[at], end - starts[at]))
    found = []
    for at, own in places.items():
        before, after = _above(texts, at), _below(texts, at)
        quoted = [*map(_cut, before), _sentences(texts[at], own), *map(_cut, after)]
        plain = (" ".join(each.split()).lstrip("|#-+ ").rstrip("| ") for each in quoted)
        found.append(" / ".join(filter(None, plain)))
    return list(dict.fromkeys(found))


def _sentences(line: str, spans: list[tuple[int, int]]) -> str:
    """From the sentence before each span to the one after. A table's row is one sentence."""
    ends = () if _is_row(line) else (each.end() for each in _SENTENCE_END.finditer(line))
    bounds, kept = [0, *ends, len(line)], list[tuple[int, int]]()
    for start, end in spans:
        first = max(bounds[max(bisect_right(bounds, start) - 2, 0)], start - _AROUND)
        last = min(bounds[min(bisect_right(bounds, end - 1) + 1, len(bounds) - 1)], end + _AROUND)
        kept.append((kept.pop()[0] if kept and first <= kept[-1][1] else first, last))
    text = " … ".join(line[first:last] for first, last in kept)
    return "…" * (kept[0][0] not in bounds) + text + "…" * (kept[-1][1] not in bounds)


def _above(lines: list[str], at: int) -> list[str]:
    """A table's header, what opens a list, or the heading of a paragraph."""
    line, earlier = lines[at], lines[max(at - 200, 0) : at][::-1]
    if _is_row(line):
        return list(takewhile(_is_row, earlier))[-1:]
    if not _ITEM.match(line):
        return [each for each in earlier[:1] if _is_heading(each) and not _is_heading(line)]
    found, depth = list[str](), _depth(line)
    for each in earlier:
        if not (_ITEM.match(each) or _depth(each)):
            return [_SENTENCE_END.split(each.strip())[-1], *found]
        if _ITEM.match(each) and _depth(each) < depth:
            found, depth = [each, *found], _depth(each)
    return found


def _below(lines: list[str], at: int) -> list[str]:
    """What an item holds, or the first line under a heading."""
    line, later = lines[at], lines[at + 1 : at + 1 + _MOST_SUB_ITEMS]
    if _ITEM.match(line):
        return list(takewhile(lambda each: _depth(each) > _depth(line), later))
    return [each for each in later[:1] if _is_heading(line) and not _is_heading(each)]


def _is_row(line: str) -> bool:
    return line.lstrip().startswith("|")


def _is_heading(line: str) -> bool:
    is_bare = len(line) < 60 and line.rstrip()[-1].isalnum() and not _ITEM.match(line)
    return is_bare or line.startswith("#") or line.rstrip().endswith(":")


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _cut(line: str) -> str:
    return line[:_AROUND] + "…" * (len(line) > _AROUND)
