"""Nodes that wait for their `needs`.

Outside cycles a need is a latch: once met it stays met. A waiting node watches one missing need at a time,
in the lineage where that need runs, so a completion costs only as much as the nodes that it wakes.
"""

from typing import TYPE_CHECKING

from rattish_runtime.outcomes import Failure, failure
from rattish_runtime.scheduler.plans import NodePlan

if TYPE_CHECKING:
    from rattish_runtime.scheduler.lineage import Lineage


class Join:
    """All the arrivals at one node while its `needs` are shut."""

    def __init__(self, plan: NodePlan, lineage: Lineage, cause: int) -> None:
        self.plan = plan
        self.lineage = lineage
        self.cause = cause
        self.unchecked = list(plan.node.needs)  # the last one is being watched
        self.waits_each_pass = lineage.workflow.plan.is_join_on_cycle(plan.node)

    def home_of(self, need: str) -> Lineage | None:
        """The lineage in which a need runs. None for a loop around us, which its item meets."""
        home = self.lineage
        for item in self.lineage.items():
            if item.loop.node.id == need:
                return None
            if need in item.loop.plan.loop.body:
                return item
            home = item.loop.lineage
        return home

    def stamp_of(self, need: str) -> int | None:
        """None if the need isn't met."""
        home = self.home_of(need)
        if home is None:
            return 0
        result = home.results.get(need)
        if result is None or (result.meets_only is not None and self.plan.node.id not in result.meets_only):
            return None
        return result.stamp

    def stale_needs(self) -> tuple[str, ...]:
        """Those that haven't finished again since the node last did."""
        node = self.plan.node
        last = self.lineage.results.get(node.id)
        return tuple(need for need in node.needs if last and (self.stamp_of(need) or 0) < last.stamp)


class Joins:
    """The waiting of one lineage."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self.waiting: dict[str, Join] = {}
        self._on_cycle: dict[str, Join] = {}
        self._watchers: dict[str, dict[Join, None]] = {}  # also of inner lineages, by need
        self._dependants: dict[Lineage, None] = {}  # idle items that hope for something to finish here

    def arrive(self, plan: NodePlan, cause: int) -> None:
        id = plan.node.id
        if join := self.waiting.get(id):
            join.cause = max(join.cause, cause)
            return
        join = self.waiting[id] = Join(plan, self._lineage, cause)
        if join.waits_each_pass:
            self._on_cycle[id] = join
        self._advance(join)

    def wake(self, need: str) -> None:
        """Call it after the node's routes have fired, so that its own arrival joins those that wait."""
        for join in self._watchers.pop(need, ()):
            join.lineage.open_joins()._advance(join)
            if join.lineage is not self._lineage:
                self._lineage.workflow.scheduler.soon(join.lineage.review)

    def clear(self) -> None:
        for join in self.waiting.values():
            if join.unchecked and (home := join.home_of(join.unchecked[-1])):
                home.open_joins()._watchers.get(join.unchecked[-1], {}).pop(join, None)
                home.open_joins()._dependants.pop(self._lineage, None)
        self.waiting.clear()
        self._on_cycle.clear()
        self._lineage.workflow.scheduler.stalled.pop(self, None)

    def review(self) -> bool:
        """Whether the lineage has something left to wait for."""
        lineage = self._lineage
        scheduler = lineage.workflow.scheduler
        if self._dependants:
            for dependant in self._dependants:
                scheduler.soon(dependant.review)
            self._dependants.clear()
        if self._on_cycle:
            self._open_on_cycles()
        scheduler.stalled.pop(self, None)
        if lineage.live or not self.waiting:
            return bool(self.waiting)
        hopes = [home for join in self.waiting.values() if (home := self._outer_hope(join))]
        for home in hopes:
            home.open_joins()._dependants[lineage] = None
        if hopes:
            scheduler.stalled[self] = None
        else:
            self._report_stuck()
        return bool(hopes)

    def give_up(self) -> None:
        """Nothing in the whole run can move, so what this lineage hopes for will never come."""
        self._report_stuck()
        self._lineage.review()

    def _advance(self, join: Join) -> None:
        while join.unchecked:
            need = join.unchecked[-1]
            if join.stamp_of(need) is None:
                home = join.home_of(need)
                assert home is not None
                home.open_joins()._watchers.setdefault(need, {})[join] = None
                return
            join.unchecked.pop()
        if not join.waits_each_pass:
            self._open(join)

    def _open(self, join: Join) -> None:
        id = join.plan.node.id
        del self.waiting[id]
        self._on_cycle.pop(id, None)
        cause = max(join.cause, *(join.stamp_of(need) or 0 for need in join.plan.node.needs))
        self._lineage.workflow.activate(join.plan, self._lineage, cause)

    def _open_on_cycles(self) -> None:
        """A join on a cycle waits while anything here can still reach one of its needs."""
        upstream = self._lineage.workflow.plan.upstream
        while ready := [join for join in self._on_cycle.values() if not join.unchecked]:
            feeders = {id: upstream(join.plan.node.needs, id) for id, join in self.waiting.items()}
            held: set[str] = set()
            for id in feeders:
                if any(run.node.id in feeders[id] for run in self._lineage.live):
                    held.add(id)
            while more := {id for id in feeders.keys() - held if not feeders[id].isdisjoint(held)}:
                held |= more
            free = [join for join in ready if join.plan.node.id not in held]
            if not free:
                return
            self._open(min(free, key=self._reluctance))

    def _reluctance(self, join: Join) -> tuple[bool, ...]:
        """Round a cycle nearly every join can reach the others' needs. So the oldest opens, but not before one that
        waits for no other join, or that already has all this pass can bring it."""
        node, upstream = join.plan.node, self._lineage.workflow.plan.upstream
        return tuple(
            not upstream(needs, node.id).isdisjoint(self.waiting) for needs in (join.stale_needs(), node.needs)
        )

    def _outer_hope(self, join: Join) -> Lineage | None:
        """The outer lineage that may yet finish what the join lacks."""
        need = join.unchecked[-1]
        home = join.home_of(need)
        if home is None or home is self._lineage:
            return None
        upstream = self._lineage.workflow.plan.upstream((need,))
        own_loops = {item.loop for item in self._lineage.items()}
        is_coming = any(run.node.id in upstream and run not in own_loops for run in home.live)
        return home if is_coming or not upstream.isdisjoint(home.open_joins().waiting) else None

    def _report_stuck(self) -> None:
        join = next((join for join in self.waiting.values() if join.unchecked), None)
        self.clear()
        # A trial or a break that keeps a loop from its `then` is no fault of what waits behind it.
        is_excused = self._lineage.workflow.is_held or any(item.has_loop_cut_short for item in self._lineage.items())
        if join and not is_excused:
            id = join.plan.node.id
            self._lineage.fail(_unresolved(join), id, self._lineage.key + id, can_wait=True)


def _unresolved(join: Join) -> Failure:
    id = join.plan.node.id
    lacking = [need for need in join.plan.node.needs if join.stamp_of(need) is None]
    names = ", ".join(f"`{need}`" for need in lacking)
    message = f"A route reached `{id}`, but it needs {names}, which never let it go on."
    return failure("workflow_control", message, "RATTISH_JOIN_UNRESOLVED", node=id, missing=lacking)
