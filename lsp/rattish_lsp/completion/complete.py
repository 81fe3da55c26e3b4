"""The entry point: which kind of completion the cursor's place calls for."""

import re
from collections.abc import Iterable, Iterator

from rattish_compiler.analysis import Analysis
from rattish_compiler.contracts.fields import Shape
from rattish_compiler.model import Model
from rattish_compiler.project import Project, Reader, read_file
from rattish_grammar.spans import LineIndex
from rattish_grammar.spelling import quote
from rattish_lsp.completion.bindings import complete_binding_name
from rattish_lsp.completion.expressions import Paths, Place, complete_expression
from rattish_lsp.completion.fields import complete_declaration, complete_field, complete_type
from rattish_lsp.completion.items import Completion
from rattish_lsp.completion.paths import complete_function, complete_path
from rattish_lsp.completion.schemas import complete_schema
from rattish_lsp.completion.tested import complete_tested_name, nodes_by_path, tested_workflow
from rattish_lsp.cursor import Cursor, locate
from rattish_lsp.slots import Slot, alternatives, expression_at, slot_at

OPEN_PLACEHOLDER = re.compile(r"(?<!\{)(?:\{\{\{\{)*\{?\{\{([^{}]*)$")
FILTERS = {"words": "One word for each member of a list.", "raw": "The text as shell code, not as data."}
EXAMPLES = {
    "boolean": ("true", "false"),
    "duration": ("1s", "30s", "5m", "1h"),
    "rate": ("10/s", "100/m"),
}
# Fields that take any text, and nearly always one of these.
USUAL_TEXTS = {
    "method": ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"),
    "encoding": ("utf-8", "utf-16", "windows-1252"),
}


def complete(analysis: Analysis, lines: LineIndex, offset: int, read: Reader = read_file) -> list[Completion]:
    """What may be typed at an offset in `lines`. The analysis may be of an earlier version of that text."""
    cursor = locate(lines, offset)
    if cursor is None:
        return []
    if cursor.kind is None:
        return list(complete_declaration(cursor, analysis))
    slot = slot_at(cursor)
    if slot.spec and slot.spec.shape.form == "schema":
        return complete_schema(cursor, slot.inner)
    project = Project(analysis.folder, read)
    tested = tested_workflow(analysis, cursor.name)
    model, paths = (tested.model, nodes_by_path(tested)) if tested else (analysis.model, {})
    if cursor.in_value:
        return list(_value(cursor, slot, model, paths, project))
    if cursor.kind == "test":
        names = complete_tested_name(cursor, model, paths)
    else:
        names = complete_binding_name(cursor, model, project)
    return [*names, *complete_field(cursor, slot.fields)]


def _value(cursor: Cursor, slot: Slot, model: Model, paths: Paths, project: Project) -> Iterable[Completion]:
    node = cursor.name if cursor.kind == "node" else None
    field, shape = cursor.path[0], slot.shape
    if (expression := expression_at(cursor, slot)) is not None:
        if cursor.kind == "test" and field == "mock":
            return complete_expression(Place(*paths.get(cursor.path[1], (model, cursor.path[1])), field), expression)
        return complete_expression(Place(model, node, field, paths=paths), expression)
    if node and not shape.literal and (placeholder := OPEN_PLACEHOLDER.search(cursor.typed)):
        return _placeholder(Place(model, node, field, in_placeholder=True), placeholder[1], shape)
    if cursor.in_block:
        return []
    match shape.form:
        case "node-type" | "source-type":
            return complete_type(cursor)
        case "routes" if re.fullmatch(r"[\w-]+\s+\w*", cursor.typed):
            replaces = len(cursor.typed) - len(cursor.typed.rstrip("abcdefghijklmnopqrstuvwxyz"))
            when = Completion("when", "keyword", replaces, insert="when ", continues=True)
            return [when, Completion("otherwise", "keyword", replaces, about="Taken if no `when` is.")]
        case "nodes" if paths:
            return [
                Completion(path, "node", len(cursor.typed), home.node_type(id)) for path, (home, id) in paths.items()
            ]
        case "routes" | "nodes" | "node":
            return _nodes(cursor, model)
        case "text" if cursor.path == ("function",):
            return complete_function(project, cursor.typed.removeprefix('"'))
        case "text" if shape.place == "path":
            return complete_path(project, cursor.path[-1], cursor.typed.removeprefix('"'))
    return [*_constants(cursor, shape), *_from_data(cursor, slot, model)]


def _placeholder(place: Place, typed: str, shape: Shape) -> list[Completion]:
    _, bar, word = typed.rpartition("|")
    if not bar:
        return complete_expression(place, typed)
    filters = FILTERS if shape.place == "shell" else {}
    return [Completion(name, "function", len(word.lstrip()), about=about) for name, about in filters.items()]


def _nodes(cursor: Cursor, model: Model) -> list[Completion]:
    nodes: Iterable[str] = model.nodes
    if cursor.path == ("loop",):
        # A break that nothing leads to yet is under no loop.
        around = model.loops_around(cursor.name) if cursor.name in model.nodes else ()
        nodes = around[::-1] or [node for node in nodes if model.node_type(node) == "loop"]
    replaces, own = len(cursor.typed), cursor.name if cursor.kind == "node" else None
    return [Completion(node, "node", replaces, model.node_type(node)) for node in nodes if node != own]


def _constants(cursor: Cursor, shape: Shape) -> Iterator[Completion]:
    for option in alternatives(shape):
        usual = USUAL_TEXTS.get(cursor.path[-1], ()) if option.form == "text" else EXAMPLES.get(option.form, ())
        for value in option.choices or usual:
            # Bare, this word says that the field is absent.
            yield Completion(value, "value", len(cursor.typed), insert=quote(value) if value == "none" else value)


def _from_data(cursor: Cursor, slot: Slot, model: Model) -> Iterator[Completion]:
    """The ways to give a setting or a list that is known only in the run."""
    if slot.spec is None or slot.inner or not re.fullmatch(r"[A-Za-z]*", cursor.typed):
        return
    if slot.spec.computed:
        for name, type_ in model.inputs.items():
            yield Completion(f"input.{name}", "variable", len(cursor.typed), str(type_))
    elif slot.spec.port and slot.shape.form == "list" and not cursor.typed:
        about = "A list from another node, such as what a loop collected."
        yield Completion('"{{…}}"', "value", 0, about=about, insert='"{{', snippet='"{{$0}}"', continues=True)
