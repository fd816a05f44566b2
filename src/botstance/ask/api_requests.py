"""Send a plan's questions at each vendor's pace, and store each reply or failure without keys."""

import asyncio
import json
import re
from collections import deque
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from importlib import import_module
from time import monotonic
from typing import Any

import msgspec

from botstance._util.extras import explaining_extras
from botstance._util.stored import lock_folder
from botstance._util.wording import shortened
from botstance.ask.assistants import ASSISTANTS, AssistantConfig
from botstance.ask.assistants.common import RETRIES, Connection, Send
from botstance.ask.records import AnswerFailure, Cause
from botstance.ask.run_folder import AnswerKey, StoredReply, append, save_header
from botstance.ask.run_plan import TIMEOUT, RunPlan
from botstance.errors import InputError
from botstance.net.politeness import retry_wait
from botstance.stance.capture import Capture

LOCK_NAME = ".ask.lock"
AT_ONCE = 20
MOST_FAILURES_IN_A_ROW = 20
LONGEST_WAIT = 120
# The first request goes alone for so many seconds, in which a wrong key or model shows.
_HEAD_START = 2
# Requests that leave evenly do not arrive evenly.
_SLACK = 1.05
# Google says how long to wait in the body, and its SDK does not read that.
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
# A shorter one is a placeholder for a local gateway, and may be a word of the answer.
_SHORTEST_KEY = 8
_HIDDEN = "[key]"
# Vendors quote a wrong key with its middle masked.
_MASKED_KEY = re.compile(r"(?<![\w*-])[\w-]*+\*{3,}[\w*-]*")
# Google answers a wrong or expired key with HTTP 400.
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
# Perplexity, OpenAI and Google answer some wrong models with HTTP 400.
_BAD_MODEL = re.compile(
    r'invalid[_ ]model|model_not_found|(unknown|unexpected) model|"param":\s*"model"',
    re.IGNORECASE,
)


class _Stopped(BaseException):
    """The assistant is asked no more. It is no `Exception`, since the SDKs would retry that."""


class _Sender:
    """The requests to one assistant. It sees each at the HTTP client, so retries are paced too."""

    def __init__(
        self, plan: RunPlan, assistant: AssistantConfig, on_answer: Callable[[], object]
    ) -> None:
        self.stored, self.assistant, self.on_answer = plan.stored, assistant, on_answer
        self.waiting = deque(each for each in plan.answer_keys if each.assistant == assistant.name)
        self.stop: AnswerFailure | None = None
        self.stopped = asyncio.Event()
        self.has_replied = asyncio.Event()
        self.turn = asyncio.Lock()
        self.not_before = 0.0
        self.failures_in_a_row = 0

    async def ask_all(self, timeout: float) -> None:
        hooks = {"request": [self._before_request], "response": [self._after_response]}
        # A redirect would take a key in a vendor's own header to another host.
        http = {"event_hooks": hooks, "follow_redirects": False}
        key, country = self.assistant.api_key, self.stored.header.country
        connection = Connection(key, self.assistant.model, country, timeout, http)
        if not re.fullmatch(r"[!-~]+", key):
            variable = self.assistant.key_variable
            self._halt(
                AnswerFailure("key_rejected", f"{variable} holds characters that no key has")
            )
        async with AsyncExitStack() as stack:
            try:
                send = await stack.enter_async_context(self.assistant.api.connect(connection))
            except Exception as error:
                self._halt(_failure_of(self.assistant, error))
            else:
                async with asyncio.TaskGroup() as workers:
                    workers.create_task(self._work(send))
                    await _wait(self.has_replied, _HEAD_START)
                    for _ in range(AT_ONCE - 1):
                        workers.create_task(self._work(send))
        append(self.stored, [self._reply(each, failure=self.stop) for each in self.waiting])

    async def _work(self, send: Send) -> None:
        while self.waiting and not self.stop:
            answer_key = self.waiting.popleft()
            while True:
                reply = await self._ask(send, answer_key)
                append(self.stored, [reply])
                if reply.failure or not self.stored.progress[answer_key].paused:
                    break
            self.on_answer()
            self.has_replied.set()
            self.failures_in_a_row = self.failures_in_a_row + 1 if reply.failure else 0
            if reply.failure and self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                message = f"{self.failures_in_a_row} requests in a row failed: "
                self._halt(AnswerFailure(reply.failure.cause, message + reply.failure.message))

    async def _ask(self, send: Send, answer_key: AnswerKey) -> StoredReply:
        question = self.stored.header.questions[answer_key.question].text
        try:
            body = await send(question, self.stored.progress[answer_key].paused)
        except _Stopped:
            return self._reply(answer_key, failure=self.stop)
        # Whatever an SDK raises may quote the key, so none of it may become a traceback.
        except Exception as error:
            return self._reply(answer_key, failure=_failure_of(self.assistant, error))
        return self._reply(answer_key, body=msgspec.Raw(_storable(body)))

    def _reply(self, answer_key: AnswerKey, **outcome: Any) -> StoredReply:
        now = datetime.now(UTC)
        return StoredReply(**answer_key._asdict(), model=self.assistant.model, time=now, **outcome)

    def _halt(self, failure: AnswerFailure) -> None:
        """Send no more. Requests that are under way are paid for, so their replies are awaited."""
        self.stop = self.stop or failure
        self.stopped.set()
        self.has_replied.set()

    async def _before_request(self, _request: Any) -> None:
        async with self.turn:
            while not self.stop and (delay := self.not_before - monotonic()) > 0:
                await _wait(self.stopped, delay)
            if self.stop:
                raise _Stopped
            self.not_before = monotonic() + _SLACK * 60 / self.assistant.per_minute

    async def _after_response(self, response: Any) -> None:
        if not 400 <= response.status_code < 500:
            return
        await response.aread()
        status, body = response.status_code, response.text
        failure = _http_failure(self.assistant, status, body)
        if failure.cause == "rate_limit":
            seconds = _seconds_to_wait(response)
            self.not_before = max(self.not_before, monotonic() + seconds)
            if seconds > LONGEST_WAIT:
                message = f"{failure.message}; the service asks for a wait of {seconds:,.0f} s"
                self._halt(AnswerFailure(failure.cause, message))
        elif failure.cause in ("key_rejected", "quota") or _is_wrong_model(status, body):
            self._halt(failure)
        if self.stop:
            raise _Stopped


