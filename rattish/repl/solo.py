"""Trying one node, or one loop's source, on a snapshot. No journal is kept, since there is nothing to resume."""

import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path
from random import random
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from rattish.repl.debugger import Debugger
from rattish.repl.session import Session
from rattish.repl.snapshot import Snapshot
from rattish_compiler.expressions.evaluate import required
from rattish_compiler.graph import Graph, Loop, Node, Route
from rattish_compiler.terms import Constant, Reference, RunFact, Term
from rattish_compiler.values import ABSENT, Json
from rattish_runtime.attempts import Attempt, Handlers
from rattish_runtime.clock import Clock
from rattish_runtime.creations import MarkedCreations
from rattish_runtime.driver import Audience, Driver
from rattish_runtime.items import Item, pulled
from rattish_runtime.job import Site
from rattish_runtime.journal.header import iso_time, new_run_id
from rattish_runtime.outcomes import Verdict
from rattish_runtime.rehearsal.scene import Scene
from rattish_runtime.scheduler.core import Scheduler, Setting
from rattish_runtime.scheduler.loop_settings import read_settings
from rattish_runtime.scheduler.plans import NodePlan
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.sources.feeds import FiniteFeed, numbered
from rattish_runtime.sources.opening import open_source

_IDLE_SOURCES: dict[str, dict[str, Term]] = {
    "list": {"items": Constant([])},
    "directory": {"path": Constant(".")},
    "lines": {"path": Constant(".")},
}


class Bench:
    """What a node is tried on."""

    driver: Driver | None = None

    def __init__(self, session: Session, graph: Graph, snapshot: Snapshot) -> None:
        self._graph, self._root, self._snapshot = graph, session.workbook.root, snapshot
        self._secrets, self._environment, self._printer = session.secrets, session.environment, session.printer
        self._loops: Sequence[str] = ()
        self._handlers = Handlers()

    @asynccontextmanager
    async def _site(self) -> AsyncIterator[Site]:
        with TemporaryDirectory() as folder:
            events, main = self._snapshot.events, self._graph.main
            site = Site(new_run_id(), self._root, Path(folder), self._secrets, events, main, self._environment)
            site.make_room = self._printer.screen.lent
            try:
                yield site
            finally:
                await site.close()

    async def preview(self, node: Node, most: int, show: Callable[[Item], None]) -> tuple[int | None, list[str]]:
        """Returns how many items there are, if that is known, and the source's notices."""
        plan = NodePlan(node)
        async with self._site() as site:
            job = self._opening(node, site)
            source = await open_source(plan.configure(job), job)
            feed = numbered(source, read_settings(plan, job).batch)
            async for item in pulled(feed, most):
                show(item)
            return feed.total, job.notices

    async def first_state(self, node: Node) -> dict[str, Json]:
        assert node.loop is not None
        async with self._site() as site:
            job = self._opening(node, site)
            return {name: required(term)(job) for name, term in node.loop.state.items()}

    def _opening(self, node: Node, site: Site) -> _Opening:
        job = _Opening(site, self._snapshot)
        job.node, job.key = node, node.id
        job.locals = {name: required(term)(job) for name, term in node.locals.items()}
        return job

    async def run(
        self, name: str, loops: Sequence[str], debugger: Debugger, observers: Sequence[Observer], clock: Clock
    ) -> Verdict:
        """Each of the `loops` around the node is entered with the snapshot's item and state."""
        snapshot, self._loops = self._snapshot, loops
        debugger.in_front_of(self._answer)
        async with self._site() as site:
            setting = Setting(
                now=clock.now,
                random=random,
                inputs=snapshot.inputs,
                events=snapshot.events,
                secrets=site.secrets.values,
                run_id=site.run_id,
                started=iso_time(time.time()),
                creations=MarkedCreations(site.root, site.folder),
                observer=Audience(observers),
            )
            scheduler = Scheduler(self._only(name), setting)
            node = self._graph.workflow.nodes[name]
            repeated = set(bodies(self._graph, node))
            scheduler.top.lineage.results = {id: each for id, each in snapshot.results.items() if id not in repeated}
            self.driver = Driver(scheduler, site, debugger, clock)
            return await self.driver.run([[*loops, name][0]])

    async def _answer(self, attempt: Attempt) -> Json:
        if attempt.node.id in self._loops and not attempt.run.lineage.workflow.caller:
            return FiniteFeed(iter([self._snapshot.items[attempt.node.id]]), 1)
        return await self._handlers(attempt)

    def _only(self, name: str) -> Graph:
        """The graph in which nothing leads on from the node, and each loop around it leads straight in."""
        workflow = self._graph.workflow
        nodes = dict(workflow.nodes)
        node = replace(nodes[name], needs=(), finish=None)
        nodes[name] = replace(node, loop=replace(node.loop, then=())) if node.loop else replace(node, routes=())
        for outer, inner in pairwise([*self._loops, name]):
            real = nodes[outer].loop
            assert real is not None
            state: dict[str, Term] = {each: Constant(self._snapshot.state[each]) for each in real.state}
            # The source is never opened, but its type decides how an item is named.
            source = real.source if real.source in _IDLE_SOURCES else "list"
            loop = Loop(source, body=(inner,), state=state)
            nodes[outer] = Node(outer, "loop", config=_IDLE_SOURCES[source], routes=(Route(inner),), loop=loop)
        alone = replace(workflow, nodes=nodes, outputs={}, finally_=None)
        return replace(self._graph, workflows=self._graph.workflows | {self._graph.main: alone})


def bodies(graph: Graph, node: Node) -> Iterator[str]:
    """The nodes inside a loop, at any depth."""
    for member in node.loop.body if node.loop else ():
        yield member
        yield from bodies(graph, graph.workflow.nodes[member])


class _Opening(Scene):
    """The job of opening a source."""

    def __init__(self, site: Site, snapshot: Snapshot) -> None:
        super().__init__(site, snapshot.events, {})
        self._snapshot = snapshot

    def read(self, reference: Reference) -> Json:
        if reference.root == "local":
            return self.locals.get(reference.name, ABSENT)
        return super().read(reference) if reference.root == "secret" else self._snapshot.read(reference)

    def fact(self, name: RunFact) -> Json:
        return self._snapshot.fact(name)
