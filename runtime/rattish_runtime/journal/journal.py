"""The scheduler's `History`, kept in a run's folder, with the run's lock and inputs.

When `record` returns, SQLite has the outcome, and only then may the workflow move on. All that a crash can cost is the
work that was under way, which is done a second time even if it had already taken effect.

`tests/runtime/test_resume_crashes.py` resumes generated workflows from every state that the file passes through.
"""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rattish_compiler.graph import Graph, Node
from rattish_compiler.values import Json
from rattish_runtime.home import private_folder
from rattish_runtime.items import Feed
from rattish_runtime.journal.catalog import run_folder
from rattish_runtime.journal.chronicle import Chronicle
from rattish_runtime.journal.codec import Codec, decode, decode_as, encode
from rattish_runtime.journal.consent import Dialogue, Wishes
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.header import Header, iso_time, new_run_id
from rattish_runtime.journal.keys import inside, path_of, starting
from rattish_runtime.journal.lock import Lock
from rattish_runtime.journal.source_files import note_changes
from rattish_runtime.journal.traces import Traces
from rattish_runtime.journal.versions import SMALL, Versions
from rattish_runtime.outcomes import Outcome, Refusal
from rattish_runtime.scheduler.ports import History, Record, Remake
from rattish_runtime.secrets import Secrets

if TYPE_CHECKING:
    from rattish_runtime.journal.planning import Plan
    from rattish_runtime.journal.readings import Opener
    from rattish_runtime.scheduler.lineage import Iteration
    from rattish_runtime.scheduler.runs import NodeRun

