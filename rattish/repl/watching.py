"""What a person sees of a run in the REPL. A failure that the run stops at is told by the stop alone."""

from collections.abc import Container

from rattish.display.blame import Blame
from rattish.display.screen import Screen
from rattish.performing import watchers
from rattish.repl.debugger import Debugger
from rattish_runtime.clock import Clock
from rattish_runtime.outcomes import Failure, Outcome
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import Secrets


class _Uncaught(Blame):
    def __init__(self, caught: Container[str]) -> None:
        super().__init__()
        self._caught = caught

    def of_node(self, run: NodeRun, outcome: Outcome | None) -> Failure | None:
        return None if (run.failed_key or run.key) in self._caught else super().of_node(run, outcome)

    def of_item(self, item: Iteration) -> Failure | None:
        return None if item.failed_key in self._caught else super().of_item(item)


def watching(debugger: Debugger, screen: Screen, secrets: Secrets, run_id: str | None, clock: Clock) -> list[Observer]:
    """The debugger hears of a failure first, so that the others know whether it stops there."""
    return [debugger, *watchers(screen, secrets, run_id, clock.now, _Uncaught(debugger.caught))]
