"""Answers the process and Python nodes from a cluster, and all others on this machine."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager

import msgspec
from distributed import Client

from rattish_compiler.graph import Graph
from rattish_compiler.terms import references
from rattish_compiler.values import Json
from rattish_runtime.attempts import Answerer, Attempt
from rattish_runtime.cluster.fleet import CONNECT_TIMEOUT, UNAVAILABLE, Fleet, refusal
from rattish_runtime.cluster.link import WorkerLost
from rattish_runtime.cluster.local import local_cluster
from rattish_runtime.job import Site
from rattish_runtime.outcomes import NodeError

_REMOTE_TYPES = frozenset({"bash-command", "shell-script", "python-script", "python-function"})
# A node that takes down this many workers is the cause, and must not get the rest.
_MOST_LOSSES = 3


@asynccontextmanager
async def cluster_answerer(address: str, local: Answerer, graph: Graph, site: Site) -> AsyncIterator[Answerer]:
    async with AsyncExitStack() as stack:
        _silence_dask()
        try:
            security = None  # as Dask's own settings have it
            if address == "local":
                address, security = await stack.enter_async_context(local_cluster())
            client = Client(
                address, security=security, asynchronous=True, set_as_default=False, timeout=CONNECT_TIMEOUT
            )
            stack.push_async_exit(client)
            # Dask waits for ever on a port that is open but silent, as a dashboard's is, or one that expects TLS.
            async with asyncio.timeout(1.5 * CONNECT_TIMEOUT):
                await client
        except Exception as error:
            # Dask reports a bad address or certificate with errors of many kinds, its own among them.
            advice = (
                "Give the scheduler's address, such as tcp://10.0.0.5:8786, or `local`. For tls://, set up Dask's TLS."
            )
            reason = str(error) or "it doesn't answer."
            raise refusal(f"Can't connect to a Dask scheduler at {address}: {reason}\n{advice}") from None
        fleet = await stack.enter_async_context(Fleet(client, address, site, _binds_secrets(graph, site)))
        yield ClusterAnswerer(fleet, local)


def _silence_dask() -> None:
    """It logs a traceback for each lost connection. We say what that means for the run."""
    for name in "distributed", "tornado", "tornado.application":
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False


def _binds_secrets(graph: Graph, site: Site) -> bool:
    nodes = (node for workflow in graph.workflows.values() for node in workflow.nodes.values())
    terms = (term for node in nodes if node.type in _REMOTE_TYPES for term in node.terms())
    return any(
        (read.name if read.root == "secret" else f"{read.root}.{read.name}") in site.secrets.values
        for term in terms
        for read in references(term)
    )


class ClusterAnswerer:
    def __init__(self, fleet: Fleet, local: Answerer) -> None:
        self._fleet = fleet
        self._local = local

    def __call__(self, attempt: Attempt, /) -> Awaitable[Json]:
        return self._remotely(attempt) if attempt.node.type in _REMOTE_TYPES else self._local(attempt)

    async def _remotely(self, attempt: Attempt) -> Json:
        for reason in self._fleet.take_news():
            attempt.notice(reason)
        link = await self._fleet.pick()
        if not link.is_private and _holds_secret(attempt):
            message = f"This node's values hold a secret, and {link.address} is another host, with no TLS."
            raise NodeError("configuration", f"{message} Set up Dask's TLS.", UNAVAILABLE)
        try:
            return await link.run(attempt)
        except WorkerLost:
            await self._fleet.sweep()
        # Losing the scheduler takes the workers too, and is no failure of this node.
        await self._fleet.pick()
        losses = attempt.fallbacks + 1
        if losses == _MOST_LOSSES:
            message = f"{losses} workers in turn were lost while they ran this node."
        else:
            message = f"The worker {link.address} was lost."
            attempt.notice(f"{message} What it was running was started again.")
        # Starting over uses up no retry, and renews the timeout and the `creates` path.
        raise NodeError("command", message, UNAVAILABLE, retryable=False, fallback=losses < _MOST_LOSSES)


def _holds_secret(attempt: Attempt) -> bool:
    """One that reached this node through another's output."""
    secrets = attempt.site.secrets
    if not secrets:
        return False
    values = [dict(attempt.locals), msgspec.to_builtins(attempt.config)]
    return bool(secrets.mask_json(values) != values)
