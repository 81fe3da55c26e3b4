"""Trees for what a single value can hold: an expression, a route or a template.

Every span is a place in the source file, also inside quoted strings and blocks. Parentheses leave no node of their
own; they widen the span of what they enclose.
"""

from typing import Any

from msgspec import Struct

from rattish_grammar.spans import Span
from rattish_grammar.tree import Name, Value

ROOTS = frozenset({"node", "input", "trigger", "secret", "state", "loop", "workflow"})
"""The words that can start a reference. `loop` and `workflow` are here so that they can be refused by name."""


class Selector(Struct, frozen=True, gc=False):
    """`.name`, `.0`, `["any key"]`, `[0]` or `[-1]`. A name keeps its case, and may hold `_`."""

    key: str | int
    span: Span
    """The name, number or quoted string alone, without the dot or the brackets."""
    bracketed: bool = False


class Reference(Struct, frozen=True, gc=False):
    """A root and its selectors: in `node.a.output`, `a` is the first. In a placeholder the root may be a local."""

    root: Name
    selectors: tuple[Selector, ...]
    span: Span


class Literal(Struct, frozen=True):
    """A constant. `written` tells how it was spelt, with spans for its parts."""

    value: Any
    written: Value
    span: Span


class Outcome(Struct, frozen=True, gc=False):
    """`succeeded` or `failed`."""

    succeeded: bool
    span: Span


class Unary(Struct, frozen=True):
    """`not`, `-`, `exists` (whose operand is a `Reference`), `is null` or `is not null`."""

    operator: str
    operand: Expression
    span: Span


class Binary(Struct, frozen=True):
    """`or and == != < <= > >= contains matches + - * / %`, in lower case."""

    operator: str
    left: Expression
    right: Expression
    operator_span: Span
    span: Span


class Call(Struct, frozen=True):
    """`name(arguments…)`. The grammar knows no functions."""

    function: Name
    arguments: tuple[Expression, ...]
    span: Span


class Select(Struct, frozen=True):
    """Selectors on something other than a reference, as in `lines(x)[-1]`."""

    target: Expression
    selectors: tuple[Selector, ...]
    span: Span


class Invalid(Struct, frozen=True, gc=False):
    """No expression could be read. The problem comes with it, or was reported with the document."""

    span: Span


type Expression = Reference | Literal | Outcome | Unary | Binary | Call | Select | Invalid


class Route(Struct, frozen=True):
    """`target`, `target when CONDITION` or `target otherwise`. After a mistake, the condition is `Invalid`."""

    target: Name
    condition: Expression | None
    otherwise: bool
    span: Span


class Text(Struct, frozen=True, gc=False):
    """The plain part of a template, with its escapes undone."""

    text: str
    span: Span


class Placeholder(Struct, frozen=True, gc=False):
    """`{{name.selector | filter}}`. The span includes the braces. The grammar knows no filters."""

    reference: Reference
    filter: Name | None
    span: Span


class Template(Struct, frozen=True):
    """Text and placeholders, in order. No text is empty, and no two texts are neighbours."""

    parts: tuple[Text | Placeholder, ...]
