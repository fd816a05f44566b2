"""The records of a question and its answer, in the same terms for every vendor."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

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
