"""A connection to an MCP server that the items of a loop share, and that is replaced when it breaks."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Final

import httpx2
from mcp import Client, ConnectionClosedError, SessionNotFoundError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from msgspec import Struct

from rattish_runtime.network.bodies import LARGEST_RESPONSE, BoundedClient

# The SDK logs tracebacks for what it also raises, and Python would print them for want of a handler.
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("client").addHandler(logging.NullHandler())

_LINE_GUARD: Final = Path(__file__).with_name("line_guard.py")
_LAST_WORDS: Final = 64_000


class Local(Struct, frozen=True):
    command: tuple[str, ...]
    folder: Path
    environment: tuple[tuple[str, str], ...]


class Remote(Struct, frozen=True):
    url: str
    token: str | None


class Connection:
    """The SDK's client must be opened and closed in one task, so it lives in a task of its own."""

    def __init__(self, server: Local | Remote) -> None:
        self.client: Client | None = None  # once it is open
        self.tools: Mapping[str, dict[str, Any]] = {}  # their input schemas
        self.error: BaseException | None = None
        self.http_status: int | None = None  # of the last call, if it was refused
        self.users = 0
        self._stderr = TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._settled = asyncio.Event()
        self._closing = False
        self.task = asyncio.create_task(self._hold(server))

    async def opened(self) -> Client:
        await self._settled.wait()
        if self.client is None:
            raise ConnectionError("the connection could not be opened") from self.error
        return self.client

    def close(self) -> None:
        # A second cancellation would interrupt the SDK while it stops the server.
        if not self._closing:
            self._closing = True
            self.task.cancel()

    def last_words(self) -> str:
        """The end of what a local server wrote to stderr."""
        descriptor = self._stderr.fileno()
        start = max(0, os.fstat(descriptor).st_size - _LAST_WORDS)
        return os.pread(descriptor, _LAST_WORDS, start).decode(errors="replace").strip()

    async def release(self) -> None:
        self.close()
        await asyncio.wait([self.task])
        self._stderr.close()

    async def _hold(self, server: Local | Remote) -> None:
        try:
            async with AsyncExitStack() as stack:
                if isinstance(server, Local):
                    guard = ["-I", "-S", str(_LINE_GUARD), str(LARGEST_RESPONSE), *server.command]
                    launch = StdioServerParameters(
                        command=sys.executable, args=guard, cwd=server.folder, env=dict(server.environment)
                    )
                    transport = stdio_client(launch, errlog=self._stderr)
                else:
                    headers = {"authorization": f"Bearer {server.token}"} if server.token else {}
                    http = BoundedClient(event_streams=True, headers=headers, event_hooks={"response": [self._note]})
                    transport = streamable_http_client(
                        server.url,
                        http_client=await stack.enter_async_context(http),
                        max_sse_event_size=LARGEST_RESPONSE,
                    )
                client = await stack.enter_async_context(Client(transport))
                self.tools = await _list_tools(client)
                self.client = client
                self._settled.set()
                await asyncio.Future()
        except Exception as error:
            self.error = error
        finally:
            self._settled.set()

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.http_status = response.status_code if response.is_error else None


async def _list_tools(client: Client) -> dict[str, dict[str, Any]]:
    page = await client.list_tools()
    tools = {tool.name: tool.input_schema for tool in page.tools}
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools |= {tool.name: tool.input_schema for tool in page.tools}
    return tools


class Connections(AbstractAsyncContextManager["Connections"]):
    """The run's connections. A server that failed or stalled gets no new calls, so one bad item costs no others."""

    _MOST_IDLE: Final = 8  # matters where each item has its own working folder, and so its own server

    def __init__(self) -> None:
        self._current: dict[Local | Remote, Connection] = {}
        self._releases: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def using(self, server: Local | Remote) -> AsyncIterator[Connection]:
        connection = self._current.pop(server, None)
        if connection is None or connection.task.done():
            if connection is not None and not connection.users:
                self._release(connection)
            connection = Connection(server)
        self._current[server] = connection
        connection.users += 1
        try:
            yield connection
        except asyncio.CancelledError:
            self.retire(server, connection)
            raise
        finally:
            connection.users -= 1
            if not connection.users and self._current.get(server) is not connection:
                self._release(connection)
            for idle in [key for key, other in self._current.items() if not other.users][: -self._MOST_IDLE]:
                self._release(self._current.pop(idle))

    def retire(self, server: Local | Remote, connection: Connection) -> None:
        """The connection is closed when the calls that are under way have ended."""
        if self._current.get(server) is connection:
            del self._current[server]

    async def __aexit__(self, *exception: object) -> None:
        while self._current:
            self._release(self._current.popitem()[1])
        await asyncio.gather(*self._releases)

    def _release(self, connection: Connection) -> None:
        task = asyncio.create_task(connection.release())
        self._releases.add(task)
        task.add_done_callback(self._releases.discard)


def is_lost(error: Exception) -> bool:
    return isinstance(error, ConnectionError | ConnectionClosedError | SessionNotFoundError)
