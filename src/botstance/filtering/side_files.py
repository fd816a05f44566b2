"""A host's opt-outs in TDMRep, ai.txt, RSL, its terms and its home page, and the paths reserved."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from botstance.census.body_verdicts import Method
from botstance.census.opt_outs import (
    EVIDENCED_OPT_OUTS,
    HOME_PAGE,
    JUDGE_OPT_OUTS,
    LICENCE,
    ROBOTS,
    VISIT,
    OptOuts,
    carrier_of,
)
from botstance.census.store import Store
from botstance.census.timeline import Timeline, When, hosts_of, www_twins
from botstance.census.verdict_cache import judged_files
from botstance.census.visit_records import SideFile
from botstance.filtering.reason_codes import Mark, mark_of
from botstance.parallel.engines import Engine
from botstance.registry import Registry
from botstance.signals.preferences import DECLARED_USES
from botstance.site.reservations import NoAi, Reservation, StatementGroup, statement_groups
from botstance.stance.parsed import parse_file
from botstance.stance.refusal_questions import RefusalQuestion
from botstance.stance.refusals import Objector, refusal_label, signal_objectors

_NO_AI = get_args(NoAi)
_DECODER = msgspec.msgpack.Decoder(list[OptOuts])


class VisitIndex:
    """The opt-outs in force after each visit to a host, which count under both schemes."""

    def __init__(self, store: Store, registry: Registry, engine: Engine, evidence: bool) -> None:
        job = EVIDENCED_OPT_OUTS if evidence else JUDGE_OPT_OUTS
        method = Method(registry, "standard", date.today())
        with TemporaryDirectory(prefix="botstance-") as scratch:
            files = judged_files(store, job, method, engine, Path(scratch))
            rows = pa.concat_tables(pq.ParquetFile(each).read() for each in files)
        rows = rows.sort_by([("host", "ascending"), ("time", "ascending")])
        hosts = rows["host"].combine_chunks()
        self._timeline = Timeline(hosts, rows["time"].cast(pa.int64()).combine_chunks())
        is_telling = pc.is_in(hosts, hosts.filter(rows["said"].combine_chunks().is_valid()))
        batches = rows.filter(is_telling).to_batches(10_000)
        each_row = (row for batch in batches for row in batch.to_pylist())
        distinct: dict[bytes, int] = {b"": 0}
        numbers = [
            distinct.setdefault(packed, len(distinct))
            for _, visits in groupby(each_row, itemgetter("host"))
            for packed in _in_force(visits)
        ]
        zeros = pa.repeat(0, len(hosts))
        self._numbers = pc.replace_with_mask(zeros, is_telling, pa.array(numbers, pa.int64()))
        self.opt_outs = list(distinct)
        """Each distinct list of OptOuts as MessagePack, which workers hash. The first is empty."""
        facts = [_facts(_DECODER.decode(each) if each else []) for each in self.opt_outs]
        self.is_home_read, self.may_pass = map(pa.array, zip(*facts, strict=True))

    def in_force(
        self, origins: pa.Array, when: When | None, shares_www: bool
    ) -> tuple[pa.Array, pa.Array]:
        """The place in `opt_outs` and the time of each origin's latest visit, or each moment's."""
        hosts = hosts_of(origins)
        places = self._timeline.places(hosts, when)
        if shares_www:
            places = pc.coalesce(places, self._timeline.places(www_twins(hosts), when))
        return self._numbers.take(places), self._timeline.times.take(places)


def _facts(found: list[OptOuts]) -> tuple[bool, bool]:
    """Whether the home page was read, and whether some failure may have passed."""
    return all(HOME_PAGE not in each.unread for each in found), any(f.may_pass for f in found)


def _in_force(visits: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """After each of a host's visits, the packed opt-outs of the latest one by each scheme."""
    latest: dict[str | None, list[OptOuts]] = {}
    for visit in visits:
        said, scheme = visit["said"], visit["scheme"]
        latest[scheme] = _with_unlifted(
            _DECODER.decode(said) if said else [], latest.pop(scheme, [])
        )
        heard = (each for each in reversed(latest) if each is not None or scheme is None)
        in_force = [one for each in heard for one in latest[each]]
        yield msgspec.msgpack.encode(in_force) if in_force else b""


