"""`parse` and `Robots`, the library's parser. Pickles name this module, so it cannot move."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mypy_extensions import mypyc_attr

from botstance.stance.parsed import ParsedFile, parse_file

if TYPE_CHECKING:
    from botstance.registry import Registry
    from botstance.stance.explain import Explanation


@mypyc_attr(acyclic=True, free_list_len=1)
class Robots:
    """A parsed robots.txt file, which `botstance.parse` returns."""

    def __init__(self, file: ParsedFile) -> None:
        self._file = file

    def allowed(self, url: str, agent: str) -> bool:
        """Whether a crawler may fetch a URL or a path. `agent` is a token or a User-Agent."""
        return self._file.allowed(url, agent)

    def explain(self, url: str, agent: str) -> Explanation:
        """The verdict with its evidence: the groups tried, the winning rule and those it beat."""
        from botstance.stance.explain import explain

        return explain(self._file, url, agent)

    def crawl_delay(self, agent: str) -> float | None:
        """The Crawl-delay, in seconds, that the file asks of a crawler."""
        return self._file.crawl_delay(agent)

    @property
    def sitemaps(self) -> list[str]:
        """The URLs of the Sitemap lines."""
        return self._file.sitemaps

    @property
    def truncated(self) -> bool:
        """Whether the size limit hides the end of the file from crawlers."""
        return self._file.truncated

    def to_bytes(self) -> bytes:
        """The file, byte for byte."""
        return self._file.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, self._file.__reduce__()[1]

    def __repr__(self) -> str:
        return f"<Robots: {len(self._file.groups())} groups, {self._file.reading} reading>"


def parse(
    body: bytes | bytearray | memoryview | str,
    reading: str = "standard",
    registry: Registry | None = None,
) -> Robots:
    """The file, ready for questions. No content makes it raise; an unknown reading does."""
    return Robots(parse_file(body, reading, registry))


def file_of(robots: Robots) -> ParsedFile:
    """The `ParsedFile` that a `Robots` wraps."""
    return robots._file
