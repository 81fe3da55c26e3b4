"""What the journal keeps besides outcomes: output, timings, and the names and fates of items.

Little of it bears on a resume, so it is written in batches, a few times a second. What does bear on one is written
before the record that makes it matter.
"""

import asyncio
import time
from contextlib import suppress
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any, Final

from rattish_compiler.contracts.processes import PROCESS_TYPES
from rattish_runtime.job import Channel
from rattish_runtime.journal.capture import Capture
from rattish_runtime.journal.codec import encode, printable
from rattish_runtime.journal.keys import path_of
from rattish_runtime.journal.names import item_name
from rattish_runtime.journal.scripts import SCRIPT_FIELDS, digest_of, script_file
from rattish_runtime.journal.versions import SMALL
from rattish_runtime.outcomes import Failure, Outcome, Refusal, Verdict
from rattish_runtime.scheduler.approvals import GATE
from rattish_runtime.scheduler.ports import Observer

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal
    from rattish_runtime.scheduler.lineage import Iteration
    from rattish_runtime.scheduler.loops import LoopRun
    from rattish_runtime.scheduler.runs import NodeRun

_FLUSH_SECONDS: Final = 0.25
_BATCH: Final = 500  # items
_MOST_RUNNING: Final = 200  # that are listed


class Chronicle(Observer):
    """No event raises: if the journal can't be written, the next record says so."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._database = journal.database
        self._captures: dict[str, Capture] = {}
        self._running: dict[str, NodeRun] = {}
        self._loops: list[tuple[Any, ...]] = []
        self._timed: dict[str, LoopRun] = {}  # the open loops that have a `max-duration`
        self._items: list[tuple[Any, ...]] = []
        self._passed: dict[str, bytearray] = {}  # by loop and index: whether the journal has that item's success
        self._notices: list[tuple[str]] = []
        self._scripts: set[tuple[str, str]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._has_verdict = False

    def attempt_started(self, run: NodeRun) -> None:
        capture = self._captures.get(run.key) or self._begin(run)
        capture.attempts += 1
        node = run.node
        if field := SCRIPT_FIELDS.get(node.type):
            script = path_of(run.key), getattr(run.config, field)
            if script not in self._scripts:
                self._note_script(node.type, *script)
        if run.key == self._journal.graph.workflow.finally_:
            with suppress(Refusal):
                self._database.set_fact("finally began", True)

    def _begin(self, run: NodeRun) -> Capture:
        capture = self._captures[run.key] = Capture(time.time(), self._journal.stamp)
        if not (run.node.loop or run.node.child):
            self._running[run.key] = run
        if self._timer is None:
            self._flush_soon()
        return capture

    def _note_script(self, node_type: str, path: str, written: str) -> None:
        """Its content as it first runs, for telling later whether it was edited."""
        if len(self._scripts) > 1000:
            self._scripts.clear()  # each item may name a script of its own
        self._scripts.add((path, written))
        if file := script_file(node_type, written, self._journal.root):
            name = printable(self._journal.codec.secrets.mask(str(file)))
            with suppress(Refusal):
                self._database.run("INSERT OR IGNORE INTO scripts VALUES (?, ?, ?)", (path, name, digest_of(file)))

    def output(self, run: NodeRun, channel: Channel, text: str) -> None:
        self._log(run, channel, text)

    def retrying(self, run: NodeRun, error: Failure, wait: float) -> None:
        self._log(run, "note", self._mask(f"{error.message} Trying again in {wait:.3g} s."))

    def _log(self, run: NodeRun, channel: str, text: str) -> None:
        if (capture := self._captures.get(run.key)) is None or not text:
            return
        if capture.add(channel, text):
            with suppress(Refusal):
                capture.write(self._database, run.key, self._journal.stamp)
        if self._timer is None:
            self._flush_soon()

    def conclude(self, run: NodeRun, outcome: Outcome) -> Capture | None:
        """Just before its record. Output stays in the capture only if the outcome holds all of it."""
        if outcome.error:
            if run.key not in self._captures:
                self._begin(run)
            if run.failed_key is None:
                self._log(run, "note", self._mask(_last_word(outcome.error)))
        capture = self._captures.pop(run.key, None)
        if capture is not None and capture.pieces:
            is_held = run.node.type in PROCESS_TYPES and capture.attempts == 1 and not outcome.error
            if capture.is_written or not is_held or not _holds_output(outcome.output):
                capture.write(self._database, run.key, self._journal.stamp)
        # A resume judges a failure by its loop's `tolerate`, and doesn't go through a finished loop's items again.
        if run.node.loop or (outcome.error and self._loops):
            self.flush()
        return capture

    def began_at(self, key: str) -> int:
        """The latest stamp when a run began in this process."""
        capture = self._captures.get(key)
        return capture.since if capture else self._journal.stamp

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        self._running.pop(run.key, None)
        if outcome is None and run.node.type == GATE:
            self._withdraw_request(run)
        if run.node.loop:
            self._passed.pop(run.key, None)
        if run.key in self._timed:
            self._flush_quietly()
            del self._timed[run.key]
        if (capture := self._captures.pop(run.key, None)) and capture.pieces:
            with suppress(Refusal):
                capture.write(self._database, run.key, self._journal.stamp)
        if self._timer is None:
            self._flush_soon()

    def _withdraw_request(self, gate: NodeRun) -> None:
        """Of a gate that was cut off by something around it. If the run was stopped, it is left for a resume."""
        from rattish_runtime.approvals.requests import Desk

        if not gate.scheduler.top.lineage.is_cancelled:
            with suppress(OSError):
                Desk(self._journal.folder).withdraw(gate.key)

    def loop_opened(self, loop: LoopRun) -> None:
        tolerate = loop.settings.tolerate
        self._loops.append((loop.key, "all" if tolerate >= 2**63 else tolerate, loop.feed.total))
        if loop.settings.max_duration < inf:
            self._timed[loop.key] = loop
        if self._journal.resumed:
            self._passed[loop.key] = self._passed_items(loop.key)

    def _passed_items(self, loop: str) -> bytearray:
        """Naming and storing each of them again would be a good part of a resume's replay."""
        source = "FROM items WHERE loop = ? AND status = 'success'"
        last = self._database.value(f"SELECT number {source} ORDER BY number DESC", (loop,))
        passed = bytearray(0 if last is None else last + 1)
        for (index,) in self._database.rows(f"SELECT number {source}", (loop,)):
            passed[index] = True
        return passed

    def item_finished(self, item: Iteration) -> None:
        passed = self._passed and self._passed.get(item.loop.key)
        if passed and item.item.index < len(passed) and passed[item.item.index] and item.status == "success":
            return
        failure = self._describe_failure(item, item.failure) if item.status == "failure" and item.failure else None
        self._items.append((item.loop.key, item.item.index, self._name(item), item.status, failure))
        if len(self._items) >= _BATCH:
            self._flush_quietly()
        elif self._timer is None:
            self._flush_soon()

    def _name(self, item: Iteration) -> str:
        value = item.item.value
        if len(value) == 1:
            return ""
        secrets = self._journal.codec.secrets
        return item_name(item.loop.loop.source, secrets.mask_json(value) if secrets else value)

    def _describe_failure(self, item: Iteration, error: Failure) -> bytes:
        """The items and the state in sight, and the error unless a node's record has it."""
        around = list(item.items())
        values = {each.loop.node.id: each.item.value for each in around}
        state = {name: value for each in around for name, value in each.state.items()}
        result = item.results.get(item.failed_node or "")
        stored = self._journal.codec.pack([values, state, None if result and result.error is error else _parts(error)])
        if state and len(stored) > SMALL:
            with suppress(Refusal):
                return self._journal.versions.store(f"{path_of(item.loop.key)}[]", stored)
        return stored

    def notice(self, run: NodeRun | None, text: str) -> None:
        self._notices.append((printable(self._mask(text)),))
        if self._timer is None:
            self._flush_soon()

    def run_finished(self, verdict: Verdict) -> None:
        self._running.clear()
        stored = self._journal.codec.pack([verdict.outputs, verdict.error and _parts(verdict.error), verdict.node])
        with suppress(Refusal), self._database.transaction():
            self._write_progress()
            self._database.set_fact("verdict", stored)
            self._end(verdict.status)

    def close(self, *, is_under_way: bool) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if is_under_way and not self._has_verdict:
            with self._database.transaction():
                self._write_progress()
                self._end("interrupted")

    def _end(self, status: str) -> None:
        self._database.set_fact("status", status)
        self._database.set_fact("ended", time.time())
        self._has_verdict = True

    def _mask(self, text: str) -> str:
        return self._journal.codec.secrets.mask(text)

    def _flush_soon(self) -> None:
        # Without an event loop, the batches and the end of the run suffice.
        with suppress(RuntimeError):
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        with suppress(Refusal), self._database.transaction():
            self._write_progress()
        if self._timed:
            self._flush_soon()

    def _write_progress(self) -> None:
        self.flush()
        for key, capture in self._captures.items():
            if capture.pieces:
                capture.write(self._database, key, self._journal.stamp)
        running = list(self._running.values())[:_MOST_RUNNING]
        self._database.set_fact("running", encode([run.key for run in running]))
        self._database.many(
            "INSERT INTO items VALUES (?, ?, ?, 'pending', NULL) ON CONFLICT DO UPDATE SET name = excluded.name",
            [(item.loop.key, item.item.index, self._name(item)) for run in running for item in _items_around(run)],
        )

    def _flush_quietly(self) -> None:
        with suppress(Refusal):
            self.flush()

    def flush(self) -> None:
        batches = {
            "REPLACE INTO loops VALUES (?, ?, ?)": self._loops,
            "REPLACE INTO items VALUES (?, ?, ?, ?, ?)": self._items,
            "REPLACE INTO notices VALUES (?)": self._notices,
            "REPLACE INTO clocks VALUES (?, ?, ?, ?)": [
                (key, self._journal.stamp, *loop.time_used()) for key, loop in self._timed.items()
            ],
        }
        self._loops, self._items, self._notices = [], [], []
        with self._database.transaction():
            for statement, rows in batches.items():
                if rows:
                    self._database.many(statement, rows)


def _items_around(run: NodeRun) -> list[Iteration]:
    return [item for each in (run, *run.enclosing()) for item in islice(each.lineage.items(), 1)]


def _holds_output(output: Any) -> bool:
    """A stand-in's answer may have any shape."""
    return type(output) is dict and output.get("truncated") is False and "stdout" in output and "stderr" in output


def _last_word(error: Failure) -> str:
    """A command's message is the end of its `stderr`, which the log has just shown."""
    if "exit_code" in error.details and error.message in str(error.details.get("stderr")):
        return f"Failed with exit status {error.details['exit_code']}."
    return error.message


def _parts(error: Failure) -> list[Any]:
    return [error.kind, error.code, error.message, error.details]
