"""All that the scheduler is handed from outside. The base classes here do nothing, and remember nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from rattish_runtime.job import Channel
from rattish_runtime.outcomes import Failure, Outcome, Verdict

if TYPE_CHECKING:
    from rattish_runtime.scheduler.lineage import Iteration
    from rattish_runtime.scheduler.loops import LoopRun
    from rattish_runtime.scheduler.runs import NodeRun


# A repeat that its `creates` path doesn't skip: it makes the path `anew`, or goes on with the work `within` it.
type Remake = Literal["anew", "within"]


class Record(Struct, frozen=True):
    stamp: int
    outcome: Outcome


class History:
    """The journal, as the scheduler sees it.

    A resume is a run from the top in which recorded outcomes answer in place of the nodes, in the order of their
    stamps. Stamps only grow, across resumes too. A record is reused only if it is younger than whatever led to the
    node this time, so repeating one node repeats all that follows it. To have something repeated, drop its record
    and those of the loops and `workflow` nodes around it: one that has a record isn't entered at all.
    """

    stamp = 0  # the latest one given out

    def recall(self, run: NodeRun) -> Record | None:
        """The record under `run.key`. A failure is taken as final, so keep only those that are to stand."""
        return None

    def record(self, run: NodeRun, outcome: Outcome) -> int:
        """Make an outcome durable, replacing any under its key, and return its stamp. No route has fired on it yet."""
        self.stamp += 1
        return self.stamp

    def forget_inside(self, run: NodeRun) -> None:
        """A loop or child is about to start afresh: drop the records under `run.key + "/"` and `run.key + "["`."""

    def is_past(self, item: Iteration) -> bool:
        """Whether this item is only replayed from its records, so that no `delay` or `rate` need hold it back."""
        return False

    def remake(self, run: NodeRun) -> Remake | None:
        return None

    def time_used(self, run: NodeRun) -> tuple[float, int]:
        """The seconds of a loop's `max-duration` that went before the resume, and how many items opened in them."""
        return 0.0, 0


class Creations:
    """The paths that nodes name in `creates`."""

    def of(self, run: NodeRun) -> Creations:
        """Who looks after this run's path. In a test, that depends on whether the node is mocked."""
        return self

    def place(self, path: str) -> Path:
        """The same for every spelling of one path. May raise `EvaluationError`."""
        return Path(path)

    def claim(self, path: str, *, anew: bool = False) -> Literal["claimed", "exists", "busy"]:
        """`busy` means that another attempt is making it right now. May raise `EvaluationError`.

        With `anew`, what is there is set aside, and comes back unless the attempt is complete.
        """
        return "claimed"

    def release(self, path: str, *, complete: bool) -> None:
        """The attempt is over. Unless it is complete, what it left is removed."""


class Observer:
    """Told what happens, as it happens. Values are unmasked, except in `output`.

    Keep no run or iteration past its end: finished ones must be freed. `run.recalled` marks what a resume reused.
    """

    def attempt_started(self, run: NodeRun) -> None:
        """`run.locals` and `run.config` are ready, and the work is about to be handed out."""

    def output(self, run: NodeRun, channel: Channel, text: str) -> None: ...

    def retrying(self, run: NodeRun, error: Failure, wait: float) -> None: ...

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        """Of every node, loops included, also one that made no attempt. With no outcome, it was cancelled."""

    def loop_opened(self, loop: LoopRun) -> None: ...

    def item_opened(self, item: Iteration) -> None: ...

    def item_finished(self, item: Iteration) -> None:
        """See `item.status`, `item.failure`, `item.failed_node` and `item.collected`."""

    def notice(self, run: NodeRun | None, text: str) -> None: ...

    def run_paused(self) -> None:
        """A debugger has stopped it."""

    def run_finished(self, verdict: Verdict) -> None: ...
