"""The `lines` source. A regular file is finite; a pipe or a command is a stream, read only as lines are wanted."""

import asyncio
import os
import stat
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from rattish_compiler.contracts.sources import LinesSource
from rattish_compiler.text_lines import LineDecoder
from rattish_runtime.files.reading import CHUNK, naming, read_lines, require_file
from rattish_runtime.items import Gap, Listing, Row, Stream
from rattish_runtime.job import Job, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.listings import Spool
from rattish_runtime.steps import Steps, run_steps


async def open_lines(config: LinesSource, job: Job) -> Listing | Stream:
    name = {None: "The command's output", "-": "Standard input"}.get(config.path) or str(config.path)
    with naming(name):
        decoder = LineDecoder(config.encoding)
    to_row = _row if config.command else _noting_padding(name, job.notice)
    streams = await job.site.shared(LineStream, _open_streams)
    if config.command is not None:
        from rattish_runtime.processes.streaming import stream_command

        chunks = stream_command(config.command, job)
    elif config.path is None:
        raise NodeError("configuration", "A `lines` source needs a `path` or a `command`.")
    elif config.path == "-":
        chunks = _chunks_of(os.dup(0))
    elif (path := resolve_path(job.site.root, config.path)).is_fifo() or path.is_char_device():
        chunks = _chunks_of(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    else:
        return await run_steps(read_file_lines(config, job.site.root, job.site.folder, job.notice))
    return LineStream(chunks, decoder, to_row, name, streams)


def read_file_lines(config: LinesSource, root: Path, spool: Path, tell: Callable[[str], None]) -> Steps[Listing]:
    assert config.path is not None
    require_file(path := resolve_path(root, config.path))
    with naming(config.path):
        to_row = _noting_padding(config.path, tell)
        return (yield from Spool(spool).fill(map(to_row, read_lines(path, config.encoding))))


def _row(line: str) -> Row | None:
    return None if line.isspace() else {"line": line.rstrip("\r\n")}


def _noting_padding(name: str, tell: Callable[[str], None]) -> Callable[[str], Row | None]:
    """Spaces at the end of a line may be a slip, or the end of a file's name."""
    has_told = False

    def to_row(line: str) -> Row | None:
        nonlocal has_told
        if (row := _row(line)) and not has_told and row["line"][-1].isspace():
            has_told = True
            tell(f"{name} has lines that end in spaces, which are kept. `trim` removes them.")
        return row

    return to_row


async def _chunks_of(descriptor: int) -> AsyncGenerator[bytes]:
    """Standard input is shared with other programs, so it stays blocking and is read only when it is ready."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    try:
        mode = os.fstat(descriptor).st_mode
        can_wait = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)
        while True:
            if can_wait:
                loop.add_reader(descriptor, ready.set)
                await ready.wait()
                loop.remove_reader(descriptor)
                ready.clear()
            if not (chunk := os.read(descriptor, CHUNK)):
                return
            yield chunk
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)


@asynccontextmanager
async def _open_streams() -> AsyncIterator[set[LineStream]]:
    """A stream is closed without waiting, so the run waits at its end until each has stopped its command."""
    streams: set[LineStream] = set()
    yield streams
    if streams:
        for stream in streams:
            stream.close()
        await asyncio.wait([stream.reader for stream in streams])


class LineStream:
    def __init__(
        self,
        chunks: AsyncGenerator[bytes],
        decoder: LineDecoder,
        to_row: Callable[[str], Row | None],
        name: str,
        streams: set[LineStream],
    ) -> None:
        self._decoder = decoder
        self._to_row = to_row
        self._name = name
        self._lines: Iterator[str] = iter(())
        self._ending: Gap | Exception = Gap.WAIT
        self._wanted = asyncio.Event()
        self._wake: Callable[[], None] | None = None
        # Eager, so that whatever `chunks` holds is already in its care if the stream is closed at once.
        self.reader = asyncio.Task(self._read(chunks), loop=asyncio.get_running_loop(), eager_start=True)
        streams.add(self)
        self.reader.add_done_callback(lambda _: streams.discard(self))

    def take(self, wake: Callable[[], None]) -> Row | Gap:
        with naming(self._name):
            for line in self._lines:
                if row := self._to_row(line):
                    return row
        if isinstance(self._ending, Exception):
            raise self._ending
        self._wake = wake
        self._wanted.set()
        return self._ending

    async def _read(self, chunks: AsyncGenerator[bytes]) -> None:
        try:
            async with aclosing(chunks):
                async for chunk in chunks:
                    self._lines = self._decoder.feed(chunk)
                    self._wanted.clear()
                    self._announce()
                    await self._wanted.wait()
            # Not after a failure, when an unfinished last line may be only part of one.
            self._lines, self._ending = self._decoder.feed(b""), Gap.END
        except OSError as error:
            self._ending = NodeError("filesystem", f"{self._name} can't be read: {error.strerror}.")
        except Exception as error:
            self._ending = error
        self._announce()

    def _announce(self) -> None:
        wake, self._wake = self._wake, None
        if wake:
            wake()

    def close(self) -> None:
        self._wake = None
        if not self.reader.cancelling():
            self.reader.cancel()
