"""A field that holds a JSON Schema."""

from collections.abc import Callable
from typing import Any

from rattish_compiler import types
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.values import literal
from rattish_grammar.tree import Value


def inline_schema(value: Value, read: Callable[[str], str], notes: Notes) -> tuple[dict[str, Any] | None, types.Type]:
    """The schema, or None after a mistake, and the type of what it allows."""
    from rattish_compiler.schemas import check_schema

    written = literal(value, "schema", notes)
    if written is None:
        return None, types.ANY
    checked = check_schema(written.value, value.span, read)
    notes.report_all(checked.diagnostics)
    return checked.schema, checked.type
