"""The shape of a file, from its syntax tree alone: the outline and what can be folded."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct

from rattish_grammar.spans import LineIndex, Span
from rattish_grammar.tree import Declaration, Document, Field, List, Map, Scalar, Value

# The fields whose keys are names that the author chose, and what those are.
NAMING_FIELDS = {"inputs": "input", "outputs": "output", "with": "local", "state": "state", "collect": "collected"}


class Heading(Struct, frozen=True):
    """`kind` is that of a declaration, or one of `NAMING_FIELDS`' values."""

    kind: str
    name: str
    detail: str
    span: Span
    name_span: Span
    children: tuple[Heading, ...] = ()


class Fold(Struct, frozen=True):
    first_line: int
    last_line: int
    kind: Literal["comment"] | None = None


def outline(document: Document) -> list[Heading]:
    """Each declaration, with the names that it declares under it."""
    return [_heading(declaration) for declaration in document.declarations]


def folds(document: Document, lines: LineIndex) -> list[Fold]:
    """Declarations, fields that span lines, and runs of comment lines."""
    spans = [span for declaration in document.declarations for span in (declaration.span, *_spans(declaration.fields))]
    found = [Fold(lines.position(span.start)[0], lines.position(span.end)[0]) for span in spans]

    comments = (lines.position(comment.span.start) for comment in document.comments)
    comment_lines = [line for line, column in comments if not lines.line_text(line)[:column].strip()]
    for _, run in groupby(enumerate(comment_lines), key=lambda pair: pair[1] - pair[0]):
        numbers = [line for _, line in run]
        found.append(Fold(numbers[0], numbers[-1], "comment"))
    return [fold for fold in found if fold.last_line > fold.first_line]


def _heading(declaration: Declaration) -> Heading:
    name = declaration.name or declaration.keyword
    described_by = {"workflow": "name", "node": "type", "test": "workflow"}[declaration.kind]
    detail = next((_text(field.value) for field in declaration.fields if field.name.key == described_by), "")
    children = tuple(
        Heading(NAMING_FIELDS[field.name.key], entry.name.text, _text(entry.value), entry.span, entry.name.span)
        for field in declaration.fields
        if field.name.key in NAMING_FIELDS and isinstance(field.value, Map)
        for entry in field.value.fields
        # The protocol forbids a blank name.
        if entry.name.text.strip()
    )
    return Heading(declaration.kind, name.text, detail, declaration.span, name.span, children)


def _text(value: Value) -> str:
    return value.text.partition("\n")[0] if isinstance(value, Scalar) else ""


def _spans(parts: tuple[Field, ...] | tuple[Value, ...]) -> Iterator[Span]:
    for part in parts:
        if isinstance(part, Field):
            yield part.span
        match part.value if isinstance(part, Field) else part:
            case Map(fields=inner) | List(items=inner):
                yield from _spans(inner)
