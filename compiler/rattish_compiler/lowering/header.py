"""The `Workflow:` block: its settings, inputs and outputs."""

import json
import re
from typing import Any

from msgspec import Struct

from rattish_compiler import graph, types
from rattish_compiler.contracts.fields import fields_of
from rattish_compiler.contracts.flow import InputFields, OutputFields, WorkflowFields
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes import references as reference_codes
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.flow.outline import Mention
from rattish_compiler.lowering.blocks import (
    Block,
    check_presence,
    read_block,
    read_identifier,
    read_names,
    unknown_name,
)
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.schemas import inline_schema
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.values import constant, literal, literal_fields
from rattish_compiler.project import Project
from rattish_compiler.symbols import Symbol
from rattish_compiler.terms import Constant
from rattish_grammar.expression_tree import Literal
from rattish_grammar.expressions import parse_expression
from rattish_grammar.problems import replacement
from rattish_grammar.spelling import quote
from rattish_grammar.tree import Broken, Declaration, Field, Kind, List, Map, Scalar, plain

_SETTINGS = frozenset({"interface-version", "timeout", "max-runs", "max-tokens", "max-cost-usd", "workspace"})
_LARGEST_FILE = 1024**3
_MOST_ACCEPTED = 32


class Header(Struct):
    block: Block
    name: str = ""
    settings: dict[str, Any] = {}
    inputs: dict[str, graph.Input] = {}
    input_types: dict[str, types.Type] = {}
    knows_inputs: bool = False  # no mistake has hidden one
    finally_: Mention | None = None


def read_header(declaration: Declaration | None, project: Project, notes: Notes) -> Header:
    if declaration is None:
        return Header(Block({}, is_broken=True))
    specs = fields_of(WorkflowFields)
    block = read_block(declaration.fields, specs, notes, "`Workflow`", is_broken=declaration.broken)
    header = Header(block, _name(declaration, block, notes), literal_fields(block, specs, notes, _SETTINGS))
    inputs = read_names(block.value("inputs"), notes, "inputs", codes.DUPLICATE_IDENTIFIER)
    header.knows_inputs = not inputs.is_broken and ("inputs" in block.fields or not block.may_have("inputs"))
    for name, field in inputs.fields.items():
        header.inputs[name], header.input_types[name] = _input(field, project, notes)
        notes.symbols.append(Symbol("input", "", name, field.name.span, header.input_types[name]))
    if (value := block.value("finally")) and (final := read_identifier(value, notes, "a node's name")):
        header.finally_ = Mention(final.key, final.span)
    return header


def _name(declaration: Declaration, block: Block, notes: Notes) -> str:
    code = codes.MISSING_WORKFLOW_NAME
    match block.fields["name"].value if "name" in block.fields else None:
        case Scalar(kind=Kind.BARE | Kind.QUOTED | Kind.BLOCK | Kind.DURATION) as value if value.text.strip():
            return value.text.strip()
        case Scalar(kind=Kind.MALFORMED) as value:
            literal(value, "name", notes)
        case Scalar(kind=Kind.INTEGER | Kind.NUMBER | Kind.BOOLEAN) as value:
            fix = replacement("Put it in quotes", value.span, f'"{value.raw}"', safe=True)
            notes.report(code.at(value.span, "The workflow's name must be text.", fixes=[fix]))
        case Scalar() | Map() | List() as value:
            notes.report(code.at(value.span, "The workflow's name must be text, and not blank."))
        case None if declaration.fields and not block.may_have("name"):
            notes.report(code.at(declaration.keyword.span, "The workflow has no name.", hint="Add `name: …` below it."))
    return ""


def _entry(field: Field, config: type[InputFields | OutputFields], notes: Notes) -> Block:
    is_input = config is InputFields
    owner = "An input" if is_input else "An output"
    if not isinstance(field.value, Map):
        if not isinstance(field.value, Broken):
            example = '`schema: {"type": "string"}`' if is_input else "`from: node.NAME.output`"
            message = f"{owner} takes its fields on indented lines below it, such as {example}."
            notes.report(codes.INVALID_FIELD_VALUE.at(field.value.span, message))
        return Block({}, is_broken=True)
    specs = fields_of(config)
    stand_in = _in_place_of_schema(field.value) if is_input else None
    # Rattish 1 ignores what it doesn't know under an input, so its files may hold such keys.
    block = read_block(
        [each for each in field.value.fields if each is not stand_in],
        specs,
        notes,
        owner,
        is_broken=field.value.broken,
        repeat=codes.DUPLICATE_MAP_KEY if is_input else codes.DUPLICATE_FIELD,
        unknown="warning" if is_input else "error",
    )
    if is_input:
        block.misspelt.clear()
    if stand_in:
        notes.report(_missing_schema(stand_in))
        block.misspelt.add("schema")
    check_presence(block, specs, notes, owner, field.name.span)
    return block


def _in_place_of_schema(entry: Map) -> Field | None:
    """The field that an input without a `schema` has for one: a `type`, or a misspelling."""
    if any(field.name.key == "schema" for field in entry.fields):
        return None
    return next(
        (each for each in entry.fields if each.name.key == "type" or near_names(each.name.key, ["schema"])), None
    )


