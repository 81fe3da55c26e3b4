"""Breakpoints and steps. The debugger stands in front of the answerer, and holds attempts back.

Invariant: no attempt begins while there is a stop, and a step begins exactly one.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import Literal

from msgspec import Struct

from rattish.display.naming import place_of
from rattish.repl.snapshot import Snapshot, Stop
from rattish_compiler.analysis import Analysis
from rattish_compiler.expressions.evaluate import required
from rattish_compiler.expressions.text import as_text
from rattish_compiler.graph import Node
from rattish_compiler.shell.plan import Script
from rattish_compiler.terms import Environment
from rattish_compiler.values import EvaluationError, Json
from rattish_runtime.attempts import Answerer, Attempt
from rattish_runtime.outcomes import Failure, Outcome
from rattish_runtime.scheduler.core import Scheduler
from rattish_runtime.scheduler.lineage import Iteration, Lineage
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import Secrets

type Catching = Literal["on", "all", "off"]


type Spot = tuple[str | None, str]
"""The key of a child workflow, or None for the main one; and a node's id there."""


class Breakpoint(Struct, frozen=True):
    name: str
    text: str = ""
    holds: Callable[[Environment], bool] = lambda _: True


class Traps(Struct):
    """Where to stop. It may change during a stop."""

    breakpoints: dict[Spot, Breakpoint] = {}
    catching: Catching = "on"


