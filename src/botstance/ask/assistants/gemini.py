"""Gemini, with no search: Google's terms forbid storing or analysing grounded results."""

import re
from base64 import urlsafe_b64decode
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import msgspec

from botstance.ask.assistants.common import RETRIES, Connection, ReplyContent, Send, stopped_early
from botstance.ask.records import Usage

LIBRARY = "google.genai"
# Every 429 speaks of a quota. Only the id of the limit tells a day's from a minute's.
QUOTA = re.compile(r"PerDay|limit: 0\b|credits are depleted|spending cap")
_REFUSALS = ("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


class _Part(msgspec.Struct):
    text: str = ""
    thought: bool = False


class _Parts(msgspec.Struct):
    parts: list[_Part] = []


class _ReplyCandidate(msgspec.Struct, rename="camel"):
    content: _Parts | None = None
    finish_reason: str | None = None
    continuation_token: str | None = None


class _Feedback(msgspec.Struct, rename="camel"):
    block_reason: str | None = None


class _UsageMetadata(msgspec.Struct, rename="camel"):
    prompt_token_count: int = 0
    candidates_token_count: int = 0
    # Billed as output.
    thoughts_token_count: int = 0


class _Response(msgspec.Struct, rename="camel"):
    candidates: list[_ReplyCandidate] = []
    prompt_feedback: _Feedback | None = None
    model_version: str | None = None
    usage_metadata: _UsageMetadata | None = None


@asynccontextmanager
async def connect(connection: Connection) -> AsyncIterator[Send]:
    import httpx2
    from google.genai import Client, types

    async def send(question: str, earlier: Sequence[bytes]) -> str:
        # The SDK continues a reply by itself only where it does not hand over the body.
        token = _token(msgspec.json.decode(earlier[-1], type=_Response)) if earlier else None
        config = types.GenerateContentConfig(
            should_return_http_response=True,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            continuation_token=urlsafe_b64decode(f"{token}==") if token else None,
        )
        reply = await client.models.generate_content(
            model=connection.model, contents=question, config=config
        )
        return (reply.sdk_http_response and reply.sdk_http_response.body) or ""

    async with httpx2.AsyncClient(**connection.http) as http:
        options = types.HttpOptions(
            timeout=round(connection.timeout * 1000),
            retry_options=types.HttpRetryOptions(attempts=RETRIES + 1),
            httpx_async_client=http,
        )
        # Left to itself, the SDK prefers GOOGLE_API_KEY, and a variable can send it to Vertex AI.
        async with Client(
            api_key=connection.key, vertexai=False, http_options=options
        ).aio as client:
            yield send


def read(bodies: Sequence[bytes]) -> ReplyContent:
    responses = [msgspec.json.decode(body, type=_Response) for body in bodies]
    last = responses[-1]
    said = (each.content for response in responses for each in response.candidates[:1])
    text = "".join(part.text for each in said if each for part in each.parts if not part.thought)
    content = ReplyContent(model=last.model_version, text=text, is_paused=bool(_token(last)))
    content.usage = Usage(search_calls=0)
    if used := last.usage_metadata:
        output = used.candidates_token_count + used.thoughts_token_count
        content.usage = Usage(used.prompt_token_count, output, 0)
    if last.prompt_feedback and last.prompt_feedback.block_reason:
        content.failure = stopped_early(last.prompt_feedback.block_reason, True)
    for candidate in last.candidates[:1]:
        if (reason := candidate.finish_reason) not in (None, "STOP") or content.is_paused:
            content.failure = stopped_early(reason, reason in _REFUSALS)
    return content


def _token(response: _Response) -> str | None:
    """What to send back for the rest of an unfinished reply."""
    unfinished = (x for x in response.candidates[:1] if x.finish_reason in (None, "CONTINUATION"))
    return next((each.continuation_token for each in unfinished), None)
