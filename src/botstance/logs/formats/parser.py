"""What every format's parser is, and what it can make of a line."""

from typing import Final

from mypy_extensions import i64

from botstance.logs.counts.requests import RequestCounter

UNPARSED: Final = 0
PARSED: Final = 1
# A request that sent no User-Agent, or a server that logs none: one line cannot tell.
AGENT_ABSENT: Final = 2
# A request in a layout that has no place for the User-Agent.
AGENT_NOT_LOGGED: Final = 3
# A request that a CDN made for itself, while it served a visit that has its own line.
INTERNAL: Final = 4


class LineParser:
    """Gives each request that it reads to the counter."""

    def __init__(self, name: str, counter: RequestCounter, reads_objects: bool = False) -> None:
        self.name = name
        self.counter = counter
        # Whether `parse_in` can tell a request from another line that starts with a brace.
        self.reads_objects = reads_objects
        # Whether the last line had room for a guard's mark.
        self.may_be_marked = True
        self.lines_read: i64 = 0

    def parse(self, line: str) -> i64:
        """One of the outcomes above."""
        return UNPARSED

    def parse_in(self, text: str, start: i64, end: i64) -> i64:
        """The same for a line within a text. A line that it leaves unparsed may yet fit `parse`."""
        return self.parse(text[start:end])
