"""Whether a node was changed in a way that could change what it did.

Limits aren't compared, nor a node's own routes: a resume follows those afresh from the recorded outcome.
"""

from typing import Any, Literal

import msgspec

from rattish_compiler.graph import Graph, Node, Workflow
from rattish_compiler.terms import Term, references
from rattish_runtime.journal.keys import locate

# `own`: the node's own outcome may differ. `deep`: so may those of the nodes inside it, which get other values.
type Reach = Literal["own", "deep"]


def edit_of(path: str, old: Graph, new: Graph) -> Reach | None:
    before, after = locate(old, path), locate(new, path)
    if before is None or after is None:
        return None
    if _differ(_handed_down(before[1]), _handed_down(after[1])):
        return "deep"
    return "own" if _differ(_work(old, *before), _work(new, *after)) else None


def skips_differently(path: str, old: Graph, new: Graph) -> bool:
    before, after = locate(old, path), locate(new, path)
    return bool(before and after and _differ(_guards(before[1]), _guards(after[1])))


def _guards(node: Node) -> Any:
    guards = [term for term in (node.condition, node.creates) if term]
    used = {found.name for term in guards for found in references(term) if found.root == "local"}
    return node.condition, node.creates, {name: node.locals.get(name) for name in used}


def _handed_down(node: Node) -> Any:
    if loop := node.loop:
        return loop.source, loop.batch is None, loop.state, loop.update, node.locals if loop.state else None
    return (node.child, node.locals) if node.child else None


def _work(graph: Graph, workflow: Workflow, node: Node) -> Any:
    config = {name: term for name, term in node.config.items() if not _is_limit(name)}
    work: list[Any] = [node.type, node.locals, config, node.condition, node.creates]
    if loop := node.loop:
        # A finished loop isn't entered, so the ways through it are part of it.
        body = [workflow.nodes[name] for name in loop.body]
        exported = sorted(
            found.text
            for output in workflow.outputs.values()
            for found in references(output.value)
            if found.root == "node" and found.name in loop.body
        )
        work += [node.routes, loop.collect, loop.while_, loop.until, _wiring(body), exported]
    elif node.child:
        child = graph.workflows[node.child]
        outputs: dict[str, Term] = {name: output.value for name, output in child.outputs.items()}
        defaults = {name: given.default for name, given in child.inputs.items()}
        work += [outputs, defaults, _wiring(list(child.nodes.values()))]
    return work


def _is_limit(field: str) -> bool:
    return field in ("retry", "rate") or "timeout" in field or field.replace("_", "-").startswith("max-")


def _wiring(nodes: list[Node]) -> Any:
    return {node.id: (node.starts, node.needs, node.onward, node.finish) for node in nodes}


def _differ(one: Any, other: Any) -> bool:
    return bool(one != other and _meaning(msgspec.to_builtins(one)) != _meaning(msgspec.to_builtins(other)))


def _meaning(value: Any) -> Any:
    """Without the spelling of expressions and routes, which formatting may change."""
    if isinstance(value, list | tuple):
        return [_meaning(member) for member in value]
    if not isinstance(value, dict) or value.get("term") == "constant":
        return value
    return {name: _meaning(part) for name, part in value.items() if not (name == "text" and isinstance(part, str))}
