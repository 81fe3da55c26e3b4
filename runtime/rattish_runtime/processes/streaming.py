"""A command whose output is read only as fast as it is used."""

import asyncio
from collections.abc import AsyncGenerator

from rattish_compiler.shell.plan import Script
from rattish_runtime.job import Job
from rattish_runtime.processes.child import Child
from rattish_runtime.processes.commands import start_command
from rattish_runtime.processes.results import Streams


async def stream_command(script: Script, job: Job) -> AsyncGenerator[bytes]:
    """The pieces of standard output, none empty. After the last, raises `NodeError` if the command failed.

    Closing or cancelling the generator stops the command, and so does the end of the run.
    """
    pieces: asyncio.Queue[bytes] = asyncio.Queue()
    child: Child | None = None

    def arrive(data: bytes) -> None:
        pieces.put_nowait(data)
        if child:
            child.pause()

    streams = Streams(job)
    child = await start_command(script, job, arrive, streams.stderr)
    try:
        while data := await pieces.get():
            yield data
            child.resume()
        if status := await child.wait():
            raise streams.failure(status)
    finally:
        await child.stop()
