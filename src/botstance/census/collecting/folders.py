"""Stores the saved robots.txt files of a folder, and of a later run only those that changed."""

import mimetypes
import os
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from botstance._util.wording import storable
from botstance.census.collecting.row_counts import Advance, KnownRecords, RowCounts, stored
from botstance.census.collecting.saved_paths import (
    SNIFFED_BYTES,
    Place,
    has_robots_line,
    has_txt_ending,
    is_about_the_folder,
    place_of,
    read_saved,
    walk,
)
from botstance.census.collecting.sources import WARC_NAME, Input
from botstance.census.rows import Batch, BatchBuilder, Entry, digest_of
from botstance.census.writer import Writer
from botstance.errors import InputError
from botstance.net.targets import MAX_FILE_BYTES
from botstance.parallel.threads import Behind, behind
from botstance.stance.capture import Capture


def collect_folders(
    writer: Writer, inputs: list[Input], advance: Advance
) -> tuple[list[Input], Counter[str]]:
    """Store the saved files. Returns the WARCs among them, and each set's undated files."""
    known, latest = KnownRecords(), _Latest()
    columns = ["host", "scheme", "time", "columns", "digest"]
    for source, host, scheme, time, pairs, digest in stored(writer, ["folder"], columns):
        known.remember(_key(host, scheme, time, dict(pairs)["set"], digest), source)
        latest.stored[_key(host, None, time, "", "")] = digest[:16]
    undated: Counter[str] = Counter()
    warcs: list[Input] = []
    with behind() as later:
        for each in inputs:
            warcs += _collect(writer, each, known, latest, undated, advance, later)
    builder = BatchBuilder()
    for entry, source, digest in latest.returned.values():
        builder.add(entry, source, digest, has_body=False)
    if builder:
        writer.commit([builder.build()])
    return warcs, undated


def holds_saved_files(folder: str) -> bool:
    """Whether there is a WARC or a site's robots.txt in the folder."""
    above = Path(os.path.abspath(folder)).parts
    for parents, file in walk(folder, lambda problem: None):
        if WARC_NAME.search(file.name):
            return True
        with suppress(InputError, OSError):
            if (saved := _saved(above, parents, file)) and has_robots_line(saved[1]):
                return True
    return False


class _Latest:
    """Finds the files that went back to an earlier content, which must become the latest again."""

    def __init__(self) -> None:
        # By host and date: the start of the last stored digest, until this run reads that too.
        self.stored: dict[str, str] = {}
        # The files that are stored, but not as the latest.
        self.returned: dict[str, tuple[Entry, str, str]] = {}

    def read(self, entry: Entry, source: str, digest: str, is_new: bool) -> None:
        key = _key(entry.host, None, entry.capture.fetched_at, "", "")
        if is_new or self.stored.get(key) == digest[:16]:
            self.stored.pop(key, None)
            self.returned.pop(key, None)
        elif key in self.stored:
            # The store has the body.
            bodiless = replace(entry, capture=replace(entry.capture, body=b""))
            self.returned[key] = bodiless, source, digest


def _collect(
    writer: Writer,
    folder: Input,
    known: KnownRecords,
    latest: _Latest,
    undated: Counter[str],
    advance: Advance,
    later: Behind,
) -> list[Input]:
    warcs = []
    name, counts, builder = folder.name, RowCounts(), BatchBuilder()

    def write(batch: Batch, so_far: RowCounts, finished: bool) -> None:
        source, rows = writer.current_sources()[name], batch.captures.num_rows
        writer.commit([batch], sources=[so_far.applied_to(source, rows, finished=finished)])

    def commit(finished: bool) -> None:
        later(write, builder.build(), deepcopy(counts), finished)

    above = Path(folder.place).parts
    for parents, file in walk(folder.location, counts.reject):
        advance(1)
        if WARC_NAME.search(file.name):
            warcs.append(Input("warc", file.path))
            continue
        try:
            saved = _saved(above, parents, file)
        except (InputError, OSError) as error:
            problem = error.strerror if isinstance(error, OSError) else error
            counts.reject(storable(f"{'/'.join([*parents, file.name])}: {problem}"))
            continue
        if saved is None:
            counts.other += 1
            continue
        (origin, time, group, _), body = saved
        if time is None:
            undated[group] += 1
        capture = Capture(
            body[:MAX_FILE_BYTES], truncated=len(body) > MAX_FILE_BYTES, fetched_at=time
        )
        host, digest = origin.authority, digest_of(capture.body)
        entry = Entry(host, origin.scheme, capture, None, {"set": group})
        is_new = known.admit(_key(host, origin.scheme, time, group, digest), name, counts)
        if latest.stored:
            latest.read(entry, name, digest, is_new)
        if is_new:
            builder.add(entry, name, digest)
            if builder.is_full:
                commit(finished=False)
    commit(finished=True)
    return warcs


def _saved(
    above: tuple[str, ...], parents: tuple[str, ...], file: os.DirEntry[str]
) -> tuple[Place, bytes] | None:
    """A file's place and content, or None if it is another kind of file."""
    if has_txt_ending(file.name):
        return place_of(above, parents, file.name), read_saved(file)
    if is_about_the_folder(file.name):
        return None
    try:
        place = place_of(above, parents, file.name)
    except InputError:
        if (mimetypes.guess_type(file.name)[0] or "").startswith("image/"):
            return None
        start = b""
        with suppress(InputError, OSError):
            start = read_saved(file, SNIFFED_BYTES)
        if has_robots_line(start) and b"\0" not in start:
            raise
        return None
    body = read_saved(file)
    is_answer = has_robots_line(body) or body.lstrip()[:1] in (b"", b"<")
    return (place, body) if place.is_certain or (is_answer and b"\0" not in body) else None


def _key(host: str, scheme: str | None, time: datetime | None, group: str, digest: str) -> str:
    return f"{host} {scheme} {time and time.timestamp()} {digest[:16]} {group}"
