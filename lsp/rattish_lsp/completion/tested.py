"""Completion, in a test, of the names in the workflow that it is about."""

from collections.abc import Iterator
from itertools import islice

from rattish_compiler.analysis import Analysis
from rattish_compiler.model import Model
from rattish_lsp.completion.expressions import Paths
from rattish_lsp.completion.fields import key
from rattish_lsp.completion.items import Completion
from rattish_lsp.cursor import ITEM, Cursor
from rattish_lsp.origins import called_by
from rattish_lsp.testfiles import checked_tests

# Paths multiply with each level of calls.
_MOST_PATHS = 5000


def tested_workflow(analysis: Analysis, test_name: str) -> Analysis | None:
    for test in checked_tests(analysis):
        if test.workflow and test.declaration.name and test.declaration.name.key == test_name:
            return test.workflow
    return None


def nodes_by_path(workflow: Analysis) -> Paths:
    """Its own nodes, then those of its children, such as `publish/upload`."""

    def walk() -> Iterator[tuple[str, tuple[Model, str]]]:
        children = {key: workflow.child(key) for key in workflow.child_paths}
        pending = [("", workflow.model)]
        for prefix, model in pending:
            for id in model.nodes:
                yield prefix + id, (model, id)
                if child := called_by(workflow, model, id):
                    pending.append((f"{prefix}{id}/", children[child]))

    return dict(islice(walk(), len(workflow.model.nodes) + _MOST_PATHS))


def complete_tested_name(cursor: Cursor, model: Model, nodes: Paths) -> list[Completion]:
    """The keys that the workflow decides: its inputs, outputs and nodes, and what a mocked node gives and is given."""
    types = {path: home.node_type(id) for path, (home, id) in nodes.items()}
    names: dict[str, object] = {}
    match [step for step in cursor.path if step != ITEM]:
        case ["inputs"]:
            names.update(model.inputs)
        case ["outputs"]:
            names.update(model.outputs)
        case ["mock" | "runs"]:
            names.update(types)
        case ["items"]:
            names = {path: type_ for path, type_ in types.items() if type_ == "loop"}
        case ["mock", path] | ["mock", path, "output"] if path in nodes:
            home, id = nodes[path]
            names = {name: member.type for name, member in home.output_type(id).members.items()}
        case ["mock", path, "given"] if path in nodes:
            home, id = nodes[path]
            names.update(home.locals(id))
    written = cursor.keys_under(cursor.path)
    return [key(cursor, name, str(detail)) for name, detail in names.items() if name not in written]
