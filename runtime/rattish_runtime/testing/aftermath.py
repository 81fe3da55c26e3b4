"""What a test's expectations see of a run, the nodes of child workflows included."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.terms import Reference, RunFact, references
from rattish_compiler.testing.cases import Case
from rattish_compiler.values import ABSENT, Json
from rattish_runtime.outcomes import Outcome
from rattish_runtime.scheduler.lineage import Iteration, Lineage
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.testing.answerer import path_of

type _Key = tuple[str, str | None]  # a node's path, and a part of it
type _Order = list[tuple[int, int, int]]


class _Giver(Struct, frozen=True):
    order: _Order
    lineage: Lineage


class Aftermath(Observer):
    """An environment. As for a workflow's outputs, each part of a node comes from the last item that gave one."""

    top: Lineage

    def __init__(self, case: Case) -> None:
        self._wanted: dict[str, set[str]] = defaultdict(set)  # parts, by the node's path
        # An open item has its own, since it may yet be cut off.
        self._givers: dict[Iteration | None, dict[_Key, _Giver]] = defaultdict(dict)
        for reference in (each for expectation in case.expectations for each in references(expectation.value)):
            if reference.part:
                self._wanted[reference.name].add(reference.part)

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        path, result = path_of(run), run.lineage.results.get(run.node.id)
        for part in self._wanted.get(path, ()):
            if result and result.part(part) is not ABSENT:
                self._keep(run, (path, part), _Giver(_order(run), run.lineage))

    def item_finished(self, item: Iteration) -> None:
        givers = self._givers.pop(item, {})
        if item.status != "dropped":
            for key, giver in givers.items():
                self._keep(item.loop, key, giver)

    def _keep(self, run: NodeRun, key: _Key, giver: _Giver) -> None:
        lineages = (each.lineage for each in (run, *run.enclosing()))
        givers = self._givers[next((each for each in lineages if isinstance(each, Iteration)), None)]
        if key not in givers or giver.order >= givers[key].order:
            givers[key] = giver

    def read(self, reference: Reference) -> Json:
        if reference.root != "node":
            return self.top.read(reference)
        giver = self._givers[None].get((reference.name, reference.part))
        return giver.lineage.read(replace(reference, name=reference.name.rpartition("/")[2])) if giver else ABSENT

    def fact(self, name: RunFact) -> Json:
        return self.top.fact(name)


def _order(run: NodeRun) -> _Order:
    """Items count in the order of their source, whichever finishes first."""
    levels = reversed([run, *run.enclosing()])
    return [
        (each.lineage.position if isinstance(each.lineage, Iteration) else 0, each.cause, each.attempt)
        for each in levels
    ]
