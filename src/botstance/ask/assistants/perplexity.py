"""Perplexity: the Agent API with the web search tool."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec

from botstance.ask.assistants.common import (
    MOST_SEARCHES,
    Connection,
    ReplyContent,
    Send,
    links,
)
from botstance.ask.assistants.responses_api import ResponseBody
from botstance.ask.markdown_links import CODE

LIBRARY = "perplexity"
QUOTA = re.compile(r"insufficient_quota")
# `[7]`, `[web:7]`, `[^7]`, `[1, 7]` or `[1-3]`. In code, brackets are an index.
_MARKER = re.compile(r"\[((?:web:|\^)?\d+(?:(?:, ?|[-\u2013])(?:web:)?\d+)*)\]")
_IDS = re.compile(r"\b(\d{1,3})(?:[-\u2013](\d{1,3}))?\b")
# Without a preset, which may run on another vendor's model, nothing else tells it to cite.
_INSTRUCTIONS = (
    "Search the web before you answer. After each statement that rests on a search result, "
    "give that result's id in square brackets, such as [1]."
)


@asynccontextmanager
async def connect(connection: Connection) -> AsyncIterator[Send]:
    import perplexity

    tool: Any = {"type": "web_search"}
    if connection.country:
        tool["user_location"] = {"country": connection.country}

    async def send(question: str, _earlier: Sequence[bytes]) -> str:
        reply = await client.responses.with_raw_response.create(
            model=connection.model,
            input=question,
            instructions=_INSTRUCTIONS,
            tools=[tool],
            tool_choice={"type": "web_search"},
            max_steps=MOST_SEARCHES,
        )
        return str(await reply.text())

    async with perplexity.AsyncPerplexity(**connection.client_options(perplexity)) as client:
        yield send


def read(bodies: Sequence[bytes]) -> ReplyContent:
    response = msgspec.json.decode(bodies[-1], type=ResponseBody)
    tools = (response.usage and response.usage.tool_calls_details) or {}
    billed = sum(each.invocation or 0 for name, each in tools.items() if "search" in name)
    content = response.content(billed or len(response.items("search_results")))
    searches = response.items("search_results", "fetch_url_results")
    results = [each for item in searches for each in item.results or item.contents or ()]
    by_id = {str(result.id): result for result in results}
    markers = " ".join(_MARKER.findall(CODE.sub("", content.text)))
    spans = (range(int(first), int(last or first) + 1) for first, last in _IDS.findall(markers))
    content.cited += links(by_id[str(x)] for span in spans for x in span if str(x) in by_id)
    content.retrieved = links(results)
    content.searched = bool(searches)
    content.is_unmarked = bool(results or markers) and not content.cited
    return content
