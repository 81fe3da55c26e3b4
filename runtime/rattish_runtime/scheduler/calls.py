"""A `workflow` node: its attempt is a whole run of the child, inside the same scheduler and journal."""

from typing import TYPE_CHECKING, Final

from rattish_compiler.values import Json
from rattish_runtime.inputs import complete_inputs
from rattish_runtime.outcomes import Refusal, Verdict, cancelled, failure
from rattish_runtime.scheduler.runs import NodeRun

if TYPE_CHECKING:
    from rattish_runtime.scheduler.workflows import WorkflowRun

# The answer that has the child run for real. Any other stands in for its outputs.
ENTER: Final = object()


class CallRun(NodeRun):
    _child: WorkflowRun

    def attempt_succeeded(self, answer: Json) -> None:
        if answer is not ENTER:
            super().attempt_succeeded(answer)
        elif self.is_cancelled or self._expired:
            self.attempt_failed(cancelled())
        else:
            self._enter()

    def _enter(self) -> None:
        if self.node.child is None:
            message = "A `workflow-id` can't be run. Use `workflow-path` or, in a test, a mock."
            self.attempt_failed(failure("configuration", message, retryable=False))
            return
        workflow = self.scheduler.graph.workflows[self.node.child]
        try:
            inputs = complete_inputs(
                workflow, {name: self.locals[name] for name in workflow.inputs.keys() & self.locals}
            )
        except Refusal as refusal:
            self.attempt_failed(failure("child_workflow", str(refusal), refusal.code, retryable=False))
            return
        self.phase = "inside"
        self._child = self.scheduler.open_workflow(self.node.child, inputs, self)
        self._child.start(self.cause)

    def _stop_work(self) -> None:
        if self.phase == "inside":
            self._child.interrupt()
        else:
            super()._stop_work()

    def child_ended(self, verdict: Verdict) -> None:
        if verdict.status == "pass":
            super().attempt_succeeded(verdict.outputs)
        elif verdict.status == "trial":
            self.lineage.workflow.is_held = True
            self.retire()
        else:
            cause = verdict.error or cancelled()
            self.failed_key = None if self._expired else verdict.node
            details = {"workflow_id": self.node.child, "cause": cause.as_json(), "completed_runs": self._child.started}
            self.attempt_failed(failure("child_workflow", cause.message, cause.code, **details))
