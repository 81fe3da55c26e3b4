"""What a served workflow has on disk: its waiting events, the deliveries it has had, and the files it has seen.

Invariant: events are committed together with the id of their run, and with whatever keeps them from being raised
again. They leave the queue only when that run has a verdict.
"""

import asyncio
import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple

import msgspec

from rattish_compiler.values import Json
from rattish_runtime.home import private_folder
from rattish_runtime.journal.header import new_run_id
from rattish_runtime.journal.lock import Lock
from rattish_runtime.outcomes import Refusal

FORMAT: Final = 1
_DELIVERIES_KEPT: Final = 30 * 24 * 3600  # seconds

_TABLES: Final = f"""
BEGIN;
CREATE TABLE entries (position INTEGER PRIMARY KEY, run UNIQUE, events);
CREATE TABLE deliveries (id PRIMARY KEY, run, received) WITHOUT ROWID;
CREATE INDEX by_age ON deliveries (received);
CREATE TABLE watches (watch PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE files (watch, path, size, modified, inode, PRIMARY KEY (watch, path)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class FileState(NamedTuple):
    size: int
    modified: int  # nanoseconds
    inode: int


class EventQueue:
    """One process at a time holds the queue of a workflow file. Its failures are `Refusal`s."""

    def __init__(self, source: Path, capacity: int) -> None:
        self.trigger_id = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]
        self.capacity = capacity
        self.arrival = asyncio.Event()
        self._folder = private_folder("serving") / self.trigger_id
        self._folder.mkdir(mode=0o700, exist_ok=True)
        try:
            self._lock = Lock(self._folder)
        except Refusal:
            raise Refusal(f"{source} is served already, by another process.", "RATTISH_RUN_LOCKED") from None
        with self._reporting():
            self._database = sqlite3.connect(self._folder / "queue.sqlite")
            # FULL, since an acknowledged event must outlast a power cut too.
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            (found,) = self._database.execute("PRAGMA user_version").fetchone()
            if not found:
                self._database.executescript(_TABLES)
            elif found != FORMAT:
                raise Refusal(f"The queue in {self._folder} has format {found}, and this Rattish reads {FORMAT}.")

    def close(self) -> None:
        self._database.close()
        self._lock.release()

    def __len__(self) -> int:
        """The runs that are waiting or going."""
        with self._reporting():
            return int(self._database.execute("SELECT count(*) FROM entries").fetchone()[0])

    @property
    def is_full(self) -> bool:
        return len(self) >= self.capacity

    def oldest(self) -> tuple[str, list[Json]] | None:
        """The id of the next run, and its events."""
        with self._reporting():
            entry = self._database.execute("SELECT run, events FROM entries ORDER BY position LIMIT 1").fetchone()
        return entry and (entry[0], msgspec.json.decode(entry[1]))

    def remove(self, run_id: str) -> None:
        with self._reporting(), self._database:
            self._database.execute("DELETE FROM entries WHERE run = ?", (run_id,))

    def run_of_delivery(self, delivery: str) -> str | None:
        with self._reporting():
            found = self._database.execute("SELECT run FROM deliveries WHERE id = ?", (delivery,)).fetchone()
        return str(found[0]) if found else None

    def add_delivery(self, event: Json, delivery: str | None) -> str:
        """Returns the id of the event's run."""
        with self._reporting(), self._database:
            run_id, now = self._add([event]), time.time()
            self._database.execute("DELETE FROM deliveries WHERE received < ?", (now - _DELIVERIES_KEPT,))
            if delivery:
                self._database.execute("INSERT INTO deliveries VALUES (?, ?, ?)", (delivery, run_id, now))
        return run_id

    def known_files(self, watch: str) -> dict[str, FileState] | None:
        """`None` if this folder was never watched with this glob."""
        with self._reporting():
            if not self._database.execute("SELECT 1 FROM watches WHERE watch = ?", (watch,)).fetchone():
                return None
            rows = self._database.execute("SELECT path, size, modified, inode FROM files WHERE watch = ?", (watch,))
            return {path: FileState(*state) for path, *state in rows}

    def add_changes(self, watch: str, changes: Mapping[str, FileState | None], events: Sequence[Json]) -> None:
        """`None` is a file that has gone. With no events there is no run."""
        with self._reporting(), self._database:
            self._database.execute("INSERT OR IGNORE INTO watches VALUES (?)", (watch,))
            present = ((watch, path, *state) for path, state in changes.items() if state)
            self._database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", present)
            gone = ((watch, path) for path, state in changes.items() if not state)
            self._database.executemany("DELETE FROM files WHERE watch = ? AND path = ?", gone)
            if events:
                self._add(events)

    def _add(self, events: Sequence[Json]) -> str:
        run_id = new_run_id()
        self._database.execute("INSERT INTO entries VALUES (NULL, ?, ?)", (run_id, msgspec.json.encode(events)))
        self.arrival.set()
        return run_id

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            message = f"Can't use the queue of events in {self._folder}: {error}."
            raise Refusal(message, "RATTISH_JOURNAL_UNAVAILABLE", status=1) from error
