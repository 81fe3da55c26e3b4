"""The second stage: the field that holds a value decides whether it is an expression, a route or a binding."""

import re
from collections.abc import Container

from rattish_grammar.expression_lexer import literal
from rattish_grammar.expression_parser import operands, read_expression, read_route
from rattish_grammar.expression_tree import ROOTS, Expression, Invalid, Literal, Outcome, Reference, Route
from rattish_grammar.problems import (
    EXPECTED_TOKEN,
    INVALID_TOKEN,
    LITERAL_LOOKS_LIKE_REFERENCE,
    SOURCE_LIMIT_EXCEEDED,
    Mistake,
    Parsed,
    Problem,
    replacement,
)
from rattish_grammar.references import read_reference
from rattish_grammar.spans import Span
from rattish_grammar.spelling import NUMBER, SELECTOR, STRING, WORD, is_identifier, quote, shown
from rattish_grammar.tree import Broken, Kind, List, Map, Name, Scalar, Value

_MAY_BE_EXPRESSION = (Kind.BARE, Kind.REFERENCE, Kind.MALFORMED)
_TARGET = re.compile(r"[^\s,]*")
_NOT_TEXT = re.compile(r"[\ud800-\udfff]")
_REFERENCE_IN_TEXT = re.compile(rf"(?<![^\s(,])(?P<root>(?ai:{'|'.join(sorted(ROOTS))})){SELECTOR}++")
_UNDERSCORED_NAME = re.compile(rf"(?i:input|node)\.(?=[\w-]*_){WORD}(?:\.{WORD})*+")
_OPERAND = rf"(?:{NUMBER}|{WORD}(?:\.{WORD})*+)"
_ARITHMETIC_ON_WORDS = re.compile(rf"\(*+{_OPERAND}\)*+(?: [-+*/%] \(*+{_OPERAND}\)*+)++")
_STRING_THEN_TEXT = re.compile(rf"{STRING}.")
_STARTS_AS_TEXT = re.compile(r"\{\{|\[[^\[\]{}\"]*+\].")


def parse_expression(value: Value, local_names: Container[str] = ()) -> Parsed[Expression]:
    """Read a value that must be an expression. One quoted string, block or JSON value is a `Literal`.

    After a mistake the result is `Invalid`, with one problem (none if the value was `Broken`).
    """
    if isinstance(value, Broken):
        return Parsed(Invalid(value.span))
    if isinstance(value, Map | List) or value.kind not in _MAY_BE_EXPRESSION:
        return Parsed(literal(value))
    try:
        if value.kind is Kind.REFERENCE:
            return Parsed(read_reference(value.raw, value.span.start))
        return Parsed(read_expression(value.raw, value.span.start, local_names))
    except Mistake as mistake:
        problem = mistake.problem
        if value.raw.startswith(("{{", "${{")):
            message = "An expression needs no `{{…}}`: write the reference itself, as in `input.name`."
            problem = Problem(EXPECTED_TOKEN, value.span, message)
        return Parsed(Invalid(value.span), (problem,))


def parse_expression_text(text: str, local_names: Container[str] = ()) -> Parsed[Expression]:
    """Read a lone expression, as typed in the REPL. It may name locals. Spans are offsets in `text`."""
    span = Span(0, len(text))
    if found := _NOT_TEXT.search(text):
        return Parsed(Invalid(span), (Problem(INVALID_TOKEN, Span(*found.span()), "This isn't UTF-8 text."),))
    return parse_expression(Scalar(Kind.BARE, text, text, span), local_names)


