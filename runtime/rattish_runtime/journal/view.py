"""A read-only view of a run, finished or still going. Secrets read as the mask."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any, Self

from msgspec import Struct

from rattish_compiler.graph import Graph
from rattish_compiler.values import Json
from rattish_runtime.items import Row
from rattish_runtime.journal.catalog import RunInfo, read_info
from rattish_runtime.journal.codec import Codec, decode, decode_as
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.header import Header
from rattish_runtime.journal.keys import all_paths, container_of, node_at, path_of, scope_of, scopes_around, split_item
from rattish_runtime.journal.versions import Versions
from rattish_runtime.outcomes import Failure, Outcome
from rattish_runtime.secrets import Secrets


class NodeCounts(Struct):
    path: str
    type: str
    succeeded: int = 0
    failed: int = 0
    allowed: int = 0  # failures that `allow-fail` routed
    skipped: int = 0
    seconds: float = 0.0  # of all its runs together


class LoopCounts(Struct):
    """Of all the runs of one loop."""

    path: str
    total: int | None = None
    done: int = 0
    failed: int = 0
    skipped: int = 0


class FailedRun(Struct, frozen=True):
    key: str  # of the node, or of the item if no node was at fault
    item: str  # the names of the items around it, from the outside in
    error: Failure
    allowed: bool = False


class Scope(Struct, frozen=True):
    """What expressions would see at a failure, in the workflow that the failed node belongs to."""

    workflow: str  # a key of `Graph.workflows`
    inputs: dict[str, Json]  # empty in a child workflow, whose inputs aren't recorded
    outcomes: dict[str, Outcome]  # by node id, the latest of each
    items: dict[str, Row]  # by loop id
    state: dict[str, Json]


class RunView:
    def __init__(self, info: RunInfo) -> None:
        self.database = Database.open_to_look(info.folder)
        self.database.run("PRAGMA query_only = ON")
        self.database.define("path_of", 1, path_of)
        self.info = read_info(self.database)
        self.header = decode_as(self.database.fact("header"), Header)
        self.codec = Codec(Secrets(), self.header.mark)
        self._versions = Versions(self.database, self.header.mark)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @cached_property
    def graph(self) -> Graph:
        return decode_as(self.database.fact("graph"), Graph)

    @property
    def inputs(self) -> dict[str, Json]:
        return dict(self.codec.unpack(self.database.fact("inputs")))

    @property
    def events(self) -> list[Json]:
        return list(self.codec.unpack(self.database.fact("events")))

    @cached_property
    def verdict(self) -> dict[str, Any]:
        """`outputs`, `error` and `node`, all empty until the run has ended."""
        stored = self.database.fact("verdict")
        outputs, error, node = self.codec.unpack(stored) if stored else ({}, None, None)
        return {"outputs": outputs, "error": error and Failure(*error).as_json(), "node": node}

    def outcome(self, stored: bytes) -> Outcome:
        return self.codec.unpack_outcome(self._versions.load(stored))

    def in_progress(self) -> list[str]:
        """The keys of the nodes that are running, or were shortly before the runner died."""
        return list(decode(self.database.fact("running") or b"[]"))

    def notices(self, limit: int) -> list[str]:
        return [text for (text,) in self.database.rows("SELECT text FROM notices LIMIT ?", (limit,))]

    def nodes(self) -> list[NodeCounts]:
        """In the workflow's order."""
        counts = {path: NodeCounts(path, node.type) for path, node in all_paths(self.graph)}
        fields = {"success": "succeeded", "failure": "failed", "routed": "allowed", "skipped": "skipped"}
        query = "SELECT path, status, count(*), total(ended - started) FROM records GROUP BY 1, 2"
        for path, status, count, seconds in self.database.rows(query):
            if node := counts.get(path):
                setattr(node, fields[status], count)
                node.seconds += seconds
        return list(counts.values())

    def loops(self) -> list[LoopCounts]:
        totals = "SELECT path_of(key), iif(count(total) = count(*), sum(total), NULL) FROM loops GROUP BY 1"
        counts = {path: LoopCounts(path, total) for path, total in self.database.rows(totals)}
        items = """SELECT path_of(loop), sum(status = 'success'), sum(status = 'failure'), sum(status = 'skipped')
            FROM items GROUP BY loop"""
        for path, done, failed, skipped in self.database.rows(items):
            loop = counts.setdefault(path, LoopCounts(path))
            loop.done += done
            loop.failed += failed
            loop.skipped += skipped
        return [counts[path] for path, _ in all_paths(self.graph) if path in counts]

    def spans(self) -> Iterator[tuple[str, str, float, float]]:
        """The path, status, start and end of each run of a node."""
        return self.database.rows("SELECT path, status, started, ended FROM records WHERE status != 'skipped'")

    def sittings(self) -> list[tuple[float, float]]:
        """When the run, and then each resume, began and last finished a node."""
        starts = [self.header.started, *(start for (start,) in self.database.rows("SELECT started FROM resumes"))]
        last = "SELECT max(ended) FROM records WHERE ended BETWEEN ? AND ?"
        return [(start, self.database.value(last, (start, end)) or start) for start, end in pairwise([*starts, inf])]

    def item_name(self, key: str) -> str:
        """The names of the items around a key, from the outside in."""
        items = [split_item(scope) for scope in scopes_around(key + "/") if scope.endswith("]")]
        names = (self.database.value("SELECT name FROM items WHERE loop = ? AND number = ?", item) for item in items)
        return " › ".join(reversed([name for name in names if name]))

    def failures(self) -> Iterator[FailedRun]:
        """Of items by themselves, then of nodes. A loop or child that only passes one on isn't listed."""
        explained: set[str] = set()  # the runs of loops and children that have a failure inside
        query = "SELECT loop, loop || '[' || number || ']', failure FROM items WHERE failure NOT NULL"
        for loop, key, stored in self.database.rows(query):
            if parts := self.codec.unpack(self._versions.load(stored))[2]:
                explained.add(loop)
                yield FailedRun(key, self.item_name(key), Failure(*parts))
        query = "SELECT key, status, outcome FROM records WHERE status IN ('failure', 'routed') ORDER BY stamp"
        for key, status, stored in self.database.rows(query):
            error = self.outcome(stored).error
            if error and (key not in explained or error.kind in ("timeout", "budget")):
                yield FailedRun(key, self.item_name(key), error, status == "routed")
            explained.discard(key)
            if status == "failure" and (container := container_of(key)):
                explained.add(container)

    def scope(self, key: str) -> Scope:
        """For the key of a `FailedRun`."""
        levels = [key] if key.endswith("]") else []
        levels += [*scopes_around(key), ""]
        top = next(level for level in levels if not level.endswith("]"))
        levels = levels[: levels.index(top) + 1]

        self.database.define("scope_of", 1, scope_of)
        query = f"SELECT path, outcome FROM records WHERE scope_of(key) IN ({', '.join('?' * len(levels))})"
        outcomes = {
            path.rpartition("/")[2]: self.outcome(stored)
            for path, stored in self.database.rows(f"{query} ORDER BY stamp", levels)
        }
        items: dict[str, Row] = {}
        state: dict[str, Json] = {}
        for level in levels[:-1]:
            outcomes.pop(path_of(level).rpartition("/")[2], None)  # the loop was still open
            stored = self.database.value("SELECT failure FROM items WHERE loop = ? AND number = ?", split_item(level))
            if stored and not items:
                items, state, _ = self.codec.unpack(self._versions.load(stored))
        caller = node_at(self.graph, path_of(top)) if top else None
        if caller and caller.child:
            return Scope(caller.child, {}, outcomes, items, state)
        return Scope(self.graph.main, self.inputs, outcomes, items, state)
