"""The rules on a workflow's shape."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from rattish_compiler.flow.bodies import reachable
from rattish_compiler.flow.bounds import unbounded
from rattish_compiler.flow.outline import Flaw, Link
from rattish_compiler.flow.shape import Flow

# How far back from a meeting point its fork is looked for. The bound keeps the search linear.
_FORK_DISTANCE = 50


def flaws(flow: Flow) -> Iterator[Flaw]:
    yield from flow.bodies.flaws
    reached, runnable = _runnable(flow)
    yield from _needs(flow, reached, runnable)
    # A node that waits for ever is neither mended by a route to it, nor repeats for ever.
    stuck = [flow.steps[id] for id in reached - runnable]
    explained = {span for step in stuck for span in (step.span, *(need.span for need in step.needs))}
    yield from (flaw for rule in (_unentered, unbounded) for flaw in rule(flow) if flaw.span not in explained)
    for rule in (_late_needs, _bodies, _breaks, _final_node, _meeting_branches):
        yield from rule(flow)


def auto_starts(flow: Flow) -> Iterator[Flaw]:
    """For `--portable`: the nodes that wait for their route here, and that Rattish 1 would also start by themselves."""
    for group in flow.components:
        members = set(group)
        for step in (flow.steps[id] for id in group):
            outsiders = [source for source, _ in flow.arrivals[step.id] if source not in members]
            if outsiders and not step.needs and not step.start:
                message = f"In Rattish 1, `{step.id}` would also start by itself, before `{outsiders[0]}` routes to it."
                suggestion = f"Add `needs: {outsiders[0]}`."
                yield Flaw("RATTISH_ROUTE_TARGET_AUTO_STARTS", step.span, message, suggestion, is_warning=True)


def _unentered(flow: Flow) -> Iterator[Flaw]:
    for group in flow.unentered:
        step = flow.steps[group[0]]
        free = [id for id in group if not flow.steps[id].needs]
        if free:
            message = f"Nothing leads into the cycle of `{free[0]}` and `{free[1]}`, so it is unclear where it starts."
            suggestion = "Put `start: true` on the node that runs first."
            yield Flaw("RATTISH_CYCLE_WITHOUT_START", flow.steps[free[0]].span, message, suggestion)
        elif not flow.arrivals[step.id]:
            need = step.needs[-1]
            field = "then" if flow.steps[need.id].is_loop else "to"
            yield Flaw(
                "RATTISH_INCOMPATIBLE_ACTIVATION_LINEAGE",
                need.span,
                f"No route leads to `{step.id}`, so it would never run: `needs` only makes a node wait.",
                f"Add `{field}: {step.id}` to `{need.id}`.",
                missing_route=(need.id, step.id),
            )


def _needs(flow: Flow, reached: set[str], runnable: set[str]) -> Iterator[Flaw]:
    reported: set[str] = set()
    for step in flow.steps.values():
        for need in step.needs:
            if need.id in reported and need.id != step.id:
                reported.add(step.id)
            elif need.id not in runnable and step.id in reached:
                reported.add(step.id)
                cause = "which can't run before it" if need.id != step.id else "and so waits for itself"
                message = f"`{step.id}` needs `{need.id}`, {cause}."
                yield Flaw("RATTISH_UNREACHABLE_REQUIREMENT", need.span, message, f"Remove `{need.id}` from `needs`.")
            elif flow.arrivals[step.id] and not flow.is_visible(need.id, step.id):
                loop = flow.homes[need.id][0]
                yield Flaw(
                    "RATTISH_INCOMPATIBLE_ACTIVATION_LINEAGE",
                    need.span,
                    f"`{need.id}` runs in the body of `{loop}`, and `{step.id}` doesn't.",
                    f"To run after all the items, follow the loop's `then` and write `needs: {loop}`.",
                )


def _late_needs(flow: Flow) -> Iterator[Flaw]:
    """A body node that needs what only follows its loop."""

    @cache
    def reached_without_then(loop: str) -> set[str]:
        steps = flow.steps | {loop: replace(flow.steps[loop], then=())}
        return set(reachable(steps, flow.entries, into_bodies=True))

    for step in flow.steps.values():
        around = flow.loops_around(step.id) if step.needs else ()
        for need in step.needs:
            if need.id in around or not flow.is_visible(need.id, step.id):
                continue
            for loop in around:
                is_outside = loop not in flow.homes[need.id] and loop not in flow.on_cycle
                if is_outside and flow.steps[loop].then and need.id not in reached_without_then(loop):
                    message = f"`{step.id}` needs `{need.id}`, which runs only when `{loop}` has finished."
                    suggestion = f"Remove `{need.id}` from `needs`, or run it before `{loop}`."
                    yield Flaw("RATTISH_UNREACHABLE_REQUIREMENT", need.span, message, suggestion)
                    break


def _runnable(flow: Flow) -> tuple[set[str], set[str]]:
    """The nodes that some route can reach, and those of them whose needs can all be met."""
    lacking = {id: {need.id for need in step.needs} for id, step in flow.steps.items()}
    needed_by = defaultdict(list)
    for id, needs in lacking.items():
        for need in needs:
            needed_by[need].append(id)
    reached = {*flow.entries}
    runnable: set[str] = set()
    queue = deque(reached)
    while queue:
        id = queue.popleft()
        if id in runnable or id not in reached or lacking[id]:
            continue
        runnable.add(id)
        reached.update(flow.successors[id])
        for dependant in needed_by[id]:
            lacking[dependant].discard(id)
        queue += flow.successors[id] + needed_by[id]
    return reached, runnable


def _bodies(flow: Flow) -> Iterator[Flaw]:
    for id, step in flow.steps.items():
        if step.start and not step.needs and (loops := flow.loops_around(id)):
            message = f"`{id}` is in the body of `{loops[-1]}`, so it can't also start the workflow."
            yield Flaw("RATTISH_INVALID_START_ASSERTION", step.start, message, "Remove `start: true`.")
    for loop, members in flow.bodies.members.items():
        shared = {id for id in members if len(flow.homes[id]) > 1}
        if not shared:
            continue
        after = reachable(flow.steps, (link.target for link in flow.steps[loop].then))
        if both := next((id for id in after if id in shared), None):
            yield Flaw(
                "RATTISH_INVALID_LOOP_BODY",
                flow.steps[both].span,
                f"`{both}` is both in the body of `{loop}` and after it.",
                "Keep the route from the body to run it for each item, or the one from `then` to run it once.",
            )


def _breaks(flow: Flow) -> Iterator[Flaw]:
    for step in flow.steps.values():
        target = step.breaks
        if target and flow.steps[target.id].is_loop and target.id not in flow.loops_around(step.id):
            message = f"`{step.id}` is not in the body of `{target.id}`, so it can't break that loop."
            suggestion = f"Route to `{step.id}` from a node that the loop's `to` leads to."
            yield Flaw("RATTISH_UNREACHABLE_BREAK", target.span, message, suggestion)


def _final_node(flow: Flow) -> Iterator[Flaw]:
    if final := flow.outline.finally_:
        step = flow.steps[final.id]
        own = set(reachable(flow.steps, [final.id], into_bodies=True))
        others = [link.span for source, link in flow.arrivals[final.id] if source not in own]
        for span in (*others, *(need.span for need in step.needs), *([step.start] if step.start else [])):
            message = f"`{final.id}` is the workflow's `finally`, which starts once all else has ended, and only then."
            yield Flaw("RATTISH_INVALID_FINALLY", span, message, "Remove this, or name another node in `finally`.")


def _meeting_branches(flow: Flow) -> Iterator[Flaw]:
    meetings = [step for id, step in flow.steps.items() if len(flow.arrivals[id]) > 1 and not step.needs]
    if not meetings:
        return
    rank = {id: position for position, id in enumerate(reachable(flow.steps, flow.entries, into_bodies=True))}
    way_in = {
        id: min(arrivals, key=lambda arrival: rank.get(arrival[0], len(rank)))
        for id, arrivals in flow.arrivals.items()
        if arrivals and id not in flow.starts
    }
    for step in meetings:
        if not step.breaks and (found := _common_fork(flow, step.id, way_in)):
            fork, first, second = found
            yield Flaw(
                "RATTISH_BRANCHES_MEET_WITHOUT_NEEDS",
                step.span,
                f"Two branches from `{fork}` meet at `{step.id}`, so it runs once for each.",
                f"To run it once, after both, list `{first}` and `{second}` under its `needs`.",
                is_warning=True,
            )


def _common_fork(flow: Flow, node: str, way_in: dict[str, tuple[str, Link]]) -> tuple[str, str, str] | None:
    """A node two of whose routes can fire together and arrive here, and the two nodes they arrive from."""
    passed: dict[str, tuple[Link, str]] = {}
    for last, last_link in flow.arrivals[node]:
        # A handler that several steps share is meant to run for each of them.
        if last_link.condition is not None:
            continue
        current, link = last, last_link
        for _ in range(_FORK_DISTANCE):
            if current == node:
                break
            if current in passed:
                other_link, other_last = passed[current]
                is_one_fork = (link in flow.steps[current].to) == (other_link in flow.steps[current].to)
                if is_one_fork and other_last != last and other_link != link and (link.is_plain or other_link.is_plain):
                    return current, other_last, last
                break
            passed[current] = link, last
            if current not in way_in:
                break
            current, link = way_in[current]
    return None
