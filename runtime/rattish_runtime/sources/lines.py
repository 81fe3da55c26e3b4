"""The `lines` source. A regular file is finite; a pipe or a command is a stream, read only when a line is wanted."""

import asyncio
import os
import stat
from collections.abc import Callable, Iterator

from rattish_compiler.contracts.sources import LinesSource
from rattish_compiler.text_lines import LineDecoder
from rattish_runtime.files.reading import CHUNK, naming, read_lines, require_file
from rattish_runtime.items import Gap, Listing, Row, Stream
from rattish_runtime.job import Job, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.listings import Spool
from rattish_runtime.steps import run_steps


async def open_lines(config: LinesSource, job: Job) -> Listing | Stream:
    with naming(config.path or "The command's output"):
        decoder = LineDecoder(config.encoding)
    if config.command is not None:
        from rattish_runtime.sources.command_lines import open_command

        return await open_command(config.command, decoder, job)
    if config.path is None:
        raise NodeError("configuration", "A `lines` source needs a `path` or a `command`.")
    if config.path == "-":
        return LineStream(os.dup(0), decoder, "Standard input")
    path = resolve_path(job.site.root, config.path)
    if path.is_fifo() or path.is_char_device():
        return LineStream(os.open(path, os.O_RDONLY | os.O_NONBLOCK), decoder, config.path)
    require_file(path)
    with naming(config.path):
        return await run_steps(Spool(job.site.folder).fill(map(_row, read_lines(path, config.encoding))))


def _row(line: str) -> Row | None:
    return None if line.isspace() else {"line": line.rstrip("\r\n")}


class LineStream:
    """The lines that come through a descriptor, which it owns."""

    def __init__(self, descriptor: int, decoder: LineDecoder, name: str) -> None:
        self._descriptor: int | None = descriptor
        self._decoder = decoder
        self._name = name
        self._lines: Iterator[str] = iter(())
        self._failure: NodeError | None = None
        self._loop = asyncio.get_running_loop()
        self._wake: Callable[[], None] | None = None

    def take(self, wake: Callable[[], None]) -> Row | Gap:
        with naming(self._name):
            for line in self._lines:
                if row := _row(line):
                    return row
        if self._failure:
            raise self._failure
        if self._descriptor is None:
            return Gap.END
        if self._wake is None:
            self._await_bytes(self._descriptor)
        self._wake = wake
        return Gap.WAIT

    def _await_bytes(self, descriptor: int) -> None:
        # Standard input is shared with other programs, so it stays blocking and is read only when it is ready.
        mode = os.fstat(descriptor).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor):
            self._loop.add_reader(descriptor, self._read)
        else:
            self._loop.call_soon(self._read)

    def _read(self) -> None:
        if self._descriptor is None or self._wake is None:
            return
        try:
            chunk = os.read(self._descriptor, CHUNK)
        except BlockingIOError:
            return
        except OSError as error:
            self._failure = NodeError("filesystem", f"{self._name} can't be read: {error.strerror}.")
            self.close()
        else:
            self._loop.remove_reader(self._descriptor)
            self._lines = self._decoder.feed(chunk)
            if not chunk:
                self.close()
        wake, self._wake = self._wake, None
        wake()

    def close(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None
