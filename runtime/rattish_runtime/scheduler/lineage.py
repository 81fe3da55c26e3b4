"""Lineages: the scopes in which nodes run and results are kept. There is one for a workflow, and one for each item."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from rattish_compiler.terms import Reference, RunFact
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.items import Item
from rattish_runtime.outcomes import Failure
from rattish_runtime.scheduler.joins import Joins

if TYPE_CHECKING:
    from rattish_runtime.scheduler.loops import LoopRun
    from rattish_runtime.scheduler.runs import NodeRun
    from rattish_runtime.scheduler.workflows import WorkflowRun


class Result(Struct):
    """How a node last ended in a lineage."""

    status: str
    output: Json  # of the latest success, or `ABSENT`
    error: Failure | None
    stamp: int
    meets_only: set[str] | None = (
        None  # the only nodes whose `needs` it meets: none after a failure that is not allowed
    )

    def part(self, part: str | None) -> Json:
        if part == "status":
            return self.status
        if part == "error":
            return self.error.as_json() if self.error else ABSENT
        return self.output


class Lineage:
    """Also the environment of an expression that stands at this place in the run."""

    parent: Lineage | None = None
    joins: Joins | None = None
    is_cancelled = False
    has_started = False  # some node in it has, and isn't merely waiting for its turn
    has_loop_cut_short = False  # by a break of a loop further out

    def __init__(self, workflow: WorkflowRun, key: str, stamp: int) -> None:
        self.workflow = workflow
        self.key = key  # what the keys of its runs start with
        self.stamp = stamp  # the youngest record that led here or was made here
        self.results: dict[str, Result] = {}
        self.exports: dict[str, Json] = {}  # from the bodies of its loops, by `id.part`
        self.live: dict[NodeRun, None] = {}  # queued or running, oldest first
        self.loops: dict[LoopRun, None] = {}  # those of them that are open loops
        self.occurrences: dict[str, int] = {}

    def arrive(self, id: str, cause: int) -> None:
        """A route has reached a node."""
        plan = self.workflow.plan.node(id)
        if plan.node.needs:
            self.open_joins().arrive(plan, cause)
        else:
            self.workflow.activate(plan, self, cause)

    def open_joins(self) -> Joins:
        if self.joins is None:
            self.joins = Joins(self)
        return self.joins

    def remember(self, id: str, result: Result) -> None:
        if self.loops and (old := self.results.get(id)):
            # An item that is under way keeps the value it began with.
            for loop in self.loops:
                for item in loop.open_items:
                    item.results.setdefault(id, old)
        self.results[id] = result
        if result.stamp > self.stamp:
            self.stamp = result.stamp

    def review(self) -> None:
        """Called after each change. Opens what can be opened, and ends the lineage when nothing is left."""
        if self.joins is not None and self.joins.review():
            return
        if not self.live:
            self.end()

    def cancel(self) -> None:
        """Drop what is queued and stop what runs. The lineage ends once all of that has gone."""
        self.is_cancelled = True
        if self.joins is not None:
            self.joins.clear()
        for run in list(self.live):
            run.cancel()
        if not self.live:
            self.end()

    def fail(self, error: Failure, node: str, key: str, *, can_wait: bool = False) -> None:
        """A failure that nothing allows. `key` names the run at the bottom of it."""
        raise NotImplementedError

    def end(self) -> None:
        """May be called again, to no effect."""
        raise NotImplementedError

    def items(self) -> Iterator[Iteration]:
        """The iterations that this lineage is, or lies in, innermost first."""
        lineage: Lineage | None = self
        while isinstance(lineage, Iteration):
            yield lineage
            lineage = lineage.parent

    def read(self, reference: Reference) -> Json:
        root, name = reference.root, reference.name
        lineage: Lineage | None = self
        if root == "state" or reference.part == "item":
            while isinstance(lineage, Iteration):
                if root == "state":
                    if name in lineage.state:
                        return lineage.state[name]
                elif lineage.loop.node.id == name:
                    return lineage.item.value
                lineage = lineage.parent
            return ABSENT
        if root != "node":
            return self.workflow.given(reference)
        while lineage is not None and name not in lineage.results:
            lineage = lineage.parent
        if lineage is not None:
            value = lineage.results[name].part(reference.part)
        else:
            value = self.exports.get(f"{name}.{reference.part}", ABSENT) if self.workflow.is_over else ABSENT
        if type(value) is dict and value.get("truncated") is True and "exit_code" in value:
            _refuse_cut_off(reference)
        return value

    def fact(self, name: RunFact) -> Json:
        if name in ("succeeded", "failed"):
            return name == "succeeded"
        return self.workflow.scheduler.fact(name, self.key)


def _refuse_cut_off(reference: Reference) -> None:
    if reference.part == "output" and reference.selectors[:1] in ((), ("stdout",), ("text",)):
        raise EvaluationError(
            f"`{reference.text}` can't be read: `{reference.name}` printed more than is kept, so it is cut off. "
            "Send it to a file instead."
        )


class Iteration(Lineage):
    """One item on its way through a loop's body."""

    status: Literal["open", "success", "failure", "skipped", "dropped"] = "open"
    is_passed_over = False  # no route takes it
    failure: Failure | None = None
    failed_node: str | None = None
    failed_key: str | None = None
    collected: dict[str, Json] | None = None

    def __init__(self, loop: LoopRun, item: Item, position: int, stamp: int) -> None:
        super().__init__(loop.lineage.workflow, f"{loop.key}[{item.index}]/", stamp)
        self.parent = loop.lineage
        self.loop = loop
        self.item = item
        self.position = position  # in source order, which after a resume may differ from the index
        self.state = loop.state

    def fail(self, error: Failure, node: str, key: str, *, can_wait: bool = False) -> None:
        if self.failure is None:
            self.failure, self.failed_node, self.failed_key = error, node, key
            self.loop.count_failure()

    def end(self) -> None:
        if self.status == "open":
            self.joins = None  # it points back here, which would leave the item to the garbage collector
            self.loop.end_item(self)