_INSERT = "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Journal(History):
    graph: Graph
    inputs: Mapping[str, Json]
    events: Sequence[Json]
    resumed = False
    _is_new = False
    wishes = Wishes()
    dialogue = Dialogue()

    def __init__(self, database: Database, lock: Lock, header: Header, secrets: Secrets) -> None:
        self.database = database
        self.header = header
        self.folder = database.folder
        self.run_id = self.folder.name
        self.root = Path(header.root)
        self.started = iso_time(header.started)
        self.codec = Codec(secrets, header.mark)
        self.versions = Versions(database, header.mark)
        self.traces = Traces(database, self.codec, header.mark)
        self.observer = Chronicle(self)
        self._lock: Lock | None = lock

    @classmethod
    def create(
        cls,
        graph: Graph,
        root: Path,
        inputs: Mapping[str, Json],
        events: Sequence[Json],
        secrets: Secrets,
        *,
        source: Path | None = None,
        run_id: str | None = None,
        env_file: Path | None = None,
    ) -> Self:
        """`source` is the workflow's file. `secrets` already holds all that the run may use."""
        header = Header(
            graph.workflow.name,
            str(root),
            os.getcwd(),
            str(source.absolute()) if source else None,
            str(env_file.absolute()) if env_file else None,
            time.time(),
            os.urandom(8).hex(),
            [
                name
                for name, declared in graph.workflow.inputs.items()
                if f"input.{name}" in secrets.values and inputs[name] != declared.default
            ],
        )
        codec = Codec(secrets, header.mark)
        facts = {
            "header": encode(header),
            "graph": encode(graph),
            "inputs": _pack_inputs(codec, inputs),
            "events": codec.pack(list(events)),
            "secrets": encode(list(secrets.values)),
        }
        private_folder("runs")
        folder = run_folder(run_id or new_run_id())
        with ExitStack() as on_error:
            try:
                folder.mkdir(0o700, exist_ok=True)
                if not any(folder.iterdir()):
                    on_error.callback(shutil.rmtree, folder, ignore_errors=True)
                lock = Lock(folder)
                on_error.callback(lock.release)
                journal = cls(Database.create(folder, facts), lock, header, secrets)
            except OSError as error:
                message = f"Can't create a journal in {folder}: {error.strerror}."
                raise Refusal(message, "RATTISH_JOURNAL_UNAVAILABLE") from error
            on_error.pop_all()
        journal.graph, journal.inputs, journal.events, journal._is_new = graph, inputs, events, True
        return journal

    @classmethod
    def open(cls, run_id: str) -> Self:
        """Take the lock of a run. Nothing in it changes until `resume`."""
        with ExitStack() as on_error:
            database = Database.open(run_folder(run_id))
            on_error.callback(database.close)
            lock = Lock(database.folder)
            on_error.callback(lock.release)
            journal = cls(database, lock, decode_as(database.fact("header"), Header), Secrets())
            journal.graph = decode_as(database.fact("graph"), Graph)
            on_error.pop_all()
        return journal

    def secret_names(self) -> list[str]:
        """Those that the run has had. A password input is `input.NAME`."""
        return list(decode(self.database.fact("secrets")))

    def unlock(self, secrets: Secrets) -> None:
        """Fill `inputs` and `events`, and from now on the records, with the secrets as they are now."""
        for name in self.secret_names():
            if name not in secrets.values and self._refers_to(name):
                raise Refusal(f"The run's records refer to the secret {name}, which isn't set now. Set it, and resume.")
        self.codec.secrets = secrets
        self.traces.seek_renewed()
        self.inputs = {name: self.codec.unseal(value) for name, value in decode(self.database.fact("inputs")).items()}
        self.events = self.codec.unpack(self.database.fact("events"))

    def _refers_to(self, secret: str) -> bool:
        stores = "SELECT outcome AS data FROM records UNION ALL SELECT entries FROM chunks UNION ALL "
        stores += "SELECT value FROM facts WHERE name IN ('inputs', 'events')"
        query = f"SELECT 1 FROM ({stores}) WHERE instr(data, ?) AND instr(data, ?)"
        return bool(self.database.value(query, (self.header.mark.encode(), Secrets.reference_end(secret).encode())))

    def resume(self, graph: Graph, inputs: Mapping[str, Json], wishes: Wishes, dialogue: Dialogue) -> Plan:
        """After `unlock`: drop what is to be repeated. `graph` is the workflow as it is now."""
        from rattish_runtime.journal.planning import plan_resume

        database = self.database
        self.graph, self.wishes, self.dialogue = graph, wishes, dialogue
        self.stamp = max(database.fact("stamp") or 0, database.value("SELECT max(stamp) FROM records") or 0)
        with database.transaction():
            plan = plan_resume(self)
            database.set_fact("stamp", self.stamp)
            database.set_fact("secrets", encode(sorted({*self.secret_names(), *self.codec.secrets.values})))
            database.set_fact("inputs", _pack_inputs(self.codec, inputs))
            database.run("INSERT INTO resumes SELECT ?, ?, ifnull(max(id), 0) FROM logs", (time.time(), self.stamp))
        self.inputs, self.resumed = inputs, True
        return plan

    def close(self) -> None:
        if self._lock is None:
            return
        try:
            is_under_way = self._is_new or self.resumed
            with suppress(Refusal):
                self.observer.close(is_under_way=is_under_way)
                if is_under_way:
                    note_changes(self)
            self.database.close()
        finally:
            self._lock.release()
            self._lock = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def feed(self, run: NodeRun, open_source: Opener, batch: int | None) -> Feed:
        from rattish_runtime.journal.readings import open_feed

        return await open_feed(
            self, run.key, run.node, cause=run.cause, config=run.config, open_source=open_source, batch=batch
        )

    def recall(self, run: NodeRun) -> Record | None:
        if not self.resumed:
            return None
        row = self.database.row(
            "SELECT stamp, outcome FROM past JOIN records USING (stamp) WHERE past.key = ?", (run.key,)
        )
        return row and Record(row[0], self.codec.unpack_outcome(self.versions.load(row[1])))

    def record(self, run: NodeRun, outcome: Outcome) -> int:
        database, node, key = self.database, run.node, run.key
        status = "routed" if outcome.error and node.allow_fail else outcome.status
        ended = time.time()
        capture = self.observer.conclude(run, outcome)
        stamp = self.stamp + 1
        times = (
            (capture.started, ended, capture.attempts, bool(capture.pieces)) if capture else (ended, ended, 0, False)
        )
        if self.resumed:
            # An outdated record. A kill before its successor is in loses nothing.
            database.run("DELETE FROM records WHERE stamp = (SELECT stamp FROM past WHERE key = ?)", (key,))
        path, stored = path_of(key), self.codec.pack_outcome(outcome, node.type)
        if len(stored) > SMALL and _may_build_on_last_pass(run):
            stored = self.versions.store(path, stored)
        database.run(_INSERT, (stamp, key, path, status, *times, stored))
        self.stamp = stamp
        return stamp

    def forget_inside(self, run: NodeRun) -> None:
        self.forget(run.key, run.node)

    def forget(self, key: str, node: Node) -> None:
        database, bounds = self.database, inside(key, node)
        since = self.observer.began_at(key)
        if since == self.stamp and not self.resumed:
            return
        with database.transaction():
            self.observer.flush()
            database.set_fact("stamp", self.stamp)
            database.run("DELETE FROM records WHERE stamp > ? AND key BETWEEN ? AND ?", (since, *bounds))
            if self.resumed:
                old = "FROM past WHERE key BETWEEN ? AND ?"
                database.run(f"DELETE FROM records WHERE stamp IN (SELECT stamp {old})", bounds)
                database.run(f"DELETE {old}", bounds)
            for table in ("readings", "chunks", "items", "clocks", "loops"):
                column = "key" if table == "loops" else "loop"
                database.run(f"DELETE FROM {table} WHERE {column} BETWEEN ? AND ? OR {column} = ?", (*bounds, key))

    def is_past(self, item: Iteration) -> bool:
        query = """SELECT min(stamp) > ? FROM past WHERE key BETWEEN ? AND ?
            AND (SELECT status FROM items WHERE loop = ? AND number = ?) IN ('success', 'failure')"""
        facts = (item.stamp, *starting(item.key), item.loop.key, item.item.index)
        return self.resumed and bool(self.database.value(query, facts))

    def remake(self, run: NodeRun) -> Remake | None:
        return self.database.value("SELECT how FROM remakes WHERE key = ?", (run.key,)) if self.resumed else None

    def time_used(self, run: NodeRun) -> tuple[float, int]:
        query = "SELECT seconds, opened FROM clocks WHERE loop = ? AND stamp >= ?"
        return (self.resumed and self.database.row(query, (run.key, run.cause))) or (0.0, 0)

    def new_stamp(self) -> int:
        """For a change that has no record, such as a new row."""
        self.database.set_fact("stamp", self.stamp + 1)
        self.stamp += 1
        return self.stamp


def _may_build_on_last_pass(run: NodeRun) -> bool:
    """Only a cycle, or a loop's state, carries a value from one run of a node to the next."""
    return "#" in run.key or any(outer.node.loop and outer.node.loop.state for outer in run.enclosing())


def _pack_inputs(codec: Codec, inputs: Mapping[str, Json]) -> bytes:
    return encode({name: codec.seal(value) for name, value in inputs.items()})
