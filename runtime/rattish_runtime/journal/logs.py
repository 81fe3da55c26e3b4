"""Reading what the nodes of a run printed.

A quick command's output is stored only in its outcome, and anything else in `logs`. The two are merged by stamp.
"""

import time
from collections.abc import Iterator
from difflib import get_close_matches
from heapq import merge
from typing import Any, Final

from msgspec import Struct

from rattish_runtime.journal.codec import printable
from rattish_runtime.journal.keys import all_paths, path_of, scopes_around
from rattish_runtime.journal.lock import is_locked
from rattish_runtime.journal.view import RunView
from rattish_runtime.outcomes import Refusal

_PAGE: Final = 100  # rows a query. An open query would keep a live run's write-ahead log from being reused
_POLL_SECONDS: Final = 0.2


class LogEntry(Struct, frozen=True):
    key: str
    channel: str  # stdout, stderr, or note for Rattish's own words
    text: str
    left_out: int = 0  # characters before this, of output that was too long to keep


class LogFilter(Struct, frozen=True):
    node: str | None = None  # an id or a path; a loop's takes in its body
    item: str | None = None  # an index, a key, or part of a name
    failed: bool = False
    keys: frozenset[str] | None = None


class LogReader:
    """Each `read` goes on from where the last one ended."""

    def __init__(self, view: RunView, wanted: LogFilter) -> None:
        self._view = view
        self._database = view.database
        self._wanted = wanted
        self._paths = self._find_node(wanted.node.lower()) if wanted.node else None
        self._items: set[str] = set()
        self._last_log = 0
        self._last_record = 0

    def follow(self) -> Iterator[LogEntry | None]:
        """Until the runner has gone. `None` comes before each wait."""
        while is_locked(self._view.info.folder):
            yield from self.read()
            yield None
            time.sleep(_POLL_SECONDS)
        yield from self.read()

    def read(self) -> Iterator[LogEntry]:
        if self._wanted.item is not None:
            self._items = self._find_items(self._wanted.item)
        if self._wanted.failed:
            entries = self._of_failures()
        else:
            entries = (entry for _, entry in merge(self._of_records(), self._of_logs(), key=lambda pair: pair[0]))
        return (entry for entry in entries if self._fits(entry.key))

    def _pages(self, query: str, after: int) -> Iterator[Any]:
        while rows := list(self._database.rows(f"{query} ORDER BY 1 LIMIT {_PAGE}", (after,))):
            yield from rows
            after = rows[-1][0]

    def _of_logs(self) -> Iterator[tuple[int, LogEntry]]:
        query = "SELECT id, stamp, key, channel, text, left_out FROM logs WHERE id > ?"
        for number, stamp, *fields in self._pages(query, self._last_log):
            self._last_log = number
            yield stamp, LogEntry(*fields)

    def _of_records(self) -> Iterator[tuple[int, LogEntry]]:
        query = "SELECT stamp, key, outcome FROM records WHERE stamp > ? AND has_log"
        for stamp, key, stored in self._pages(query, self._last_record):
            self._last_record = stamp
            if self._fits(key):
                output = self._view.outcome(stored).output
                for channel in ("stdout", "stderr"):
                    if text := output.get(channel):
                        yield stamp, LogEntry(key, channel, printable(text))

    def _of_failures(self) -> Iterator[LogEntry]:
        """What each failed run printed, in one piece, and without its tries before a resume."""
        query = """SELECT stamp, key, (SELECT ifnull(max(last_log), 0) FROM resumes WHERE last_stamp < stamp)
            FROM records WHERE stamp > ? AND status IN ('failure', 'routed')"""
        earlier: dict[str, int] = {}
        ids: dict[str, list[int]] = {}
        for stamp, key, last_log in self._pages(query, self._last_record):
            self._last_record = stamp
            if self._fits(key):
                ids[key], earlier[key] = [], last_log
        if ids:
            for number, key in self._database.rows("SELECT id, key FROM logs ORDER BY id"):
                if key in ids and number > earlier[key]:
                    ids[key].append(number)
        for numbers in ids.values():
            for number in numbers:
                if row := self._database.row("SELECT key, channel, text, left_out FROM logs WHERE id = ?", (number,)):
                    yield LogEntry(*row)

    def _fits(self, key: str) -> bool:
        if self._wanted.keys is not None and key not in self._wanted.keys:
            return False
        if self._paths is not None and path_of(key) not in self._paths:
            return False
        item = self._wanted.item
        return item is None or any(
            scope in self._items or scope == item or scope.endswith(f"[{item}]") for scope in scopes_around(key + "/")
        )

    def _find_node(self, name: str) -> set[str]:
        nodes = dict(all_paths(self._view.graph))
        if paths := {path for path in nodes if f"/{name}/" in f"/{path}/"}:
            return paths
        near = get_close_matches(name, {node.id for node in nodes.values()}, n=1)
        raise Refusal(f"The workflow has no node {name}." + (f" Is it {near[0]}?" if near else ""))

    def _find_items(self, name: str) -> set[str]:
        """Those with exactly this name, or else with this in their names."""
        if name.isdecimal():
            return set()
        query = "SELECT loop || '[' || number || ']' FROM items WHERE "
        for test in ("name = ?", "instr(name, ?)"):
            if found := {key for (key,) in self._database.rows(query + test, (printable(name),))}:
                return found
        return set()
