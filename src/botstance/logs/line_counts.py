"""What became of one file's lines: how many were read, and why the others were not."""

from collections.abc import Iterator
from typing import Final

from msgspec import Struct

from botstance._util.wording import counted, listed
from botstance.errors import InputError

LONGEST_LINE: Final = 256 * 1024
MOST_SAMPLES: Final = 5
MOST_LINES_WITHOUT_AGENT = 100_000
_ADVICE = {
    "akamai": "add the User-Agent to the stream's data set",
    "caddy": "stop filtering request>headers out of Caddy's log",
    "cloudflare": "add ClientRequestUserAgent to the Logpush job's fields",
    "cloudfront": "add cs(User-Agent) to the logged fields",
    "haproxy": "add 'capture request header User-Agent len 256' to the frontend",
    "json": 'add "http_user_agent":"$http_user_agent" to the log format',
    "traefik": "set accessLog.fields.headers.names.User-Agent to keep",
    "w3c": "add cs(User-Agent) to the logged fields",
}
_USUAL_ADVICE = 'log in the combined format, or add "$http_user_agent" or "%{User-Agent}i"'


def lacks_agent(name: str) -> str:
    advice = _ADVICE.get(name, _USUAL_ADVICE)
    return f"has no User-Agent field, so bots cannot be told from people; {advice}"


class FileSummary(Struct, frozen=True):
    name: str
    # That of most lines: a name in `FORMATS`, "custom" or "empty".
    format: str
    # Parsed or not, but neither blank lines nor header directives.
    lines: int
    unparsed: int
    # The first unparsed lines with their numbers: short, printable and masked.
    samples: tuple[tuple[int, str], ...]
    problems: tuple[str, ...]
    # Requests with a client's User-Agent, and with none or a proxy's. Health checks are neither.
    with_agent: int
    without_agent: int
    # Whether damage hides the end of the file.
    is_cut: bool


class FileCounts(Struct):
    """The counts of a file's lines, or of a shard's. `extend` adds up every whole number."""

    last_line: int = 0
    unparsed: int = 0
    with_agent: int = 0
    agent_absent: int = 0
    agent_not_logged: int = 0
    internal: int = 0
    # Lines that had a wrapper, and those of them from a container's standard error.
    wrapped: int = 0
    errors: int = 0
    binary: int = 0
    overlong: int = 0
    stand_ins: int = 0
    probes: int = 0
    undated: int = 0
    by_format: dict[str, int] = {}
    samples: list[tuple[int, str]] = []
    damage: list[str] = []
    # The fields for which a JSON object had no known key.
    lacking: list[str] = []
    ends_file: bool = False

    def extend(self, later: "FileCounts") -> None:
        samples = [(self.last_line + line, text) for line, text in later.samples]
        self.samples = (self.samples + samples)[:MOST_SAMPLES]
        for name in self.__struct_fields__:
            if type(count := getattr(later, name)) is int:
                setattr(self, name, getattr(self, name) + count)
        for name, count in later.by_format.items():
            self.by_format[name] = self.by_format.get(name, 0) + count
        self.damage += later.damage
        self.lacking = self.lacking or later.lacking
        self.ends_file = later.ends_file

    @property
    def lines(self) -> int:
        return self.with_agent + self.agent_absent + self.internal + self.unparsed

    @property
    def is_hopeless(self) -> bool:
        """Whether so many lines gave no User-Agent that the rest is not worth reading."""
        # A container may print any number of other lines before its first request.
        return not self._is_readable() and self.lines - self.wrapped > MOST_LINES_WITHOUT_AGENT

    def summary(self, name: str, log_format: str | None) -> FileSummary:
        """Raises `InputError` if the file has lines, and none with a User-Agent."""
        # Damage can leave less than a line, and then it is the cause to report.
        excused = len(self.damage) + (0 if self.by_format else self.errors)
        if not self._is_readable() and self.lines > excused:
            raise InputError(f"{name!r} {self._why_unreadable(log_format)}")
        return FileSummary(
            name,
            self._format() or "empty",
            self.lines,
            self.unparsed,
            tuple(self.samples),
            tuple(self._problems()),
            with_agent=self.with_agent - self.stand_ins - self.probes,
            without_agent=self.agent_absent + self.stand_ins,
            is_cut=bool(self.damage),
        )

    def _is_readable(self) -> bool:
        return bool(self.with_agent or self.internal)

    def _format(self) -> str | None:
        counts = self.by_format
        names = [name for name in sorted(counts) if name != "common" or not self.with_agent]
        return max(names, key=counts.__getitem__, default=None)

    def _problems(self) -> Iterator[str]:
        producer = (self._format() or "").title()
        yield from self.damage
        for count, noun, fault in (
            (self.binary, "line", "with binary junk"),
            (self.overlong, "line", f"longer than {LONGEST_LINE // 1024} KB"),
            (self.agent_not_logged, "line", "with no User-Agent field"),
            (self.internal, "request", f"of {producer}'s own, left out"),
            (self.undated, "bot request", "with no readable time"),
        ):
            if count:
                yield f"{counted(count, noun)} {fault}"

    def _why_unreadable(self, log_format: str | None) -> str:
        if name := self._format():
            return lacks_agent(name)
        number, text = self.samples[0]
        fault = (
            "does not fit the given log format"
            if log_format
            else "is in no known log format; give its nginx or Apache format with --log-format"
        )
        if self.lacking and not log_format:
            fault = f"is JSON with no known key for {listed(self.lacking, last='or')}; rename those"
        return f"{fault} (line {number}: {text})"
