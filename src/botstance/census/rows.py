"""The columns of a store's tables, and captures as rows. docs/reference/store.md describes them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec import Struct

from botstance.net.privacy import public_capture, public_cell
from botstance.stance.capture import Capture, Failure, Redirect

CAPTURES = pa.schema(
    {
        "id": pa.int64(),
        "snapshot": pa.int32(),
        "host": pa.string(),
        "scheme": pa.string(),
        # When it was fetched, or the later of the last two columns. Null for an undated file.
        "time": pa.timestamp("us", "UTC"),
        "source": pa.string(),
        "rank": pa.int64(),
        # The list's other cells that are not blank, by title. For a folder, `set`.
        "columns": pa.map_(pa.string(), pa.string()),
        # The first URL asked, and the one that answered or failed. Null for a saved file.
        "url": pa.string(),
        "final_url": pa.string(),
        "status": pa.int16(),
        # Those of the last response that `net.privacy` keeps, in order, as Latin-1.
        "headers": pa.list_(pa.struct([("name", pa.string()), ("value", pa.string())])),
        "redirects": pa.list_(pa.struct([("url", pa.string()), ("status", pa.int16())])),
        "failure": pa.string(),
        "detail": pa.string(),
        "truncated": pa.bool_(),
        "digest": pa.string(),
        "redirected_at": pa.timestamp("us", "UTC"),
        "answered_at": pa.timestamp("us", "UTC"),
    }
)
# A body is as it was served, with any Content-Encoding undone.
BODIES = pa.schema([("digest", pa.string()), ("size", pa.int64()), ("body", pa.binary())])
SIGNALS = pa.schema(
    {
        "snapshot": pa.int32(),
        "host": pa.string(),
        "scheme": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        # read, closed (to botstance), robots.txt unreachable, absent, refused or unreachable.
        "home": pa.string(),
        "cause": pa.string(),
        # By origin, null if it has none; and by home page, null if it does not say.
        "tdm_files": pa.map_(pa.string(), pa.binary()),
        "tdm_pages": pa.map_(pa.string(), pa.bool_()),
        # A `VisitRecord`, as MessagePack.
        "evidence": pa.binary(),
    }
)
# Responses further apart than this tell of different states of a site.
CLOSE_IN_TIME = timedelta(days=14)
# The details of captures whose body the store does not have.
CUT_IN_WARC = "the WARC holds only a part of it"
NO_ORIGINAL = "a revisit record whose original is not in the store"
LOST_BODY = "it was lost when the store was damaged"
# A commit is made once this much is waiting.
COMMIT_BYTES = 32 * 1024 * 1024
COMMIT_ROWS = 20_000
# The store numbers the rows as it commits them.
_UNNUMBERED = CAPTURES.remove(0).remove(0)


class Entry(Struct, frozen=True):
    """A capture, and what the source says about it."""

    host: str
    """As `Origin.authority` spells it: lower-case punycode, with the port unless it is default."""
    scheme: str | None
    capture: Capture
    rank: int | None = None
    columns: dict[str, str] = {}
    redirected_at: datetime | None = None
    """For a redirect that an archive recorded apart from its target: when it was sent."""
    answered_at: datetime | None = None
    """And when its target answered. The capture's own time is the later of the two."""


class VisitRow(NamedTuple):
    """A row of `signals`, less its snapshot."""

    host: str
    scheme: str | None
    time: datetime
    home: str
    cause: str | None
    tdm_files: list[tuple[str, bytes | None]]
    tdm_pages: list[tuple[str, bool | None]]
    evidence: bytes


class Batch(NamedTuple):
    """Rows ready to commit. It pickles quickly, so a worker can make it."""

    captures: pa.Table
    bodies: dict[str, bytes]
    visits: Sequence[VisitRow] = ()
    retried: Sequence[str] = ()
    """The source of each capture whose row had one already."""


