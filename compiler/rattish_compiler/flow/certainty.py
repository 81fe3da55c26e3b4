"""Which results a node can count on when it starts.

A node knows what holds on every route that leads to it, and all that holds after each node it needs.
The facts are bits of one integer for each node, which keeps a web of ten thousand nodes quick.
"""

from typing import TYPE_CHECKING

from rattish_compiler.flow.outline import Link, Step, fires, statuses

if TYPE_CHECKING:
    from rattish_compiler.flow.shape import Flow

_BITS = {"status": 1, "result": 2, "output": 4, "error": 8}
_AFTER = {"success": 1 | 2 | 4, "failure": 1 | 2 | 8, "skipped": 1}
_ALL = 15
_EVERYTHING = -1


def _left_by(step: Step, link: Link | None = None) -> int:
    """The parts of a node that are there once it has ended, and this route has fired."""
    parts = _ALL
    possible = statuses(step)
    for status in [status for status in possible if not link or fires(step, link, status) is not False] or possible:
        parts &= _AFTER[status]
    return parts


class Certainty:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        order = [node for group in flow.components for node in group]
        self._shift = {node: 4 * position for position, node in enumerate(order)}
        self._known = dict.fromkeys(order, _EVERYTHING)
        entries = set(flow.entries)
        # One sweep settles a graph whose routes and needs all point forwards.
        may_look_ahead = flow.on_cycle or any(
            self._shift[need.id] > self._shift[node] for node in order for need in flow.steps[node].needs
        )
        while self._sweep(order, entries) and may_look_ahead:
            pass

    def _sweep(self, order: list[str], entries: set[str]) -> bool:
        changed = False
        for node in order:
            known = 0 if node in entries else _EVERYTHING
            for source, link in self._flow.arrivals[node]:
                step = self._flow.steps[source]
                enters_body = step.is_loop and any(link is other for other in step.to)
                known &= self._known[source] if enters_body else self._after(step, link)
            for need in self._flow.steps[node].needs:
                step = self._flow.steps[need.id]
                is_met_by_item = step.is_loop and need.id in self._flow.loops_around(node)
                known |= self._known[need.id] if is_met_by_item else self._after(step)
            if known != self._known[node]:
                self._known[node] = known
                changed = True
        return changed

    def _after(self, step: Step, link: Link | None = None) -> int:
        known, shift = self._known[step.id], self._shift[step.id]
        if step.id in self._flow.on_cycle:
            # This pass replaces what an earlier one left.
            known &= ~(_ALL << shift)
        return known | _left_by(step, link) << shift

    def holds(self, node: str, part: str, reader: str) -> bool:
        return bool(self._known[reader] >> self._shift[node] & _BITS[part])
