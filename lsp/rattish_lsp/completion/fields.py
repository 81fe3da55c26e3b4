"""Completion of a file's skeleton: declarations, the fields that are legal here, and node and source types."""

import re
from collections.abc import Iterable, Iterator
from inspect import getdoc

from rattish_compiler.analysis import Analysis
from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.declare import Contract
from rattish_compiler.contracts.fields import FieldSpec
from rattish_compiler.testing.analysis import TestFileAnalysis
from rattish_grammar.spelling import BARE_KEY, quote
from rattish_lsp.completion.items import Completion
from rattish_lsp.cursor import Cursor
from rattish_lsp.names import unwritten_nodes
from rattish_lsp.slots import own_fields

NESTED_FORMS = ("bindings", "map", "record", "source")
# Not required by the contract, which knows of other ways to give them, but what nearly every author wants next.
USUAL_FIELDS = {"loop": "to", "workflow": "workflow-path", "lines": "path", "count": "count"}


def complete_declaration(cursor: Cursor, analysis: Analysis) -> Iterator[Completion]:
    """At the left margin."""
    document, is_test_file = analysis.document, isinstance(analysis, TestFileAnalysis)
    if header := re.fullmatch(r"node +([\w-]*)", cursor.typed, re.IGNORECASE):
        for name in dict.fromkeys(use.key[2] for use in unwritten_nodes(analysis)) if cursor.is_in_last_word else ():
            snippet = f"{name}:\n  type: $0"
            yield Completion(name, "node", len(header[1]), "not written yet", "", f"{name}:", snippet, continues=True)
    if not cursor.typed.isalpha() and cursor.typed:
        return

    def offer(label: str, about: str, plain: str, snippet: str) -> Completion:
        return Completion(label, "keyword", len(cursor.typed), "", about, plain, snippet, snippet.endswith("$0"))

    if document.version is None:
        start = "Test ${1:name}:\n  $0" if is_test_file else "Workflow:\n  name: ${1:Name}"
        yield offer("Rattish", "The first lines of every file.", "Rattish: 1", f"Rattish: 1\n\n{start}")
    if is_test_file:
        yield offer("Test", "One run of a workflow, with mocks.", "Test ", "Test ${1:name}:\n  $0")
        return
    if all(declaration.kind != "workflow" for declaration in document.declarations):
        yield offer("Workflow", "The workflow's name, inputs and outputs.", "Workflow:", "Workflow:\n  name: ${1:Name}")
    yield offer("Node", "One step of the workflow.", "Node ", "Node ${1:name}:\n  type: $0")


def complete_field(cursor: Cursor, fields: dict[str, FieldSpec]) -> Iterator[Completion]:
    """The fields that aren't written yet, the required ones first."""
    written = cursor.keys_under(cursor.path)
    excluded = {fields[name].excludes for name in written if name in fields}
    for spec in sorted(fields.values(), key=lambda spec: not spec.required):
        if spec.port == "only" or spec.name in {*written, *excluded} or spec.excludes in written:
            continue
        detail = f"{spec.shape}{', required' if spec.required else ''}".replace("`", "")
        snippet = _blank(spec.name, spec.shape.form, stop=0) if spec.shape.form in NESTED_FORMS else None
        yield key(cursor, spec.name, detail, spec.about, snippet)


def key(cursor: Cursor, name: str, detail: str = "", about: str = "", snippet: str | None = None) -> Completion:
    """A key with its colon, unless the line already has one."""
    written = name if re.fullmatch(BARE_KEY, name) else quote(name)
    if not cursor.is_in_last_word:
        return Completion(name, "field", len(cursor.typed), detail, about, written)
    return Completion(name, "field", len(cursor.typed), detail, about, f"{written}: ", snippet, continues=True)


def complete_type(cursor: Cursor) -> Iterator[Completion]:
    """A node or source type, with a line for each field that it needs."""
    written = cursor.keys_under(cursor.path[:-1])
    for name, contract in (NODE_TYPES if len(cursor.path) == 1 else SOURCE_TYPES).items():
        specs = own_fields(contract)
        wanted = [field for field, spec in specs.items() if spec.required and spec.port != "only"]
        wanted += [USUAL_FIELDS[name]] if name in USUAL_FIELDS else []
        missing = [field for field in wanted if field not in written] if cursor.is_in_last_word else []
        snippet = "\n".join([name, *_blanks(missing, specs)]) if missing else None
        yield Completion(name, "type", len(cursor.typed), "", summary(contract), None, snippet, "source" in missing)


def summary(contract: Contract) -> str:
    return (getdoc(contract.config) or "").partition("\n\n")[0]


def _blanks(names: Iterable[str], specs: dict[str, FieldSpec]) -> Iterator[str]:
    for stop, name in enumerate(names, 1):
        yield _blank(name, specs[name].shape.form if name in specs else "routes", stop)


def _blank(name: str, form: str, stop: int) -> str:
    """A field with a tab stop where its value starts."""
    if form not in NESTED_FORMS:
        return f"{name}: ${stop}"
    return f"{name}:\n  {'type: ' if form == 'source' else ''}${stop}"
