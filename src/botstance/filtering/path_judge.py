"""The loop that marks each path by its site's robots.txt and side files.

It needs no store, so workers on any machine run it. The build compiles it.
"""

from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from mypy_extensions import i64

from botstance.census.timeline import CaptureEnding
from botstance.filtering.reason_codes import GAP_CAUSES, GARBLED, LookupGap, Mark, mark_of
from botstance.registry import Registry
from botstance.robots.paths import resolved_path
from botstance.stance.capture import Capture
from botstance.stance.declared import names_a_licence
from botstance.stance.error_pages import challenge_in
from botstance.stance.file_format import as_meant
from botstance.stance.outcome import read_capture
from botstance.stance.parsed import parse_file
from botstance.stance.refusal_questions import RefusalQuestion
from botstance.stance.refusals import Objector, objectors_in

_OPEN: Final = {
    "parsed": "allowed",
    "absent": "robots.txt absent",
    "empty": "robots.txt empty",
    "html": "robots.txt is an HTML page",
}
_MOST_BYTES_REMEMBERED: Final = 64 << 20
# Shuffled rows with dates need several files of each host at once.
_MOST_BYTES_FOR_DATES: Final = 160 << 20
# What a parsed file takes, roughly: its rules are objects, and its text is held twice.
_BYTES_A_SITE: Final = 2_000
_BYTES_A_BYTE: Final = 10


class UrlGroup(NamedTuple):
    """URLs that are judged alike."""

    response: CaptureEnding | LookupGap
    # Empty where the workers have all the bodies.
    body: bytes
    is_http_only: bool
    # What the host's side files say, as in `VisitIndex.opt_outs`, and whether they are too old.
    opt_outs: bytes
    are_old: bool
    size: int


class PathShard(NamedTuple):
    """A worker's task."""

    groups: list[UrlGroup]
    # An Arrow array of what follows the origin in each URL, group by group.
    paths: Any
    # Whether its rows have dates and need so many files that the cache must be larger.
    needs_room: bool


class _Refusals:
    """Who may refuse a path of a site, in order, and the mark of a path that none refuses."""

    def __init__(self, otherwise: Mark) -> None:
        self.otherwise = otherwise
        self.objectors: list[Objector] = []
        # Those that crawlers would hear, but for the file's encoding.
        self.garbled: list[Objector] = []


class RefusalCache:
    """A bounded cache of what each robots.txt refuses of the uses or crawlers asked about."""

    def __init__(self, questions: tuple[RefusalQuestion, ...], registry: Registry) -> None:
        self.questions = questions
        self.registry = registry
        self._sites: dict[object, _Refusals] = {}
        self._weights: list[int] = []
        self._weight = 0
        self.most_bytes = _MOST_BYTES_REMEMBERED

    def refusals(self, group: UrlGroup, shared: Sequence[bytes]) -> _Refusals:
        response = group.response
        if isinstance(response, LookupGap):
            return _Refusals(mark_of("unknown", GAP_CAUSES[response]))
        was_visited = len(group.opt_outs) > 0 and not group.are_old
        key = response, group.is_http_only, was_visited
        site = self._sites.get(key)
        if site is None:
            body = shared[response.body] if shared else group.body
            site = self._read(response, body, group.is_http_only, was_visited)
            weight = _BYTES_A_SITE + (_BYTES_A_BYTE * len(body) if site.objectors else 0)
            # Each batch goes through the sites in order, so dropping the oldest would drop all.
            while self._sites and self._weight + weight > self.most_bytes:
                self._sites.popitem()
                self._weight -= self._weights.pop()
            self._sites[key] = site
            self._weights.append(weight)
            self._weight += weight
        return site

    def _read(
        self, response: CaptureEnding, body: bytes, is_http_only: bool, was_visited: bool
    ) -> _Refusals:
        status = response.status
        if response.failure is not None:
            return _Refusals(mark_of("unknown", "robots.txt unreachable", response.failure.value))
        if response.is_challenge:
            return _Refusals(mark_of("unknown", "robots.txt refused", "bot challenge"))
        robots_txt = read_capture(Capture(body=body, status=status), registry=self.registry)
        outcome = robots_txt.judgement.outcome
        if not robots_txt.is_known:
            detail = f"HTTP {status}" if status else "saved error page"
            if status not in (401, 403) and challenge_in(robots_txt.capture) is not None:
                detail = "bot challenge"
            return _Refusals(mark_of("unknown", f"robots.txt {outcome}", detail))
        robots = robots_txt.robots
        site = _Refusals(mark_of("keep", _OPEN[outcome]))
        site.objectors = [one for each in self.questions for one in objectors_in(robots, each)]
        may_be_licensed = any(each.use not in (None, "user") for each in self.questions)
        meant = as_meant(body) if outcome in ("parsed", "empty") else None
        if meant is not None:
            mended = parse_file(meant, registry=self.registry)
            site.garbled = [one for each in self.questions for one in objectors_in(mended, each)]
            if may_be_licensed and names_a_licence(mended) and not names_a_licence(robots):
                site.otherwise = mark_of("unknown", GARBLED)
                return site
        if may_be_licensed and not was_visited and names_a_licence(robots):
            site.otherwise = mark_of("unknown", "RSL licence not read", "needs collect --signals")
        elif is_http_only:
            site.otherwise = mark_of("unknown", "only http is in the store")
        return site

    def __reduce__(self) -> tuple[Any, ...]:
        return RefusalCache, (self.questions, self.registry)


