"""Downloads of vendors' address lists and signers' keys, and their copies in the cache folder."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from botstance._util.cache_folder import cache_folder
from botstance._util.files import write_atomically
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture

DAY = 86_400
File = str | os.PathLike[str]
Files = File | Iterable[File]


class Download(msgspec.Struct, frozen=True, kw_only=True):
    """When a URL was last fetched with success and last tried, in seconds since 1970."""

    fetched: int = 0
    tried: int = 0
    failure: str = ""

    @property
    def failure_note(self) -> str:
        """A clause to end a note with. Empty if the last try succeeded."""
        return self.failure and f"; the fetch on {day_of(self.tried)} failed ({self.failure})"


Copy = TypeVar("Copy", bound=Download)


class SavedCopies(Generic[Copy]):
    """A folder of the cache, with a JSON file for each URL. Processes may share it."""

    def __init__(self, cache_dir: File | None, name: str) -> None:
        self._folder = Path(cache_dir or cache_folder(), name)
        # Why the folder could not be written, if it could not.
        self.fault = ""

    def newest(self, url: str, known: Copy) -> Copy:
        """The copy in hand, or the saved one if some process has tried the URL since."""
        try:
            saved = msgspec.json.decode(self._path(url).read_bytes(), type=type(known))
        except (OSError, ValueError):
            return known
        return max(known, saved, key=lambda each: (each.fetched, each.tried))

    def save(self, url: str, copy: Copy) -> None:
        """Write a copy, or set `fault`: one in memory still serves this process."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(url), msgspec.json.encode(copy), ours=True)
        except (OSError, InputError) as error:
            cause = error.__cause__ or error
            reason = cause.strerror if isinstance(cause, OSError) else cause
            self.fault = f"cannot save lists in {self._folder}: {reason}"

    def _path(self, url: str) -> Path:
        return self._folder / f"{sha256(url.encode()).hexdigest()[:24]}.json"


def fetch_all(urls: Iterable[str], settings: FetchSettings, max_bytes: int) -> list[Capture]:
    import asyncio

    from botstance.net.client import Client, run_blocking

    async def fetch() -> list[Capture]:
        async with Client(settings) as client:
            return await asyncio.gather(*(client.get(url, max_bytes=max_bytes) for url in urls))

    return run_blocking(fetch())


def whole_body(capture: Capture, subject: str) -> bytes:
    """The body of a complete 200. Any other answer raises `InputError`."""
    if capture.failure:
        raise InputError(f"{capture.failure}: {capture.detail}".rstrip(": "))
    if capture.status != 200:
        raise InputError(f"HTTP {capture.status}")
    if capture.truncated:
        raise InputError(f"{subject} is too large")
    return capture.body


def day_of(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def paths_in(files: Files) -> list[str]:
    """The paths of the files that a user gave in place of a download: one, or several."""
    several = [files] if isinstance(files, str | os.PathLike) else files
    return [os.fspath(each) for each in several]


def name_in_notes(path: str) -> str:
    """A given file's name without this machine's folders, since reports get passed on."""
    return os.path.basename(path) if os.path.isabs(path) else path
