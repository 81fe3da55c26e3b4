"""What expressions see: after a run, at a stop, or at a recorded failure."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from rattish_compiler.graph import Node
from rattish_compiler.model import Model
from rattish_compiler.terms import Reference, RunFact
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.items import Item
from rattish_runtime.outcomes import Failure
from rattish_runtime.scheduler.core import activation_id
from rattish_runtime.scheduler.lineage import Iteration, Lineage, Result
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.runs import NodeRun


class Snapshot(Struct):
    """An environment. It is a copy, so that trying a node on it leaves a stopped run alone."""

    inputs: dict[str, Json] = {}
    results: dict[str, Result] = {}
    items: dict[str, Item] = {}  # by loop
    state: dict[str, Json] = {}
    locals: dict[str, Json] = {}
    events: Sequence[Json] = ()
    run_id: str = "unrecorded"
    started: str = "1970-01-01T00:00:00Z"
    key: str = ""
    is_recalled: bool = False  # from a journal, and so with masks in place of secrets

    @classmethod
    def of(cls, subject: NodeRun | Lineage) -> Self:
        lineage = subject.lineage if isinstance(subject, NodeRun) else subject
        workflow = lineage.workflow
        seen = cls(dict(workflow.inputs), events=workflow.events, key=subject.key)
        seen.run_id, seen.started = subject.fact("run-id"), subject.fact("run-started")
        for level in [workflow.lineage, *reversed(list(lineage.items()))]:
            seen.absorb(level)
        if isinstance(subject, NodeRun):
            seen.locals = dict(subject.locals)
        if isinstance(subject, LoopRun):
            seen.state |= subject.state
        return seen

    def absorb(self, lineage: Lineage) -> None:
        self.results |= lineage.results
        if isinstance(lineage, Iteration):
            self.items[lineage.loop.node.id] = lineage.item
            self.state |= lineage.state

    def forget_item(self, loop: str) -> None:
        self.items.pop(loop, None)

    def read(self, reference: Reference) -> Json:
        name = reference.name
        match reference.root:
            case "node" if reference.part == "item":
                return self.items[name].value if name in self.items else ABSENT
            case "node":
                return self.results[name].part(reference.part) if name in self.results else ABSENT
            case "trigger":
                return list(self.events)
            case "secret":
                raise EvaluationError("A secret is read only by the node that uses it.")
        return {"input": self.inputs, "state": self.state, "local": self.locals}[reference.root].get(name, ABSENT)

    def fact(self, name: RunFact) -> Json:
        if name in ("succeeded", "failed"):
            return name == "succeeded"
        if name == "activation-id":
            return activation_id(self.run_id, self.key)
        return self.run_id if name == "run-id" else self.started


class Stop(Struct, kw_only=True):
    """A place in a run: before a node, or at a failure."""

    place: str
    node: Node
    snapshot: Snapshot
    model: Model | None  # none if the workflow's text is lost
    child: str | None = None  # the key of the child workflow that a live run is in
    is_in_item: bool = False  # the node is a loop, and what failed is its own work on one item
    is_in_workbook: bool = True  # as opposed to a child workflow, or a run of another file
    error: Failure | None = None
    fields: dict[str, str] = {}  # as rendered
    remark: str = ""

    @property
    def field(self) -> str:
        """The field in which an expression would see the same."""
        return "collect" if self.is_in_item else "with"
