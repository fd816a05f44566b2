"""Claude: Anthropic's Messages API with the web search tool."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import msgspec

from botstance.ask.assistants.common import (
    MOST_SEARCHES,
    Connection,
    RawSource,
    ReplyContent,
    Send,
    links,
    stopped_early,
)
from botstance.ask.markdown_links import links_in
from botstance.ask.records import Link, Usage

LIBRARY = "anthropic"
QUOTA = re.compile(r"billing_error|spend_limit_reached|credit balance is too low|API usage limits")
# Thinking counts towards it. The SDK advises streaming from about 21,000.
_MOST_TOKENS = 16_000
_RESULT = "web_search_tool_result"


class _SearchError(msgspec.Struct):
    error_code: str | None = None


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    citations: list[RawSource] | None = None
    content: list[RawSource] | _SearchError | str | None = None


class _ToolUse(msgspec.Struct):
    web_search_requests: int = 0


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    # `input_tokens` leaves these out.
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None
    server_tool_use: _ToolUse | None = None


class _Message(msgspec.Struct):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


@asynccontextmanager
async def connect(connection: Connection) -> AsyncIterator[Send]:
    import anthropic
    from anthropic.types import MessageParam, WebSearchTool20250305Param

    # Later versions of the tool filter the results with code, which not every model can run.
    tool: WebSearchTool20250305Param = {
        "type": "web_search_20250305",
        "name": "web_search",
        "max_uses": MOST_SEARCHES,
    }
    if connection.country:
        tool["user_location"] = {"type": "approximate", "country": connection.country}

    async def send(question: str, earlier: Sequence[bytes]) -> str:
        messages: list[MessageParam] = [{"role": "user", "content": question}]
        if blocks := [block for body in earlier for block in msgspec.json.decode(body)["content"]]:
            messages.append({"role": "assistant", "content": blocks})
        reply = await client.messages.with_raw_response.create(
            model=connection.model, max_tokens=_MOST_TOKENS, messages=messages, tools=[tool]
        )
        return await reply.text()

    async with anthropic.AsyncAnthropic(**connection.client_options(anthropic)) as client:
        yield send


def read(bodies: Sequence[bytes]) -> ReplyContent:
    messages = [msgspec.json.decode(body, type=_Message) for body in bodies]
    reason = messages[-1].stop_reason
    content = ReplyContent(model=messages[-1].model, is_paused=reason == "pause_turn")
    if reason not in (None, "end_turn", "stop_sequence"):
        content.failure = stopped_early(reason, reason == "refusal")
    # A citation splits a sentence into blocks; a search parts paragraphs.
    paragraphs: list[list[_Block]] = [[]]
    for block in (block for message in messages for block in message.content):
        if block.type == "text":
            paragraphs[-1].append(block)
        elif block.type == _RESULT:
            paragraphs.append([])
            content.searched = True
            if isinstance(block.content, list):
                content.retrieved += links(block.content)
            elif isinstance(block.content, _SearchError) and not _is_capped(block.content, content):
                content.search_error = block.content.error_code or "error"
    # What comes before a search is commentary, unless it cites a source.
    final = [each for each in paragraphs if each is paragraphs[-1] or _cited(each)]
    texts = ("".join(block.text for block in each) for each in final)
    content.text = "\n\n".join(filter(None, texts))
    content.cited = [link for each in final for link in _cited(each)] + links_in(content.text)
    content.usage = _usage(messages[-1])
    return content


def _cited(blocks: list[_Block]) -> list[Link]:
    return [link for block in blocks for link in links(block.citations)]


def _is_capped(error: _SearchError, content: ReplyContent) -> bool:
    return error.error_code == "max_uses_exceeded" and bool(content.retrieved)


def _usage(message: _Message) -> Usage:
    used = message.usage or _Usage()
    cached = (used.cache_creation_input_tokens or 0) + (used.cache_read_input_tokens or 0)
    # A search that fails is not billed.
    found = sum(x.type == _RESULT and isinstance(x.content, list) for x in message.content)
    return Usage(
        None if used.input_tokens is None else used.input_tokens + cached,
        used.output_tokens,
        used.server_tool_use.web_search_requests if used.server_tool_use else found,
    )
