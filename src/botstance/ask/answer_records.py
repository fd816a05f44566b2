"""The records of a run: its questions and answers, in the same terms for every vendor."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

MOST_REPEATS = 100

Cause = Literal[
    "key_rejected",
    "quota",
    "bad_request",
    "rate_limit",
    "server",
    "timeout",
    "connection",
    "search",
    "incomplete",
    "refused",
    "unreadable",
    "not_asked",
]


class AskedQuestion(Struct, frozen=True, omit_defaults=True):
    text: str
    topic: str | None = None


class Link(Struct, frozen=True):
    """A source as the vendor gave it: untrusted, and perhaps no web address."""

    url: str
    title: str = ""


class AnswerFailure(Struct, frozen=True):
    """Why there is no answer. `message` adds the details, mostly in the vendor's words."""

    cause: Cause
    message: str


class Usage(Struct, frozen=True):
    """What the vendor bills. A count is None where no reply gives it."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    search_calls: int | None = None

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Usage(*(more if own is None else own + (more or 0) for own, more in pairs))


class Answer(Struct, frozen=True, kw_only=True):
    """One asking of one question. With a `failure` it has no text and no sources.

    `retrieved` is every page that a search returned or the model opened, cited or not. `model`
    is the one that the reply names, and `time` is None for a question that was never sent.
    """

    question: str
    topic: str | None = None
    assistant: str
    repeat: int = 1
    model: str
    time: datetime | None = None
    text: str = ""
    cited: tuple[Link, ...] = ()
    retrieved: tuple[Link, ...] = ()
    searched: bool = False
    # It has sources, and does not say which of them it cites.
    is_unmarked: bool = False
    # Of all its replies, those that failed too.
    usage: Usage = Usage()
    failure: AnswerFailure | None = None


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
