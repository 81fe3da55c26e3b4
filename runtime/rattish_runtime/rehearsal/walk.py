"""A dry run: what a workflow would do, as far as that can be known without doing any of it.

It isn't the scheduler's work, because it follows every route that can't be decided, and each cycle only once.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping, Sequence
from contextlib import aclosing
from heapq import heappop, heappush
from math import inf
from os.path import lexists
from typing import Any

from msgspec import Struct

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.flow.components import components
from rattish_compiler.graph import Graph, Node, Route, Workflow
from rattish_compiler.terms import Constant, Term
from rattish_compiler.values import EvaluationError, Json
from rattish_runtime.attempts import as_failure
from rattish_runtime.items import Item, Row, pulled
from rattish_runtime.job import Site, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.rehearsal.scene import Scene, Unknown
from rattish_runtime.scheduler.loop_settings import read_settings
from rattish_runtime.scheduler.plans import NodePlan
from rattish_runtime.sources.feeds import numbered
from rattish_runtime.sources.opening import open_source


class Planned(Struct, omit_defaults=True):
    """A node that would run or, with an `item`, an item that would open."""

    key: str
    type: str
    depth: int
    fields: dict[str, Any] = {}
    item: Row | None = None
    notes: list[str] = []
    error: str | None = None  # sure to happen if the step is reached, and not allowed


class Rehearsal:
    def __init__(self, graph: Graph, site: Site, limit: int | None) -> None:
        self._graph = graph
        self._site = site
        self._limit = limit
        self._has_effects = False  # something before this point may have changed the files
        self._ranks = {name: _ranks(workflow) for name, workflow in graph.workflows.items()}
        self._breakable = {
            (file, target.value)
            for file, workflow in graph.workflows.items()
            for node in workflow.nodes.values()
            if node.type == "break" and isinstance(target := node.config["loop"], Constant)
        }

    def steps(self, inputs: Mapping[str, Json]) -> AsyncIterator[Planned]:
        scene = Scene(self._site, self._site.events, {("input", name): value for name, value in inputs.items()})
        return self._workflow(self._graph.main, scene, "", 0)

    async def _workflow(self, file: str, scene: Scene, prefix: str, depth: int) -> AsyncIterator[Planned]:
        workflow = self._graph.workflows[file]
        starts = [node.id for node in workflow.nodes.values() if node.starts]
        for first in (starts, [workflow.finally_] if workflow.finally_ else []):
            async for planned in self._lineage(file, dict.fromkeys(first, ""), scene, prefix, depth):
                yield planned

    async def _lineage(
        self, file: str, first: dict[str, str], scene: Scene, prefix: str, depth: int
    ) -> AsyncIterator[Planned]:
        """`first` says of each node what its running depends on, if anything."""
        ranks, doubts = self._ranks[file], dict(first)
        queue = sorted((ranks[id], id) for id in first)
        while queue:
            node = self._graph.workflows[file].nodes[heappop(queue)[1]]
            doubt = doubts[node.id]
            planned = Planned(prefix + node.id, node.type, depth, notes=[doubt] if doubt else [])
            if node.id == self._graph.workflows[file].finally_:
                planned.notes.append("last of all, however the rest ends")
            try:
                async for each in self._node(file, node, scene, planned):
                    yield each
            except (EvaluationError, NodeError) as error:
                if node.allow_fail:
                    planned.notes.append(f"would fail, as it may: {error}")
                else:
                    planned.error = str(error)
                yield planned
                if planned.error:
                    continue
            try:
                onward = _followed(node.onward, scene, doubt and f"only if `{node.id}` runs")
            except EvaluationError as error:
                yield Planned(planned.key, "routes", depth, error=str(error))
                continue
            if node.loop and self._limit and "[" not in prefix:
                continue
            for target, why in onward.items():
                if target not in doubts:
                    heappush(queue, (ranks[target], target))
                doubts[target] = doubts.get(target, why) and why

    async def _node(self, file: str, node: Node, outer: Scene, planned: Planned) -> AsyncIterator[Planned]:
        is_wanted = outer.holds(node.condition) if node.condition else True
        if is_wanted is False:
            planned.notes.append("skipped, as its `if` is false")
            yield planned
            return
        if is_wanted is None:
            planned.notes.append("only if its `if` holds, which can't be known yet")
        if node.on_cycle:
            planned.notes.append("on a cycle, so it may run again")
        locals_ = {name: outer.value(term) for name, term in node.locals.items()}
        scene = outer.within({("local", name): value for name, value in locals_.items()})
        created = scene.value(node.creates) if node.creates else None
        scene.is_sure = outer.is_sure and not planned.notes and not isinstance(created, Unknown)
        if isinstance(created, str) and lexists(resolve_path(self._site.root, created)):
            planned.notes.append(f"skipped, as {created} exists")
            yield planned
            return
        planned.fields = {name: scene.rendered(term) for name, term in node.config.items()}
        if node.loop:
            inner = self._loop(file, node, scene, planned)
        elif node.child:
            yield planned
            declared = self._graph.workflows[node.child].inputs
            inputs = {name: each.default for name, each in declared.items() if each.has_default} | locals_
            called = Scene(self._site, (), {("input", name): value for name, value in inputs.items()})
            called.is_sure = scene.is_sure
            inner = self._workflow(node.child, called, f"{planned.key}/", planned.depth + 1)
        elif node.type == "fail" and scene.is_sure:
            raise NodeError("workflow_control", planned.fields.pop("message"))
        else:
            if node.type != "value":
                self._has_effects = True
            elif is_wanted and not node.on_cycle and not any(isinstance(v, Unknown) for v in locals_.values()):
                outer.known["output", node.id] = locals_
            planned.fields |= {f"with {name}": scene.rendered(term) for name, term in _passed_locals(node)}
            yield planned
            return
        async for each in inner:
            yield each

    async def _loop(self, file: str, node: Node, scene: Scene, planned: Planned) -> AsyncIterator[Planned]:
        assert node.loop is not None
        planned.type = f"{node.loop.source} loop"
        planned.fields.pop("items", None)
        state = {("state", name): scene.value(term) for name, term in node.loop.state.items()}
        items, most = await self._items(node, scene, planned)
        if node.loop.while_ or node.loop.until or (file, node.id) in self._breakable:
            planned.notes.append("its condition or a break may end it sooner")
            scene.is_sure = False
        if node.loop.while_ and scene.within(state).holds(node.loop.while_) is False:
            planned.notes.append("none opens, as its `while` is false")
            most = 0
        yield planned
        async with aclosing(items):
            async for item in items:
                if most <= 0:
                    break
                key = f"{planned.key}[{'…' if item is None else item.index}]"
                inside = scene.within(state if item is None else {**state, ("item", node.id): item.value})
                inside.is_sure &= item is not None
                opened = Planned(key, node.loop.source, planned.depth + 1, item=item.value if item else {})
                try:
                    first = _followed(node.routes, inside, "")
                except EvaluationError as error:
                    first, opened.error = {}, str(error)
                if node.routes and not first and not opened.error:
                    opened.notes.append("skipped, as no route takes it")
                else:
                    # An item that may yet be filtered out can't be counted towards a limit.
                    most -= not (first and all(first.values()))
                    state = {name: value for name, value in state.items() if name[1] not in node.loop.update}
                yield opened
                async for each in self._lineage(file, first, inside, f"{key}/", planned.depth + 2):
                    yield each

    async def _items(self, node: Node, scene: Scene, planned: Planned) -> tuple[AsyncGenerator[Item | None], float]:
        """The items, and how many of them may open. None stands for every item that can't be known."""
        assert node.loop is not None
        if node.loop.source == "infinite":
            planned.notes.append("only its first pass can be shown")
            return _only(Item(0, {"index": 0}))
        if node.loop.source == "lines" and ("command" in node.config or planned.fields.get("path") == "-"):
            planned.notes.append("its lines can't be known until they arrive")
            return _only(None)
        plan = NodePlan(node)
        scene.node, scene.key = node, planned.key
        try:
            settings = read_settings(plan, scene)
            source = await open_source(plan.configure(scene), scene)
        except Unknown as unknown:
            planned.notes.append(f"its items can't be known yet, as they depend on {unknown}")
            return _only(None)
        except (NodeError, OSError, UnicodeError) as error:
            if not self._has_effects:
                raise NodeError("configuration", as_failure(error).message) from None
            planned.notes.append(f"its items can't be known until the steps before it have run. As things are: {error}")
            return _only(None)
        planned.notes += scene.notices
        feed = numbered(source, settings.batch)
        if feed.total is not None:
            planned.notes.append(counted(feed.total, "item"))
        most = min(settings.max_iterations, self._limit if self._limit and "[" not in planned.key else inf)
        return pulled(feed, inf), most


