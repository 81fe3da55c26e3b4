"""The syntax tree: a document holds declarations, which hold fields, which hold values.

It knows no node types, and judges neither the names of fields nor their repetition. All of it is immutable.

Invariant: whatever is `Broken`, or marked `broken`, has its problem in `Document.problems` already, so nothing more
should be said about it. A `MALFORMED` scalar is the opposite: its problem waits until a field wants a plain value.
"""

from bisect import bisect_right
from enum import Enum
from typing import Any, Literal

from msgspec import Struct

from rattish_grammar.problems import Problem
from rattish_grammar.spans import Span


class Name(Struct, frozen=True, gc=False):
    """A keyword, id or map key as it is spelt. A quoted key's `text` is decoded, and its span includes the quotes."""

    text: str
    span: Span
    quoted: bool = False

    @property
    def key(self) -> str:
        """The canonical form: lower case, unless quoted."""
        return self.text if self.quoted else self.text.lower()


class Kind(Enum):
    """What a scalar is, by its spelling alone."""

    BARE = "bare"  # echo hi
    QUOTED = "quoted"  # "echo hi", also inside JSON
    BLOCK = "block"  # | and the lines under it
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    NULL = "null"
    NONE = "none"
    DURATION = "duration"  # 5s, 1h30m, PT1M; `durations.parse_duration` gives its length
    REFERENCE = "reference"  # node.x.output, input.txt. Not state.x, which is a root only under some loops
    MALFORMED = "malformed"  # opens like a string or JSON, but isn't exactly one; it may yet be an expression


class Scalar(Struct, frozen=True, gc=False):
    """A value on one line, a `|` block, or a leaf of embedded JSON."""

    kind: Kind
    raw: str
    """The source text of `span`. A block's runs from the `|` to the end of its last line."""
    value: str | int | float | bool | None
    """Decoded. It is `raw` for BARE, DURATION, REFERENCE and MALFORMED, and None for NULL and NONE."""
    span: Span
    anchors: tuple[tuple[int, int], ...] = ()
    """Pairs of an index in `text` and its index in `raw`, wherever the two stop running in step."""
    problem: Problem | None = None
    """Why a MALFORMED scalar is no plain value. It is not in `Document.problems`."""

    @property
    def text(self) -> str:
        """The decoded text of a string, and the spelling of anything else."""
        return self.value if isinstance(self.value, str) else self.raw

    def source_offset(self, index: int) -> int:
        """Where `text[index]` stands in the source."""
        after = bisect_right(self.anchors, index, key=lambda anchor: anchor[0])
        in_text, in_raw = self.anchors[after - 1] if after else (0, 0)
        return min(self.span.start + in_raw + index - in_text, self.span.end)

    def source_span(self, start: int, end: int) -> Span:
        """Where `text[start:end]` stands in the source."""
        if self.kind is Kind.BLOCK and end > start:
            # What follows a line's last character is its line end, not the next line's indentation.
            return Span(self.source_offset(start), min(self.source_offset(end - 1) + 1, self.span.end))
        return Span(self.source_offset(start), self.source_offset(end))


class Broken(Struct, frozen=True, gc=False):
    """A value that is missing or can't be read. Its problem has been reported."""

    span: Span


class Field(Struct, frozen=True, gc=False):
    """`name: value`, in a declaration, a map or a JSON object. A bare name may hold `_`."""

    name: Name
    value: Value
    span: Span


class Map(Struct, frozen=True, gc=False):
    """Indented fields, or a JSON object. If `broken`, a line in it was unreadable, so a field may only seem absent."""

    fields: tuple[Field, ...]
    span: Span
    json: bool = False
    broken: bool = False


class List(Struct, frozen=True, gc=False):
    """Indented `- item` lines, or a JSON array. `- a: b` is text: see `parser.parse_item_as_map`."""

    items: tuple[Value, ...]
    span: Span
    json: bool = False


type Value = Scalar | Map | List | Broken


class Version(Struct, frozen=True, gc=False):
    """`Rattish: 1`. The value is an INTEGER or NUMBER scalar, or `Broken`; the compiler judges which number."""

    keyword: Name
    value: Scalar | Broken
    span: Span


class Declaration(Struct, frozen=True, gc=False):
    """`Workflow:`, `Node name:` or `Test name:`, with its fields. The span ends with the last of them.

    `name` is None for a workflow, and where the header lacks one. If `broken`, the header or a line was unreadable,
    so a field may only seem absent.
    """

    kind: Literal["workflow", "node", "test"]
    keyword: Name
    name: Name | None
    fields: tuple[Field, ...]
    span: Span
    broken: bool = False


class Comment(Struct, frozen=True, gc=False):
    """From `#` to the end of the line."""

    text: str
    span: Span


class Document(Struct, frozen=True):
    """A whole text. Declarations, comments and problems are in source order.

    A missing version line, and a missing, late or second `Workflow:`, are among the problems. A file whose
    declarations are tests needs no workflow.
    """

    text: str
    version: Version | None
    declarations: tuple[Declaration, ...]
    comments: tuple[Comment, ...]
    problems: tuple[Problem, ...]


def plain(value: Value) -> Any:
    """A value as Python data, with keys as they are spelt. `none` and whatever is broken become None."""
    match value:
        case Scalar():
            return value.value
        case Map():
            return {field.name.text: plain(field.value) for field in value.fields}
        case List():
            return [plain(item) for item in value.items]
        case Broken():
            return None