def judge_shard(
    shard: PathShard, cache: RefusalCache, shared: Sequence[bytes]
) -> tuple[list[Mark], Any]:
    """The distinct marks, and the position of each URL's among them.

    A small store's bodies are `shared` with each worker once, as shuffled rows need them all.
    """
    import pyarrow as pa

    if shard.needs_room:
        cache.most_bytes = _MOST_BYTES_FOR_DATES
    paths: list[str] = shard.paths.to_pylist()
    marks: dict[Mark, int] = {}
    indices: list[int] = []
    for group in shard.groups:
        site = cache.refusals(group, shared)
        start: i64 = len(indices)
        unrefused = marks.setdefault(site.otherwise, len(marks))
        indices += [unrefused] * group.size
        if site.objectors:
            _mark_refused(site.objectors, paths, indices, start, marks)
        if group.opt_outs:
            from botstance.filtering.side_files import reserved_paths

            # A refusal in robots.txt, or a doubt about it, stays the reason.
            reserved = reserved_paths(group.opt_outs, cache.questions, cache.registry)
            for row in range(start, len(indices)):
                mark = (
                    reserved.mark(resolved_path(paths[row])) if indices[row] == unrefused else None
                )
                if mark is not None and group.are_old:
                    cause = "the side files are too old"
                    mark = Mark("unknown", cause, cause, mark.captured_at, mark.digest)
                if mark is not None and mark.verdict != site.otherwise.verdict:
                    indices[row] = marks.setdefault(mark, len(marks))
        for objector in site.garbled:
            for row in range(start, len(indices)):
                if indices[row] == unrefused and objector.objection(resolved_path(paths[row])):
                    indices[row] = marks.setdefault(mark_of("unknown", GARBLED), len(marks))
    return list(marks), pa.array(indices, pa.int32())


def _mark_refused(
    objectors: list[Objector],
    paths: list[str],
    indices: list[int],
    start: i64,
    marks: dict[Mark, int],
) -> None:
    """Mark the rows from `start` on that an objector refuses."""
    last = ""
    index = 0
    for row in range(start, i64(len(indices))):
        path = resolved_path(paths[row])
        for objector in objectors:
            reason = objector.objection(path)
            if reason is not None:
                # An objector has one string for each of its rules, and neighbours often share it.
                if reason is not last:
                    last = reason
                    index = marks.setdefault(Mark("drop", reason, objector.label), len(marks))
                indices[row] = index
                break