def _only(item: Item | None) -> tuple[AsyncGenerator[Item | None], float]:
    async def items() -> AsyncGenerator[Item | None]:
        yield item

    return items(), 1


def _passed_locals(node: Node) -> Iterable[tuple[str, Term]]:
    """The locals that are a node's whole input, and so show in none of its fields."""
    return node.locals.items() if node.type in ("value", "python-function") else ()


def _followed(routes: Sequence[Route], scene: Scene, doubt: str) -> dict[str, str]:
    """The targets that may be reached, each with what that depends on."""
    tests = [(route, scene.holds(route.when)) for route in routes if route.when]
    targets = {
        route.target: doubt if holds else f"only when {route.text}" for route, holds in tests if holds is not False
    }
    for route in routes:
        if route.otherwise and not any(holds for _, holds in tests):
            is_sure = all(holds is False for _, holds in tests)
            targets[route.target] = doubt if is_sure else "only if no other condition holds"
        elif not route.otherwise and not route.when:
            targets[route.target] = doubt
    return targets


def _ranks(workflow: Workflow) -> dict[str, int]:
    """An order in which each node comes after those that lead to it."""
    successors = {id: [route.target for route in node.onward][::-1] for id, node in reversed(workflow.nodes.items())}
    entered = {id: successors[id] for id, node in workflow.nodes.items() if node.starts} | successors
    # Without the routes back to where it is entered, a cycle has an order too.
    for head, *others in components(entered):
        for id in others:
            successors[id] = [target for target in successors[id] if target != head]
    return {id: rank for rank, id in enumerate(id for group in components(successors) for id in group)}
