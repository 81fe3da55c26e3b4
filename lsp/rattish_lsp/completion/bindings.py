"""Completion of the names to bind, where they aren't the author's to choose."""

from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.model import Model
from rattish_compiler.project import Project
from rattish_compiler.signatures import read_signature
from rattish_grammar.parser import parse
from rattish_lsp.completion.fields import key
from rattish_lsp.completion.items import Completion
from rattish_lsp.completion.paths import python_source
from rattish_lsp.cursor import Cursor
from rattish_lsp.outline import outline
from rattish_lsp.slots import own_fields


def complete_binding_name(cursor: Cursor, model: Model, project: Project) -> list[Completion]:
    """State under `update`, a table's header under `columns`, and under `with` what the node or its callee takes."""
    if cursor.path == ("update",):
        names = dict.fromkeys(cursor.keys_under(("state",)), "state")
    elif cursor.path == ("source", "columns") and cursor.name in model.nodes:
        names = {name: "column" for name in model.output_type(cursor.name).members if name != "index"}
    elif cursor.path == ("with",):
        specs = own_fields(NODE_TYPES.get(cursor.setting("type")))
        names = {name: "port" for name, spec in specs.items() if spec.port} | _taken_by_callee(cursor, project)
    else:
        return []
    written = cursor.keys_under(cursor.path)
    return [key(cursor, name, detail) for name, detail in names.items() if name.lower() not in written]


def _taken_by_callee(cursor: Cursor, project: Project) -> dict[str, str]:
    try:
        if child := cursor.written("workflow-path"):
            headings = outline(parse(project.read(project.locate(child)).decode(errors="replace")))
            return {each.name: "input" for heading in headings for each in heading.children if each.kind == "input"}
        if function := cursor.written("function"):
            module, _, name = function.rpartition(":")
            signature = read_signature(python_source(project, module), name)
            parameters = signature.parameters if signature else ()
            return {each.local: str(each.type) for each in parameters}
    except OSError, SyntaxError:
        pass
    return {}
