"""Send a plan's questions, at each vendor's pace, and store each reply as it arrives."""

import asyncio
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
from botstance.ask.answers import Failure
from botstance.ask.assistants import Assistant
from botstance.ask.assistants.common import Connection, Send
from botstance.ask.failures import failure_of, http_failure, is_wrong_model, storable
from botstance.ask.folder import Asking, Reply, append, locked, save_header
from botstance.ask.plan import TIMEOUT, Plan, key_of
from botstance.errors import InputError

AT_ONCE = 20
MOST_FAILURES_IN_A_ROW = 20
LONGEST_WAIT = 120
# The first request goes alone for so many seconds, in which a wrong key or model shows.
_HEAD_START = 2
# Requests that leave evenly do not arrive evenly.
_SLACK = 1.05
# Google says how long to wait in the body, and its SDK does not read that.
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


class _Stopped(BaseException):
    """The assistant is asked no more. It is no `Exception`, since the SDKs would retry that."""


class _Asker:
    """The requests to one assistant. It sees each at the HTTP client, so retries are paced too."""

    def __init__(self, plan: Plan, assistant: Assistant, on_answer: Callable[[], object]) -> None:
        self.stored, self.assistant, self.on_answer = plan.stored, assistant, on_answer
        self.waiting = deque(each for each in plan.askings if each.assistant == assistant.name)
        self.stop: Failure | None = None
        self.stopped = asyncio.Event()
        self.has_replied = asyncio.Event()
        self.turn = asyncio.Lock()
        self.not_before = 0.0
        self.failures_in_a_row = 0

    async def ask_all(self, timeout: float) -> None:
        hooks = {"request": [self._before_request], "response": [self._after_response]}
        # A redirect would take a key in a vendor's own header to another host.
        http = {"event_hooks": hooks, "follow_redirects": False}
        key, country = key_of(self.assistant), self.stored.header.country
        connection = Connection(key, self.assistant.model, country, timeout, http)
        if not re.fullmatch(r"[!-~]+", key):
            variable = self.assistant.key_variable
            self._halt(Failure("key_rejected", f"{variable} holds characters that no key has"))
        async with AsyncExitStack() as stack:
            try:
                send = await stack.enter_async_context(self.assistant.api.connect(connection))
            except Exception as error:
                self._halt(failure_of(self.assistant, error))
            else:
                async with asyncio.TaskGroup() as workers:
                    workers.create_task(self._work(send))
                    await _wait(self.has_replied, _HEAD_START)
                    for _ in range(AT_ONCE - 1):
                        workers.create_task(self._work(send))
        append(self.stored, [self._reply(each, failure=self.stop) for each in self.waiting])

    async def _work(self, send: Send) -> None:
        while self.waiting and not self.stop:
            asking = self.waiting.popleft()
            while True:
                reply = await self._ask(send, asking)
                append(self.stored, [reply])
                if reply.failure or not self.stored.progress[asking].paused:
                    break
            self.on_answer()
            self.has_replied.set()
            self.failures_in_a_row = self.failures_in_a_row + 1 if reply.failure else 0
            if reply.failure and self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                message = f"{self.failures_in_a_row} requests in a row failed: "
                self._halt(Failure(reply.failure.cause, message + reply.failure.message))

    async def _ask(self, send: Send, asking: Asking) -> Reply:
        question = self.stored.header.questions[asking.question].text
        try:
            body = await send(question, self.stored.progress[asking].paused)
        except _Stopped:
            return self._reply(asking, failure=self.stop)
        # Whatever an SDK raises may quote the key, so none of it may become a traceback.
        except Exception as error:
            return self._reply(asking, failure=failure_of(self.assistant, error))
        return self._reply(asking, body=msgspec.Raw(storable(body)))

    def _reply(self, asking: Asking, **outcome: Any) -> Reply:
        now = datetime.now(UTC)
        return Reply(**asking._asdict(), model=self.assistant.model, time=now, **outcome)

    def _halt(self, failure: Failure) -> None:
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
        failure = http_failure(self.assistant, status, body)
        if failure.cause == "rate_limit":
            seconds = _seconds_to_wait(response)
            self.not_before = max(self.not_before, monotonic() + seconds)
            if seconds > LONGEST_WAIT:
                message = f"{failure.message}; the service asks for a wait of {seconds:,.0f} s"
                self._halt(Failure(failure.cause, message))
        elif failure.cause in ("key_rejected", "quota") or is_wrong_model(status, body):
            self._halt(failure)
        if self.stop:
            raise _Stopped


def _seconds_to_wait(response: Any) -> float:
    in_body = _RETRY_DELAY.search(response.text)
    with suppress(ValueError):
        return float(response.headers.get("retry-after") or (in_body[1] if in_body else ""))
    return 1


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)


def send_plan(
    plan: Plan, timeout: float = TIMEOUT, on_answer: Callable[[], object] = lambda: None
) -> dict[str, Failure]:
    """Ask and store. Returns why each assistant that was stopped early was stopped."""
    assistants = [each for each in plan.assistants if plan.requests[each.name]]
    with explaining_extras():
        for assistant in assistants:
            import_module(assistant.api.LIBRARY)
    path = plan.stored.path
    askers = [_Asker(plan, each, on_answer) for each in assistants]

    async def ask_all() -> None:
        async with asyncio.TaskGroup() as group:
            for asker in askers:
                group.create_task(asker.ask_all(timeout))

    with locked(path.parent):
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
    return {asker.assistant.name: asker.stop for asker in askers if asker.stop}
