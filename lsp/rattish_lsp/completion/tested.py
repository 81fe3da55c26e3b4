"""Completion, in a test, of the names in the workflow that it is about."""

from rattish_compiler.analysis import Analysis
from rattish_compiler.model import Model
from rattish_lsp.completion.fields import key
from rattish_lsp.completion.items import Completion
from rattish_lsp.cursor import ITEM, Cursor
from rattish_lsp.testfiles import checked_tests


def tested_model(analysis: Analysis, test_name: str) -> Model | None:
    for test in checked_tests(analysis):
        if test.workflow and test.declaration.name and test.declaration.name.key == test_name:
            return test.workflow.model
    return None


def complete_tested_name(cursor: Cursor, model: Model) -> list[Completion]:
    """The keys that the workflow decides: its inputs, outputs and nodes, and what a mocked node gives and is given."""
    names: dict[str, object] = {}
    match [step for step in cursor.path if step != ITEM]:
        case ["inputs"]:
            names.update(model.inputs)
        case ["outputs"]:
            names.update(model.outputs)
        case ["mock" | "runs"]:
            names = {node: model.node_type(node) for node in model.nodes}
        case ["items"]:
            names = {node: "loop" for node in model.nodes if model.node_type(node) == "loop"}
        case ["mock", node] | ["mock", node, "output"] if node in model.nodes:
            names = {name: member.type for name, member in model.output_type(node).members.items()}
        case ["mock", node, "given"] if node in model.nodes:
            names.update(model.locals(node))
    written = cursor.keys_under(cursor.path)
    return [key(cursor, name, str(detail)) for name, detail in names.items() if name not in written]
