"""What the contracts allow at a path of keys in a declaration."""

import re

from msgspec import Struct

from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.declare import Contract
from rattish_compiler.contracts.fields import FieldSpec, Shape, fields_of
from rattish_compiler.contracts.flow import BindingFields, NodeFields, SourceFields, WorkflowFields
from rattish_compiler.testing.fields import AnswerFields, TestFields
from rattish_lsp.cursor import ITEM, Cursor

BINDING = Shape("either", options=(Shape("expression"), Shape("record", record=BindingFields)))
UNKNOWN = Shape("any")
ANSWER = Shape("record", record=AnswerFields)
MOCKS = Shape("map", member=Shape("either", options=(ANSWER, Shape("list", member=ANSWER))))


class Slot(Struct, frozen=True):
    """`spec` is the nearest field on the path, `shape` the value at its end, and `fields` what may stand under that."""

    spec: FieldSpec | None
    shape: Shape
    fields: dict[str, FieldSpec]
    inner: tuple[str, ...] = ()
    """The keys after that of `spec`."""


def slot_at(cursor: Cursor) -> Slot:
    slot = Slot(None, UNKNOWN, _declaration_fields(cursor))
    for key in cursor.path:
        spec = slot.fields.get(key.replace("_", "-"))
        shape = spec.shape if spec else _member(slot.shape, key)
        if spec is fields_of(TestFields)["mock"]:
            shape = MOCKS
        slot = Slot(spec or slot.spec, shape, _fields_under(shape, cursor), () if spec else (*slot.inner, key))
    return slot


def expression_at(cursor: Cursor, slot: Slot) -> str | None:
    """The expression up to the cursor, if the cursor is in one."""
    if not cursor.in_value or cursor.in_block or slot.spec is None:
        return None
    if slot.shape.form == "routes":
        condition = re.match(r"[\w-]+\s+when\s(.*)", cursor.typed, re.IGNORECASE)
        return condition[1] if condition else None
    if any(shape.form in ("expression", "condition") for shape in alternatives(slot.shape)):
        return cursor.typed
    # A setting such as `parallel` is usually a constant. It is an expression once it starts like one.
    return cursor.typed if slot.spec.computed and re.match(r"[A-Za-z-]+[.(]|in|no", cursor.typed) else None


def alternatives(shape: Shape) -> tuple[Shape, ...]:
    return shape.options or (shape,)


def own_fields(contract: Contract | None) -> dict[str, FieldSpec]:
    return fields_of(contract.config) if contract else {}


def _declaration_fields(cursor: Cursor) -> dict[str, FieldSpec]:
    if cursor.kind == "workflow":
        return fields_of(WorkflowFields)
    if cursor.kind == "test":
        return fields_of(TestFields)
    return own_fields(NODE_TYPES.get(cursor.setting("type"))) | fields_of(NodeFields)


def _member(container: Shape, key: str) -> Shape:
    for shape in alternatives(container):
        if shape.form == "bindings":
            return BINDING
        if shape.form in ("routes", "nodes") and key == ITEM:
            return shape
        if shape.member and (shape.form == "list") == (key == ITEM):
            return shape.member
    return UNKNOWN


def _fields_under(container: Shape, cursor: Cursor) -> dict[str, FieldSpec]:
    if container.form == "source":
        return own_fields(SOURCE_TYPES.get(cursor.setting("source", "type"))) | fields_of(SourceFields)
    return next((fields_of(shape.record) for shape in alternatives(container) if shape.record), {})
