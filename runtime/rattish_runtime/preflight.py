"""What can be known to fail before any node starts."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from rattish_compiler.graph import Graph, Node, Workflow
from rattish_compiler.terms import Apply, Term, references
from rattish_compiler.values import Json
from rattish_runtime.attempts import handler_module
from rattish_runtime.inputs import is_password
from rattish_runtime.job import Preflight
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.secrets import Secrets

_UNAVAILABLE = "RATTISH_PREFLIGHT_HANDLER_UNAVAILABLE"


def gather_secrets(graph: Graph, environment: Mapping[str, str], inputs: Mapping[str, Json]) -> Secrets:
    """All that must be hidden in this run: the secrets that the graph names, and its password inputs."""
    secrets = Secrets()
    for workflow in graph.workflows.values():
        for node in workflow.nodes.values():
            for name in secret_names(node) & environment.keys():
                secrets.add(name, environment[name])
    for name, declared in graph.workflow.inputs.items():
        if is_password(declared) and isinstance(inputs.get(name), str):
            secrets.add(f"input.{name}", inputs[name])
    return secrets


def secret_names(node: Node, *, needed: bool = False) -> set[str]:
    terms = (term for term in node.terms() if not (needed and _has_default(term)))
    return {reference.name for term in terms for reference in references(term) if reference.root == "secret"}


def _has_default(term: Term) -> bool:
    return isinstance(term, Apply) and (term.name in ("default", "exists") or any(map(_has_default, term.arguments)))


def preflight(
    graph: Graph,
    root: Path,
    environment: Mapping[str, str],
    *,
    is_fresh: bool = True,
    will_run: Callable[[Node], bool] = lambda node: True,
) -> None:
    """Raises one `Refusal` that lists every problem. Unless the run `is_fresh`, no file is judged."""
    if not graph.workflow.nodes:
        raise Refusal(f"{graph.main} has no nodes, so there is nothing to run.", "RATTISH_WORKFLOW_EMPTY", status=1)
    found: list[tuple[str, str]] = []
    for file, workflow in graph.workflows.items():
        if workflow.workspace != "project":
            found.append((f"{file}: `workspace: {workflow.workspace}` is checked but can't be run.", _UNAVAILABLE))
        first = _first_node(workflow) if is_fresh and file == graph.main else None
        for node in filter(will_run, workflow.nodes.values()):
            found += [
                (f"{file}:{node.line}: `{node.id}`: {error}", error.failure.code)
                for error in _problems(Preflight(node, root, environment, node is first))
            ]
    if found:
        raise Refusal("\n".join(message for message, _ in found), found[0][1], status=1)


def _first_node(workflow: Workflow) -> Node | None:
    """The node that finds the files as they are now, and whose failure would end the run."""
    match [node for node in workflow.nodes.values() if node.starts]:
        case [node] if not (node.allow_fail or node.condition or node.creates or node.retry):
            return node
    return None


def _problems(check: Preflight) -> Iterator[NodeError]:
    node = check.node
    for name in sorted(secret_names(node, needed=True) - check.environment.keys()):
        message = f"The secret {name} is not set. Put it in the environment, or in a file named by --env-file."
        yield NodeError("configuration", message, "RATTISH_PREFLIGHT_SECRET_UNAVAILABLE")
    if node.loop or node.child:
        return
    if node.type == "workflow":
        yield NodeError(
            "configuration", "`workflow-id` is checked but can't be run. Use `workflow-path`.", _UNAVAILABLE
        )
    elif find_spec(handler_module(node.type)) is None:
        yield NodeError("configuration", f"The node type `{node.type}` is checked but can't be run.", _UNAVAILABLE)
    elif own_check := getattr(import_module(handler_module(node.type)), "preflight", None):
        yield from own_check(check)
