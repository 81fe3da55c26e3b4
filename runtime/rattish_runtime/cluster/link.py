"""The caller's connection to one worker."""

import asyncio
from itertools import count

from distributed.comm.core import Comm

from rattish_compiler.values import Json
from rattish_runtime.attempts import Attempt
from rattish_runtime.cluster import messages
from rattish_runtime.outcomes import NodeError

# For a worker to end its commands. Past this it is taken as lost.
_PATIENCE = 30.0


class WorkerLost(Exception):
    """The connection ended before the job did."""


class Link:
    def __init__(self, address: str, comm: Comm, slots: int) -> None:
        self.address = address
        self.is_private = address.startswith(("tls://", "wss://")) or comm.same_host
        self._slots = slots
        self._wire = messages.Wire(comm)
        self._numbers = count()
        self._endings: dict[int, asyncio.Future[messages.Ended | None]] = {}
        self._attempts: dict[int, Attempt] = {}
        self._listening = asyncio.create_task(self._listen())

    @property
    def is_alive(self) -> bool:
        return not self._listening.done()

    @property
    def load(self) -> float:
        """With one more job."""
        return (len(self._endings) + 1) / self._slots

    async def open(self, opening: messages.Open) -> None:
        self._wire.send(opening)
        await self.sweep()

    async def sweep(self) -> None:
        await self._ask(messages.Sweep(next(self._numbers)))

    async def run(self, attempt: Attempt) -> Json:
        number = next(self._numbers)
        self._attempts[number] = attempt
        facts = attempt.node, attempt.config, dict(attempt.locals), attempt.key, attempt.activation_id, attempt.attempt
        try:
            return await self._ask(messages.Start(number, *facts))
        finally:
            del self._attempts[number]

    def cut(self) -> None:
        self._wire.cut()

    async def close(self) -> None:
        self._wire.send(messages.Close())
        await asyncio.wait([self._listening], timeout=_PATIENCE)
        self.cut()
        await self._listening

    async def _ask(self, request: messages.Start | messages.Sweep) -> Json:
        if not self.is_alive:
            raise WorkerLost
        ending = self._endings[request.number] = asyncio.get_running_loop().create_future()
        self._wire.send(request)
        try:
            ended = await asyncio.shield(ending)
        except asyncio.CancelledError:
            # As on one machine, a cancelled attempt is over only when nothing of it is running.
            self._wire.send(messages.Cancel(request.number))
            if not (await asyncio.wait([ending], timeout=_PATIENCE))[0]:
                self.cut()
            raise
        finally:
            del self._endings[request.number]
        if ended is None:
            raise WorkerLost
        if error := ended.failure:
            raise NodeError(error.kind, error.message, error.code, **error.details)
        return ended.output

    async def _listen(self) -> None:
        try:
            async for message in self._wire:
                match message:
                    case messages.Printed(number, channel, text) if number in self._attempts:
                        self._attempts[number].write(channel, text)
                    case messages.Noticed(number, text) if number in self._attempts:
                        self._attempts[number].notice(text)
                    case messages.Ended(number) if number in self._endings:
                        self._endings[number].set_result(message)
                    case messages.Receipt():
                        self._wire.send(message)
        finally:
            self.cut()
            for ending in self._endings.values():
                if not ending.done():
                    ending.set_result(None)