class BatchBuilder:
    """Gathers entries, keeping each distinct body once."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._rows: list[tuple[object, ...]] = []
        self._bodies: dict[str, bytes] = {}
        self._visits: list[VisitRow] = []
        self._retried: list[str] = []
        self.size = 0
        """Roughly the bytes held."""

    def __len__(self) -> int:
        """The captures, or the visits if those are more."""
        return max(len(self._visits), len(self._rows))

    @property
    def is_full(self) -> bool:
        return self.size >= COMMIT_BYTES or len(self) >= COMMIT_ROWS

    def add_body(self, body: bytes, digest: str | None = None) -> str:
        """Add a body, and return its digest."""
        digest = digest or digest_of(body)
        if digest not in self._bodies:
            self._bodies[digest] = body
            self.size += len(body)
        return digest

    def add_visit(self, visit: VisitRow) -> None:
        self._visits.append(visit)
        self.size += len(visit.evidence) + sum(len(body or b"") for _, body in visit.tdm_files)

    def add(
        self,
        entry: Entry,
        source: str,
        digest: str | None = None,
        *,
        has_body: bool = True,
        is_retry: bool = False,
    ) -> None:
        """Add a capture. Without `has_body`, the store must already hold the body of `digest`."""
        capture = public_capture(entry.capture)
        if is_retry:
            self._retried.append(source)
        if has_body or digest is None:
            digest = self.add_body(capture.body, digest)
        self.size += sum([len(value) for _, value in capture.headers])
        self._rows.append(
            (
                entry.host,
                entry.scheme,
                capture.fetched_at,
                source,
                entry.rank,
                [(title, public_cell(cell)) for title, cell in entry.columns.items()],
                capture.url,
                capture.final_url,
                capture.status,
                capture.headers,
                [(hop.url, hop.status) for hop in capture.redirects],
                capture.failure and capture.failure.value,
                capture.detail,
                capture.truncated,
                digest,
                entry.redirected_at,
                entry.answered_at,
            )
        )

    def build(self) -> Batch:
        """What has been added since the last call."""
        columns = list(zip(*self._rows, strict=True))
        captures = pa.table(columns, schema=_UNNUMBERED) if columns else _UNNUMBERED.empty_table()
        batch = Batch(captures, self._bodies, self._visits, self._retried)
        self._reset()
        return batch


def batch_of(entries: Iterable[Entry], source: str) -> Batch:
    builder = BatchBuilder()
    for entry in entries:
        builder.add(entry, source)
    return builder.build()


def digest_of(body: bytes) -> str:
    return sha256(body).hexdigest()


def are_sound(bodies: pa.Table) -> list[bool]:
    """Whether each row of `bodies` has the body that its digest names."""
    # A damaged digest may be no text.
    digests = [x for chunk in bodies["digest"].chunks for x in chunk.view(pa.binary()).to_pylist()]
    pairs = zip(bodies["body"].to_pylist(), digests, strict=True)
    return [digest_of(body or b"").encode() == digest for body, digest in pairs]


def to_capture(row: Mapping[str, Any], body: bytes) -> Capture:
    """The capture in a row of the captures table, as Arrow or DuckDB gives it."""
    return Capture(
        body=body,
        url=row["url"],
        final_url=row["final_url"],
        status=row["status"],
        headers=tuple((each["name"], each["value"]) for each in row["headers"]),
        redirects=tuple(Redirect(each["url"], each["status"]) for each in row["redirects"]),
        truncated=row["truncated"],
        failure=None if row["failure"] is None else Failure(row["failure"]),
        detail=row["detail"],
        fetched_at=row["time"],
    )


def to_entry(row: Mapping[str, Any], body: bytes) -> Entry:
    capture = to_capture(row, body)
    times = row["redirected_at"], row["answered_at"]
    return Entry(row["host"], row["scheme"], capture, row["rank"], dict(row["columns"]), *times)


def with_rows(rows: pa.Table, places: Sequence[int], new: pa.Table) -> pa.Table:
    """The rows with new ones at these places."""
    order = list(range(rows.num_rows))
    for position, at in enumerate(places, rows.num_rows):
        order[at] = position
    return pa.concat_tables([rows, new]).take(order)
