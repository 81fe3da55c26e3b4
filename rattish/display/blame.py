"""Which event a failure is told at. It passes up through items, loops and `workflow` nodes, and is told once."""

from rattish_runtime.outcomes import Failure, Outcome
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.runs import NodeRun


class Blame:
    """Each method gives the failure if it is news.

    Most are first seen at their node. One that isn't a node's own, such as a stuck join, is first seen further up.
    """

    def __init__(self) -> None:
        self._told: set[str | None] = set()

    def of_node(self, run: NodeRun, outcome: Outcome | None) -> Failure | None:
        if outcome is None or outcome.error is None or (run.failed_key and run.failed_key in self._told):
            return None
        if not run.node.allow_fail:
            self._told.add(run.failed_key or run.key)
        return outcome.error

    def of_item(self, item: Iteration) -> Failure | None:
        if item.failure is None or item.failed_key in self._told:
            return None
        self._told.add(item.failed_key)
        return item.failure
