"""The output of one run of a node, on its way to the log.

The log keeps the start and the end of it, so a command that prints without end takes bounded room, and its latest
lines can still be read while it runs.
"""

from collections import deque
from itertools import groupby
from operator import itemgetter
from typing import Final

from rattish_runtime.journal.codec import printable
from rattish_runtime.journal.database import Database

HEAD: Final = 1024 * 1024  # characters
TAIL: Final = 64 * 1024


class Capture:
    """`channel` is `stdout`, `stderr`, or `note` for Rattish's own words."""

    __slots__ = (
        "_head_room",
        "_left_out",
        "_tail_rows",
        "attempts",
        "is_written",
        "pieces",
        "since",
        "size",
        "started",
    )

    def __init__(self, started: float, since: int) -> None:
        self.started = started
        self.since = since  # the latest stamp when it began
        self.attempts = 0
        self.pieces: list[tuple[str, str]] = []
        self.size = 0
        self.is_written = False
        self._head_room = HEAD
        self._left_out = 0  # before `pieces`
        self._tail_rows: deque[tuple[int, int, int]] | None = None  # id, length, and what was left out before it

    def add(self, channel: str, text: str) -> bool:
        """True if it is time to `write`."""
        self.pieces.append((channel, text))
        self.size += len(text)
        if self._head_room:
            return self.size >= self._head_room
        if self.size > 2 * TAIL:
            self._keep_tail()
        return False

    def write(self, database: Database, key: str, stamp: int) -> None:
        self.is_written = True
        head, self.pieces = _split(self.pieces, self._head_room)
        written = sum(len(text) for _, text in head)
        self._head_room -= written
        self.size -= written
        self._keep_tail()
        tail, self.pieces, self.size = self.pieces, [], 0
        statement = "INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?)"
        for channel, text in _joined(head):
            database.run(statement, (stamp, key, channel, 0, printable(text)))
        if not tail:
            return
        rows = self._tail_rows = self._tail_rows or deque()
        for channel, text in _joined(tail):
            row = database.run(statement, (stamp, key, channel, self._left_out, printable(text))).lastrowid
            rows.append((row or 0, len(text), self._left_out))
            self._left_out = 0
        kept = sum(length for _, length, _ in rows)
        while kept - rows[0][1] >= TAIL:
            row, length, left_out = rows.popleft()
            kept -= length
            rows[0] = (*rows[0][:2], rows[0][2] + length + left_out)
            database.run("DELETE FROM logs WHERE id = ?", (row,))
            database.run("UPDATE logs SET left_out = ? WHERE id = ?", (rows[0][2], rows[0][0]))

    def _keep_tail(self) -> None:
        if (excess := self.size - TAIL) > 0:
            _, self.pieces = _split(self.pieces, excess)
            self._left_out += excess
            self.size = TAIL


def _split(pieces: list[tuple[str, str]], length: int) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The first `length` characters, and the rest."""
    for number, (channel, text) in enumerate(pieces):
        if len(text) > length:
            first = [(channel, text[:length])] if length else []
            return pieces[:number] + first, [(channel, text[length:]), *pieces[number + 1 :]]
        length -= len(text)
    return pieces, []


def _joined(pieces: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(channel, "".join(text for _, text in run)) for channel, run in groupby(pieces, itemgetter(0))]
