"""Turning the queue's entries into runs, one at a time."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, closing
from math import inf
from pathlib import Path

from msgspec import Struct

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.graph import Graph
from rattish_compiler.values import Json
from rattish_runtime.home import private_folder
from rattish_runtime.inputs import complete_inputs, parse_assignments
from rattish_runtime.journal.catalog import read_info, run_folder
from rattish_runtime.journal.consent import Wishes
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.journal import Journal
from rattish_runtime.journal.resuming import reopen
from rattish_runtime.outcomes import Refusal
from rattish_runtime.preflight import preflight
from rattish_runtime.processes.orphans import end_orphans
from rattish_runtime.running import Run, begin, secret_environment
from rattish_runtime.serving.queue import EventQueue

_RETRY_SECONDS = 2
_CLOCK_SLACK = 0.02  # seconds by which the time on a file may lag


class Served(Struct, frozen=True):
    """A workflow with its fixed inputs, and what the front end does for it."""

    source: Path
    root: Path
    assignments: Sequence[str]
    env_file: Path | None
    compile: Callable[[], Graph]  # as it is now; raises `Refusal`
    perform: Callable[[Run], Awaitable[object]]
    tell: Callable[[str], None]


class Runner:
    def __init__(self, served: Served, queue: EventQueue) -> None:
        self._served = served
        self._queue = queue
        self._graph, self._inputs = self._load()
        self._complaints: dict[str, str] = {}
        self._spans: deque[tuple[float, float]] = deque(maxlen=1000)

    def was_running(self, moment: float) -> bool:
        return any(start - _CLOCK_SLACK <= moment <= end for start, end in self._spans)

    async def serve(self) -> None:
        """Until it is cancelled, which interrupts the current run and leaves it at the head of the queue."""
        while True:
            self._queue.arrival.clear()
            if (entry := self._queue.oldest()) is None:
                await self._queue.arrival.wait()
                continue
            run_id, events = entry
            try:
                run = self._prepare(run_id, events)
            except Refusal as refusal:
                # It isn't the events' fault, so the next would fare no better.
                self._complain("start", f"{refusal}\nThe events wait in the queue until this is mended.")
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            self._complaints.pop("start", None)
            if run:
                await self._perform(run)
            self._queue.remove(run_id)
            await asyncio.sleep(0)

    async def _perform(self, run: Run) -> None:
        started = time.time()
        self._spans.append((started, inf))
        try:
            await self._served.perform(run)
        except Refusal as refusal:
            self._served.tell(f"{refusal}\nGo on with: rattish resume {run.id}")
        finally:
            self._spans[-1] = started, time.time()

    def _prepare(self, run_id: str, events: list[Json]) -> Run | None:
        """`None` if there is nothing left to do for these events."""
        match self._status_of(run_id):
            case None:
                return self._begin(run_id, events)
            case "running":
                raise Refusal(f"Run {run_id} is being resumed by another process.")
            case "killed" | "interrupted":
                return self._resume(run_id)
            case _:
                return None

    def _status_of(self, run_id: str) -> str | None:
        folder = run_folder(run_id)
        if not folder.exists():
            return None
        try:
            with closing(Database.open(folder)) as database:
                return read_info(database).status
        except Refusal as refusal:
            if refusal.code != "RATTISH_JOURNAL_UNREADABLE" and any(folder.glob("*.sqlite")):
                raise
            self._served.tell(
                f"{refusal} It is set aside in {_set_aside(folder)}, and its events are run from the start."
            )
            return None

    def _begin(self, run_id: str, events: list[Json]) -> Run:
        served = self._served
        try:
            graph, self._inputs = self._load()
        except Refusal as refusal:
            self._complain("edit", f"{refusal}\nThe last good version of {served.source.name} stays in use.")
        else:
            if self._complaints.pop("edit", None) or graph != self._graph:
                served.tell(f"Using {served.source.name} as it is now.")
            self._graph = graph
        run = begin(
            self._graph,
            served.root,
            self._inputs,
            events,
            source=served.source,
            env_file=served.env_file,
            run_id=run_id,
        )
        served.tell(f"Starting run {run_id} with {counted(len(events), 'event')}.")
        return run

    def _resume(self, run_id: str) -> Run | None:
        self._served.tell(f"Resuming run {run_id}, which was cut off.")
        with ExitStack() as on_error:
            journal = on_error.enter_context(Journal.open(run_id))
            passwords = {name: self._inputs[name] for name in journal.header.passwords if name in self._inputs}
            try:
                run = reopen(
                    journal,
                    journal.graph,
                    given=passwords,
                    env_file=self._served.env_file,
                    wishes=Wishes(edited="keep", keep_rows=True),
                )
            except Refusal as refusal:
                self._served.tell(f"{refusal}\nThe run keeps its events. Go on with: rattish resume {run_id}")
                return None
            on_error.pop_all()
        return run

    def _load(self) -> tuple[Graph, dict[str, Json]]:
        """A version that doesn't fit the inputs or the machine is no better than one that doesn't compile."""
        served = self._served
        graph = served.compile()
        inputs = parse_assignments(graph.workflow, served.assignments)
        complete_inputs(graph.workflow, inputs)
        preflight(graph, served.root, secret_environment(served.env_file), is_fresh=False)
        return graph, inputs

    def _complain(self, subject: str, text: str) -> None:
        if self._complaints.get(subject) != text:
            self._complaints[subject] = text
            self._served.tell(text)


def _set_aside(folder: Path) -> Path:
    """An unreadable journal may still hold what the user wants, or be one for another version of Rattish."""
    end_orphans(folder)
    try:
        return folder.rename(private_folder("damaged") / f"{folder.name}-{os.urandom(2).hex()}")
    except OSError as error:
        raise Refusal(f"Can't set {folder} aside: {error.strerror}.", "RATTISH_JOURNAL_UNAVAILABLE") from error
