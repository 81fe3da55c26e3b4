"""Loops and cycles that may never end."""

from collections import deque
from collections.abc import Iterator

from rattish_compiler.flow.components import components, is_cycle
from rattish_compiler.flow.outline import Flaw, Link, Step, fires, statuses
from rattish_compiler.flow.shape import Flow

_CODE = "RATTISH_UNBOUNDED_LOOP"


def unbounded(flow: Flow) -> Iterator[Flaw]:
    infinite = [step for step in flow.steps.values() if step.is_infinite]
    if flow.outline.is_bounded or not (infinite or flow.on_cycle):
        return
    counted = _counted(flow)
    yield from _infinite_loops(flow, infinite, counted)
    yield from _cycles(flow, counted)


def _has_deadline(flow: Flow, node: str) -> bool:
    return any(flow.steps[loop].has_timeout for loop in flow.loops_around(node))


def _must_enter(step: Step, links: tuple[Link, ...], nodes: set[str]) -> bool:
    """Whether these routes lead into `nodes`, whatever the values are."""
    if any(link.is_plain and link.target in nodes for link in links):
        return True
    if any(link.otherwise for link in links) and all(link.target in nodes for link in links if not link.is_plain):
        return True
    return links is step.onward and all(
        any(link.target in nodes and fires(step, link, status) for link in links) for status in statuses(step)
    )


def _counted(flow: Flow) -> set[str]:
    """The nodes that have a `max-runs`, or are sure to lead to one that has. A skipped node makes no run."""
    counted = {step.id for step in flow.steps.values() if step.has_max_runs and not step.may_skip}
    queue = deque(counted)
    while queue:
        for source, _ in flow.arrivals[queue.popleft()]:
            step = flow.steps[source]
            if source not in counted and _must_enter(step, step.onward, counted):
                counted.add(source)
                queue.append(source)
    return counted


def _infinite_loops(flow: Flow, loops: list[Step], counted: set[str]) -> Iterator[Flaw]:
    broken = {step.breaks.id for step in flow.steps.values() if step.breaks}
    for loop in loops:
        is_limited = loop.has_loop_limit or loop.has_timeout or _has_deadline(flow, loop.id)
        if is_limited or (loop.to and _must_enter(loop, loop.to, counted)):
            continue
        can_end = loop.has_loop_condition or not broken.isdisjoint((loop.id, *flow.loops_around(loop.id)))
        if can_end:
            message = f"`{loop.id}` has no limit: it runs for ever if its condition or break never comes."
            suggestion = "Add `max-iterations`, `max-duration` or `timeout` to the loop."
        else:
            message = f"Nothing but a failure can end `{loop.id}`."
            suggestion = "Add `until`, `while` or a break, and a limit such as `max-iterations: 100`."
        yield Flaw(_CODE, loop.span, message, suggestion, is_warning=can_end)


def _cycles(flow: Flow, counted: set[str]) -> Iterator[Flaw]:
    free = {
        id: step
        for id, step in flow.steps.items()
        if id in flow.on_cycle and id not in counted and not _has_deadline(flow, id)
    }
    successors = {id: [link.target for link in step.onward if link.target in free] for id, step in free.items()}
    for group in components(successors):
        if not is_cycle(group, successors):
            continue
        names = ", ".join(f"`{id}`" for id in group[:4]) + (" and others" if len(group) > 4 else "")
        suggestion = f"Give `{group[0]}` a `max-runs`, or the workflow a `timeout`."
        if _is_inescapable(flow, group):
            message = f"Nothing but a failure can end the cycle through {names}."
            yield Flaw(_CODE, free[group[0]].span, message, f"Put a `when` on one of its routes. {suggestion}")
        else:
            message = f"The cycle through {names} has no limit: it runs for as long as its conditions hold."
            yield Flaw(_CODE, free[group[0]].span, message, suggestion, is_warning=True)


def _is_inescapable(flow: Flow, group: list[str]) -> bool:
    trapped = set(group)
    queue = deque(group)
    while queue:
        step = flow.steps[queue.popleft()]
        if step.id in trapped and not _must_enter(step, step.onward, trapped):
            trapped.remove(step.id)
            queue.extend(source for source, _ in flow.arrivals[step.id])
    return bool(trapped)
