"""A folder of runs. Each is a file of JSON lines: what was to be asked, then each raw reply.

Lines are only ever added, so a killed run loses at most the line that it was writing.
"""

import os
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from itertools import product
from pathlib import Path
from shutil import copyfileobj
from typing import Annotated, BinaryIO, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict, replace

from botstance._util.dates import in_utc
from botstance._util.files import atomic_file
from botstance._util.stored import StoredFormat
from botstance.ask.assistants import ASSISTANTS
from botstance.ask.assistants.common import ReplyContent
from botstance.ask.records import Answer, AnswerFailure, AskedQuestion, Link, Usage
from botstance.errors import InputError

FORMAT = StoredFormat("a run of `botstance ask`", 1)
MOST_REPEATS = 100
# Requests for one answer, when its turn is paused again and again.
MOST_TURNS = 6
_RUN_NAME = re.compile(r"run-(\d+)\.jsonl")
_NOT_ASKED = AnswerFailure("not_asked", "the run ended before this was answered")


class RunHeader(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a run asks: its file's first line. `models` has the model for each assistant."""

    format: int
    started: datetime
    questions: tuple[AskedQuestion, ...]
    models: dict[str, str]
    repeats: Annotated[int, Meta(ge=1, le=MOST_REPEATS)]
    site: str | None = None
    rivals: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    country: str | None = None
    made_up: bool = False


class AskRun(RunHeader, frozen=True, kw_only=True):
    """One round of questions: an answer for each question, assistant and repeat, in that order."""

    number: int
    answers: tuple[Answer, ...]


class AnswerKey(NamedTuple):
    """Names one answer of a run. `question` is a place in its list, from 0."""

    question: int
    assistant: str
    repeat: int


class StoredReply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A later line of a run's file: the vendor's own JSON, or else why there is none."""

    assistant: str
    question: int
    repeat: int
    model: str
    time: datetime
    failure: AnswerFailure | None = None
    body: Raw = Raw()


class AnswerProgress:
    """How far one answer has come. `paused` holds the replies of a turn that is to go on."""

    def __init__(self) -> None:
        self.time: datetime | None = None
        self.paused: list[bytes] = []
        self.content = ReplyContent(failure=_NOT_ASKED)
        self.usage = Usage()

    def add(self, reply: StoredReply) -> None:
        self.time = in_utc(reply.time)
        if reply.failure:
            self.content = ReplyContent(failure=reply.failure)
            # A paused turn that the vendor will not take back must start again.
            self.paused = [] if reply.failure.cause == "bad_request" else self.paused
            return
        bodies = [*self.paused, bytes(reply.body)]
        self.content = _read(reply.assistant, bodies)
        self.usage += self.content.usage
        self.paused = bodies if self.content.is_paused and len(bodies) < MOST_TURNS else []
        if self.paused:
            self.content.failure = _NOT_ASKED


def _read(assistant: str, bodies: list[bytes]) -> ReplyContent:
    try:
        content = ASSISTANTS[assistant].api.read(bodies)
    except msgspec.DecodeError as error:
        return ReplyContent(
            failure=AnswerFailure("unreadable", f"the reply has an unknown shape: {error}")
        )
    # An answer with citations has made up for a failed search with another.
    if not content.failure and content.search_error and not content.cited:
        content.failure = AnswerFailure("search", content.search_error)
    if not content.failure and not content.text.strip():
        content.failure = AnswerFailure("unreadable", "the reply holds no answer")
    return content


class StoredRun:
    """A run's file, and how far each of its answers has come."""

    def __init__(self, path: Path, number: int, header: RunHeader) -> None:
        self.path, self.number = path, number
        self.header = replace(header, started=in_utc(header.started))
        self.progress: dict[AnswerKey, AnswerProgress] = defaultdict(AnswerProgress)

    def answer_keys(self) -> Iterator[AnswerKey]:
        header = self.header
        places = product(range(len(header.questions)), header.models, range(1, header.repeats + 1))
        return map(AnswerKey._make, places)

    def add(self, reply: StoredReply) -> None:
        self.progress[AnswerKey(reply.question, reply.assistant, reply.repeat)].add(reply)

    def run(self) -> AskRun:
        answers = tuple(map(self._answer, self.answer_keys()))
        return AskRun(**asdict(self.header), number=self.number, answers=answers)

    def _answer(self, key: AnswerKey) -> Answer:
        question, progress = self.header.questions[key.question], self.progress[key]
        content = progress.content
        shown = ReplyContent() if content.failure else content
        return Answer(
            question=question.text,
            topic=question.topic,
            assistant=key.assistant,
            repeat=key.repeat,
            model=content.model or self.header.models[key.assistant],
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


def run_path(folder: str | os.PathLike[str], number: int) -> Path:
    return Path(folder, f"run-{number:04}.jsonl")


def read_run(number: int, path: Path) -> StoredRun:
    with path.open("rb") as lines:
        stored = StoredRun(path, number, _header(lines.readline(), repr(str(path))))
        for line in lines:
            # The answer of a damaged line counts as failed, and is asked for again.
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                reply = msgspec.json.decode(line, type=StoredReply)
                if reply.assistant in stored.header.models:
                    stored.add(reply)
    return stored


def _header(line: bytes, label: str) -> RunHeader:
    header = FORMAT.read(line.removeprefix(BOM_UTF8), RunHeader, label)
    if unknown := header.models.keys() - ASSISTANTS.keys():
        raise InputError(f"{label} has answers of {min(unknown)!r}, which is no known assistant")
    return header


def load_runs(folder: str | os.PathLike[str]) -> list[AskRun]:
    """Every run in a folder, oldest first."""
    if not (files := run_files(Path(folder))):
        raise InputError(f"{os.fspath(folder)!r} holds no answers of `botstance ask`")
    return [read_run(number, path).run() for number, path in files.items()]


def save_header(stored: StoredRun) -> None:
    """Start a run's file, or put a corrected site above the replies that it has."""
    line = msgspec.json.encode(stored.header) + b"\n"
    with _opened(stored.path) as old:
        if old.readline() == line:
            return
    # In this order, since Windows does not replace a file that is open.
    with atomic_file(stored.path, ours=True) as new, _opened(stored.path) as old:
        old.readline()
        new.write(line)
        copyfileobj(old, new)


def _opened(path: Path) -> BinaryIO:
    return path.open("rb") if path.exists() else BytesIO()


def append(stored: StoredRun, replies: Iterable[StoredReply]) -> None:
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
