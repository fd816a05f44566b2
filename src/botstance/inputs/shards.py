"""The files of a dataset, from the files, folders and globs that name it."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from botstance._util.patterns import regex
from botstance._util.wording import listed
from botstance.errors import InputError

# `filter` keeps its receipts here, so a folder that has one holds output.
RECEIPTS = ".botstance-filter"
_WILDCARD = regex(r"[*?[]")
_DATA = regex(
    r"(?i)(\.(txt|csv|tsv|tab|jsonl|ndjson|json|parquet|pq|gz|bz2|xz|zstd?|zip|\d+)|^[^.]+)$"
)
# What Spark, Hugging Face, img2dataset and people keep beside the rows.
_BESIDE_DATA = regex(
    r"(?i)_|(readme|licen[cs]e|notice|changelog|(md5|sha\d+)sums?)(\.|$)"
    r"|(dataset_(infos?|dict)|state|.*_stats|(.*[._-])?manifest)\.json$"
)


class Shard(NamedTuple):
    path: str
    # Its path within the dataset, parted by slashes.
    name: str


def is_one_file(sources: Sequence[str]) -> bool:
    """Whether they name a single file or stream, and no folder or glob."""
    return len(sources) == 1 and not os.path.isdir(sources[0]) and not _is_glob(sources[0])


def find_shards(
    sources: Sequence[str], beside: Collection[str] = (), skipped: list[str] | None = None
) -> list[Shard]:
    """Each file once, in the order of its name. A folder's search leaves out the paths `beside`.

    The names of a folder's files that are taken for no data are added to `skipped`.
    """
    if "-" in sources:
        if len(sources) > 1:
            raise InputError("standard input cannot be read together with files")
        return [Shard("-", "-")]
    left_out = {os.path.realpath(each) for each in beside}
    roots: dict[Path, Path] = {}
    for source in sources:
        root, files = _files_of(source, left_out, [] if skipped is None else skipped)
        if not files:
            raise InputError(
                f"{source!r} {'matches' if _is_glob(source) else 'holds'} no data file"
            )
        roots |= {Path(os.path.abspath(each)): Path(os.path.abspath(root)) for each in files}
    base = _shared_folder(set(roots.values()))
    shards = [Shard(str(path), _name(path, root, base)) for path, root in roots.items()]
    return sorted(shards, key=lambda shard: shard.name)


def _shared_folder(roots: set[Path]) -> Path | None:
    """The folder that holds all these. None if there is none but the machine's own layout."""
    try:
        base = Path(os.path.commonpath(list(roots)))
    except ValueError:
        # They are on two of Windows's drives.
        return None
    return None if len(roots) > 1 and base in (base.parent, *Path.home().parents) else base


def _name(path: Path, root: Path, base: Path | None) -> str:
    """A file's path below the shared folder, or else from its own source's drive and folder."""
    drive = "" if base else re.sub(r"\W+", "_", path.drive).strip("_")
    return Path(drive, path.relative_to(base or root.parent)).as_posix()


def refuse_collisions(shards: Sequence[Shard], names: Sequence[str]) -> None:
    """Raise InputError if two shards would get one name, also where letter case is ignored."""
    first: dict[str, Shard] = {}
    for shard, name in zip(shards, names, strict=True):
        if (other := first.setdefault(name.casefold(), shard)) is not shard:
            both = listed([repr(other.path), repr(shard.path)])
            raise InputError(f"{both} would both be written as {name!r}; rename one")


def _is_glob(source: str) -> bool:
    return bool(_WILDCARD.search(source)) and not os.path.lexists(source)


def _files_of(source: str, left_out: set[str], skipped: list[str]) -> tuple[str, list[str]]:
    """The folder that the source's names start from, and its files."""
    if os.path.isdir(source):
        return source, list(_walk(source, left_out, skipped))
    if not _is_glob(source):
        if not os.path.lexists(source):
            raise InputError(f"cannot read {source!r}: No such file or directory")
        return os.path.dirname(source), [source]
    root = os.path.dirname(_WILDCARD.split(source)[0])
    files: list[str] = []
    for match in glob.glob(source, recursive=True):
        within = Path(os.path.relpath(match, root or "."))
        if any(_is_left_out(Path(root, each), left_out) for each in (within, *within.parents[:-1])):
            continue
        if os.path.isdir(match):
            files += _walk(match, left_out, skipped)
        # An ending that the pattern spells out says what is data.
        elif not source.endswith("*") or _is_data(os.path.basename(match)):
            files.append(match)
        else:
            skipped.append(os.path.basename(match))
    return root, files


def _walk(top: str, left_out: set[str], skipped: list[str]) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename!r}: {error.strerror}")

    seen = {os.path.realpath(top)}
    for folder, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        names, folders[:] = sorted(folders), []
        for name in names:
            path = Path(folder, name)
            if name[0] not in "._" and not _is_left_out(path, left_out | seen):
                seen.add(os.path.realpath(path))
                folders.append(name)
        for name in sorted(files):
            path = Path(folder, name)
            if name[0] == "." or _is_left_out(path, left_out):
                continue
            # A broken link is a shard that cannot be read, and a pipe would never end.
            if _is_data(name) and (path.is_file() or not path.exists()):
                yield str(path)
            else:
                skipped.append(name)


def _is_data(name: str) -> bool:
    return bool(_DATA.search(name)) and not _BESIDE_DATA.match(name)


def _is_left_out(path: Path, left_out: set[str]) -> bool:
    return os.path.realpath(path) in left_out or os.path.isdir(path / RECEIPTS)
