"""Counting the events that a failed run never got to."""

from rattish_compiler.diagnostics.wording import counted
from rattish_runtime.outcomes import Outcome, Verdict
from rattish_runtime.running import Run
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun


class UnreachedEvents(Observer):
    """Adds a notice to the run's report. It must hear of the run's end before the summary does."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._total = len(run.journal.events)
        nodes = run.graph.workflow.nodes.values()
        self._has_loop = any(node.loop and node.loop.source == "trigger-events" for node in nodes)
        self._reached: set[int] = set()

    def item_finished(self, item: Iteration) -> None:
        if item.loop.loop.source == "trigger-events" and item.status != "dropped":
            self._reach(item)

    def _reach(self, item: Iteration) -> None:
        size = item.loop.settings.batch or 1
        self._reached.update(range(item.position * size, min((item.position + 1) * size, self._total)))

    def attempt_started(self, run: NodeRun) -> None:
        for item in run.lineage.items():
            if item.loop.loop.source == "trigger-events":
                self._reach(item)

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        # A resume doesn't go through the items of a loop that had finished.
        if run.recalled and outcome and run.node.loop and run.node.loop.source == "trigger-events":
            result = outcome.output or {}
            is_whole = result.get("stopped_by") == "source"
            self._reached.update(range(self._total if is_whole else result.get("iterations", 0)))

    def run_finished(self, verdict: Verdict) -> None:
        left = self._total - len(self._reached)
        if verdict.status == "fail" and self._has_loop and left and self._run.driver:
            text = f"{left:,} of {counted(self._total, 'event')} never reached; resuming this run takes them up."
            self._run.driver.scheduler.observer.notice(None, text)
            self._run.journal.observer.flush()
