"""What follows from a node's end: its result is published in its lineage, then its routes fire, then joins open."""

from typing import TYPE_CHECKING

from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.outcomes import Outcome, failure, misconfigured
from rattish_runtime.scheduler import approvals
from rattish_runtime.scheduler.lineage import Result

if TYPE_CHECKING:
    from rattish_runtime.scheduler.runs import NodeRun


def route(run: NodeRun, outcome: Outcome, stamp: int, *, can_wait: bool, leads_on: bool) -> None:
    """A failure that `can_wait` lets the other branches finish before it fails the run."""
    node, lineage = run.node, run.lineage
    succeeded = outcome.status == "success"
    result = Result(outcome.status, outcome.output if succeeded else _output_left(run, outcome), outcome.error, stamp)
    lineage.remember(node.id, result)
    if outcome.exports:
        lineage.exports |= outcome.exports

    if outcome.error and not node.allow_fail:
        result.meets_only = set()
        lineage.fail(outcome.error, node.id, run.failed_key or run.key, can_wait=can_wait)
        return
    if succeeded and node.finish == "fail":
        message = f"The run reached `{node.id}`, which has `finish: fail`."
        lineage.workflow.abort(failure("workflow_control", message, "RATTISH_FINISH_FAIL"), run.key)
        return
    if succeeded and node.type == "break":
        _break(run, outcome.output["loop"])

    if not leads_on:
        result.meets_only = set()
        return

    is_refused = node.type == approvals.GATE and approvals.is_refusal(outcome)
    try:
        targets = run.plan.router.targets(run, succeeded=succeeded, plain=not is_refused)
    except EvaluationError as error:
        result.meets_only = set()
        lineage.fail(misconfigured(error), node.id, run.key)
        return
    if is_refused:
        result.meets_only = lineage.workflow.plan.downstream(targets)
    for target in targets:
        lineage.arrive(target, stamp)
    if lineage.joins is not None:
        lineage.joins.wake(node.id)


def _output_left(run: NodeRun, outcome: Outcome) -> Json:
    """A failed loop has the result so far, a failed node its last good output, and a skipped one nothing."""
    if outcome.status == "skipped":
        return ABSENT
    if run.node.loop:
        return outcome.output
    earlier = run.lineage.results.get(run.node.id)
    return earlier.output if earlier else ABSENT


def _break(run: NodeRun, loop: str) -> None:
    items = list(run.lineage.items())
    for depth, item in enumerate(items):
        if item.loop.node.id == loop:
            item.loop.break_from([inner.loop for inner in items[:depth]])
            return
    message = f"`{run.node.id}` was reached outside the loop `{loop}`."
    run.lineage.workflow.abort(failure("workflow_control", message, "RATTISH_BREAK_OUTSIDE_LOOP"), run.key)
