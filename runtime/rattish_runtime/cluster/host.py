"""The worker's side: runs one caller's jobs with the ordinary handlers.

Invariant: when the connection ends, for whatever reason, so does everything that was started through it.
"""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from distributed import Worker, get_worker, secede
from distributed.comm.core import Comm

from rattish_compiler.expressions.text import mask
from rattish_compiler.values import Json
from rattish_runtime.attempts import as_failure, handler
from rattish_runtime.cluster import messages
from rattish_runtime.cluster.messages import Message
from rattish_runtime.home import private_folder
from rattish_runtime.job import Channel, Site
from rattish_runtime.outcomes import cancelled
from rattish_runtime.processes.orphans import end_orphans
from rattish_runtime.secrets import Secrets

# At most this much output is on its way to the caller. Beyond that the commands wait, as they do for a slow terminal.
_TEXT_PER_RECEIPT = 1 << 20
_OPEN_RECEIPTS = 4

_hosts: dict[tuple[str, str], Host] = {}  # by worker and run


def install(dask_worker: Worker, root: str, source: str) -> dict[str, Any]:
    """Called through Dask. From now on the worker accepts callers."""

    async def accept(comm: Comm) -> None:
        await _serve(messages.Wire(comm), dask_worker.id)

    dask_worker.handlers.setdefault(messages.OPERATION, accept)
    return messages.survey(root, source)


def stay(run_id: str) -> None:
    """A Dask task that lasts as long as the run, so that the cluster isn't taken for idle. It takes no slot."""
    host = _hosts.get((get_worker().id, run_id))
    secede()
    if host:
        host.finished.wait()


async def _serve(wire: messages.Wire, worker_id: str) -> None:
    host = None
    try:
        async for message in wire:
            if isinstance(message, messages.Open):
                for over in [key for key, other in _hosts.items() if other.finished.is_set()]:
                    del _hosts[over]
                key = worker_id, message.run_id
                host = _hosts[key] = Host(message, wire, _hosts.get(key))
            elif host:
                host.receive(message)
    finally:
        wire.cut()
        if host:
            host.close()


class Host:
    """Has a thread and an event loop of its own, so that neither its jobs nor Dask's work can stall the other."""

    def __init__(self, opening: messages.Open, wire: messages.Wire, earlier: Host | None) -> None:
        self.finished = threading.Event()
        self._wire = wire
        self._dask_loop, self._loop = asyncio.get_running_loop(), asyncio.new_event_loop()
        self._inbox: asyncio.Queue[Message] = asyncio.Queue()
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._receipts = threading.Semaphore(_OPEN_RECEIPTS)
        self._unreceipted = 0
        self._is_closed = False
        if earlier:
            earlier._wire.cut()  # this is a resume, so that caller is dead
        threading.Thread(target=self._live, args=(opening, earlier), name="rattish").start()

    def receive(self, message: Message) -> None:
        if isinstance(message, messages.Receipt):
            self._receipts.release()
        else:
            _call_in(self._loop, self._inbox.put_nowait, message)

    def close(self) -> None:
        self._is_closed = True
        self._receipts.release()
        _call_in(self._loop, self._inbox.put_nowait, messages.Close())

    def send(self, message: Message) -> None:
        if self._is_closed:
            return
        _call_in(self._dask_loop, self._wire.send, message)
        if isinstance(message, messages.Printed):
            self._unreceipted += len(message.text)
            if self._unreceipted >= _TEXT_PER_RECEIPT:
                self._unreceipted = 0
                self.send(messages.Receipt())
                self._receipts.acquire()

    def _live(self, opening: messages.Open, earlier: Host | None) -> None:
        try:
            if earlier:
                earlier.finished.wait()
            asyncio.run(self._work(opening), loop_factory=lambda: self._loop)
        finally:
            self.finished.set()
            _call_in(self._dask_loop, self._wire.cut)

    async def _work(self, opening: messages.Open) -> None:
        secrets = Secrets()
        for name, value in opening.secrets.items():
            secrets.add(name, value)
        mask.set(secrets.mask)
        # The run's own folder, where it can be reached, lets a resume without the cluster find what was left running.
        folder = opening.folder
        if not os.access(folder, os.W_OK):
            folder = private_folder("cluster") / opening.run_id
            folder.mkdir(exist_ok=True)
        site = Site(opening.run_id, opening.root, folder, secrets)
        try:
            while not isinstance(message := await self._inbox.get(), messages.Close):
                match message:
                    case messages.Start():
                        job = RemoteJob(message, site, self)
                        self._begin(message.number, handler(message.node.type)(message.config, job))
                    case messages.Sweep():
                        self._begin(message.number, asyncio.to_thread(end_orphans, folder))
                    case messages.Cancel(number) if number in self._tasks:
                        self._tasks[number].cancel()
        finally:
            tasks = list(self._tasks.values())
            for task in tasks:
                if not task.cancelling():
                    task.cancel()
            await asyncio.gather(*tasks)
            await site.close()

    def _begin(self, number: int, work: Awaitable[Json]) -> None:
        # Eagerly, because a task that is cancelled before its first step would never report.
        task = asyncio.Task(self._report(number, work), loop=self._loop, eager_start=True)
        if not task.done():
            self._tasks[number] = task

    async def _report(self, number: int, work: Awaitable[Json]) -> None:
        try:
            ended = messages.Ended(number, await work)
        except asyncio.CancelledError:
            ended = messages.Ended(number, failure=cancelled())
        except Exception as error:
            ended = messages.Ended(number, failure=as_failure(error))
        self._tasks.pop(number, None)
        self.send(ended)


def _call_in(loop: asyncio.AbstractEventLoop, call: Callable[..., object], *arguments: object) -> None:
    with suppress(RuntimeError):  # that loop has closed
        loop.call_soon_threadsafe(call, *arguments)


class RemoteJob:
    """As much of a `Job` as the process and Python handlers use."""

    is_alone = False

    def __init__(self, start: messages.Start, site: Site, host: Host) -> None:
        self.site = site
        self.node = start.node
        self.key = start.key
        self.locals = start.locals
        self.attempt = start.attempt
        self.activation_id = start.activation_id
        self._number = start.number
        self._host = host

    def write(self, channel: Channel, text: str) -> None:
        self._host.send(messages.Printed(self._number, channel, text))

    def notice(self, text: str) -> None:
        self._host.send(messages.Noticed(self._number, text))