def _with_unlifted(found: list[OptOuts], earlier: list[OptOuts]) -> list[OptOuts]:
    """The opt-outs found. A request that failed does not lift what an earlier one found."""
    unread = {name for each in found for name in each.unread}
    kept = (
        OptOuts([one for one in each.statements if carrier_of(one) in unread], files=each.files)
        for each in earlier
    )
    return found + [each for each in kept if each.statements]


class ReservedPaths:
    """The paths that one host's opt-outs reserve, or leave unknown."""

    def __init__(
        self, packed: bytes, questions: tuple[RefusalQuestion, ...], registry: Registry
    ) -> None:
        found = _DECODER.decode(packed)
        uses = {each.use for each in questions}.intersection(DECLARED_USES)
        self._objectors: list[tuple[Objector, SideFile | None]] = []
        self._groups: list[tuple[StatementGroup, dict[str, SideFile]]] = []
        doubts: list[Mark] = []
        self._doubt_at_root: Mark | None = None
        for each in found:
            visit = each.files.get(VISIT)
            for question in questions:
                if each.robots:
                    objectors = signal_objectors(
                        parse_file(each.robots, registry=registry), question
                    )
                    self._objectors += [(one, each.files.get(ROBOTS, visit)) for one in objectors]
                groups = statement_groups(_addressed(each.statements, question))
                self._groups += [(group, each.files) for group in groups]
            for name, cause in each.unread.items():
                mark = _citing(mark_of("unknown", f"{name} not read", cause), visit)
                if name == HOME_PAGE:
                    self._doubt_at_root = mark if uses else None
                elif "training" in uses or (uses and name == LICENCE):
                    doubts.append(mark)
        for each in found:
            for one in (x for x in each.statements if x.is_candidate and x.use in uses):
                file = each.files.get(one.source) or each.files.get(VISIT)
                doubts.append(_citing(mark_of("unknown", "the terms may reserve it"), file))
        self._doubt = doubts[0] if doubts else None

    def mark(self, path: str) -> Mark | None:
        """The verdict and reason for a normalised path, unless nothing stands against it."""
        for objector, file in self._objectors:
            if reason := objector.objection(path):
                return _citing(Mark("drop", reason, objector.label), file)
        for group, files in self._groups:
            if (statement := group.at(path)) and statement.reserves:
                file = files.get(statement.source) or files.get(VISIT)
                return _citing(mark_of("drop", *_cause(statement)), file)
        return self._doubt or (self._doubt_at_root if path == "/" else None)


def _citing(mark: Mark, file: SideFile | None) -> Mark:
    return mark._replace(captured_at=file.time, digest=file.digest) if file else mark


reserved_paths = lru_cache(maxsize=256)(ReservedPaths)


def _addressed(statements: list[Reservation], question: RefusalQuestion) -> list[Reservation]:
    """The statements that bind the question. A single crawler that a file names hears only that."""
    names = {each.lower() for each in question.audience}
    about = [each for each in statements if each.use == question.use and not each.is_candidate]
    own = [each for each in about if names.intersection(each.agents)]
    set_aside = {each.kind for each in own if question.is_one_crawler}
    heard = own + [each for each in about if not each.agents and each.kind not in set_aside]
    return sorted(heard, key=lambda each: each.kind in _NO_AI)


def _cause(statement: Reservation) -> tuple[str, str]:
    """Why a URL is dropped, and where that was said, with no text from the site."""
    if statement.kind == "tdmrep":
        return "TDMRep reserved", "tdmrep.json" if statement.carrier == "file" else "the page"
    if statement.kind == "ai.txt":
        return "disallowed by ai.txt", ""
    if statement.kind == "rsl":
        return f"RSL licence {'sets a condition' if statement.allowed else 'refuses it'}", ""
    if statement.kind in _NO_AI:
        return statement.kind, "the page"
    syntax = "Content-Signal" if statement.kind == "content-signal" else "Content-Usage"
    return refusal_label(syntax, statement.use), "the page"
