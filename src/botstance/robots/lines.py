"""Every line of a file as an object, for those who need more than a verdict."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.robots.file import RobotsFile
from botstance.robots.group import Group
from botstance.robots.source import AGENT, ALLOW, DISALLOW, SourceText, skip_spaces

USER_AGENT_KEY: Final = "user-agent"
_KEYS: Final = {AGENT: USER_AGENT_KEY, ALLOW: "allow", DISALLOW: "disallow"}


@mypyc_attr(acyclic=True)
class Line:
    """A line, with offsets into the body: `start <= key_start <= ... <= end <= following`.

    `key` is the key as crawlers read it, in lower case. It is empty for a blank line, a comment
    and text that is no record.
    """

    def __init__(self, source: SourceText, number: int, start: i64, group: Group | None) -> None:
        body = source.body
        end = source.line_end(start)
        readable = source.readable_end(start, end)
        key_start = skip_spaces(body, start, readable)
        value_end = source.content_end(key_start, readable)
        kind, _ = source.directive(start, readable)
        separator = source.separator(key_start, value_end)
        key = ""
        key_end = key_start
        value_start = key_start
        if separator > key_start:
            key_end = source.content_end(key_start, separator)
            value_start = skip_spaces(body, separator + 1, value_end)
            key = _KEYS.get(kind) or _other_key(source, key_start, key_end)
        self.source = source
        self.group = group
        self.number = number
        self.key = key
        self.start = start
        self.key_start = key_start
        self.key_end = key_end
        self.value_start = value_start
        self.value_end = value_end
        self.end = end
        self.following = min(source.next_line(end), source.limit)

    def value(self) -> str:
        """The value, or all the text of a line that is no record."""
        return self.source.decode(self.value_start, self.value_end)

    def written_key(self) -> str:
        return self.source.decode(self.key_start, self.key_end)

    def comment(self) -> str:
        return self.source.decode(self.value_end, self.end).partition("#")[2].strip()

    def raw(self) -> bytes:
        """The line's own bytes, with its line end."""
        return self.source.body[self.start : self.following]

    def is_blank(self) -> bool:
        return self.key_start == self.end

    def is_rule(self) -> bool:
        return self.key == "allow" or self.key == "disallow"

    def __repr__(self) -> str:
        return f"<Line {self.number}: {self.source.line_text(self.number)!r}>"


def _other_key(source: SourceText, start: i64, end: i64) -> str:
    key = source.text[start:end].lower()
    if source.reading.forgiving and key.startswith(("sitemap", "site-map")):
        return "sitemap"
    return key


def read_lines(file: RobotsFile) -> list[Line]:
    """The lines that crawlers see, each with the group that it stands in."""
    source = file.source
    groups = file.groups()
    lines: list[Line] = []
    index = 0
    for start in source.line_starts():
        while index < len(groups) and groups[index].end <= start:
            index += 1
        inside = index < len(groups) and groups[index].start <= start
        lines.append(Line(source, len(lines) + 1, start, groups[index] if inside else None))
    return lines
