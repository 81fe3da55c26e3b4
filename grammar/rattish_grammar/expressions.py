"""The second stage: the field that holds a value decides whether it is an expression, a route or a binding."""

from rattish_grammar.expression_tree import Expression, Route
from rattish_grammar.problems import Parsed
from rattish_grammar.tree import Value


def parse_expression(value: Value) -> Parsed[Expression]:
    """Read a value that must be an expression. One quoted string, block or JSON value is a `Literal`.

    After a mistake the result is `Invalid`, with one problem (none if the value was `Broken`).
    """
    raise NotImplementedError


def parse_expression_text(text: str) -> Parsed[Expression]:
    """Read an expression that stands alone, as typed in the REPL. Spans are offsets in `text`."""
    raise NotImplementedError


def parse_route(value: Value) -> Parsed[Route | None]:
    """Read one route. The result is None only if not even a target could be read."""
    raise NotImplementedError


def parse_binding(value: Value, *, state: bool = True) -> Parsed[Expression]:
    """Read a binding: a literal, else an expression, else text (a `Literal` too), unless it holds a reference.

    `state` says whether that word is a root here. Text that looks like a mistake comes with a warning. The caller
    deals with the nested `from:` form; any map or list that is passed here is a literal.
    """
    raise NotImplementedError
