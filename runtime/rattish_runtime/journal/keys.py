"""The names of things in a run.

A *key* names one run of a node, `files[3]/retry#1[0]/upload`, or one item, `files[3]`. A *path* is a key without its
numbers, `files/retry/upload`, and so names a node in its place.
"""

import re
from collections.abc import Iterator
from functools import partial

from rattish_compiler.graph import Graph, Node, Workflow

path_of = partial(re.compile(r"[#\[]\d+\]?").sub, "")


def scope_of(key: str) -> str:
    """The item or the `workflow` node that a run lies in; empty at the top."""
    return key.rpartition("/")[0]


def container_of(key: str) -> str:
    """The run of the loop or `workflow` node that a run lies in; empty at the top."""
    scope = scope_of(key)
    return scope.rpartition("[")[0] if scope.endswith("]") else scope


def split_item(key: str) -> tuple[str, int]:
    loop, _, index = key.removesuffix("]").rpartition("[")
    return loop, int(index)


def scopes_around(key: str) -> Iterator[str]:
    """From the innermost outwards."""
    while key := scope_of(key):
        yield key


def starting(prefix: str) -> tuple[str, str]:
    """The bounds, for `BETWEEN`, of the keys with this prefix."""
    return prefix, prefix + "\U0010ffff"


def inside(key: str, node: Node) -> tuple[str, str]:
    """The bounds of the keys within a run of a loop or of a `workflow` node."""
    return starting(key + ("[" if node.loop else "/"))


def within(name: str, key: str = "key", path: str = "path") -> str:
    """An SQL test of a row's key or path: whether it is the path or key bound to `:name`, or lies inside that."""
    column = path if name == path_of(name) else key
    return f"substr({column} || '/', 1, length(:name) + 1) IN (:name || '/', :name || '[')"


def locate(graph: Graph, path: str) -> tuple[Workflow, Node] | None:
    """The node at a path, and its workflow. None if the graph has no such node in that place."""
    workflow = graph.workflow
    node: Node | None = None
    for name in path.split("/"):
        if node and node.child:
            workflow = graph.workflows[node.child]
        elif node and not (node.loop and name in node.loop.body):
            return None
        if (node := workflow.nodes.get(name)) is None:
            return None
    return (workflow, node) if node else None


def node_at(graph: Graph, path: str) -> Node | None:
    found = locate(graph, path)
    return found[1] if found else None


def all_paths(graph: Graph) -> Iterator[tuple[str, Node]]:
    """Every node in its place, each loop or `workflow` node before what it holds."""

    def level(workflow: Workflow, names: tuple[str, ...] | None, prefix: str) -> Iterator[tuple[str, Node]]:
        if names is None:
            nested = {name for node in workflow.nodes.values() if node.loop for name in node.loop.body}
            names = tuple(name for name in workflow.nodes if name not in nested)
        for name in names:
            node = workflow.nodes[name]
            yield prefix + name, node
            if node.loop:
                yield from level(workflow, node.loop.body, f"{prefix}{name}/")
            elif node.child:
                yield from level(graph.workflows[node.child], None, f"{prefix}{name}/")

    return level(graph.workflow, None, "")
