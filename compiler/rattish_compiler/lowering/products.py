"""The type of a node's output, where no other node has a say in it."""

from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler import types
from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.diagnostics.codes.declarations import SCHEMA_PROFILE_UNSUPPORTED
from rattish_compiler.lowering.calls import child_output, function_output
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.reuse import View
from rattish_compiler.lowering.schemas import inline_schema
from rattish_compiler.symbols import FileLink
from rattish_grammar.tree import List, Scalar


class Product(Struct):
    notes: Notes
    type: types.Type
    schema: dict[str, Any] | None = None


@cache
def _declared(node_type: str) -> types.Type:
    return types.from_annotation(NODE_TYPES[node_type].output)


@cache
def _without_schema(node_type: str) -> types.Type:
    declared = _declared(node_type)
    if "data" not in declared.members:
        return declared
    return types.object_of({name: member for name, member in declared.members.items() if name != "data"})


def lower_product(draft: Draft, view: View) -> Product:
    notes = Notes()
    match draft.type:
        case "":
            return Product(notes, types.ANY)
        case "workflow":
            return Product(notes, child_output(draft, view))
        case "python-function":
            return Product(notes, function_output(draft, view))
        case "approval-gate":
            return Product(notes, _decision(draft))
    block = draft.block
    is_shaped = block.value("output-schema") or block.value("output-schema-path")
    if not is_shaped and not ("output-schema" in draft.specs and draft.may_hide("output-schema")):
        return Product(notes, _without_schema(draft.type))
    schema, shaped = _output_schema(draft, view, notes)
    declared = _declared(draft.type)
    if data := declared.members.get("data"):
        shaped = types.object_of({**declared.members, "data": replace(data, type=shaped, required=True)})
    elif _has_alternatives(schema):
        message = "In this node's schema, `anyOf` can only add `null` to one other schema."
        hint = "Describe one object, with a member for each alternative."
        notes.report(SCHEMA_PROFILE_UNSUPPORTED.at((is_shaped or draft.step).span, message, hint=hint))
    return Product(notes, shaped, schema)


def _output_schema(draft: Draft, view: View, notes: Notes) -> tuple[dict[str, Any] | None, types.Type]:
    if written := draft.block.value("output-schema"):
        return inline_schema(written, view.schema_text, notes)
    if path := draft.plain_text("output-schema-path"):
        from rattish_compiler.schemas import load_schema

        notes.links.append(FileLink(path.span, view.ask(view.world.locate, path.text)))
        checked = load_schema(path.text, path.span, view.schema_text)
        notes.report_all(checked.diagnostics)
        return checked.schema, checked.type
    return None, types.ANY


def _has_alternatives(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    options = schema.get("anyOf", [])
    others = [option for option in options if not isinstance(option, dict) or option.get("type") != "null"]
    inner = [*options, *schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]
    return len(others) > 1 or any(map(_has_alternatives, inner))


def _decision(gate: Draft) -> types.Type:
    declared = _declared(gate.type)
    options = gate.block.value("options")
    if not isinstance(options, List) or "{{" in gate.spelling(options.span):
        return declared
    labels = types.one_of(*(item.text for item in options.items if isinstance(item, Scalar)), origin="choice")
    choice = replace(declared.members["choice"], type=types.union(labels, types.NULL))
    return types.object_of({**declared.members, "choice": choice})


def withheld_member(draft: Draft, output: types.Type) -> tuple[str, str] | None:
    """A member that the node's contract has but its output lacks, and the field that would add it."""
    if draft.source and draft.source.contract.name == "directory":
        return (
            None if {"file_content", "items"} & output.members.keys() else ("file_content", "`include-content: true`")
        )
    is_process = draft.contract is not None and "data" in _declared(draft.type).members
    return ("data", "an `output-schema`") if is_process and "data" not in output.members else None
