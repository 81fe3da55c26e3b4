"""The run's one connection pool, which connects only to the addresses that the policy checked."""

import asyncio
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

import httpcore2
import httpx2

# The addresses that the current task's request may use. Empty for a trusted host.
pinned: ContextVar[tuple[str, ...]] = ContextVar("pinned", default=())

_PATIENCE_PER_ADDRESS = 3.0


class PinningBackend(httpcore2.AnyIOBackend):
    """Pinning happens below the pool, so connections and certificates still go by the host's name."""

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        *earlier, last = pinned.get() or (host,)
        for address in earlier:
            try:
                async with asyncio.timeout(_PATIENCE_PER_ADDRESS):
                    return await super().connect_tcp(address, port, timeout, local_address, socket_options)
            except httpcore2.ConnectError, TimeoutError:
                continue
        return await super().connect_tcp(last, port, timeout, local_address, socket_options)


class Pool(httpx2.AsyncHTTPTransport):
    """Used without a client, so no cookie passes from one item to the next."""

    def __init__(self) -> None:
        # The base class has no parameter for a backend. The workflow's `parallel` is the only limit on connections.
        self._pool = httpcore2.AsyncConnectionPool(
            max_connections=None, max_keepalive_connections=64, keepalive_expiry=4, network_backend=PinningBackend()
        )
