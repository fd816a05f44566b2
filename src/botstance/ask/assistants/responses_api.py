"""The reply of a Responses API, a shape that OpenAI and Perplexity share."""

from msgspec import Struct

from botstance.ask.assistants.common import RawSource, ReplyContent, links, stopped_early
from botstance.ask.markdown_links import links_in
from botstance.ask.records import AnswerFailure, Usage

_SEARCHES = ("web_search_call", "search_results", "fetch_url_results")
_REFUSALS = ("content_filter", "invalid_prompt", "bio_policy", "misalignment_policy_violation")


class MessagePart(Struct):
    type: str = ""
    text: str | None = None
    annotations: list[RawSource] | None = None


class Action(RawSource):
    sources: list[RawSource] | None = None


class Item(Struct):
    type: str
    status: str | None = None
    phase: str | None = None
    content: list[MessagePart] | None = None
    action: Action | None = None
    results: list[RawSource] | None = None
    contents: list[RawSource] | None = None


class ErrorDetail(Struct):
    code: str | int | None = None
    message: str | None = None
    reason: str | None = None


class Calls(Struct):
    invocation: int | None = None


class Tokens(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    tool_calls_details: dict[str, Calls] | None = None


class ResponseBody(Struct):
    model: str | None = None
    status: str | None = None
    output: list[Item] | None = None
    error: ErrorDetail | None = None
    incomplete_details: ErrorDetail | None = None
    usage: Tokens | None = None

    def items(self, *kinds: str) -> list[Item]:
        return [item for item in self.output or () if item.type in kinds]

    def content(self, search_calls: int) -> ReplyContent:
        """The final answer, the sources that it is annotated with or links, and any failure."""
        parts = [part for item in self._final_answer() for part in item.content or ()]
        text, tokens = "\n\n".join(part.text for part in parts if part.text), self.usage or Tokens()
        return ReplyContent(
            model=self.model,
            text=text,
            cited=[link for part in parts for link in links(part.annotations)] + links_in(text),
            usage=Usage(tokens.input_tokens, tokens.output_tokens, search_calls),
            failure=self._failure(any(part.type == "refusal" for part in parts)),
        )

    def _final_answer(self) -> list[Item]:
        """With no `phase`, commentary is what cites nothing and leads to a search and more text."""
        final: list[Item] = []
        precedes_search = False
        for item in reversed(self.output or []):
            precedes_search |= bool(final) and item.type in _SEARCHES
            if item.type == "message" and item.phase != "commentary":
                cites = any(part.annotations for part in item.content or ())
                final += [item] * bool(item.phase or cites or not precedes_search)
        return final[::-1]

    def _failure(self, has_refusal: bool) -> AnswerFailure | None:
        if self.error and self.error.code in _REFUSALS:
            return stopped_early(str(self.error.code), True)
        if self.error or self.status == "failed":
            return AnswerFailure(
                "server", (self.error and self.error.message) or "the request failed"
            )
        if self.status not in (None, "completed"):
            reason = self.incomplete_details.reason if self.incomplete_details else self.status
            return stopped_early(reason, reason in _REFUSALS)
        return stopped_early(None, True) if has_refusal else None
