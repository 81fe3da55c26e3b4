"""Runs expressions.lark, and puts what lark stumbles on into the author's words."""

from collections.abc import Container
from functools import cache
from typing import Any

from lark.exceptions import UnexpectedToken
from msgspec.structs import replace

from rattish_grammar.expression_lexer import ExpressionLexer, missing_operator
from rattish_grammar.expression_tree import Binary, Call, Expression, Route, Select, Unary
from rattish_grammar.lalr import Grammar, Token
from rattish_grammar.limits import MAX_EXPRESSION_DEPTH
from rattish_grammar.problems import EXPECTED_TOKEN, SOURCE_LIMIT_EXCEEDED, Mistake, replacement
from rattish_grammar.spans import Span
from rattish_grammar.spelling import shown
from rattish_grammar.tree import Name


def read_expression(text: str, base: int, local_names: Container[str] = ()) -> Expression:
    """The expression `text`, which stands at `base` in the source. Raises `Mistake`."""
    expression: Expression = _read(text, base, None, local_names)
    _check_depth(expression)
    return expression


def read_route(text: str, base: int, target: Name) -> Route:
    """The route `text`, which starts with `target`. Raises `Mistake`."""
    route: Route = _read(text, base, target)
    if route.condition:
        _check_depth(route.condition)
    return route


def operands(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly inside this one."""
    match expression:
        case Binary():
            return expression.left, expression.right
        case Unary():
            return (expression.operand,)
        case Call():
            return expression.arguments
        case Select():
            return (expression.target,)
        case _:
            return ()


@cache
def _grammar() -> tuple[Grammar, dict[str, str]]:
    grammar = Grammar("expressions", _TreeBuilder(), ["expression", "route"])
    return grammar, grammar.fixed_terminals()


def _read(text: str, base: int, target: Name | None, local_names: Container[str] = ()) -> Any:
    grammar, terminals = _grammar()
    lexer = ExpressionLexer(text, base, terminals, local_names)
    tokens = lexer.tokens(target)
    if not tokens:
        raise Mistake(EXPECTED_TOKEN, Span(base, base + len(text)), "Expected an expression here.")
    try:
        return grammar.parse(tokens, "route" if target else "expression")
    except UnexpectedToken as error:
        index = next((index for index, token in enumerate(tokens) if token is error.token), len(tokens))
        written = [text[span.start - base : span.end - base] for span in lexer.spans]
        raise _explain(lexer, tokens, written, index, error.expected) from None


def _explain(
    lexer: ExpressionLexer, tokens: list[Token], written: list[str], index: int, expected: set[str]
) -> Mistake:
    """Why the token at `index`, or the end, doesn't fit."""
    spans, at_end = lexer.spans, index == len(tokens)
    span = spans[-1 if at_end else index]
    found = "" if at_end else tokens[index].type
    previous = tokens[index - 1].type if index else ""
    unclosed: list[Span] = []
    for token, token_span in zip(tokens[:index], spans, strict=False):
        if token.type == "OPEN":
            unclosed.append(token_span)
        elif token.type == "CLOSE":
            unclosed.pop()

    fix = None
    if previous == "TARGET":
        message = "After a route's target comes `when CONDITION`, `otherwise`, or nothing."
        if found == "COMMA":
            message = "Each route has a line of its own: write them as a list, with `- ` before each."
        elif written[index].lower() in ("if", "else"):
            meant = "when" if written[index].lower() == "if" else "otherwise"
            fix = replacement(f"Write `{meant}`", span, meant)
    elif previous == "OTHERWISE":
        message = "Nothing can follow `otherwise`."
    elif previous == "EXISTS":
        message = "`exists` must be followed by a reference, as in `exists input.name`."
    elif "NULL" in expected and "LITERAL" not in expected:
        message = "`is` is used only in `is null` and `is not null`. Compare other values with `==`."
    elif found == "UNKNOWN" and lexer.mistake:
        return lexer.mistake
    elif "LITERAL" in expected:
        message = f"Expected a value after {shown(written[index - 1])}." if index else "Expected a value first."
    elif at_end and unclosed:
        span, message = unclosed[-1], "This `(` is never closed."
    elif found == "CLOSE" and not unclosed:
        message = "This `)` closes nothing."
    elif found == "COMPARE":
        message = "Comparisons can't be chained. Join them with `and`."
    else:
        return missing_operator(written[-1 if at_end else index], span)
    return Mistake(EXPECTED_TOKEN, span, message, fix)


def _check_depth(expression: Expression) -> None:
    pending = [(expression, 0)]
    while pending:
        outer, depth = pending.pop()
        if depth > MAX_EXPRESSION_DEPTH:
            message = (
                f"An expression can chain at most {MAX_EXPRESSION_DEPTH} operations. "
                "Group them in parentheses, or use a list with `contains` or `sum`."
            )
            raise Mistake(SOURCE_LIMIT_EXCEEDED, expression.span, message)
        depth += len(outer.selectors) if isinstance(outer, Select) else 1
        pending += [(operand, depth) for operand in operands(outer)]


def _across(first: Any, last: Any) -> Span:
    return Span(first.span.start, last.span.end)


class _TreeBuilder:
    """One method for each rule of expressions.lark."""

    def plain_route(self, children: list[Any]) -> Route:
        target = children[0].value
        return Route(target, None, False, target.span)

    def conditional_route(self, children: list[Any]) -> Route:
        target, condition = children[0].value, children[1]
        return Route(target, condition, False, _across(target, condition))

    def fallback_route(self, children: list[Any]) -> Route:
        target = children[0].value
        return Route(target, None, True, _across(target, children[1].value))

    def binary(self, children: list[Any]) -> Binary:
        left, operator, right = children
        return Binary(operator.value.text, left, right, operator.value.span, _across(left, right))

    def prefix(self, children: list[Any]) -> Unary:
        operator, operand = children[0].value, children[1]
        return Unary(operator.text, operand, _across(operator, operand))

    def is_null(self, children: list[Any]) -> Unary:
        operand, *negation, null = children
        return Unary("is not null" if negation else "is null", operand, _across(operand, null.value))

    def select(self, children: list[Any]) -> Select:
        target, (selectors, span) = children[0], children[1].value
        return Select(target, selectors, Span(target.span.start, span.end))

    def group(self, children: list[Any]) -> Any:
        opener, inner, closer = children
        return replace(inner, span=_across(opener.value, closer.value))

    def call(self, children: list[Any]) -> Call:
        function, _, *arguments, closer = children
        return Call(function.value, tuple(arguments), _across(function.value, closer.value))

    def atom(self, children: list[Any]) -> Any:
        return children[0].value
