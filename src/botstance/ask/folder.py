"""A folder of runs. Each is a file of JSON lines: what was to be asked, then each raw reply.

Lines are only ever added, so a killed run loses at most the line that it was writing.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from io import BytesIO
from itertools import product
from pathlib import Path
from shutil import copyfileobj
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Raw, Struct

from botstance._util.files import atomic_file
from botstance._util.stored import lock_folder
from botstance.ask.answers import Answer, Failure, Link, Question, Run, Usage
from botstance.ask.assistants import ASSISTANTS
from botstance.ask.assistants.common import Content
from botstance.errors import InputError

FORMAT = 1
MOST_REPEATS = 100
# Requests for one answer, when its turn is paused again and again.
MOST_TURNS = 6
_RUN_NAME = re.compile(r"run-(\d+)\.jsonl")
_NOT_ASKED = Failure("not_asked", "the run ended before this was answered")


class _Versioned(Struct, frozen=True):
    format: int


class Header(_Versioned, frozen=True, kw_only=True, omit_defaults=True):
    """The first line of a run. `models` holds the model that each assistant is asked for."""

    started: datetime
    questions: tuple[Question, ...]
    models: dict[str, str]
    repeats: Annotated[int, msgspec.Meta(ge=1, le=MOST_REPEATS)]
    site: str | None = None
    rivals: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    country: str | None = None
    made_up: bool = False


class Asking(NamedTuple):
    """One answer that a run wants. `question` is a place in its list, from 0."""

    question: int
    assistant: str
    repeat: int


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A later line: the vendor's own JSON, or else why there is none."""

    assistant: str
    question: int
    repeat: int
    model: str
    time: datetime
    failure: Failure | None = None
    body: Raw = Raw()


class Progress:
    """How far one asking has come. `paused` holds the replies of a turn that is to go on."""

    def __init__(self) -> None:
        self.time: datetime | None = None
        self.paused: list[bytes] = []
        self.content = Content(failure=_NOT_ASKED)
        self.usage = Usage()

    def add(self, reply: Reply) -> None:
        self.time = _in_utc(reply.time)
        if reply.failure:
            self.content = Content(failure=reply.failure)
            # A paused turn that the vendor will not take back must start again.
            self.paused = [] if reply.failure.cause == "bad_request" else self.paused
            return
        bodies = [*self.paused, bytes(reply.body)]
        self.content = _read(reply.assistant, bodies)
        self.usage += self.content.usage
        self.paused = bodies if self.content.is_paused and len(bodies) < MOST_TURNS else []
        if self.paused:
            self.content.failure = _NOT_ASKED


def _read(assistant: str, bodies: list[bytes]) -> Content:
    try:
        content = ASSISTANTS[assistant].api.read(bodies)
    except msgspec.DecodeError as error:
        return Content(failure=Failure("unreadable", f"the reply has an unknown shape: {error}"))
    # An answer with citations has made up for a failed search with another.
    if not content.failure and content.search_error and not content.cited:
        content.failure = Failure("search", content.search_error)
    if not content.failure and not content.text.strip():
        content.failure = Failure("unreadable", "the reply holds no answer")
    return content


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


class StoredRun:
    def __init__(self, folder: Path, number: int, header: Header) -> None:
        self.path = folder / f"run-{number:04}.jsonl"
        self.number = number
        self.header = msgspec.structs.replace(header, started=_in_utc(header.started))
        self.progress: dict[Asking, Progress] = defaultdict(Progress)

    def askings(self) -> Iterator[Asking]:
        header = self.header
        places = product(range(len(header.questions)), header.models, range(1, header.repeats + 1))
        return map(Asking._make, places)

    def add(self, reply: Reply) -> None:
        self.progress[Asking(reply.question, reply.assistant, reply.repeat)].add(reply)

    def run(self) -> Run:
        header = self.header
        return Run(
            number=self.number,
            started=header.started,
            questions=header.questions,
            assistants=tuple(header.models),
            repeats=header.repeats,
            site=header.site,
            rivals=header.rivals,
            names=header.names,
            country=header.country,
            made_up=header.made_up,
            answers=tuple(map(self._answer, self.askings())),
        )

    def _answer(self, asking: Asking) -> Answer:
        question, progress = self.header.questions[asking.question], self.progress[asking]
        content = progress.content
        shown = Content() if content.failure else content
        return Answer(
            question=question.text,
            topic=question.topic,
            assistant=asking.assistant,
            repeat=asking.repeat,
            model=content.model or self.header.models[asking.assistant],
            time=progress.time,
            text=shown.text,
            cited=_distinct(shown.cited),
            retrieved=_distinct(shown.retrieved),
            searched=shown.searched,
            is_unmarked=shown.is_unmarked,
            usage=progress.usage,
            failure=content.failure,
        )


def _distinct(links: Iterable[Link]) -> tuple[Link, ...]:
    by_url: dict[str, Link] = {}
    for link in links:
        if link.url not in by_url or not by_url[link.url].title:
            by_url[link.url] = link
    return tuple(by_url.values())


def run_files(folder: Path) -> dict[int, Path]:
    """The files of a folder's runs by number, oldest first."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file; answers are kept in a folder")
    names = filter(None, map(_RUN_NAME.fullmatch, os.listdir(folder) if folder.exists() else ()))
    return dict(sorted((int(name[1]), folder / name[0]) for name in names))


def captures_path(folder: str | os.PathLike[str], number: int) -> Path:
    """Where the robots.txt files behind a run are kept, which is the run's last step."""
    return Path(folder, f"robots-{number:04}.json")


def read_run(number: int, path: Path) -> StoredRun:
    with path.open("rb") as lines:
        stored = StoredRun(path.parent, number, _header(lines.readline(), repr(str(path))))
        stored.path = path
        for line in lines:
            # The answer of a damaged line counts as failed, and is asked for again.
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                reply = msgspec.json.decode(line, type=Reply)
                if reply.assistant in stored.header.models:
                    stored.add(reply)
    return stored


def _header(line: bytes, label: str) -> Header:
    line = line.removeprefix(b"\xef\xbb\xbf")
    try:
        if msgspec.json.decode(line, type=_Versioned).format > FORMAT:
            raise InputError(f"{label} was written by a newer botstance; upgrade to read it")
        header = msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{label} is no run of `botstance ask`: {error}") from None
    if unknown := header.models.keys() - ASSISTANTS.keys():
        raise InputError(f"{label} has answers of {min(unknown)!r}, which is no known assistant")
    return header


def load_runs(folder: str | os.PathLike[str]) -> list[Run]:
    """Every run in a folder, oldest first."""
    if not (files := run_files(Path(folder))):
        raise InputError(f"{os.fspath(folder)!r} holds no answers of `botstance ask`")
    return [read_run(number, path).run() for number, path in files.items()]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it. The lock ends with the process."""
    with lock_folder(folder, ".ask.lock"):
        yield


def save_header(stored: StoredRun) -> None:
    """Start a run's file, or put a corrected site above the replies that it has."""
    line = msgspec.json.encode(stored.header) + b"\n"
    with stored.path.open("rb") if stored.path.exists() else BytesIO() as old:
        if old.readline() != line:
            with atomic_file(stored.path, ours=True) as new:
                new.write(line)
                copyfileobj(old, new)


def append(stored: StoredRun, replies: Iterable[Reply]) -> None:
    """Put replies on the disk, and count them in the run."""
    try:
        with stored.path.open("a+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")
            for reply in replies:
                file.write(msgspec.json.encode(reply) + b"\n")
                stored.add(reply)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"cannot write {str(stored.path)!r}: {error.strerror}") from None
