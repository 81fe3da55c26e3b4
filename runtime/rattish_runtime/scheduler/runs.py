"""One run of one node: from its activation, through its attempts, to its routes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from rattish_compiler.contracts.declare import Config
from rattish_compiler.expressions.rates import parse_rate
from rattish_compiler.expressions.text import shown
from rattish_compiler.terms import Reference, RunFact
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.outcomes import Failure, Outcome, Usage, cancelled, misconfigured
from rattish_runtime.scheduler import approvals
from rattish_runtime.scheduler.deadlines import Deadlines
from rattish_runtime.scheduler.lineage import Iteration, Lineage
from rattish_runtime.scheduler.plans import NodePlan
from rattish_runtime.scheduler.ports import Record
from rattish_runtime.scheduler.retries import may_pass_next_time, wait_before_retry
from rattish_runtime.scheduler.routing import route
from rattish_runtime.scheduler.timers import Timer

if TYPE_CHECKING:
    from rattish_runtime.scheduler.core import Scheduler

type Phase = Literal["queued", "recalling", "pausing", "out", "inside", "over"]

_BUSY_PATH_PAUSE = 0.05


class NodeRun:
    """Also the environment of the node's own terms.

    It is `out` while the driver has an attempt of it, and `inside` while its loop or child workflow goes on.
    """

    phase: Phase = "queued"
    key = ""
    config: Config
    attempt = 0
    fallbacks = 0
    recalled = False
    is_cancelled = False
    holds_slot = False
    last_error: Failure | None = None
    usage: Usage | None = None
    failed_key: str | None = None  # the run inside a loop or child that its failure comes from
    deadlines: Deadlines | None = None
    _interval = 0.0  # between starts, by `rate`
    _status: str | None = None
    _expired: Failure | None = None
    _created: str | None = None
    _creates_for: NodeRun | None = None
    _pause: Timer | None = None

    def __init__(self, scheduler: Scheduler, plan: NodePlan, lineage: Lineage, cause: int) -> None:
        self.scheduler = scheduler
        self.plan = plan
        self.node = plan.node
        self.lineage = lineage
        self.cause = cause  # the youngest record that led to this run
        self.locals: dict[str, Json] = {}

    def read(self, reference: Reference) -> Json:
        if reference.root == "local":
            return self.locals.get(reference.name, ABSENT)
        if self.last_error and reference.name == self.node.id and reference.part in ("error", "status"):
            return self.last_error.as_json() if reference.part == "error" else "failure"
        return self.lineage.read(reference)

    def fact(self, name: RunFact) -> Json:
        if name in ("succeeded", "failed"):
            return self._status == ("success" if name == "succeeded" else "failure")
        return self.scheduler.fact(name, self.key)

    def enclosing(self) -> Iterator[NodeRun]:
        """The loops and `workflow` nodes that this run is inside, innermost first."""
        lineage = self.lineage
        while outer := lineage.loop if isinstance(lineage, Iteration) else lineage.workflow.caller:
            yield outer
            lineage = outer.lineage

    # Starting

    def begin(self) -> None:
        """It has a free slot now."""
        if self.phase != "queued":
            return
        lineage, id = self.lineage, self.node.id
        occurrence = lineage.occurrences.get(id, 0)
        lineage.occurrences[id] = occurrence + 1
        self.key = f"{lineage.key}{id}#{occurrence}" if occurrence else lineage.key + id
        if occurrence and not lineage.workflow.admit_pass(self, occurrence):
            return
        record = self.scheduler.history.recall(self)
        if record is not None and record.stamp > self.cause:
            self._recall(record)
            return
        try:
            if self.plan.condition and not self.plan.condition(self):
                self._conclude(Outcome("skipped"))
            elif self.plan.creates or lineage.workflow.admit(self):
                self._bind()
                self._start()
        except EvaluationError as error:
            self._conclude(self._failed(misconfigured(error)))

    def _bind(self) -> None:
        for name, read in self.plan.locals:
            self.locals[name] = read(self)

    def _start(self) -> None:
        try:
            claim = self._claim() if self.plan.creates else "claimed"
            if claim == "exists":
                self._conclude(Outcome("skipped"))
            elif claim == "busy":
                self._pause_until(self.scheduler.now() + _BUSY_PATH_PAUSE, self._start)
            # A skipped node makes no run, so one with `creates` is counted only now.
            elif not self.plan.creates or self.lineage.workflow.admit(self):
                self._prepare()
                self._attempt_when_due()
        except EvaluationError as error:
            self._conclude(self._failed(misconfigured(error)))

    def _prepare(self) -> None:
        self.config = self.plan.configure(self)
        self._interval = self._read_rate() if self.plan.rate else 0.0

    def _claim(self) -> str:
        assert self.plan.creates is not None
        path = self.plan.creates(self)
        if not isinstance(path, str):
            raise EvaluationError(f"`creates` must be a path, but is {shown(path)}.")
        creations = self.scheduler.creations.of(self)
        for outer in self.enclosing():
            if outer._created is not None and creations.place(outer._created) == creations.place(path):
                # It is being made for that node, so to wait for it would be to wait for ever.
                self._creates_for = outer
                return "claimed"
        remake = self.scheduler.history.remake(self)
        claim = creations.claim(path, anew=remake == "anew")
        if claim == "exists" and remake == "within":
            return "claimed"
        if claim == "claimed":
            self._created = path
            if self.node.loop or self.node.child:
                # What its earlier steps made has gone with the half-made path.
                self.scheduler.forget_inside(self)
        return claim

    def _read_rate(self) -> float:
        assert self.plan.rate is not None
        written = self.plan.rate(self)
        if (seconds := parse_rate(written) if isinstance(written, str) else None) is None:
            raise EvaluationError(f"`rate` must be like 10/s or 100/m, but is {shown(written)}.")
        return seconds

    def _attempt_when_due(self, wait: float = 0.0) -> None:
        if wait:
            self._pause_until(self.scheduler.now() + wait, self._attempt_when_due)
        elif not self._interval or self.node.loop:
            self._hand_out()
        else:
            now = self.scheduler.now()
            due = max(now, self.plan.next_start)
            self.plan.next_start = due + self._interval
            if due > now:
                self._pause_until(due, self._hand_out)
            else:
                self._hand_out()

    def _pause_until(self, moment: float, then: Callable[[], None]) -> None:
        self.phase = "pausing"
        self._pause = self.scheduler.timers.at(moment, then, is_pause=True)

    def _hand_out(self) -> None:
        if self.deadlines is None and (self.node.timeout or self.node.idle_timeout):
            self.deadlines = Deadlines(self.node, self.scheduler.timers, self.scheduler.now, self._expire)
        self.phase, self.lineage.has_started = "out", True
        self.scheduler.hand_out(self)

    # Stopping

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.phase in ("queued", "recalling"):
            self.retire()
        else:
            self._stop_work()

    def _expire(self, error: Failure) -> None:
        if self._expired is None and not self.is_cancelled:
            self._expired = error
            self._stop_work()

    def _clear_deadlines(self) -> None:
        if self.deadlines is not None:
            self.deadlines.cancel()
            self.deadlines = self._expired = None

    def _stop_work(self) -> None:
        if self.phase == "out":
            self.scheduler.call_back(self)
        elif self.phase == "pausing" and self._pause is not None:
            self._pause.cancel()
            self.attempt_failed(self._expired or cancelled())

    # Ending

    def attempt_succeeded(self, answer: Json) -> None:
        self._conclude(
            approvals.judge(self.node, answer) if self.node.type == approvals.GATE else Outcome("success", answer)
        )

    def attempt_failed(self, error: Failure) -> None:
        if self.is_cancelled:
            self.retire()
            return
        has_expired = self._expired is not None
        self.last_error = error = self._expired or error
        # A loop's timeout covers all of it, its retries included.
        if not self.node.loop:
            self._clear_deadlines()
        try:
            if (self.node.loop and has_expired) or not self._try_again(error):
                self._conclude(self._failed(error))
        except EvaluationError as mistake:
            self._conclude(self._failed(misconfigured(mistake)))

    def _try_again(self, error: Failure) -> bool:
        retry, retry_if = self.node.retry, self.plan.retry_if
        is_possible = retry and self.attempt < retry.count and error.details.get("retryable") is not False
        if retry and is_possible and (retry_if(self) if retry_if else may_pass_next_time(error)):
            wait = wait_before_retry(retry, self.attempt, error, self.scheduler.random)
            self.attempt += 1
        elif error.details.get("fallback") is True:
            wait, self.attempt = 0.0, 0
            self.fallbacks += 1
        else:
            return False
        self.scheduler.observer.retrying(self, error, wait)
        if self.node.child:
            self.scheduler.forget_inside(self)
        self.renew_creation()
        self._attempt_when_due(wait)
        return True

    def renew_creation(self) -> None:
        """Remove what an attempt left at the node's `creates` path, before the next one."""
        if self._creates_for is not None:
            self._creates_for.renew_creation()
        elif self._created is not None:
            self.scheduler.creations.of(self).release(self._created, complete=False)
            self.scheduler.creations.of(self).claim(self._created, anew=True)

    def _failed(self, error: Failure) -> Outcome:
        return Outcome("failure", error=error)

    def _recall(self, record: Record) -> None:
        if record.outcome.status == "skipped" or self.lineage.workflow.admit(self):
            self.phase, self.recalled, self.lineage.has_started = "recalling", True, True
            self.scheduler.replay(record.stamp, lambda: self._reuse(record))

    def _reuse(self, record: Record) -> None:
        if self.phase != "recalling":
            return
        if self.plan.creates and record.outcome.status == "success":
            # A kill may have come between the record and the release.
            with suppress(EvaluationError):
                self._bind()
                self.scheduler.creations.of(self).release(self.plan.creates(self), complete=True)
        self._route(record.outcome, record.stamp)
        if record.outcome.usage:
            self.lineage.workflow.charge(self, record.outcome.usage)
        self.retire(record.outcome)

    def _conclude(self, outcome: Outcome, *, can_wait: bool = False) -> None:
        outcome.usage, self.lineage.has_started = self.usage, True
        stamp = self.scheduler.record(self, outcome)
        if self._created is not None:
            self.scheduler.creations.of(self).release(self._created, complete=outcome.status == "success")
            self._created = None
        elif outcome.error:
            with suppress(EvaluationError):
                self.renew_creation()
        self._route(outcome, stamp, can_wait=can_wait)
        self.retire(outcome)

    def _route(self, outcome: Outcome, stamp: int, *, can_wait: bool = False, leads_on: bool = True) -> None:
        self.phase, self.last_error, self._status = "over", None, outcome.status
        if not self.is_cancelled:
            route(self, outcome, stamp, can_wait=can_wait, leads_on=leads_on)

    def retire(self, outcome: Outcome | None = None) -> None:
        """Leave the run. With no outcome, nothing follows from it."""
        scheduler, lineage = self.scheduler, self.lineage
        self.phase = "over"
        self._clear_deadlines()
        if self._created is not None:
            scheduler.creations.of(self).release(self._created, complete=False)
        if self.key:
            scheduler.observer.node_finished(self, outcome)
        if scheduler.watches_progress:
            for outer in self.enclosing():
                if outer.deadlines:
                    outer.deadlines.note_progress()
        if self.holds_slot:
            lineage.workflow.free_slot(self)
        del lineage.live[self]
        lineage.review()
