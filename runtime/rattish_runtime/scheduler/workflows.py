"""One run of one workflow, the top one or a child: its limits, its `finally` and its verdict."""

from collections import Counter, deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from rattish_compiler.schemas import violation
from rattish_compiler.terms import Reference
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.outcomes import Failure, Usage, Verdict, failure
from rattish_runtime.scheduler.calls import CallRun
from rattish_runtime.scheduler.lineage import Lineage
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.plans import NodePlan, WorkflowPlan
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.scheduler.timers import Timer

if TYPE_CHECKING:
    from rattish_runtime.scheduler.core import Scheduler

_MOST_IDLE_PASSES = 100_000


class _TopLineage(Lineage):
    def fail(self, error: Failure, node: str, key: str, *, can_wait: bool = False) -> None:
        if can_wait:
            self.workflow.put_off(error, key)
        else:
            self.workflow.abort(error, key)

    def end(self) -> None:
        # Later, since whoever emptied the lineage may not have finished with it.
        self.workflow.scheduler.soon(self.workflow.go_on)


class _Slots:
    """A node's `max-concurrency`."""

    def __init__(self, free: int) -> None:
        self.free = free
        self.queue: deque[NodeRun] = deque()


class WorkflowRun:
    phase: Literal["main", "finally", "over"] = "main"
    is_interrupted = False
    is_held = False  # `--limit` has stopped a loop before its `then`
    started = 0
    _error: tuple[Failure, str | None] | None = None
    _put_off: tuple[Failure, str | None] | None = None
    _deadline: Timer | None = None

    def __init__(
        self, scheduler: Scheduler, plan: WorkflowPlan, inputs: Mapping[str, Json], caller: CallRun | None
    ) -> None:
        self.scheduler = scheduler
        self.plan = plan
        self.workflow = plan.workflow
        self.inputs = inputs
        self.caller = caller
        self.events = [] if caller else list(scheduler.events)
        self.lineage: Lineage = _TopLineage(self, f"{caller.key}/" if caller else "", 0)
        self._slots: dict[str, _Slots] = {}
        self._runs: Counter[str] = Counter()
        self._spent = Usage()

    @property
    def is_over(self) -> bool:
        return self.phase == "over"

    def failure_at(self, key: str) -> Failure | None:
        """Why it is failing, if that began with this run of a node."""
        return self._error[0] if self._error and self._error[1] == key else None

    def given(self, reference: Reference) -> Json:
        """What comes from outside the run."""
        match reference.root:
            case "input":
                return self.inputs.get(reference.name, ABSENT)
            case "secret":
                return self.scheduler.secrets.get(reference.name, ABSENT)
            case "trigger":
                return self.events
        return ABSENT

    def start(self, cause: int = 0, nodes: list[str] | None = None) -> None:
        self.lineage.stamp = cause
        if timeout := self.workflow.timeout:
            message = f"The workflow took longer than its timeout of {timeout:g} s."
            error = failure("timeout", message, scope="workflow", timeout_ms=round(timeout * 1000))
            self._deadline = self.scheduler.timers.at(self.scheduler.now() + timeout, lambda: self.abort(error, None))
        for id in self.plan.starts if nodes is None else nodes:
            self.activate(self.plan.node(id), self.lineage, cause)
        self.lineage.review()

    # Slots and limits

    def activate(self, plan: NodePlan, lineage: Lineage, cause: int) -> None:
        node = plan.node
        kind = LoopRun if node.loop else CallRun if node.type == "workflow" else NodeRun
        run = kind(self.scheduler, plan, lineage, cause)
        lineage.live[run] = None
        if node.max_concurrency is not None:
            if (slots := self._slots.get(node.id)) is None:
                slots = self._slots[node.id] = _Slots(node.max_concurrency)
            if not slots.free:
                slots.queue.append(run)
                return
            slots.free -= 1
            run.holds_slot = True
        self.scheduler.soon(run.begin)

    def free_slot(self, run: NodeRun) -> None:
        if not run.holds_slot:
            return
        run.holds_slot = False
        slots = self._slots[run.node.id]
        while slots.queue:
            waiting = slots.queue.popleft()
            if waiting.phase == "queued":
                waiting.holds_slot = True
                self.scheduler.soon(waiting.begin)
                return
        slots.free += 1

    def admit(self, run: NodeRun) -> bool:
        """Count a start. If it is one too many, the workflow fails instead."""
        node = run.node
        if self.plan.counts_runs:
            if node.max_runs and self._runs[node.id] >= node.max_runs:
                return self._refuse(run, f"`{node.id}` would run more than its max-runs of {node.max_runs}.")
            if (limit := self.workflow.max_runs) and self.started >= limit and self.phase == "main":
                return self._refuse(run, f"The workflow would start more nodes than its max-runs of {limit}.")
            self._count(run, {node.id: 1})
        else:
            self.started += 1
        return True

    def admit_pass(self, run: NodeRun, passes: int) -> bool:
        """A pass of an endless loop or a cycle that starts no node makes no run, yet `max-runs` has to end it."""
        limit = self.workflow.max_runs
        if limit is None or passes < limit + _MOST_IDLE_PASSES:
            return True
        cause = f"`{run.node.id}` has gone round {passes:,} times, mostly with every node skipped"
        return self._refuse(run, f"{cause}, and the workflow's max-runs is {limit}.")

    def _refuse(self, run: NodeRun, message: str) -> bool:
        self.abort(failure("budget", message, "RATTISH_RUN_LIMIT_EXCEEDED"), run.key)
        return False

    def _count(self, run: NodeRun, runs: Mapping[str, int]) -> None:
        self._runs.update(runs)
        self.started += sum(runs.values())
        # A resume reuses a finished loop whole, so its record says how much ran inside it.
        for item in run.lineage.items():
            tally = _usage(item.loop).runs
            for id, count in runs.items():
                tally[id] = tally.get(id, 0) + count

    def charge(self, run: NodeRun, usage: Usage) -> None:
        """Count again what a reused record had used."""
        self._count(run, usage.runs)
        self.spend(run, usage.tokens, usage.cost_usd)

    def spend(self, run: NodeRun, tokens: int | None, cost_usd: float | None) -> None:
        payers = [run, *run.enclosing()]
        workflows = dict.fromkeys(payer.lineage.workflow for payer in payers)
        for usage in (*map(_usage, payers), *(workflow._spent for workflow in workflows)):
            usage.tokens += tokens or 0
            usage.cost_usd += cost_usd or 0.0
        for each in workflows:
            each._check_budget(run, "TOKEN", "max-tokens", each.workflow.max_tokens, each._spent.tokens, tokens)
            each._check_budget(run, "COST", "max-cost-usd", each.workflow.max_cost_usd, each._spent.cost_usd, cost_usd)

    def _check_budget(
        self, run: NodeRun, code: str, field: str, limit: float | None, spent: float, reported: float | None
    ) -> None:
        if limit is not None and reported is None:
            message = f"`{run.node.id}` reported no figure to hold against `{field}`."
            self.abort(failure("budget", message, f"RATTISH_{code}_LIMIT_UNCHECKABLE"), run.key)
        elif limit is not None and spent > limit:
            message = f"Model calls have used {spent:g}, which is more than the workflow's `{field}` of {limit:g}."
            self.abort(failure("budget", message, f"RATTISH_{code}_LIMIT_EXCEEDED"), run.key)

    # Ending

    def abort(self, error: Failure, key: str | None) -> None:
        """Fail at once."""
        if self.phase != "over":
            self._error = self._error or (error, key)
            self.lineage.cancel()

    def put_off(self, error: Failure, key: str) -> None:
        """Fail once the other branches have finished."""
        self._put_off = self._put_off or (error, key)

    def interrupt(self) -> None:
        """`finally` still runs, and runs on, unless the whole run is being abandoned."""
        if self.phase == "main" or (self.phase == "finally" and self.scheduler.is_abandoned):
            self.is_interrupted = True
            self.lineage.cancel()

    def go_on(self) -> None:
        if self.lineage.live or self.phase == "over":
            return
        if self._deadline is not None:
            self._deadline.cancel()
        self._error = self._error or self._put_off
        final = self.workflow.finally_
        if self.phase == "main" and final and not self.scheduler.is_abandoned:
            self.phase, self.lineage.is_cancelled = "finally", False
            # The top workflow's runs at the end of every resume. A child's follows whatever was repeated.
            cause = self.lineage.stamp if self.caller else self.scheduler.history.stamp
            self.activate(self.plan.node(final), self.lineage, cause)
            return
        self.phase = "over"
        if self.caller:
            self.caller.child_ended(self._verdict())
        else:
            self.scheduler.end(self._verdict())

    def _verdict(self) -> Verdict:
        error, key = self._error or (None, None)
        if self.is_interrupted or error:
            return Verdict("interrupted" if self.is_interrupted else "fail", error=error, node=key)
        if self.is_held:
            return Verdict("trial")
        outputs = {}
        for name, read in self.plan.outputs.items():
            try:
                outputs[name] = read(self.lineage)
            except EvaluationError as mistake:
                message = f"The output `{name}` is missing. {mistake}"
                return Verdict("fail", error=failure("output_validation", message, "RATTISH_WORKFLOW_OUTPUT_MISSING"))
            schema = self.workflow.outputs[name].schema
            if schema and (problem := violation(schema, outputs[name])):
                message = f"The output `{name}` doesn't fit its schema: {problem}"
                return Verdict("fail", error=failure("output_validation", message, "RATTISH_WORKFLOW_OUTPUT_INVALID"))
        return Verdict("pass", outputs)


def _usage(run: NodeRun) -> Usage:
    if run.usage is None:
        run.usage = Usage()
    return run.usage
