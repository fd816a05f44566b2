"""What the frameworks' exports share: their record, the parts of a served file, and the proof."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from botstance.edit.layout import stated_effect
from botstance.edit.planner import UnprovenError
from botstance.edit.splice import Edit, spliced
from botstance.robots.lines import USER_AGENT_KEY, Line
from botstance.stance.authorship import framework_of, origin_start
from botstance.stance.changes import changes, preference_changes
from botstance.stance.declared import Declared
from botstance.stance.parsed import ParsedFile, parse_file

# Served above what a form writes, so that the next form can take that over.
MARK = b"# The lines below come from botstance."
CLOSING = b"Disallow:"


class Form(Struct, frozen=True):
    """Code that makes a framework serve an edit, and the `path` in the project where it goes."""

    framework: str
    path: str
    code: str
    # Whether the framework still writes its own lines. If not, the code holds the whole file.
    dynamic: bool
    notes: list[str]


class AgentRun(NamedTuple):
    """User-agent lines in a row, and the records up to the next such line."""

    agents: list[Line]
    records: list[Line]


class Served:
    """An edit of a served file, in the parts that the CDN, the framework and a form write."""

    def __init__(self, robots: ParsedFile, edits: list[Edit], takes_over: bool = False) -> None:
        """`takes_over`: the edits hold what Cloudflare wrote, whose switch is to be turned off."""
        body = robots.source.body
        self._takes_over = takes_over
        self._registry = robots.fallbacks.registry
        self._proven = self.parse(spliced(body, edits))
        start = origin_start(robots)
        self._cdn = body[:start]
        if not self._proven.source.body.startswith(self._cdn):
            raise UnprovenError(
                "the edit changes lines that Cloudflare puts before the site's own; change them "
                "in its dashboard first"
            )
        own = [line for line in robots.lines() if line.start >= start]
        marks = [line.start for line in own if line.raw().strip() == MARK]
        # In a copy that was edited already, the framework does not write the added groups.
        marks += [line.start for line in own if stated_effect(line)]
        end = marks[0] if marks else len(body)
        self._is_marked = end < len(body)
        # What the framework writes when no form is installed.
        self.base = self.parse(body[start:end])
        # The edited file, as the site itself must serve it.
        self.whole = _unmarked(self._proven.source.body[start:])
        # What follows the base, or None if the edit does more than add groups to it.
        self.added: bytes | None = None
        # Each form closes a last group that has no rule by itself.
        rest = [
            each
            for each in edits
            if not (each.start == each.end <= end and each.text.strip() == CLOSING)
        ]
        if all(each.start >= end for each in rest):
            added = _unmarked(spliced(body, rest)[end:])
            if all(run.agents for run in runs_of(self.parse(added))):
                self.added = added

    def parse(self, body: bytes) -> ParsedFile:
        return parse_file(body, registry=self._registry)

    def is_met_by(self, output: bytes) -> bool:
        """Whether a site with this output says just what the proven edit does, on every path."""
        proven, found = self._proven, self.parse(self._cdn + output)
        return not (
            found.truncated > proven.truncated
            or any(changes(proven, found))
            or any(preference_changes(Declared(proven), Declared(found)))
            or any(proven.crawl_delay(each) != found.crawl_delay(each) for each in proven.names())
        )

    def why_whole(self, framework: str) -> str:
        """Why a form cannot leave the framework to write its own lines."""
        if self._takes_over:
            return "The edit takes over Cloudflare's lines"
        if self._is_marked and not self.base.source.body.strip():
            return "The last export replaced all lines"
        if framework_of(self.base) != framework.lower():
            return f"No lines are plainly {framework}'s"
        if self.added is None:
            return "The edit changes existing groups"
        return f"Adding to {framework}'s lines would have another effect"

    def prove(self, output: bytes, framework: str) -> None:
        if not self.is_met_by(output):
            raise UnprovenError(f"{framework} cannot be made to serve a file with the same effect")


def runs_of(robots: ParsedFile) -> Iterator[AgentRun]:
    """The file's records in order. Those above the first group have no agents."""
    run = AgentRun([], [])
    for line in robots.lines():
        if line.key == USER_AGENT_KEY and run.records:
            yield run
            run = AgentRun([], [])
        if line.key:
            (run.agents if line.key == USER_AGENT_KEY else run.records).append(line)
    if run.agents or run.records:
        yield run


def _unmarked(text: bytes) -> bytes:
    lines = b"".join(line + b"\n" for line in text.splitlines() if line.strip() != MARK)
    return lines.lstrip(b"\n")
