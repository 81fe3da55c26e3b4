"""What a picture of a workflow shows. Every renderer draws from this, and adds no facts of its own.

Invariant: all text here is one printable line, so a renderer has only its own syntax to escape.
"""

from collections.abc import Iterator
from typing import Final, Literal

import msgspec
from msgspec import Struct

from rattish_compiler.graph import Loop, Node, Route, Workflow
from rattish_compiler.terms import Constant, Term

FORMAT: Final = 1


class Box(Struct, frozen=True):
    """A node. A loop's box goes around the boxes that are `inside` it."""

    id: str
    type: str
    line: int
    inside: str | None
    depth: int
    caption: str
    marks: tuple[str, ...]

    @property
    def is_loop(self) -> bool:
        return self.type == "loop"


class Arrow(Struct, frozen=True):
    """A route (`to`), a loop's way into its body (`each`) or on from it (`then`), or a `break` to its loop."""

    source: str
    target: str
    kind: Literal["to", "each", "then", "break"]
    label: str

    @property
    def with_target(self) -> str:
        """The label, for where the line alone doesn't show its end."""
        return self.label if self.kind == "break" else f"{self.label} → {self.target}".lstrip()


class Picture(Struct, frozen=True):
    """Boxes are in reading order: a node before those that it leads to, cycles apart, and a loop before its body."""

    format: int
    name: str
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]

    def walk(self) -> Iterator[tuple[Box, bool]]:
        """Each box with False, and each loop again with True where its body ends."""
        open_loops: list[Box] = []
        for box in self.boxes:
            while len(open_loops) > box.depth:
                yield open_loops.pop(), True
            yield box, False
            if box.is_loop:
                open_loops.append(box)
        for loop in reversed(open_loops):
            yield loop, True


def picture_of(workflow: Workflow) -> Picture:
    """The picture of one workflow. A child workflow is a single node in it."""
    nodes = workflow.nodes
    in_a_body = {member for node in nodes.values() if node.loop for member in node.loop.body}
    outermost = [node for node in nodes.values() if node.id not in in_a_body]
    outermost.sort(key=lambda node: (node.id == workflow.finally_, not node.starts))

    boxes: dict[str, Box] = {}
    waiting: list[tuple[Node, Box | None]] = [(node, None) for node in reversed(_reading_order(outermost))]
    while waiting:
        node, loop = waiting.pop()
        # A node that two loops share is drawn in the first.
        if node.id in boxes:
            continue
        box = boxes[node.id] = _box(node, loop, workflow)
        if node.loop:
            members = {member: nodes[member] for member in node.loop.body}
            entries = {route.target: members[route.target] for route in node.routes if route.target in members}
            waiting += [(member, box) for member in reversed(_reading_order(list((entries | members).values())))]
    arrows = [arrow for box in boxes for arrow in _arrows(nodes[box]) if arrow.target in boxes]
    return Picture(FORMAT, printable(workflow.name), tuple(boxes.values()), tuple(arrows))


def to_json(picture: Picture) -> str:
    """The model itself."""
    return msgspec.json.format(msgspec.json.encode(picture), indent=2).decode()


def printable(text: str) -> str:
    """One line, with escapes for what a terminal would obey or XML refuse."""
    line = text.strip()
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _reading_order(nodes: list[Node]) -> list[Node]:
    """Reverse postorder, which keeps each branch together. Entry points come first in `nodes`."""
    unvisited = {node.id: node for node in nodes}
    led_to = {route.target for node in nodes for route in node.onward}
    # The order is reversed at the end, so the first entry point, and a node's first route, are followed last.
    roots = [node for node in reversed(nodes) if node.starts or node.id not in led_to]
    finished: list[Node] = []
    for root in [*roots, *nodes]:
        path = [(root, list(root.onward))] if unvisited.pop(root.id, None) else []
        while path:
            _, routes = path[-1]
            if not routes:
                finished.append(path.pop()[0])
            elif target := unvisited.pop(routes.pop().target, None):
                path.append((target, list(target.onward)))
    return finished[::-1]


def _box(node: Node, loop: Box | None, workflow: Workflow) -> Box:
    caption = f"loop: {node.loop.source}" if node.loop else f"workflow: {node.child}" if node.child else node.type
    marks = [
        "start" if node.starts else "",
        "finally" if node.id == workflow.finally_ else "",
        f"needs {', '.join(node.needs)}" if node.needs else "",
        _setting("if", node.condition),
        *(_loop_marks(node.loop) if node.loop else []),
        "allow-fail" if node.allow_fail else "",
        f"finish {node.finish}" if node.finish else "",
    ]
    return Box(
        id=node.id,
        type=node.type,
        line=node.line,
        inside=loop.id if loop else None,
        depth=loop.depth + 1 if loop else 0,
        caption=printable(caption),
        marks=tuple(printable(mark) for mark in marks if mark),
    )


def _loop_marks(loop: Loop) -> list[str]:
    return [
        _setting("parallel", loop.parallel),
        _setting("while", loop.while_),
        _setting("until", loop.until),
        _setting("max-iterations", loop.max_iterations),
    ]


def _setting(name: str, term: Term | None) -> str:
    if term is None:
        return ""
    spelling = msgspec.json.encode(term.value).decode() if isinstance(term, Constant) else getattr(term, "text", "…")
    return f"{name} {spelling}"


def _arrows(node: Node) -> Iterator[Arrow]:
    for route in node.routes:
        yield Arrow(node.id, route.target, "each" if node.loop else "to", _condition(route))
    for route in node.loop.then if node.loop else ():
        yield Arrow(node.id, route.target, "then", f"then {_condition(route)}".strip())
    if node.type == "break" and isinstance(loop := node.config.get("loop"), Constant):
        yield Arrow(node.id, loop.value, "break", f"break {loop.value}")


def _condition(route: Route) -> str:
    return "otherwise" if route.otherwise else printable(f"when {route.text}") if route.when else ""
