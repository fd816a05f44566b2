"""The routes of the JSON API. Each reads a request, has a worker answer it, and sends that."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, nullcontext
from typing import TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.net.client import Client
from botstance.net.origin import Origin, parse_origin
from botstance.registry import Registry, Token
from botstance.render.json_lines import json_bytes
from botstance.stance.capture import Capture
from botstance.web import api_answers, api_schema, limits
from botstance.web.api_schema import Operation
from botstance.web.audits import Audits, AuditStarted, AuditState
from botstance.web.limits import RateLimit, RefusalError
from botstance.web.private_targets import refuse_early, refuse_private
from botstance.web.workers import Workers

Asked = TypeVar("Asked", bound=api_schema.RequestBody)


class ApiRoutes:
    """The handlers. The docstring of each is its summary in the OpenAPI description."""

    def __init__(self, registry: Registry, settings: limits.ServerSettings) -> None:
        self._registry = registry
        self._workers = Workers(registry)
        self._large_turns = asyncio.Semaphore(limits.LARGE_AT_ONCE)
        self._settings = settings
        self._client = Client(settings.fetch)
        self._audits = Audits(self._workers, settings.fetch)
        self._fetches = RateLimit(settings.fetch_rate, 60, "fetches a minute")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._workers.running(), self._client, aclosing(self._audits):
            yield

    def operations(self) -> list[Operation]:
        def in_worker(
            job: Callable[[Registry, Asked], bytes], answer: type, body: type[Asked]
        ) -> Operation:
            """A route that fetches nothing. It takes its name and its summary from the job."""

            async def handler(request: Request) -> Response:
                asked, size = await _read(request, body)
                return await self._answer(request, size, job, asked)

            handler.__name__, handler.__doc__ = job.__name__.removeprefix("answer_"), job.__doc__
            return Operation(f"/api/{handler.__name__}", handler, answer, body)

        test = in_worker(api_answers.answer_test, api_schema.TestAnswer, api_schema.TestRequest)
        return [
            Operation("/api/check", self.check, api_schema.CheckAnswer, api_schema.CheckRequest),
            test._replace(otherwise=api_schema.UnknownAnswer),
            in_worker(api_answers.answer_apply, api_schema.ApplyAnswer, api_schema.ApplyRequest),
            Operation(
                "/api/confirm", self.confirm, api_schema.ConfirmAnswer, api_schema.ConfirmRequest
            ),
            in_worker(api_answers.answer_fix, api_schema.FixAnswer, api_schema.FixRequest),
            in_worker(api_answers.answer_policy, api_schema.PolicyAnswer, api_schema.PolicyRequest),
            in_worker(api_answers.answer_repair, api_schema.RepairAnswer, api_schema.RepairRequest),
            Operation("/api/audits", self.start_audit, AuditStarted, api_schema.AuditRequest, 202),
            Operation("/api/audits/{id}", self.audit, AuditState),
            Operation("/api/audits/{id}/report.html", self.audit_page, None),
            Operation("/api/bots", self.bots, api_schema.Bots),
            Operation("/api/bots/{token}", self.bot, Token),
        ]

    async def check(self, request: Request) -> Response:
        """A file's or a site's stance towards each AI vendor."""
        asked, size = await _read(request, api_schema.CheckRequest)
        if sum(each is not None for each in (asked.robots, asked.file, asked.target)) != 1:
            raise InputError("give either `robots` (text), `file` (base64) or `target` (a site)")
        capture = None if asked.target is None else await self._fetch(request, asked.target)
        size += len(capture.body) if capture else 0
        return await self._answer(request, size, api_answers.answer_check, asked, capture)

    async def confirm(self, request: Request) -> Response:
        """Whether a site's live file has the effect of the one that was published."""
        asked, size = await _read(request, api_schema.ConfirmRequest)
        capture = await self._fetch(request, asked.target)
        size += len(capture.body)
        return await self._answer(request, size, api_answers.answer_confirm, asked, capture)

    async def start_audit(self, request: Request) -> Response:
        """Start to audit a site."""
        # This policy is read in the server's own process.
        asked, _ = await _read(request, api_schema.AuditRequest, limits.LARGE_BYTES)
        origin = _origin_of(asked.target)
        policy = api_answers.policy_in(asked.policy, self._registry)
        self._fetches.spend(request.scope)
        await refuse_early(origin, self._settings.fetch)
        key = self._audits.start(asked.target, policy, asked.pages)
        return _json(json_bytes(AuditStarted(key)), 202)

    async def audit(self, request: Request) -> Response:
        """An audit's progress, and its report once it is done."""
        return _json(self._audits[request.path_params["id"]].as_json())

    async def audit_page(self, request: Request) -> Response:
        """A finished audit as one self-contained page."""
        audit = self._audits[request.path_params["id"]]
        if not audit.page:
            raise RefusalError(409, audit.error or "the audit is still running")
        return HTMLResponse(audit.page)

    async def bots(self, request: Request) -> Response:
        """Every known crawler."""
        return _json(
            json_bytes(api_schema.Bots(self._registry.version, list(self._registry.tokens)))
        )

    async def bot(self, request: Request) -> Response:
        """One crawler, by its token in any letter case."""
        name = request.path_params["token"]
        if (token := self._registry.token(name)) is None:
            raise RefusalError(404, f"no token is called {shortened(name)!r}")
        return _json(json_bytes(token))

    async def _fetch(self, request: Request, target: str) -> Capture:
        origin = _origin_of(target)
        self._fetches.spend(request.scope)
        capture = await self._client.robots(origin)
        refuse_private(capture)
        return capture

    async def _answer(
        self, request: Request, size: int, job: Callable[..., bytes], *arguments: object
    ) -> Response:
        # Large files share a few of the workers, so small ones never wait for them.
        is_large = size > limits.LARGE_BYTES
        async with self._large_turns if is_large else nullcontext():
            # Typing in a large file leaves a queue of requests that nobody waits for.
            if is_large and await request.is_disconnected():
                raise RefusalError(408, "the client has gone")
            seconds = self._settings.work_seconds
            return _json(await self._workers.run(job, *arguments, seconds=seconds))


def _origin_of(target: str) -> Origin:
    """A target's site. Whatever a client names, no file is ever opened."""
    origin = parse_origin(target)
    if origin.host.endswith(".txt") or not origin.host.strip("-_"):
        raise InputError(f"{target!r}: not a valid host; send a file's text as `robots`")
    return origin


def _json(body: bytes, status: int = 200) -> Response:
    return Response(body, status, {"Cache-Control": "no-store"}, "application/json")


async def _read(
    request: Request, kind: type[Asked], most: int = limits.BODY_BYTES
) -> tuple[Asked, int]:
    body = await _body(request, most)
    try:
        asked = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=kind)
        api_schema.check_depth(getattr(asked, "policy", None))
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RefusalError(400, f"the body must be a JSON object in UTF-8: {error}") from None
    return asked, len(body)


async def _body(request: Request, most: int) -> bytearray:
    # Starlette's `max_body_size` would answer in plain text, and every error here is JSON.
    body = bytearray()
    promised = int(request.headers.get("content-length", 0))
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            if promised <= most:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > most:
                        break
    except (TimeoutError, ClientDisconnect):
        raise RefusalError(408, f"the body did not come in {limits.BODY_SECONDS:g} s") from None
    if max(promised, len(body)) > most:
        raise RefusalError(413, f"the body is over the limit of {most:,} bytes")
    return body