class Debugger(Observer):
    _inner: Answerer

    def __init__(self, analysis: Analysis, traps: Traps, secrets: Secrets, *, is_stepping: bool = False) -> None:
        self.stops: deque[Stop] = deque()
        self.on_stop: Callable[[], None] = lambda: None
        self.scheduler: Scheduler | None = None
        self.passes: set[Spot] = set()  # nodes at whose breakpoints it doesn't stop
        self.caught: set[str] = set()  # the keys of the failures that it has stopped at
        self._analysis, self._traps, self._secrets = analysis, traps, secrets
        self._is_stepping = is_stepping
        self._held: dict[NodeRun, asyncio.Future[None]] = {}
        self._next: NodeRun | None = None  # held, and stopped at
        self._stepped: NodeRun | None = None  # under way, while the others are held
        self._followed: Lineage | None = None

    def in_front_of(self, inner: Answerer, _: object = None) -> nullcontext[Answerer]:
        self._inner = inner
        return nullcontext(self)

    def resume(self, *, is_stepping: bool) -> None:
        """Leave the first stop."""
        self.stops.popleft()
        self._is_stepping = is_stepping
        if self.stops:
            return
        if self._next is not None:
            self._stepped = self._next if is_stepping and self._next in self._held else None
            self._release(self._next)
            self._next = None
        assert self.scheduler is not None
        self.scheduler.is_paused = False
        self.scheduler.nudge()
        self._review_soon()

    def detach(self) -> None:
        """Stop no more. What is held is left for a cancellation to reach first."""
        self._traps, self._is_stepping, self._next, self._stepped = Traps(catching="off"), False, None, None
        self.stops.clear()
        if self.scheduler is not None:
            self.scheduler.is_paused = False
            self.scheduler.nudge()
        self._review_soon()

    # Before an attempt

    async def __call__(self, attempt: Attempt, /) -> Json:
        run = attempt.run
        self.scheduler = run.scheduler
        try:
            if self._is_stepping or self._held or self.stops or self._reason_to_break(run) is not None:
                await self._hold(run)
            return await self._inner(attempt)
        finally:
            if run is self._stepped:
                self._stepped = None
                self._review_soon()

    async def _hold(self, run: NodeRun) -> None:
        released = self._held[run] = asyncio.get_running_loop().create_future()
        if run.deadlines:
            run.deadlines.cancel()
        if self._is_stepping:
            # By then all that can start has arrived, and there is a choice.
            self._review_soon()
        else:
            self._review()
        try:
            await released
        finally:
            self._held.pop(run, None)
        if run.deadlines:
            run.deadlines.start()

    def _release(self, run: NodeRun) -> None:
        if (released := self._held.pop(run, None)) and not released.done():
            released.set_result(None)

    def _review_soon(self) -> None:
        asyncio.get_running_loop().call_soon(self._review)

    def _review(self) -> None:
        if self.stops or self._stepped:
            return
        waiting = [run for run, released in self._held.items() if not released.done() and not run.is_cancelled]
        if self._is_stepping and waiting:
            self._stop_before(max(waiting, key=self._nearness), "")
            return
        for run in waiting:
            if (remark := self._reason_to_break(run)) is not None:
                self._stop_before(run, remark)
                return
            self._release(run)

    def _nearness(self, run: NodeRun) -> int:
        """A step stays with its item for as long as that lasts."""
        return len(set(_around(run.lineage)) & set(_around(self._followed))) if self._followed else 0

    def _reason_to_break(self, run: NodeRun) -> str | None:
        spot = _child_key(run.lineage), run.node.id
        point = self._traps.breakpoints.get(spot)
        if point is None or spot in self.passes:
            return None
        try:
            return "" if point.holds(run) else None
        except EvaluationError as error:
            return f"The breakpoint's condition can't be evaluated. {error}"

    def _stop_before(self, run: NodeRun, remark: str) -> None:
        self._next = run
        if run.last_error and not remark:
            remark = f"This is attempt {run.attempt + 1}. The last one said: {run.last_error.message}"
        self._halt(run, run.node, None, remark)

    # After a failure

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        lineage = run.lineage
        # The failure of the whole workflow cancels the very node that it comes from.
        if not run.failed_key and (error := lineage.workflow.failure_at(run.key)):
            is_caught = self._catches(lineage.workflow.lineage, False)
        elif run.is_cancelled or run.failed_key or outcome is None:
            return
        elif error := outcome.error:
            is_caught = self._catches(lineage, run.node.allow_fail)
        elif isinstance(lineage, Iteration) and lineage.failed_key == run.key:
            # A route's condition can't be evaluated.
            error, is_caught = lineage.failure, self._catches(lineage, False)
        else:
            return
        if is_caught:
            self._halt(run, run.node, error, "")

    def item_finished(self, item: Iteration) -> None:
        if item.failure and item.failed_key == item.key.removesuffix("/") and self._catches(item, False):
            self._halt(item, item.loop.node, item.failure, "")

    def _catches(self, lineage: Lineage, is_allowed: bool) -> bool:
        """By default, only a failure that nothing allows or tolerates."""
        if self._traps.catching != "on":
            return self._traps.catching == "all"
        for depth, level in enumerate(_around(lineage)):
            outer = level.loop if isinstance(level, Iteration) else level.workflow.caller
            if isinstance(level, Iteration):
                # The innermost item has been counted already.
                failed = level.loop.failed + (depth > 0 and level.failure is None)
                is_allowed |= failed <= level.loop.settings.tolerate
            elif outer and outer.node.retry:
                is_allowed |= outer.attempt < outer.node.retry.count
            is_allowed |= outer is not None and outer.node.allow_fail
        return not is_allowed

    def _halt(self, subject: NodeRun | Iteration, node: Node, error: Failure | None, remark: str) -> None:
        self._followed = lineage = subject.lineage if isinstance(subject, NodeRun) else subject
        child = _child_key(lineage)
        stop = Stop(
            place=place_of(subject, self._secrets),
            node=node,
            snapshot=Snapshot.of(subject),
            model=self._analysis.child(child) if child else self._analysis.model,
            child=child,
            is_in_item=subject is lineage,
            is_in_workbook=child is None,
            error=error,
            fields=rendered(node, subject, self._secrets) if isinstance(subject, NodeRun) else {},
            remark=remark,
        )
        self.stops.append(stop)
        if error:
            self.caught.add(subject.key.removesuffix("/"))
        self.scheduler = lineage.workflow.scheduler
        self.scheduler.is_paused = True
        self.on_stop()


def _child_key(lineage: Lineage) -> str | None:
    caller = lineage.workflow.caller
    return caller.node.child if caller else None


def _around(lineage: Lineage | None) -> Iterator[Lineage]:
    """From a lineage outwards, through the callers of child workflows too."""
    while lineage is not None:
        yield lineage
        caller = lineage.workflow.caller
        lineage = lineage.parent or (caller.lineage if caller else None)


def rendered(node: Node, environment: Environment, secrets: Secrets) -> dict[str, str]:
    """The fields that can be evaluated, as the handler gets them."""
    fields = {}
    for name, term in node.config.items():
        with suppress(EvaluationError):
            value = required(term)(environment)
            fields[name] = value.shown(secrets.mask) if isinstance(value, Script) else as_text(secrets.mask_json(value))
    return fields
