"""What the caller and a host say to each other. They are pickled, as all that Dask sends is."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import asyncio
import pickle
from collections.abc import AsyncIterator
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed.comm.core import Comm, CommClosedError
from msgspec import Struct

from rattish_compiler.graph import Node
from rattish_compiler.values import Json
from rattish_runtime.job import Channel
from rattish_runtime.outcomes import Failure

OPERATION = "rattish"


def survey(root: str, source: str) -> dict[str, Any]:
    """What must be the same on the caller's machine and a worker's. In plain types, which any version can read."""
    file = Path(root, source)
    digest = blake2b(file.read_bytes()).hexdigest() if file.is_file() else ""
    return {"version": version("rattish"), "project": digest if Path(root).is_dir() else None}


class Open(Struct):
    run_id: str
    root: Path
    folder: Path
    secrets: dict[str, str]  # to mask messages before they are shortened


class Start(Struct):
    number: int
    node: Node
    config: Any
    locals: dict[str, Json]
    key: str
    activation_id: str
    attempt: int


class Cancel(Struct):
    number: int


class Sweep(Struct):
    """End the commands that a lost worker left on this machine. Answered by `Ended`."""

    number: int


class Close(Struct):
    """The host answers by ending the connection, once its Python workers have exited."""


class Receipt(Struct):
    """The host sends one after every so much output, and the caller sends it back."""


class Printed(Struct):
    number: int
    channel: Channel
    text: str


class Noticed(Struct):
    number: int
    text: str


class Ended(Struct):
    """Nothing of the job is running any more."""

    number: int
    output: Json = None
    failure: Failure | None = None


type Message = Open | Start | Cancel | Sweep | Close | Receipt | Printed | Noticed | Ended


class Wire:
    """A connection that keeps messages in order, and sends those that are waiting together."""

    def __init__(self, comm: Comm) -> None:
        self._comm = comm
        self._outbox: list[Message] = []
        self._sending: asyncio.Task[None] | None = None

    def send(self, message: Message) -> None:
        self._outbox.append(message)
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._flush())

    async def _flush(self) -> None:
        with suppress(CommClosedError):
            while self._outbox:
                batch, self._outbox = self._outbox, []
                await self._comm.write(pickle.dumps(batch))

    async def __aiter__(self) -> AsyncIterator[Message]:
        """Ends when the connection does."""
        with suppress(CommClosedError):
            while True:
                for message in pickle.loads(await self._comm.read()):
                    yield message

    def cut(self) -> None:
        self._comm.abort()
