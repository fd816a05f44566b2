"""What a vendor's module must offer, and the records that it takes and returns."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from botstance.ask.records import AnswerFailure, Cause, Link, Usage

# The default of three of the SDKs. Google's retries nothing unless it is told to.
RETRIES = 2
# Searches in one request. Anthropic says that a simple question takes from one to three.
MOST_SEARCHES = 5

# Takes a question and the replies of its paused turn so far, and returns the next reply's body.
Send = Callable[[str, Sequence[bytes]], Awaitable[str]]


class Connection(NamedTuple):
    """What a client is made from. `http` holds arguments for the HTTP client under the SDK."""

    key: str
    model: str
    country: str | None
    timeout: float
    http: dict[str, Any]

    def client_options(self, sdk: Any) -> dict[str, Any]:
        """The arguments of a client of OpenAI, Anthropic or Perplexity, whose SDKs are alike."""
        return {
            "api_key": self.key,
            "timeout": sdk.Timeout(self.timeout, connect=5),
            "max_retries": RETRIES,
            "http_client": sdk.DefaultAsyncHttpxClient(**self.http),
        }

    def __repr__(self) -> str:
        return f"Connection({self.model})"


class ReplyContent(Struct, kw_only=True):
    """What the replies to one question hold."""

    model: str | None = None
    text: str = ""
    cited: list[Link] = []
    retrieved: list[Link] = []
    searched: bool = False
    search_error: str | None = None
    is_unmarked: bool = False
    # Of the last reply alone.
    usage: Usage = Usage()
    is_paused: bool = False
    failure: AnswerFailure | None = None


class AssistantApi(Protocol):
    LIBRARY: str
    # Found in the body of an error when waiting will not help. Vendors use 400, 401 and 429 for it.
    QUOTA: re.Pattern[str]

    def connect(self, connection: Connection) -> AbstractAsyncContextManager[Send]: ...

    def read(self, bodies: Sequence[bytes]) -> ReplyContent: ...


class RawSource(Struct):
    url: str | None = None
    title: str | None = None
    type: str | None = None
    id: int | str | None = None


def links(sources: Iterable[RawSource] | None) -> list[Link]:
    return [Link(each.url, each.title or "") for each in sources or () if each.url]


def stopped_early(reason: str | None, is_refusal: bool) -> AnswerFailure:
    cause: Cause = "refused" if is_refusal else "incomplete"
    return AnswerFailure(cause, reason or "no reason was given")
