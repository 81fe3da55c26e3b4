"""`check --portable`: each addition to Rattish 1 that a file uses, and each difference that can be seen in it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.fields import FieldSpec, fields_of, members_of
from rattish_compiler.contracts.flow import WorkflowFields
from rattish_compiler.diagnostics.codes import portability as codes
from rattish_compiler.diagnostics.codes.references import BINDING_DEFAULT_REQUIRED, BINDING_TYPE_MISMATCH
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.flow.flaws import auto_starts
from rattish_compiler.lowering.blocks import Block, read_block
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.nodes import lower_start
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.reuse import moved, moved_diagnostic
from rattish_compiler.lowering.values import OF_TEXT
from rattish_compiler.lowering.workflow import Lowered
from rattish_compiler.lowering.world import World
from rattish_compiler.rules.shape import from_flaw
from rattish_compiler.shell.variables import is_exported
from rattish_compiler.terms import Reference
from rattish_compiler.types import STRING, fits, object_of
from rattish_grammar import expression_tree as tree
from rattish_grammar.durations import parse_duration
from rattish_grammar.expressions import parse_binding, parse_expression
from rattish_grammar.problems import replacement
from rattish_grammar.spans import Span
from rattish_grammar.tree import Field, Kind, List, Map, Scalar, Value

_SIMPLE_DURATION = re.compile(r"[0-9]+(ms|[smhdw])", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{\{\{\{|\}\}\}\}|\{\{.*?\}\}|(?P<stray>\}\})")
_LIKE_A_PREDICATE = re.compile(r"[=!]=|[<>]|\b(and|or|contains|matches)\b|^(not|exists) ", re.IGNORECASE)
_CASE_WARNINGS = {
    "env": codes.MAP_KEY_CHANGED,
    "params": codes.MAP_KEY_CHANGED,
    "arguments": codes.MCP_ARGUMENT_KEY_CHANGED,
}
_SILENTLY_LOWERED = ("json", "payload", "schema", "output-schema", "default")
_EXPRESSIONS = ("bindings", "condition", "routes", "expression")
_HEADER = ("name", "inputs", "outputs")
_ON_LOOPS = {
    "timeout": "a loop's `timeout` covers only the reading of its source",
    "allow-fail": "a loop's `allow-fail` covers only the reading of its source",
}
_BY_TYPE = {
    "break": "a break also drops the steps that earlier items haven't started",
    "approval-gate": "a gate asks only once in a run, and a refusal follows its plain routes",
}


def _addition(span: Span, what: str) -> Diagnostic:
    return codes.NOT_PORTABLE.at(span, f"Rattish 1 doesn't have {what}.")


def _difference(span: Span, clause: str) -> Diagnostic:
    return codes.NOT_PORTABLE.at(span, f"In Rattish 1, {clause}.")


def check_portability(lowered: Lowered) -> Iterator[Diagnostic]:
    world = lowered.world
    for notes, shift in lowered.notes:
        yield from (_addition(moved(addition.span, shift), addition.what) for addition in notes.additions)
        for typed in notes.typed:
            if typed.member and (name := _added_members().get(typed.member.about)):
                yield _addition(moved(typed.name, shift), f"the member `{name}`")
    if not world.doubt.way_in:
        yield from map(from_flaw, auto_starts(world.flow))
    yield from _header(world.header.block)
    for id, draft in world.drafts.items():
        yield from (moved_diagnostic(each, lowered.shift(id)) for each in _node(draft, world))


@cache
def _added_members() -> dict[str, str]:
    """By their descriptions, which follow a member wherever its type flows."""
    outputs = [contract.output for contract in (*NODE_TYPES.values(), *SOURCE_TYPES.values())]
    return {member.about: member.name for output in outputs for member in members_of(output) if member.addition}


def _header(block: Block) -> Iterator[Diagnostic]:
    yield from _fields(block, fields_of(WorkflowFields))
    outputs = block.value("outputs")
    for output in outputs.fields if isinstance(outputs, Map) else ():
        if isinstance(output.value, Map):
            if not any(field.name.key == "schema" for field in output.value.fields):
                yield _difference(output.name.span, "an output needs a `schema`")
            yield from _source_of(output.value)


def _source_of(value: Map) -> Iterator[Diagnostic]:
    for field in value.fields:
        if field.name.key == "from" and not isinstance(parse_expression(field.value).value, tree.Reference):
            yield _difference(field.value.span, "`from` takes only a reference")


def _binding(value: Value) -> Iterator[Diagnostic]:
    match value:
        case Map(json=False):
            yield from _source_of(value)
        case List(json=False):
            yield _addition(value.span, "`- ` lists in a binding")
        case Scalar(kind=Kind.BARE | Kind.QUOTED | Kind.MALFORMED):
            if isinstance(parse_binding(value).value, tree.Literal):
                if value.kind is Kind.MALFORMED:
                    yield _difference(value.span, "text that starts like this must be quoted")
                elif _LIKE_A_PREDICATE.search(value.raw):
                    yield _difference(value.span, "this text is taken for a condition")


def _node(draft: Draft, world: World) -> Iterator[Diagnostic]:
    if draft.contract is None:
        return
    type_span = draft.block.fields["type"].value.span
    if draft.contract.addition:
        yield _addition(type_span, f"the node type `{draft.type}`")
        return
    yield from _fields(draft.block, draft.specs)
    if draft.type in _BY_TYPE:
        yield _difference(type_span, _BY_TYPE[draft.type])
    if draft.type == "http-request" and "expected-statuses" not in draft.block.fields:
        yield _difference(type_span, "only the status 200 is a success, unless `expected-statuses` says otherwise")
    if isinstance(strategy := draft.block.value("embedding-strategy"), Scalar) and strategy.text == "model":
        yield _addition(strategy.span, "the strategy `model`")
    if "stdin" in draft.specs and "env" in draft.specs:
        for name, field in draft.locals.fields.items():
            if name != "stdin" and not is_exported(name):
                yield _difference(field.name.span, f"the local `{name}` also replaces an environment variable")
    for field in draft.locals.fields.values():
        yield from _binding(field.value)
    if draft.step.is_loop:
        yield from _loop(draft, world)
    if world.is_placed(draft.id):
        yield from _between_nodes(draft, world)


def _loop(draft: Draft, world: World) -> Iterator[Diagnostic]:
    for name, clause in _ON_LOOPS.items():
        if name in draft.settings:
            yield _difference(draft.block.fields[name].name.span, clause)
    for route in draft.routes.get("to", ()):
        if route.condition:
            yield _difference(route.condition.span, "this is tested once, and not for each item")
    if world.flow.loops_around(draft.id):
        yield _difference(draft.step.span, "the outer loop may open its next item before this one has finished")
    if source := draft.source:
        if source.contract.addition:
            yield _addition(source.block.fields["type"].value.span, f"the source `{source.contract.name}`")
            return
        yield from _fields(source.block, source.specs)
        fail_fast = source.block.value("fail-fast")
        if isinstance(fail_fast, Scalar) and fail_fast.value is not False:
            yield _difference(fail_fast.span, "`fail-fast` cancels the whole run, and not just this loop")
        elif fail_fast is None and draft.step.is_infinite:
            yield _difference(source.block.fields["type"].value.span, "an `infinite` loop goes on after a failed item")
        if isinstance(glob := source.block.value("glob"), Scalar) and re.search(r"\{[^{}]*,", glob.text):
            yield _addition(glob.span, "`{a,b}` in a glob")
        elif isinstance(glob, Scalar) and glob.text.endswith("/"):
            yield _addition(glob.span, "loops over folders")


def _between_nodes(draft: Draft, world: World) -> Iterator[Diagnostic]:
    flow, step = world.flow, draft.step
    if len(step.needs) > 1 and draft.id in flow.on_cycle:
        yield _difference(step.span, "a join on a cycle waits on the first pass only")
    for need in step.needs:
        if flow.steps[need.id].is_loop and need.id not in flow.loops_around(draft.id):
            yield _difference(need.span, "`needs` on a loop is met before its items have run")
    for name, bound in world.settled(draft.id, lower_start).locals.items():
        term = bound.term
        is_typed_port = name in draft.specs and draft.specs[name].port and draft.specs[name].shape.form != "any"
        if is_typed_port and isinstance(term, Reference) and term.part == "item" and term.selectors:
            message = f"In Rattish 1, an item's members have no type, so none fits the port `{name}`."
            yield BINDING_TYPE_MISMATCH.at(bound.value_span, message, severity="warning")
        if is_typed_port and name in OF_TEXT and not fits(bound.type, object_of({}, rest=STRING)):
            yield _difference(bound.value_span, f"the values of `{name}` must be text")
        if isinstance(term, Reference) and term.root == "node" and term.part != "result" and not bound.may_be_absent:
            may_fail = term.part in ("output", "item") and flow.steps[term.name].may_fail
            if not step.needs or may_fail or term.part == "error":
                message = "In Rattish 1, this needs a `default`" + (
                    "." if step.needs else ", or the node needs `needs`."
                )
                yield BINDING_DEFAULT_REQUIRED.at(bound.value_span, message, severity="warning")


def _fields(block: Block, specs: Mapping[str, FieldSpec]) -> Iterator[Diagnostic]:
    for name, field in block.fields.items():
        spec, value = specs[name], field.value
        if spec.addition:
            yield _addition(field.name.span, f"the field `{name}`")
        elif spec.shape.form == "duration":
            if isinstance(value, Scalar) and parse_duration(value.text) and not _SIMPLE_DURATION.fullmatch(value.text):
                yield _addition(value.span, "compound or ISO 8601 durations")
        elif spec.shape.record and isinstance(value, Map):
            inner = fields_of(spec.shape.record)
            yield from (each for entry in value.fields for each in _key(entry, name))
            yield from _fields(read_block(value.fields, inner, Notes(), None, is_nested=True), inner)
        elif name in ("memory", "response-mode") and isinstance(value, Scalar) and value.kind is Kind.NONE:
            yield _difference(value.span, 'this choice is written `"none"`, in quotes')
        elif spec.shape.form != "source":
            yield from _value(value, spec, name, is_nested=False)


def _value(value: Value, spec: FieldSpec, owner: str, *, is_nested: bool) -> Iterator[Diagnostic]:
    match value:
        case List():
            for item in value.items:
                yield from _value(item, spec, owner, is_nested=True)
        case Map():
            for field in value.fields:
                yield from _key(field, owner) if spec.shape.form != "bindings" else ()
                if field.name.text == "$ref" and "schema" in owner and isinstance(field.value, Scalar):
                    yield _addition(field.name.span, "`$ref` in a schema")
                inner = (
                    field.name.key if owner in ("inputs", "outputs") and field.name.key in _SILENTLY_LOWERED else owner
                )
                yield from _value(field.value, spec, inner, is_nested=True)
        case Scalar(kind=Kind.NULL | Kind.NONE) if is_nested and owner in OF_TEXT:
            yield _difference(value.span, f"the values of `{owner}` must be text")
        case Scalar(kind=Kind.BLOCK) if is_nested:
            yield _addition(Span(value.span.start, value.span.start + 1), "`|` blocks inside a map or a list")
        case Scalar(kind=Kind.BARE) if "#" in re.sub(r'"[^"]*"|\[.*\]|\{.*\}', "", value.raw):
            yield _difference(value.span, "a `#` in this place starts a comment")
        case Scalar(value=str()) if spec.shape.form not in (*_EXPRESSIONS, "schema") and spec.name not in _HEADER:
            yield from _placeholders(value, spec)


def _key(field: Field, owner: str) -> Iterator[Diagnostic]:
    name = field.name
    if name.quoted:
        return
    fix = replacement("Put it in quotes", name.span, f'"{name.text}"', safe=owner in _CASE_WARNINGS)
    if "_" in name.text:
        yield codes.NOT_PORTABLE.at(name.span, "In Rattish 1, a key with `_` must be quoted.", fixes=[fix])
    elif name.text != name.key and (owner in _CASE_WARNINGS or owner in _SILENTLY_LOWERED):
        code = _CASE_WARNINGS.get(owner, codes.NOT_PORTABLE)
        yield code.at(name.span, f"In Rattish 1, this key becomes `{name.key}`.", fixes=[fix])


def _placeholders(value: Scalar, spec: FieldSpec) -> Iterator[Diagnostic]:
    for match in _PLACEHOLDER.finditer(value.text):
        span = value.source_span(*match.span())
        if match["stray"]:
            yield _difference(span, "`}}` must be written `}}}}`")
        elif match[0] == "}}}}" and "{{{{" not in value.text[: match.start()]:
            yield _difference(span, "`}}}}` always stands for `}}`")
        elif match[0] in ("{{{{", "}}}}") or match[0] == value.text.strip():
            continue
        elif spec.shape.place == "shell":
            yield _difference(span, "this value is pasted into the command as code")
        elif spec.shape.place == "url" and match.start():
            yield _difference(span, "this value is pasted into the URL without being encoded")
        elif spec.shape.place == "path" and match.start():
            yield _difference(span, "this value may lead out of the folder that is named before it")
