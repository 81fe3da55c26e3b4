"""Starts the processes of one run, and sees that none outlasts it."""

import asyncio
import errno
import os
import shutil
from collections import deque
from functools import cached_property
from typing import Self

from rattish_runtime.job import Site
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.child import Child, Sink
from rattish_runtime.processes.roster import Roster
from rattish_runtime.processes.spawning import Descriptors, Launch, close_all, spawn


async def launcher_of(site: Site) -> Launcher:
    return await site.shared(Launcher, lambda: Launcher(site))


def find_program(name: str, path: str | None) -> str | None:
    found = shutil.which(name, path=path)
    return os.path.abspath(found) if found else None


def missing_bash() -> NodeError:
    return NodeError(
        "configuration", "There is no `bash` on the PATH. Install it.", "RATTISH_RUNTIME_SHELL_UNAVAILABLE"
    )


class Launcher:
    def __init__(self, site: Site) -> None:
        self.folder = str(site.root)
        # Encoded once, since that takes longer than the rest of our work for a command.
        self.environment = {
            name: os.fsencode(f"{name}={value}") for name, value in (os.environ | {"PWD": self.folder}).items()
        }
        self.descriptors = Descriptors()
        self._roster = Roster(site.folder)
        self._nothing = os.open(os.devnull, os.O_RDONLY)
        self._places: dict[Child, int] = {}
        self._commands: set[Child] = set()  # the children that will end by themselves
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(child.stop() for child in list(self._places)))
        os.close(self._nothing)
        self._roster.close()

    @cached_property
    def bash(self) -> bytes:
        if found := find_program("bash", None):
            return os.fsencode(found)
        raise missing_bash()

    async def start(
        self, launch: Launch, marker: str, stdout: Sink, stderr: Sink, stdin: bytes = b"", *, is_alone: bool = False
    ) -> Child:
        """Start a command. If the system has no room for it, wait until another has ended.

        One that `is_alone` in the run may have ended when this returns.
        """
        try:
            while True:
                try:
                    child = self._spawn(launch, marker, stdout, stderr, stdin)
                except OSError as error:
                    if error.errno not in (errno.EMFILE, errno.ENFILE, errno.EAGAIN) or not self._commands:
                        raise
                else:
                    self._commands.add(child)
                    child.watch(at_once=is_alone and not stdin)
                    return child
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
        except BaseException:
            self._call_next()
            raise

    def start_now(self, launch: Launch, marker: str, stdout: Sink, stderr: Sink) -> Child:
        child = self._spawn(launch, marker, stdout, stderr, b"")
        child.watch(at_once=False)
        return child

    def _spawn(self, launch: Launch, marker: str, stdout: Sink, stderr: Sink, stdin: bytes) -> Child:
        """`marker` is the value of one of the roster's variables in the process's environment."""
        place = self._roster.reserve(marker)
        ours: list[int] = []
        theirs: list[int] = []
        try:
            for _ in "stdout", "stderr":
                reading, writing = os.pipe()
                theirs.append(writing)
                ours.append(self.descriptors.keep(reading))
            if stdin:
                reading, writing = os.pipe()
                theirs.append(reading)
                ours.append(self.descriptors.keep(writing))
            pid = spawn(launch, theirs[2] if stdin else self._nothing, theirs[0], theirs[1])
        except BaseException:
            close_all(ours)
            self._roster.clear(place)
            raise
        finally:
            close_all(theirs)
        child = Child(pid, {ours[0]: stdout, ours[1]: stderr}, self._forget)
        self._places[child] = place
        if stdin:
            child.feed(ours[2], stdin)
        self._roster.enter(place, pid, marker)
        return child

    def _forget(self, child: Child) -> None:
        self._commands.discard(child)
        self._call_next()
        self._roster.clear(self._places.pop(child))

    def _call_next(self) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return
