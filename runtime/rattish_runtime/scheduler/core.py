"""The scheduler's face: take a `step`, carry out the `orders` it leaves, and report each attempt's end.

Invariant: an outcome goes to the `History` before any route fires on it. Each step does a bounded amount of
work, which depends on one node's routes and not on the size of the graph or of a loop.

`tests/runtime/test_scheduler_properties.py` holds it to its limits on random graphs, in any order of completions.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import blake2b
from heapq import heappop, heappush
from itertools import count
from typing import Literal

from msgspec import Struct, field

from rattish_compiler.graph import Graph
from rattish_compiler.terms import RunFact
from rattish_compiler.values import Json
from rattish_runtime.outcomes import Failure, Outcome, Refusal, Verdict, failure
from rattish_runtime.scheduler.calls import CallRun
from rattish_runtime.scheduler.joins import Joins
from rattish_runtime.scheduler.plans import WorkflowPlan
from rattish_runtime.scheduler.ports import Creations, History, Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.scheduler.timers import Timers
from rattish_runtime.scheduler.workflows import WorkflowRun

type Order = tuple[Literal["start", "cancel"], NodeRun]


class Setting(Struct, kw_only=True):
    """What one run is given."""

    now: Callable[[], float]
    random: Callable[[], float]
    inputs: Mapping[str, Json] = {}
    events: Sequence[Json] = ()
    secrets: Mapping[str, str] = {}
    run_id: str = "unrecorded"
    started: str = "1970-01-01T00:00:00Z"
    limit: int | None = None  # a trial: only so many items of each outermost loop
    history: History = field(default_factory=History)
    creations: Creations = field(default_factory=Creations)
    observer: Observer = field(default_factory=Observer)


class Scheduler:
    def __init__(self, graph: Graph, setting: Setting) -> None:
        self.graph = graph
        self.now, self.random = setting.now, setting.random
        self.events, self.secrets, self.limit = setting.events, setting.secrets, setting.limit
        self.history, self.creations, self.observer = setting.history, setting.creations, setting.observer
        self._setting = setting
        self._plans: dict[str, WorkflowPlan] = {}

        self.orders: deque[Order] = deque()
        self.timers = Timers()
        self.verdict: Verdict | None = None
        self.nudge: Callable[[], None] = lambda: None  # tells the driver that a stream has brought new work
        self.awaited = 0  # attempts that are out, and streams that are waited for
        self.stalled: dict[Joins, None] = {}
        self.is_abandoned = False
        self.is_paused = False  # by a debugger, which nudges when it lets go
        self.watches_progress = any(
            node.idle_timeout and (node.loop or node.child)
            for workflow in graph.workflows.values()
            for node in workflow.nodes.values()
        )
        self._ready: deque[Callable[[], None]] = deque()
        self.soon = self._ready.append
        self.next = self._ready.appendleft
        self._replays: list[tuple[int, int, Callable[[], None]]] = []
        self._replay_order = count()
        self._was_interrupted = False
        self.top = self.open_workflow(graph.main, setting.inputs, None)

    # For the driver

    def start(self, nodes: list[str] | None = None) -> None:
        """Begin at the workflow's starting nodes, or at these."""
        self.top.start(nodes=nodes)

    def step(self) -> bool:
        """Do one thing. False if there is nothing to do until an attempt ends or a timer is due."""
        if self.is_paused:
            return False
        if self.timers.active and self.timers.fire_one(self.now()):
            return True
        if self._ready:
            self._ready.popleft()()
        elif self._replays:
            heappop(self._replays)[2]()
        elif self.stalled and not self.awaited and not self.timers.pauses:
            next(iter(self.stalled)).give_up()
        else:
            return False
        return True

    def awaits_only_one(self) -> bool:
        return self.awaited == 1 and not self._ready and not self._replays

    def succeed(self, run: NodeRun, answer: Json) -> None:
        """Even a cancelled attempt may have succeeded, and is then recorded, so that it isn't repeated."""
        self.awaited -= 1
        run.attempt_succeeded(answer)

    def fail(self, run: NodeRun, error: Failure) -> None:
        self.awaited -= 1
        run.attempt_failed(error)

    def interrupt(self) -> None:
        """Ctrl-C. The first one leaves `finally` to run; the second cancels that too."""
        self.is_abandoned, self._was_interrupted = self._was_interrupted, True
        self.top.interrupt()

    def refuse(self, refusal: Refusal) -> None:
        """Something outside the workflow forbids going on."""
        self.top.abort(failure("configuration", str(refusal), refusal.code), None)

    # For the runs

    def open_workflow(self, name: str, inputs: Mapping[str, Json], caller: CallRun | None) -> WorkflowRun:
        if name not in self._plans:
            self._plans[name] = WorkflowPlan(self.graph.workflows[name])
        return WorkflowRun(self, self._plans[name], inputs, caller)

    def hand_out(self, run: NodeRun) -> None:
        self.awaited += 1
        self.orders.append(("start", run))

    def call_back(self, run: NodeRun) -> None:
        self.orders.append(("cancel", run))

    def replay(self, stamp: int, action: Callable[[], None]) -> None:
        """Recorded outcomes come back in the order in which they happened, so that races end as they did."""
        heappush(self._replays, (stamp, next(self._replay_order), action))

    def record(self, run: NodeRun, outcome: Outcome) -> int:
        try:
            return self.history.record(run, outcome)
        except Refusal as refusal:
            # Nothing may follow from what isn't on record. Only `finally` goes on, without one.
            self.history = History()
            run.phase = "over"
            self.refuse(refusal)
            return 0

    def forget_inside(self, run: NodeRun) -> None:
        try:
            self.history.forget_inside(run)
        except Refusal as refusal:
            # Before the run's attempt has got anywhere, but not while it is being set up.
            self.next(partial(self.refuse, refusal))

    def fact(self, name: RunFact, key: str) -> str:
        if name == "activation-id":
            return activation_id(self._setting.run_id, key)
        return self._setting.run_id if name == "run-id" else self._setting.started

    def end(self, verdict: Verdict) -> None:
        self.verdict = verdict


def activation_id(run_id: str, key: str) -> str:
    return blake2b(f"{run_id}/{key}".encode(), digest_size=16).hexdigest()
