"""Ends sessions: first politely, then by force.

A session, and not just its first process group, because `timeout` and job control start groups of their own.
"""

import asyncio
import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import psutil

GRACE = 2.0
PAUSE = 0.01
# A process that belongs to another user, or is stuck in the kernel, may never go.
_PATIENCE = GRACE + 5.0


class Census:
    """The processes of this machine at one moment."""

    def __init__(self) -> None:
        self.session_of: dict[int, int] = {}
        self._members: dict[int, list[int]] = defaultdict(list)
        for pid in psutil.pids():
            with suppress(OSError):
                self.session_of[pid] = session = os.getsid(pid)
                self._members[session].append(pid)

    def living(self, session: int) -> list[int]:
        members = []
        for pid in self._members.get(session, ()):
            with suppress(psutil.Error):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    members.append(pid)
        return members

    @cached_property
    def offshoots(self) -> dict[int, list[int]]:
        """For each session, those that its members have started and are still the parents of."""
        found: dict[int, list[int]] = defaultdict(list)
        for session in self._members:
            with suppress(psutil.Error, KeyError):
                found[self.session_of[psutil.Process(session).ppid()]].append(session)
        return found


class Ending:
    """Give it a fresh census every so often, until it is over."""

    def __init__(self, sessions: Iterable[int]) -> None:
        self._sessions = set(sessions)
        self._asked_at: float | None = None
        self.remaining: list[int] = []

    def is_over(self, census: Census) -> bool:
        first = self._asked_at is None
        if self._asked_at is None:
            self._asked_at = time.monotonic()
        waited = time.monotonic() - self._asked_at
        if first or waited >= GRACE:
            pending = list(self._sessions)
            while pending:
                new = set(census.offshoots.get(pending.pop(), ())) - self._sessions
                self._sessions |= new
                pending += new
        living = {session: members for session in self._sessions if (members := census.living(session))}
        # An empty session's number may be given out again.
        self._sessions = set(living)
        self.remaining = [pid for members in living.values() for pid in members]
        if first:
            self._signal(signal.SIGTERM, signal.SIGCONT)
        elif waited >= GRACE:
            self._signal(signal.SIGKILL)
        return not living or waited > _PATIENCE

    def _signal(self, *numbers: int) -> None:
        groups = set()
        for pid in self.remaining:
            with suppress(OSError):
                groups.add(os.getpgid(pid))
        for group in groups:
            for number in numbers:
                with suppress(OSError):
                    os.killpg(group, number)


_next_census: dict[asyncio.AbstractEventLoop, asyncio.Task[Census]] = {}


async def _take_census() -> Census:
    try:
        await asyncio.sleep(PAUSE)
        return Census()
    finally:
        del _next_census[asyncio.get_running_loop()]


async def end_session(session: int) -> None:
    """Hundreds may be ending at once, so they share each census."""
    loop = asyncio.get_running_loop()
    ending = Ending([session])
    while True:
        if loop not in _next_census:
            _next_census[loop] = loop.create_task(_take_census())
        if ending.is_over(await asyncio.shield(_next_census[loop])):
            return
