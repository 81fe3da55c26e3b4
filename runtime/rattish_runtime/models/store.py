"""Remembered turns and cached answers. SQLite, since several runs may use one file at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, closing, contextmanager
from pathlib import Path
from time import time
from typing import Any, Final

from rattish_runtime.outcomes import NodeError

# In the file's name, so that two formats never meet.
FILE_NAME: Final = "models-1.sqlite"
_REMEMBERED_EXCHANGES: Final = 20
_TABLES: Final = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS exchanges (thread TEXT, activation TEXT, prompt TEXT, answer TEXT);
    CREATE INDEX IF NOT EXISTS exchanges_by_thread ON exchanges (thread);
    CREATE TABLE IF NOT EXISTS answers (request TEXT PRIMARY KEY, stored REAL, expires REAL, answer TEXT);
"""


class Store(AbstractAsyncContextManager["Store"]):
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        with self._reporting():
            self._database = sqlite3.connect(self._path, timeout=30)
            self._database.executescript(_TABLES)
        self._execute("DELETE FROM answers WHERE expires < ?", time())

    async def __aexit__(self, *exception: object) -> None:
        self._database.close()

    def recall(self, thread: str, activation: str) -> list[tuple[str, str]]:
        """The thread's prompts and answers, oldest first. A node that is redone doesn't see its own earlier try."""
        query = "SELECT prompt, answer FROM exchanges WHERE thread = ? AND activation != ? ORDER BY rowid"
        return self._execute(query, thread, activation)

    def remember(self, thread: str, activation: str, prompt: str, answer: str) -> None:
        self._execute("DELETE FROM exchanges WHERE thread = ? AND activation = ?", thread, activation)
        self._execute("INSERT INTO exchanges VALUES (?, ?, ?, ?)", thread, activation, prompt, answer)
        older = "SELECT rowid FROM exchanges WHERE thread = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        self._execute(f"DELETE FROM exchanges WHERE rowid IN ({older})", thread, _REMEMBERED_EXCHANGES)

    def cached(self, request: str, max_age: float) -> str | None:
        query = "SELECT answer FROM answers WHERE request = ? AND stored > ? AND expires > ?"
        rows = self._execute(query, request, time() - max_age, time())
        return str(rows[0][0]) if rows else None

    def cache(self, request: str, answer: str, lifetime: float) -> None:
        self._execute("REPLACE INTO answers VALUES (?, ?, ?, ?)", request, time(), time() + lifetime, answer)

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._reporting(), self._database, closing(self._database.execute(statement, values)) as rows:
            return rows.fetchall()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            message = f"The models' memory and cache in {self._path} can't be used: {error}."
            raise NodeError("filesystem", f"{message} If the file is damaged, delete it.") from None
