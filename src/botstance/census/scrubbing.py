"""The rows and sources of a store that is not public, without what `privacy.py` leaves out."""

from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from botstance.census.manifest import Source
from botstance.census.rows import CUT_IN_WARC, to_capture, with_columns
from botstance.net.privacy import (
    public_capture,
    public_cell,
    public_name,
    public_text,
    public_url,
    source_key,
)
from botstance.stance.capture import Capture, Failure

SCRUBBED_TABLES = ("captures", "signals", "held")
_OF_CAPTURE = ["url", "final_url", "status", "headers", "redirects", "failure", "detail"]


class Scrubber:
    def __init__(self, sources: tuple[Source, ...]) -> None:
        taken: set[str] = set()
        places = [each.name for each in sources]
        places += [old for each in sources for old in each.formerly]
        self.names = {place: public_name(place, taken) for place in dict.fromkeys(places)}
        self.warcs = {each.name for each in sources if each.kind == "warc"}
        self.sources = tuple(
            replace(
                each,
                name=self.names[each.name],
                key=each.key or source_key(each.name),
                formerly=tuple(self.names[old] for old in each.formerly),
                samples=tuple(map(public_text, each.samples)),
            )
            for each in sources
        )

    def rows(self, table: str, rows: pa.Table, cut: set[str]) -> pa.Table:
        """The scrubbed rows. `cut` are digests of bodies that end before a crawler would stop."""
        if table == "signals":
            evidence = list(map(_evidence, rows["evidence"].to_pylist()))
            pages = [[(public_url(u), v) for u, v in row] for row in rows["tdm_pages"].to_pylist()]
            return with_columns(rows, evidence=evidence, tdm_pages=pages)
        sources = rows["source"].to_pylist()
        rows = with_columns(rows, source=[self.names.get(each, each) for each in sources])
        if table == "held":
            held = (msgspec.msgpack.decode(x, type=Capture) for x in rows["capture"].to_pylist())
            return with_columns(
                rows, capture=[msgspec.msgpack.encode(public_capture(x)) for x in held]
            )
        # It takes as long to import as the rest of Arrow does.
        import pyarrow.compute as pc

        if pc.any(pc.match_substring(rows["columns"].combine_chunks().items, "@")).as_py():
            cells = [[(k, public_cell(v)) for k, v in row] for row in rows["columns"].to_pylist()]
            rows = with_columns(rows, columns=cells)
        if rows["url"].null_count == rows.num_rows:
            return rows
        fetched = rows.select([*_OF_CAPTURE, "truncated", "digest"]).to_pylist()
        for row, source in zip(fetched, sources, strict=True):
            _scrub(row, row["truncated"] and source in self.warcs and row["digest"] in cut)
        return with_columns(rows, **{name: [row[name] for row in fetched] for name in _OF_CAPTURE})


def _scrub(row: dict[str, Any], is_cut: bool) -> None:
    capture = public_capture(to_capture(row | {"time": None}, b""), is_stored=True)
    row["final_url"], row["detail"] = capture.final_url, capture.detail
    row["headers"] = capture.headers
    row["redirects"] = [(hop.url, hop.status) for hop in capture.redirects]
    if is_cut and (row["status"] or 0) < 300:
        row |= {"status": None, "failure": Failure.INCOMPLETE_BODY.value, "detail": CUT_IN_WARC}


def _evidence(packed: bytes) -> bytes:
    evidence = msgspec.msgpack.decode(packed)
    site = evidence["capture"]
    site["robots"] = _public(site["robots"])
    site["files"] = {role: list(map(_public, files)) for role, files in site["files"].items()}
    for page in filter(None, [evidence.get("home"), *evidence.get("legal", ())]):
        page["url"] = public_url(page["url"])
    return msgspec.msgpack.encode(evidence)


def _public(capture: dict[str, Any]) -> Capture:
    return public_capture(msgspec.convert(capture, Capture), is_stored=True)
