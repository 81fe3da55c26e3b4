"""A file that lists the sessions a runner has open, so that they can be found if it is killed.

Invariant: a place is written before its process starts, and cleared after it has ended. The file is locked for as long
as its runner lives. It needs no `fsync`: when the machine goes down, so do the processes.
"""

import errno
import fcntl
import mmap
import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

# The variables whose values tell a process, and what it has started, from a stranger with the same id.
ACTIVATION_VARIABLE = "RATTISH_ACTIVATION_ID"
WORKER_VARIABLE = "RATTISH_WORKER_ID"

_FORMAT = 1
_PLACE = struct.Struct("<qd112s")
_EMPTY = bytes(_PLACE.size)
_PLACES_AT_ONCE = 32


class Entry(Struct, frozen=True):
    session: int  # 0 while it is being started
    started: float
    marker: str


def _prefix() -> str:
    return f"sessions-{_FORMAT}-{os.uname().nodename}+"


class Roster:
    def __init__(self, folder: Path) -> None:
        self._path = folder / (_prefix() + os.urandom(6).hex())
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._places: mmap.mmap | None = None  # mapped, which spares each command three system calls
        self._free: list[int] = []

    def reserve(self, marker: str) -> int:
        if not self._free:
            self._grow()
        place = self._free.pop()
        self.enter(place, 0, marker)
        return place

    def _grow(self) -> None:
        size = len(self._places) if self._places else 0
        # Written, so that a full disk is an error now, and not a signal later.
        added = os.pwrite(self._file, _EMPTY * _PLACES_AT_ONCE, size) // _PLACE.size * _PLACE.size
        if not added:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._path)
        self._places = mmap.mmap(self._file, size + added, trackfd=False)
        self._free += range(size, size + added, _PLACE.size)

    def enter(self, place: int, session: int, marker: str) -> None:
        assert self._places is not None
        _PLACE.pack_into(self._places, place, session, time.time(), marker.encode())

    def clear(self, place: int) -> None:
        self._free.append(place)
        assert self._places is not None
        self._places[place : place + _PLACE.size] = _EMPTY

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._places = None
        os.close(self._file)


def abandoned_rosters(folder: Path) -> Iterator[tuple[Path, list[Entry]]]:
    """Those that runners on this machine left behind when they died."""
    for path in folder.glob("sessions-*"):
        if not path.name.startswith(_prefix()):
            continue
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                content = file.read()
        except BlockingIOError, FileNotFoundError:
            continue
        # An empty one may belong to a runner that is about to lock it.
        if whole := content[: len(content) - len(content) % _PLACE.size]:
            places = (place for place in _PLACE.iter_unpack(whole) if place[1])
            yield path, [Entry(session, started, marker.rstrip(b"\0").decode()) for session, started, marker in places]