def _missing_schema(field: Field) -> Diagnostic:
    if field.name.key != "type":
        return unknown_name(codes.MISSING_FIELD, field.name, "An input needs `schema`.", ["schema"])
    kind = field.value.text if isinstance(field.value, Scalar) else "string"
    schema = f'schema: {{"type": {quote(kind)}}}'
    fix = replacement(f"Write `{schema}`", field.span, schema)
    return codes.MISSING_FIELD.at(field.span, "An input needs `schema`, which holds its type.", fixes=[fix])


def _input(field: Field, project: Project, notes: Notes) -> tuple[graph.Input, types.Type]:
    block = _entry(field, InputFields, notes)
    schema, type_ = None, types.ANY
    if "schema" in block.fields:
        schema, type_ = inline_schema(block.fields["schema"].value, project.schema_text, notes)
    specs = fields_of(InputFields)
    if isinstance(one := block.value("accept"), Scalar):
        block.fields["accept"] = Field(block.fields["accept"].name, List((one,), one.span), one.span)
    settings = literal_fields(block, specs, notes, frozenset({"required", "accept", "max-size"}))

    default = None
    written = block.fields["default"].value if "default" in block.fields else None
    if written and not (isinstance(written, Scalar) and written.kind is Kind.NONE):
        default = literal(written, "default", notes)
    if written and default and schema:
        from rattish_compiler.schemas import violation

        if schema.get("format") == "file":
            notes.report(codes.INVALID_FIELD_VALUE.at(written.span, "A file input can't have a `default`."))
        elif reason := violation(schema, default.value):
            message = f"This default doesn't fit the input's schema: {reason.rstrip('.')}."
            notes.report(reference_codes.BINDING_TYPE_MISMATCH.at(written.span, message))
    max_size = _file_settings(block, settings, schema, notes)
    accept = tuple(kind.lower() for kind in settings.get("accept", ()))
    required = settings.get("required", block.is_broken or block.value("required") is not None)
    return graph.Input(schema or {}, required, default is not None, constant(default), accept, max_size), type_


def _file_settings(block: Block, settings: dict[str, Any], schema: dict[str, Any] | None, notes: Notes) -> int | None:
    """Check `accept` and `max-size`, and give the latter in bytes."""

    def refuse(name: str, message: str) -> None:
        notes.report(codes.INVALID_FIELD_VALUE.at(block.fields[name].value.span, message))

    if schema is not None and schema.get("format") != "file":
        for name in sorted(settings.keys() & {"accept", "max-size"}):
            refuse(name, f'`{name}` is for a file input, whose schema is `{{"type": "string", "format": "file"}}`.')
        return None
    if "accept" in settings and not 1 <= len(settings["accept"]) <= _MOST_ACCEPTED:
        refuse("accept", f"`accept` takes from 1 to {_MOST_ACCEPTED} kinds of file.")
    if "max-size" not in settings:
        return None
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) *(?:([KMG])I?B|B)?", str(settings["max-size"]).upper())
    size = int(float(match[1]) * 1024 ** " KMG".index(match[2] or " ")) if match else 0
    if not 1 <= size <= _LARGEST_FILE:
        refuse("max-size", "`max-size` must be a size of at most 1 GB, such as `500 KB`.")
    return size


def lower_outputs(header: Header, site: Site, project: Project) -> dict[str, tuple[graph.Output, types.Type]]:
    notes = site.notes
    outputs = {}
    for name, field in read_names(
        header.block.value("outputs"), notes, "outputs", codes.DUPLICATE_IDENTIFIER
    ).fields.items():
        outputs[name] = _output(_entry(field, OutputFields, notes), site, project)
        notes.symbols.append(Symbol("output", "", name, field.name.span, outputs[name][1]))
    return outputs


def _output(block: Block, site: Site, project: Project) -> tuple[graph.Output, types.Type]:
    notes = site.notes
    schema, declared = None, types.ANY
    if written := block.value("schema"):
        schema, declared = inline_schema(written, project.schema_text, notes)
        if schema is not None and isinstance(written, Map) and not written.json:
            inline = f"schema: {json.dumps(plain(written), ensure_ascii=False)}"
            fix = replacement("Write it as JSON", block.fields["schema"].span, inline)
            notes.report(codes.SCHEMA_INVALID.at(written.span, "An output's `schema` is written as JSON.", fixes=[fix]))
    if "from" not in block.fields:
        return graph.Output(Constant(None), schema), declared
    expression = notes.parsed(parse_expression(block.fields["from"].value))
    if isinstance(expression, Literal):
        message = "An output comes from a node or an input, as in `from: node.NAME.output`."
        notes.report(reference_codes.WRONG_REFERENCE_KIND.at(expression.span, message))
        return graph.Output(Constant(None), schema), declared
    checked = site.expression(expression)
    if reason := types.misfit(checked.type, declared):
        message = f"This value doesn't fit the output's schema: {reason}."
        notes.report(reference_codes.OUTPUT_TYPE_MISMATCH.at(expression.span, message))
    return graph.Output(checked.term, schema), checked.type if declared == types.ANY else declared