def parse_route(value: Value) -> Parsed[Route | None]:
    """Read one route. The result is None only if not even a target could be read."""
    if isinstance(value, Broken):
        return Parsed(None)
    if not isinstance(value, Scalar) or value.kind in (Kind.QUOTED, Kind.BLOCK, Kind.MALFORMED):
        message = "A route is a node's id, with no quotes or brackets. For several, write a list with `- ` before each."
        return Parsed(None, (Problem(EXPECTED_TOKEN, value.span, message),))
    if is_identifier(value.raw):
        return Parsed(Route(Name(value.raw, value.span), None, False, value.span))

    word = _TARGET.findall(value.raw)[0] or value.raw
    target = Name(word, Span(value.span.start, value.span.start + len(word)))
    if not is_identifier(word):
        message = f"A route starts with a node's id, and {shown(word)} can't be one: use a-z, digits and inner hyphens."
        guess = word.replace("_", "-")
        fix = replacement(f"Write `{guess}`", target.span, guess) if is_identifier(guess) else None
        return Parsed(None, (Problem(EXPECTED_TOKEN, target.span, message, fix),))
    try:
        return Parsed(read_route(value.raw, value.span.start, target))
    except Mistake as mistake:
        if target.key == "when" and not value.raw[len(word) :].lstrip().lower().startswith("when"):
            return Parsed(None, (Problem(EXPECTED_TOKEN, target.span, "A route names its target before `when`."),))
        condition = Invalid(Span(target.span.end, value.span.end))
        return Parsed(Route(target, condition, False, value.span), (mistake.problem,))


def parse_binding(value: Value, *, state: bool = True) -> Parsed[Expression]:
    """Read a binding: a literal, else an expression, else text (a `Literal` too), unless it holds a reference.

    `state` says whether that word is a root here. Text that looks like a mistake comes with a warning. The caller
    deals with the nested `from:` form; any map or list that is passed here is a literal.
    """
    if not isinstance(value, Scalar) or value.kind not in (Kind.BARE, Kind.MALFORMED):
        return parse_expression(value)
    # Alone, `failed` and `trigger` are ordinary words.
    if is_identifier(value.raw):
        return Parsed(literal(value))
    if _UNDERSCORED_NAME.fullmatch(value.raw):
        spelling = ".".join(
            part.replace("_", "-") if index == 1 else part for index, part in enumerate(value.raw.split("."))
        )
        message = f"No name holds `_`, so {shown(value.raw)} is no reference and stays text. If so, put it in quotes."
        fix = replacement(f"Did you mean `{spelling}`?", value.span, spelling)
        return Parsed(literal(value), (Problem(LITERAL_LOOKS_LIKE_REFERENCE, value.span, message, fix),))

    parsed = parse_expression(value)
    has_reference = any(state or found["root"].lower() != "state" for found in _REFERENCE_IN_TEXT.finditer(value.raw))
    if not parsed.problems:
        if has_reference or not (isinstance(parsed.value, Reference) or _is_only_outcomes(parsed.value)):
            return parsed
    elif parsed.problems[0].code == SOURCE_LIMIT_EXCEEDED or _is_failed_literal(value):
        return parsed
    elif has_reference:
        problem = parsed.problems[0]
        message = f"{problem.message} This value holds a reference, so it is read as an expression; text needs quotes."
        return Parsed(parsed.value, (Problem(problem.code, problem.span, message, problem.fix),))
    text = Scalar(Kind.BARE, value.raw, value.raw, value.span)
    return Parsed(Literal(value.raw, text, value.span), _doubts_about_text(text))


def _is_only_outcomes(expression: Expression) -> bool:
    """Whether it is like `succeeded or failed`, which means something only in a condition."""
    inner = operands(expression)
    return isinstance(expression, Outcome) or (bool(inner) and all(map(_is_only_outcomes, inner)))


def _is_failed_literal(value: Scalar) -> bool:
    """Whether it was meant as a string or JSON, unlike `"Yes," she said`, `[draft] Notes` and `{{name}}`."""
    if value.kind is not Kind.MALFORMED:
        return False
    return not (_STRING_THEN_TEXT.match(value.raw) or _STARTS_AS_TEXT.match(value.raw))


def _doubts_about_text(text: Scalar) -> tuple[Problem, ...]:
    raw = text.raw
    if "}}" in raw.partition("{{")[2]:
        message = "A binding fills in no `{{…}}`, so this stays text. Join values with `+`, or put it in quotes."
    elif _ARITHMETIC_ON_WORDS.fullmatch(raw) or (raw[0] == '"' and " + " in raw):
        message = "This looks like a sum, but holds plain words, so it stays text. Use references, or put it in quotes."
    elif " " not in raw and "." in raw and raw.partition(".")[0].lower() in ROOTS:
        message = f"{shown(raw)} looks like a reference, but isn't one here, so it stays text. If so, put it in quotes."
    else:
        return ()
    fix = replacement("Put it in quotes", text.span, quote(raw))
    return (Problem(LITERAL_LOOKS_LIKE_REFERENCE, text.span, message, fix),)
