"""The webhook: each authenticated POST becomes one event, which is on disk before the answer goes out."""

import asyncio
import hmac
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from rattish_compiler.bounds import excess
from rattish_compiler.text_lines import DataError, decode_text
from rattish_compiler.values import Json
from rattish_runtime.journal.header import iso_time
from rattish_runtime.outcomes import Refusal
from rattish_runtime.serving.queue import EventQueue
from rattish_runtime.tables.json_lines import parse_json

_DELIVERY_HEADERS = ("x-github-delivery", "idempotency-key", "webhook-id", "x-delivery-id")
_BODY_SECONDS = 30
_DRAIN_SECONDS = 2
_CONNECTIONS = 256
_DEEPEST = 100  # levels of lists and objects
_SHORTEST_PUBLIC_TOKEN = 16
_RETRY_LATER = {"Retry-After": "30"}


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they belong to the service, which also has a run to stop


class Webhook:
    """Listens from the moment it is made, and answers while `serve` runs."""

    def __init__(self, queue: EventQueue, host: str, port: int, token: str, largest_body: int) -> None:
        self._queue = queue
        self._token = token.encode(errors="surrogateescape")
        self._largest_body = largest_body
        try:
            family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            is_loopback = str(address[0]).startswith("127.") or address[0] == "::1"
            if not is_loopback and len(token) < _SHORTEST_PUBLIC_TOKEN:
                raise Refusal(f"Beyond loopback, the token needs at least {_SHORTEST_PUBLIC_TOKEN} characters.")
            self._socket = socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            raise Refusal(f"Can't listen on {host}, port {port}: {getattr(error, 'strerror', error)}.") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}/"

    async def serve(self) -> None:
        """Until it is cancelled."""
        app = Starlette(
            routes=[Route("/{path:path}", self._receive, methods=["POST"])],
            exception_handlers={HTTPException: _explain},
        )
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            server_header=False,
            limit_concurrency=_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        server = _Server(config)
        serving = asyncio.create_task(server.serve([self._socket]))
        try:
            await asyncio.shield(serving)
        finally:
            server.should_exit = True
            await serving

    async def _receive(self, request: Request) -> JSONResponse:
        pieces = request.stream()
        try:
            payload = _payload(await self._authentic_body(request.headers, pieces))
        except HTTPException:
            # A sender that is still writing would see a broken connection instead of the status.
            with suppress(TimeoutError, ClientDisconnect):
                async with asyncio.timeout(_DRAIN_SECONDS):
                    async for _ in pieces:
                        pass
            raise
        # Nothing is awaited from here on, so two copies of one delivery can't both pass.
        delivery = next(filter(None, map(request.headers.get, _DELIVERY_HEADERS)), None)
        try:
            if delivery and (earlier := self._queue.run_of_delivery(delivery)):
                return JSONResponse({"run": earlier, "duplicate": True})
            if self._queue.is_full:
                raise HTTPException(503, f"The queue is full, at {self._queue.capacity} runs.", _RETRY_LATER)
            event = {
                "type": "webhook",
                "trigger_id": self._queue.trigger_id,
                "received_at": iso_time(time.time()),
                "payload": payload,
            }
            return JSONResponse({"run": self._queue.add_delivery(event, delivery), "duplicate": False}, 202)
        except Refusal:
            raise HTTPException(503, "The event could not be stored.", _RETRY_LATER) from None

    async def _authentic_body(self, headers: Headers, pieces: AsyncIterator[bytes]) -> bytes:
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer.strip(), self._token):
            return await self._body(headers, pieces)
        if signature := headers.get("x-hub-signature-256"):
            body = await self._body(headers, pieces)
            if _same(signature.lower(), b"sha256=" + hmac.digest(self._token, body, "sha256").hex().encode()):
                return body
        advice = "Send the token as `Authorization: Bearer TOKEN`, or sign the body with it in X-Hub-Signature-256."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    async def _body(self, headers: Headers, pieces: AsyncIterator[bytes]) -> bytes:
        too_large = HTTPException(413, f"The body may have at most {self._largest_body:,} bytes.")
        if int(headers.get("content-length", 0)) > self._largest_body:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for piece in pieces:
                    body += piece
                    if len(body) > self._largest_body:
                        raise too_large
        except TimeoutError, ClientDisconnect:
            raise HTTPException(408, "The body didn't arrive.", {"Connection": "close"}) from None
        return bytes(body)


def _same(header: str, expected: bytes) -> bool:
    return hmac.compare_digest(header.encode("latin-1", "replace"), expected)


def _payload(body: bytes) -> Json:
    try:
        text = decode_text(body)
        payload = parse_json(text, 1) if text.strip() else None
    except DataError as error:
        raise HTTPException(400, error.describe("The body")) from None
    # An event that is accepted must be one that a run can take, or it would block the queue.
    if problem := excess(payload, _DEEPEST):
        raise HTTPException(400, f"The body {problem}.")
    return payload


async def _explain(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
