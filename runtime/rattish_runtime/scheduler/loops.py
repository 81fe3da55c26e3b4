"""One activation of a loop: it pulls items into free slots, gathers what they give, and decides when to stop.

An item is forgotten as it ends, but for what `collect` keeps and its failure, so memory stays flat.
"""

from collections import deque
from math import inf
from typing import TYPE_CHECKING

from rattish_compiler.bounds import excess_of_change
from rattish_compiler.terms import Reference
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.items import Feed, Gap
from rattish_runtime.outcomes import Failure, NodeError, Outcome, Refusal, failure, misconfigured
from rattish_runtime.scheduler.harvest import Harvest
from rattish_runtime.scheduler.lineage import Iteration, Lineage
from rattish_runtime.scheduler.loop_settings import LoopSettings, read_settings
from rattish_runtime.scheduler.plans import NodePlan
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.scheduler.timers import Timer

if TYPE_CHECKING:
    from rattish_runtime.scheduler.core import Scheduler


class LoopRun(NodeRun):
    """Its attempt is the opening of its source, and is answered with a `Feed`."""

    settings: LoopSettings
    feed: Feed
    stopped_by: str | None = None
    is_broken = False
    is_cut_short = False  # by a break of a loop around it, so `then` isn't followed
    taken = opened = finished = failed = 0
    _error: Failure | None = None  # the loop's own, as opposed to an item's
    _is_endless = False
    _is_exhausted = False
    _is_trial_over = False
    _is_filling = False
    _awaits_item = False
    _upcoming: tuple[Iteration, list[str]] | None = None  # taken, and held back by `delay` or `rate`
    _alarm: Timer | None = None
    _time_ends_at = inf
    _opened_before = 0  # the resume
    _trial_size = inf

    def __init__(self, scheduler: Scheduler, plan: NodePlan, lineage: Lineage, cause: int) -> None:
        super().__init__(scheduler, plan, lineage, cause)
        assert plan.node.loop is not None
        self.loop = plan.node.loop
        self.state: dict[str, Json] = {}
        self.open_items: dict[Iteration, None] = {}
        self._stamp = cause
        self._harvest = Harvest(self.loop.collect, lineage.workflow.plan.exported)
        self._resting: deque[float] = deque()  # when each slot that is in its `delay` is free again

    def read(self, reference: Reference) -> Json:
        if reference.root == "state" and reference.name in self.state:
            return self.state[reference.name]
        return super().read(reference)

    @property
    def passed_over(self) -> int:
        """How many items were taken and will never open."""
        return self.taken - self.opened - (self._upcoming is not None)

    @property
    def _closes_at(self) -> float:
        """`max-duration` never keeps back an item that it had let in before a resume."""
        return self._time_ends_at if self.opened >= self._opened_before else inf

    def time_used(self) -> tuple[float, int]:
        """For `History.time_used`. A loop that failed for lack of time is retried with all of it."""
        has_failed = self.stopped_by == "max-duration" and self.loop.fails_on_limit
        used = self.settings.max_duration - (self._time_ends_at - self.scheduler.now())
        return 0.0 if has_failed else used, max(self.opened, self._opened_before)

    def _prepare(self) -> None:
        # State first: if a setting is wrong, the failed loop's result still has it.
        self.state = {name: read(self) for name, read in self.plan.loop.state}
        self.settings = settings = read_settings(self.plan, self)
        self._is_endless = self.loop.source == "infinite" and settings.max_iterations == settings.max_duration == inf
        super()._prepare()

    def attempt_succeeded(self, answer: Feed) -> None:
        self.feed, self.phase, self.last_error = answer, "inside", None
        self.lineage.loops[self] = None
        self.lineage.workflow.free_slot(self)
        if self.settings.max_duration < inf:
            used, self._opened_before = self.scheduler.history.time_used(self)
            self._time_ends_at = self.scheduler.now() + self.settings.max_duration - used
        if self.scheduler.limit is not None and not any(outer.node.loop for outer in self.enclosing()):
            self._trial_size = self.scheduler.limit
        self.scheduler.observer.loop_opened(self)
        if self.is_cancelled or self._expired:
            self._stop("failure")
        elif self.loop.source == "infinite" and any(item.loop.is_broken for item in self.lineage.items()):
            self._cut_short()
        self._fill_soon()

    # Opening items

    def _fill_soon(self) -> None:
        if not self._is_filling and self.phase == "inside":
            self._is_filling = True
            self.scheduler.soon(self._fill)

    def _fill(self) -> None:
        """Opens one item a turn, so that an endless source can't hold up the rest of the run."""
        self._is_filling = False
        if self.phase != "inside":
            return
        self._stop_waiting()
        if not self._is_closed() and len(self.open_items) < self.settings.parallel:
            try:
                self._advance()
            except EvaluationError as error:
                self._stop("failure", misconfigured(error))
            except NodeError as error:
                self._stop("failure", error.failure)
            except Refusal as refusal:
                self.scheduler.refuse(refusal)
        if self.phase == "inside" and not self.open_items and self._is_closed():
            self._finish()

    def _is_closed(self) -> bool:
        return self.stopped_by is not None or self._is_exhausted or self._is_trial_over

    def _stop_waiting(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
            self._alarm = None
        if self._awaits_item:
            self._awaits_item = False
            self.scheduler.awaited -= 1

    def _advance(self) -> None:
        upcoming = self._upcoming or self._take()
        self._upcoming = None
        if upcoming is None:
            return
        is_timed = self._interval or self.settings.delay or self._closes_at < inf
        if is_timed and not self._pace(upcoming[0]):
            self._upcoming = upcoming
            return
        item, targets = upcoming
        self.opened += 1
        self.open_items[item] = None
        self.scheduler.observer.item_opened(item)
        if item.failure:
            self.count_failure()
        cause = item.stamp
        for target in targets:
            item.arrive(target, cause)
        item.review()
        if len(self.open_items) < self.settings.parallel:
            self._fill_soon()

    def _take(self) -> tuple[Iteration, list[str]] | None:
        """The next item and the nodes it goes to. A limit stops the loop only if it keeps an item back."""
        plan, feed = self.plan.loop, self.feed
        is_at_limit = self.opened >= self.settings.max_iterations
        if self.opened >= self._trial_size:
            self._is_trial_over = True
            return None
        if self.taken != feed.total and plan.while_ and not plan.while_(self):
            self._stop("while")
            return None
        taken = feed.take(self._wake)
        self._stamp = max(self._stamp, feed.stamp)
        if isinstance(taken, Gap):
            self._is_exhausted = taken is Gap.END
            if taken is Gap.WAIT:
                self._await_item(is_at_limit)
            return None
        item = Iteration(self, taken, self.taken, self._stamp if self.loop.state else self.cause)
        self.taken += 1
        try:
            targets = plan.router.targets(item)
        except EvaluationError as error:
            targets = []
            item.failure, item.failed_node, item.failed_key = misconfigured(error), self.node.id, item.key[:-1]
        item.is_passed_over = bool(self.node.routes) and not targets and not item.failure
        if item.is_passed_over and self.loop.source != "infinite":
            item.status = "skipped"
            self.scheduler.observer.item_finished(item)
            if self._closes_at <= self.scheduler.now():
                self._reach_limit("max-duration")
            self._fill_soon()
            return None
        if is_at_limit:
            self._reach_limit("max-iterations")
            return None
        if self._is_endless and not self.lineage.workflow.admit_pass(self, self.opened):
            return None
        return item, targets

    def _await_item(self, is_at_limit: bool) -> None:
        # Whether there is another line matters only if that would fail the loop.
        if is_at_limit and not self.loop.fails_on_limit:
            self._reach_limit("max-iterations")
        elif self._closes_at <= self.scheduler.now():
            self._reach_limit("max-duration")
        else:
            self._awaits_item = True
            self.scheduler.awaited += 1
            if self._closes_at < inf:
                self._alarm = self.scheduler.timers.at(self._closes_at, self._fill_soon)

    def _wake(self) -> None:
        self._fill_soon()
        self.scheduler.nudge()

    def _pace(self, item: Iteration) -> bool:
        """Whether the item may open now. If not, the loop has stopped, or will look again in time."""
        now = self.scheduler.now()
        if now >= self._closes_at:
            self._reach_limit("max-duration")
            return False
        needs_rested_slot = len(self.open_items) + len(self._resting) >= self.settings.parallel
        if not self.scheduler.history.is_past(item):
            due = max(self.plan.next_start, self._resting[0] if needs_rested_slot else now)
            if due > now:
                self._alarm = self.scheduler.timers.at(min(due, self._closes_at), self._fill_soon, is_pause=True)
                return False
            self.plan.next_start = now + self._interval
        if needs_rested_slot:
            self._resting.popleft()
        return True

    # Items ending

    def count_failure(self) -> None:
        self.failed += 1
        if self.settings.fail_fast and self.failed > self.settings.tolerate:
            self._stop("failure")

    def end_item(self, item: Iteration) -> None:
        del self.open_items[item]
        self._stamp = max(self._stamp, item.stamp)
        if item.is_cancelled or item.is_passed_over:
            item.status = "dropped" if item.is_cancelled else "skipped"
        else:
            self._gather(item)
        if self.settings.delay:
            self._resting.append(self.scheduler.now() + self.settings.delay)
        self.scheduler.observer.item_finished(item)
        self._fill_soon()

    def _gather(self, item: Iteration) -> None:
        self.finished += 1
        if item.failure is None:
            try:
                self._close_item(item)
            except EvaluationError as error:
                item.fail(misconfigured(error), self.node.id, item.key[:-1])
        item.status = "failure" if item.failure else "success"
        self._harvest.add(item)

    def _close_item(self, item: Iteration) -> None:
        """`collect`, `update` and `until`. Nothing is kept unless all three can be evaluated."""
        plan = self.plan.loop
        collected = {name: None if (value := read(item)) is ABSENT else value for name, read in plan.collect}
        if plan.update:
            item.state = self.state | {name: read(item) for name, read in plan.update}
            for name, value in item.state.items():
                if problem := excess_of_change(self.state[name], value):
                    item.state = self.state
                    raise EvaluationError(f"The new `state.{name}` {problem}.")
        if plan.until and plan.until(item):
            self._stop("until")
        self.state = item.state
        item.collected = collected

    # Stopping

    def _stop(self, reason: str, error: Failure | None = None) -> None:
        if self.stopped_by is None:
            self.stopped_by = reason
        self._error = self._error or error
        self._fill_soon()

    def _reach_limit(self, limit: str) -> None:
        amount = self.settings.max_iterations if limit == "max-iterations" else f"{self.settings.max_duration:g} s"
        message = f"`{self.node.id}` reached its {limit} of {amount}."
        if self.loop.fails_on_limit:
            self._stop(limit, failure("budget", message, "RATTISH_LOOP_LIMIT_REACHED", limit=limit))
        else:
            self._stop(limit)
            self.scheduler.observer.notice(self, message)

    def break_from(self, between: list[LoopRun]) -> None:
        """A break has run in this loop's body, inside the loops `between`."""
        self.is_broken = True
        for inner in between:
            inner._cut_short()
        self._close_endless_loops()
        self._close()

    def _close_endless_loops(self) -> None:
        for inner in [inner for item in self.open_items for inner in item.loops]:
            inner._close_endless_loops()
            if inner.loop.source == "infinite":
                inner._cut_short()

    def _cut_short(self) -> None:
        self.is_cut_short = self.lineage.has_loop_cut_short = True
        self._close()

    def _close(self) -> None:
        self._stop("break")
        for item in [item for item in self.open_items if not item.has_started]:
            item.cancel()

    def _stop_work(self) -> None:
        if self.phase != "inside":
            super()._stop_work()
            return
        self._stop("failure")
        for item in list(self.open_items):
            item.cancel()

    def _finish(self) -> None:
        self._stop_waiting()
        self.feed.close()
        del self.lineage.loops[self]
        error, can_wait = self._expired or self._error, False
        if self.failed > self.settings.tolerate and not self._expired and (first := self._harvest.first_failure()):
            error, self.failed_key, can_wait = first.error, first.key, not self.settings.fail_fast
        outcome = Outcome("failure" if error else "success", self._result(), error, self._harvest.exports())
        if self.is_cancelled:
            self.retire()
        elif self._trial_size < inf and (not error or self.node.allow_fail):
            self.lineage.workflow.is_held = True
            self.retire()
        elif self.is_cut_short:
            # Left unrecorded, so that a resume goes through it again, and meets the break.
            self._route(outcome, self._stamp, leads_on=False)
            self.retire(outcome)
        else:
            self._conclude(outcome, can_wait=can_wait)

    def _failed(self, error: Failure) -> Outcome:
        self.stopped_by = "failure"
        return Outcome("failure", self._result(), error)

    def _result(self) -> dict[str, Json]:
        return {
            **self._harvest.lists(),
            **self.state,
            "iterations": self.finished,
            "failures": self._harvest.failures(),
            "stopped_by": self.stopped_by or "source",
        }