def _seconds_to_wait(response: Any) -> float:
    in_body = _RETRY_DELAY.search(response.text)
    asked = response.headers.get("retry-after") or (in_body[1] if in_body else "")
    return retry_wait(Capture(status=429, headers=(("Retry-After", asked),))) or 0


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)


def send_plan(
    plan: RunPlan, timeout: float = TIMEOUT, on_answer: Callable[[], object] = lambda: None
) -> dict[str, AnswerFailure]:
    """Ask and store. Returns why each assistant that was stopped early was stopped."""
    assistants = [each for each in plan.assistants if plan.requests[each.name]]
    with explaining_extras():
        for assistant in assistants:
            import_module(assistant.api.LIBRARY)
    path = plan.stored.path
    senders = [_Sender(plan, each, on_answer) for each in assistants]

    async def ask_all() -> None:
        async with asyncio.TaskGroup() as group:
            for sender in senders:
                group.create_task(sender.ask_all(timeout))

    with lock_folder(path.parent, LOCK_NAME):
        if (path.stat().st_size if path.exists() else None) != plan.size:
            raise InputError(f"another run has just asked in {str(path.parent)!r}; start again")
        save_header(plan.stored)
        # A file that cannot be written must show before a reply is paid for.
        append(plan.stored, ())
        try:
            asyncio.run(ask_all())
        except ExceptionGroup as group:
            error: Exception = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None
    return {sender.assistant.name: sender.stop for sender in senders if sender.stop}


def _is_wrong_model(status: int, body: str) -> bool:
    return status == 404 or (status == 400 and _BAD_MODEL.search(body) is not None)


def _without_keys(text: str) -> str:
    for key in sorted((each.api_key for each in ASSISTANTS.values()), key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, _HIDDEN)
    return text


def _storable(body: str) -> bytes:
    """The body as one line of valid JSON. What is no JSON is kept as a string."""
    try:
        value = json.loads(body, parse_constant=lambda _: None)
        line = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (ValueError, RecursionError):
        line = json.dumps(body, ensure_ascii=False)
    return _without_keys(line).encode(errors="replace")


def _http_failure(assistant: AssistantConfig, status: int, body: str) -> AnswerFailure:
    cause: Cause = "bad_request"
    lead = f"HTTP {status}"
    if status == 402 or (status < 500 and assistant.api.QUOTA.search(body)):
        cause = "quota"
    elif status in (401, 403) or _BAD_KEY.search(body):
        cause, lead = "key_rejected", f"{lead} for {assistant.key_variable}"
    elif status == 429:
        cause = "rate_limit"
    elif status in (408, 409) or status >= 500:
        cause = "server"
    elif _is_wrong_model(status, body):
        lead += f" for the model {assistant.model}" + " or the base URL" * (status == 404)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        body = str(json.loads(body)["error"]["message"])
    return _failure(cause, lead, body)


def _failure_of(assistant: AssistantConfig, error: Exception) -> AnswerFailure:
    """The failure behind an exception of any of the SDKs, or of the HTTP clients under them."""
    if (response := getattr(error, "response", None)) is not None:
        return _http_failure(assistant, response.status_code, response.text)
    cause = error.__cause__ or error
    if "Timeout" in type(error).__name__:
        return AnswerFailure("timeout", f"after {RETRIES} retries")
    return _failure("connection", type(cause).__name__, str(cause))


def _failure(cause: Cause, lead: str, detail: str) -> AnswerFailure:
    detail = _MASKED_KEY.sub(_HIDDEN, _without_keys(detail))
    detail = shortened(" ".join(detail.split()), 300).encode(errors="replace").decode()
    return AnswerFailure(cause, f"{lead}: {detail}" if detail else lead)
