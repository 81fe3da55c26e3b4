"""A run's SQLite file: its tables, its version, and what its failures mean to the user.

`records` has no index, so that a commit writes one page. A resume builds the index it needs, as `temp.past`.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

from rattish_runtime.outcomes import Refusal

FORMAT: Final = 1
FILE_NAME: Final = "journal.sqlite"

_TABLES: Final = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
-- status: success, skipped, failure, or routed (a failure under allow-fail).
CREATE TABLE records (stamp INTEGER PRIMARY KEY, key, path, status, started, ended, attempts, has_log, outcome);
CREATE TABLE versions (id INTEGER PRIMARY KEY, series, base, difference);
CREATE TABLE logs (id INTEGER PRIMARY KEY, stamp, key, channel, left_out, text);
CREATE TABLE loops (key PRIMARY KEY, tolerate, total) WITHOUT ROWID;
-- status: success, skipped, dropped, failure, retry (a failure that a resume has reopened), or pending.
CREATE TABLE items (loop, number, name, status, failure, PRIMARY KEY (loop, number)) WITHOUT ROWID;
CREATE TABLE readings (loop PRIMARY KEY, reading) WITHOUT ROWID;
CREATE TABLE chunks (loop, number, entries, PRIMARY KEY (loop, number));
CREATE TABLE clocks (loop PRIMARY KEY, stamp, seconds, opened) WITHOUT ROWID;
CREATE TABLE remakes (key PRIMARY KEY, how) WITHOUT ROWID;
CREATE TABLE scripts (path, file, digest, PRIMARY KEY (path, file)) WITHOUT ROWID;
CREATE TABLE traces (trace PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE resumes (started, last_stamp, last_log);
CREATE TABLE notices (text PRIMARY KEY) WITHOUT ROWID;
"""

type Parameters = Sequence[Any] | dict[str, Any]


def _address(file: Path) -> str:
    """Opening it never creates the file. `Path.as_uri` would import all of `urllib.request`."""
    return f"file://{quote(os.fsencode(file))}?mode=rw"


class Database:
    """A connection whose failures are `Refusal`s. Outside `transaction`, each statement commits."""

    _is_unborn = False  # there is no run to resume yet

    def __init__(self, address: str, folder: Path) -> None:
        self.folder = folder
        try:
            self._connection = sqlite3.connect(address, uri=True, autocommit=True, check_same_thread=False)
        except sqlite3.DatabaseError as error:
            raise self._refusal(error) from error
        self.define = self._connection.create_function

    @classmethod
    def create(cls, folder: Path, facts: dict[str, Any]) -> Database:
        file = folder / FILE_NAME
        file.touch(0o600)
        database = cls(_address(file), folder)
        database._is_unborn = True
        with database._closed_on_error():
            # Until the first record there is nothing to lose, so nothing waits for the disk.
            database.script("PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL")
            with database.transaction():
                database.script(_TABLES)
                database.many("INSERT INTO facts VALUES (?, ?)", facts.items())
            database._tune()
        database._is_unborn = False
        return database

    @classmethod
    def open(cls, folder: Path) -> Database:
        return cls._connect(_address(folder / FILE_NAME), folder)

    @classmethod
    def open_to_look(cls, folder: Path) -> Database:
        """Also on a full disk, where SQLite has no room for the index that even a reader needs."""
        try:
            return cls.open(folder)
        except Refusal as refusal:
            log = folder / f"{FILE_NAME}-wal"
            if refusal.code != "RATTISH_JOURNAL_UNAVAILABLE" or (log.exists() and log.stat().st_size):
                raise
            # With an empty log, the main file holds everything.
            return cls._connect(_address(folder / FILE_NAME) + "&immutable=1", folder)

    @classmethod
    def _connect(cls, address: str, folder: Path) -> Database:
        database = cls(address, folder)
        with database._closed_on_error():
            found = database.value("PRAGMA user_version")
            if found != FORMAT:
                cause = f"has journal format {found}, and this Rattish reads {FORMAT}" if found else "never began"
                raise Refusal(f"Run {folder.name} {cause}.", "RATTISH_JOURNAL_UNREADABLE")
            database._tune()
        return database

    @classmethod
    def scratch(cls, folder: Path) -> Database:
        """A nameless database that spills to disk, for work that mustn't grow in memory."""
        return cls("", folder)

    def _tune(self) -> None:
        # NORMAL survives the death of any process. A power cut can lose the last commits, but never tears one.
        self.script("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 2000; PRAGMA temp_store = FILE")
        # In KiB. Pages are mostly read once and in order, so a bigger cache would only take memory.
        self.script("PRAGMA cache_size = -512; PRAGMA temp.cache_size = -512")

    def run(self, statement: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        try:
            return self._connection.execute(statement, parameters)
        except (sqlite3.DatabaseError, OverflowError) as error:
            raise self._refusal(error) from error

    def many(self, statement: str, rows: Iterable[Parameters]) -> None:
        try:
            self._connection.executemany(statement, rows)
        except (sqlite3.DatabaseError, OverflowError) as error:
            raise self._refusal(error) from error

    def script(self, statements: str) -> None:
        try:
            self._connection.executescript(statements)
        except sqlite3.DatabaseError as error:
            raise self._refusal(error) from error

    def rows(self, query: str, parameters: Parameters = ()) -> Iterator[Any]:
        try:
            yield from self._connection.execute(query, parameters)
        except sqlite3.DatabaseError as error:
            raise self._refusal(error) from error

    def row(self, query: str, parameters: Parameters = ()) -> Any:
        return self.run(query, parameters).fetchone()

    def value(self, query: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or `None`."""
        row = self.row(query, parameters)
        return row and row[0]

    def fact(self, name: str) -> Any:
        return self.value("SELECT value FROM facts WHERE name = ?", (name,))

    def set_fact(self, name: str, value: Any) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", (name, value))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Never held across an `await`, since the records of other branches would wait in it."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _refusal(self, error: Exception) -> Refusal:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Refusal(f"The journal in {self.folder} is damaged: {error}.", "RATTISH_JOURNAL_UNREADABLE")
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            cause = "the disk is full" if code == sqlite3.SQLITE_FULL else "the disk is full or failing"
            remedy = f" What it holds is safe. Make room, then: rattish resume {self.folder.name}"
            remedy = " Make room, and try again." if self._is_unborn else remedy
        else:
            cause, remedy = str(error), ""
        return Refusal(f"Can't use the journal in {self.folder}: {cause}.{remedy}", "RATTISH_JOURNAL_UNAVAILABLE", 1)
