"""One running process, watched by the event loop with no thread or signal handler."""

import asyncio
import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from time import sleep

type Sink = Callable[[bytes], None]  # given what arrives, and then `b""`

CHUNK = 16 * os.sysconf("SC_PAGESIZE")  # all that a pipe holds
_MOMENT_MS = 3
_NAP = 0.000001  # the system rounds it up, to some 50 µs
_NAPS = 4
_SLOWEST_POLL = 0.02
_open_process: Callable[[int], int] | None = getattr(os, "pidfd_open", None)


class Child:
    """The leader of a session. It has ended once its pipes are closed and it has exited.

    Invariant: it is reaped last, so that its id can't be given to a stranger while we may still signal it.
    """

    def __init__(self, pid: int, sinks: dict[int, Sink], on_end: Callable[[Child], None]) -> None:
        self.pid = pid
        self.status: int | None = None  # negative for a signal
        self._loop = asyncio.get_running_loop()
        self._sinks = sinks
        self._on_end = on_end
        self._waiters: list[asyncio.Future[None]] = []
        self._error: Exception | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._is_stopping = False
        self._input: int | None = None
        self._exit_watch: int | None = None
        self._exit_poll: asyncio.TimerHandle | None = None
        self._is_watched = False
        self.stdout = next(iter(sinks))

    def watch(self, *, at_once: bool) -> None:
        """Take its output from now on.

        `at_once` holds up the event loop for a moment, to wait for the pipes to close. A command that ends in that time
        is spared three turns of the loop, and being interrupted at each write.
        """
        if at_once:
            for descriptor in list(self._sinks):
                closing = select.poll()
                closing.register(descriptor, select.POLLHUP)
                if not closing.poll(_MOMENT_MS):
                    break
                while descriptor in self._sinks:
                    self._read(descriptor)
        self._is_watched = True
        for descriptor in self._sinks:
            self._loop.add_reader(descriptor, self._read, descriptor)

    def feed(self, descriptor: int, data: bytes) -> None:
        """Write `data` as fast as the process takes it, and then close the descriptor."""
        os.set_blocking(descriptor, False)
        self._input = descriptor
        self._write(descriptor, memoryview(data))

    def pause(self) -> None:
        """Leave standard output unread, which holds the process back once the pipe is full."""
        if self.stdout in self._sinks:
            self._loop.remove_reader(self.stdout)

    def resume(self) -> None:
        if self.stdout in self._sinks:
            self._loop.add_reader(self.stdout, self._read, self.stdout)

    async def wait(self) -> int:
        """The exit status. If this is cancelled, the process is stopped first."""
        try:
            if self.status is None and not self._error:
                self._waiters.append(waiter := self._loop.create_future())
                await waiter
            self.raise_if_unheard()
        except BaseException:
            await self.stop()
            raise
        assert self.status is not None
        return self.status

    def raise_if_unheard(self) -> None:
        """Raise what went wrong while its output or its status was being taken."""
        if error := self._error:
            self._error = None
            raise error

    async def stop(self) -> None:
        """End the whole session. Its output is still read meanwhile, so that it can clean up and say so."""
        if self.status is None:
            if self._stopping is None:
                self._is_stopping = True
                self._stopping = self._loop.create_task(self._stop())
            await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        try:
            from rattish_runtime.processes.ending import end_session

            await end_session(self.pid)
        finally:
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
            for descriptor in list(self._sinks):
                self._drain(descriptor)
            self._stop_watching()
            self._is_stopping = False
            if not self._reap():
                self._end(-signal.SIGKILL)

    def _read(self, descriptor: int) -> None:
        data = os.read(descriptor, CHUNK)
        self._deliver(descriptor, data)
        if not data and not self._sinks and not self._reap_if_exiting():
            self._watch_exit()

    def _drain(self, descriptor: int) -> None:
        """Take what is left and close the pipe, which a process that escaped may hold open for ever."""
        os.set_blocking(descriptor, False)
        with suppress(BlockingIOError):
            if data := os.read(descriptor, CHUNK):
                self._deliver(descriptor, data)
        self._deliver(descriptor, b"")

    def _deliver(self, descriptor: int, data: bytes) -> None:
        sink = self._sinks[descriptor]
        if not data:
            del self._sinks[descriptor]
            if self._is_watched:
                self._loop.remove_reader(descriptor)
            os.close(descriptor)
        try:
            sink(data)
        except Exception as error:
            # Such as a full disk under the log. The event loop would only print it.
            self._error = self._error or error
            self._wake()

    def _write(self, descriptor: int, data: memoryview) -> None:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            data = data[:0]
        if data:
            self._loop.add_writer(descriptor, self._write, descriptor, data)
        else:
            self._close_input()

    def _close_input(self) -> None:
        if self._input is not None:
            self._loop.remove_writer(self._input)
            os.close(self._input)
            self._input = None

    def _watch_exit(self) -> None:
        """Only now, so that a running process costs no third descriptor."""
        if _open_process:
            with suppress(OSError):
                self._exit_watch = _open_process(self.pid)
                self._loop.add_reader(self._exit_watch, self._notice_exit)
                return
        self._poll_exit(self._loop.time())

    def _notice_exit(self) -> None:
        self._stop_watching()
        self._poll_exit(self._loop.time())

    def _poll_exit(self, since: float) -> None:
        if not self._reap():
            pause = min((self._loop.time() - since) / 8, _SLOWEST_POLL)
            self._exit_poll = self._loop.call_later(pause, self._poll_exit, since)

    def _reap_if_exiting(self) -> bool:
        """Its pipes usually close an instant before it can be reaped, and the loop's shortest sleep is far longer."""
        for _ in range(_NAPS):
            if self._reap():
                return True
            # It may need our core to finish on, and yielding doesn't hand that to another session.
            sleep(_NAP)
        return self._reap()

    def _stop_watching(self) -> None:
        if self._exit_watch is not None:
            self._loop.remove_reader(self._exit_watch)
            os.close(self._exit_watch)
            self._exit_watch = None
        if self._exit_poll:
            self._exit_poll.cancel()

    def _reap(self) -> bool:
        """Whether there is no need to ask again."""
        if self._is_stopping:
            return True
        try:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
        except ChildProcessError:
            self._error = ChildProcessError("A process's exit status was lost, since this program ignores SIGCHLD")
            pid, status = self.pid, 0
        if pid:
            self._end(os.waitstatus_to_exitcode(status))
        return bool(pid)

    def _end(self, status: int) -> None:
        self.status = status
        self._close_input()
        self._wake()
        self._on_end(self)

    def _wake(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)
