"""ChatGPT: OpenAI's Responses API with the web search tool."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import msgspec

from botstance.ask.assistants.common import (
    MOST_SEARCHES,
    Connection,
    ReplyContent,
    Send,
    links,
)
from botstance.ask.assistants.responses_api import Action, ResponseBody

LIBRARY = "openai"
_CALL = "web_search_call"
QUOTA = re.compile(r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded")


@asynccontextmanager
async def connect(connection: Connection) -> AsyncIterator[Send]:
    import openai
    from openai.types.responses.web_search_tool_param import UserLocation

    # With no location at all, OpenAI searches as from the United States.
    location: UserLocation = {"type": "approximate"}
    if connection.country:
        location["country"] = connection.country

    async def send(question: str, _earlier: Sequence[bytes]) -> str:
        reply = await client.responses.with_raw_response.create(
            model=connection.model,
            input=question,
            tools=[{"type": "web_search", "user_location": location}],
            include=["web_search_call.action.sources"],
            max_tool_calls=MOST_SEARCHES,
            store=False,
        )
        return reply.http_response.text

    async with openai.AsyncOpenAI(**connection.client_options(openai)) as client:
        yield send


def read(bodies: Sequence[bytes]) -> ReplyContent:
    response = msgspec.json.decode(bodies[-1], type=ResponseBody)
    calls = [(x.status, x.action or Action(type="search"), x) for x in response.items(_CALL)]
    done = [(action, call) for status, action, call in calls if status in (None, "completed")]
    # To open a page, or to find words in it, is not billed as a search.
    content = response.content(sum(action.type in (None, "search") for action, _ in done))
    content.searched = bool(calls)
    for action, call in done:
        content.retrieved += links([action, *(action.sources or ()), *(call.results or ())])
    # Calls beyond the cap are left undone.
    for status, action, _ in calls[:MOST_SEARCHES]:
        if status not in (None, "completed") and action.type == "search":
            content.search_error = status
    return content
