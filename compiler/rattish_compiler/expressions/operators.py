"""The operators that take the values of their operands. `and`, `or` and `exists` are not among them."""

import operator
from collections.abc import Callable
from typing import Any

from rattish_compiler.expressions.declare import Function, Mismatch, Operand, declarer, wrapping
from rattish_compiler.expressions.patterns import is_found
from rattish_compiler.expressions.semantics import (
    MAX_ITEMS,
    MAX_LENGTH,
    check_length,
    equal,
    number_result,
    select_column,
)
from rattish_compiler.expressions.text import Refusal
from rattish_compiler.terms import Reference
from rattish_compiler.types import ANY, BOOLEAN, INTEGER, NULL, NUMBER, OBJECT, STRING, Type, list_of, overlap, union
from rattish_compiler.values import ABSENT, Json
from rattish_grammar.problems import Fix

OPERATORS: dict[str, Function] = {}
_arithmetic = declarer(OPERATORS, "arithmetic")
_comparison = declarer(OPERATORS, "comparison")

_NUMBERS = {"left": NUMBER, "right": NUMBER}
_ORDERED = union(NUMBER, STRING)
_ADDED = union(NUMBER, STRING, list_of(ANY))
_CONTAINER = union(STRING, list_of(ANY), OBJECT)


def conversion_hint(*types: Type) -> str | None:
    kinds = {option.kind for type_ in types for option in type_.alternatives}
    if "string" in kinds and kinds & {"integer", "number"}:
        return "Nothing converts by itself: use `integer(…)`, `number(…)` or `string(…)`."
    return None


def _to_number(left: Operand, right: Operand) -> tuple[Fix, ...]:
    """Text that meets a written number, as a command's output often does, is most likely a number itself."""
    return tuple(
        wrapping(text.span, "number")
        for text, other in ((left, right), (right, left))
        if text.type.kind == "string" and text.constant is None and type(other.constant) in (int, float)
    )


def _alike(need: str, left: Operand, right: Operand) -> Type:
    """The one kind that both operands have."""
    known = union(*(operand.type for operand in (left, right) if operand.type != ANY))
    if known.options:
        message = f"{need}, not {left.type} and {right.type}."
        raise Mismatch(message, hint=conversion_hint(known), fixes=_to_number(left, right))
    return known


def _numeric(*operands: Operand) -> Type:
    """Integers give an integer. So may what is unknown, which is why it stays unknown."""
    result = union(INTEGER, *(operand.type for operand in operands))
    return NUMBER if any(operand.type == NUMBER for operand in operands) else result


def _sum_type(left: Operand, right: Operand) -> Type:
    known = _alike("`+` needs two numbers, two strings or two lists", left, right)
    if known.kind == "string":
        return STRING
    if known.kind == "list":
        return list_of(union(left.type.item or ANY, right.type.item or ANY))
    return _numeric(left, right)


def _require_one_kind(left: Json, right: Json, verb: str) -> None:
    if type(left) is not type(right) and {type(left), type(right)} != {int, float}:
        raise Refusal(f"{{}} and {{}} are of different kinds, and can't be {verb}", left, right)


@_arithmetic("+", {"left": _ADDED, "right": _ADDED}, _sum_type)
def _add(left: Json, right: Json) -> Json:
    _require_one_kind(left, right, "added")
    if type(left) is str or type(left) is list:
        check_length(len(left) + len(right), MAX_LENGTH if type(left) is str else MAX_ITEMS)
        return left + right
    return number_result(left + right)


@_arithmetic("-", _NUMBERS, _numeric)
def _subtract(left: float, right: float) -> float:
    return number_result(left - right)


@_arithmetic("*", _NUMBERS, _numeric)
def _multiply(left: float, right: float) -> float:
    return number_result(left * right)


@_arithmetic("/", _NUMBERS, NUMBER)
def _divide(left: float, right: float) -> float:
    return number_result(left / _divisor(left, right))


@_arithmetic("%", _NUMBERS, _numeric)
def _remainder(left: float, right: float) -> float:
    return number_result(left % _divisor(left, right))


def _divisor(left: float, right: float) -> float:
    if right == 0:
        raise Refusal("{} can't be divided by zero", left)
    return right


@_arithmetic("negate", {"operand": NUMBER}, _numeric)
def _negate(operand: float) -> float:
    return number_result(-operand)


def _equality_type(left: Operand, right: Operand) -> Type:
    # A row that is too short has nulls for its last cells.
    is_cell = any(isinstance(each.term, Reference) and each.term.columns for each in (left, right))
    if not overlap(left.type, right.type) and not (is_cell and NULL in (left.type, right.type)):
        hint = conversion_hint(left.type, right.type)
        if NULL in (left.type, right.type):
            hint = "To ask whether a value is there, use `exists`."
        message = f"This compares {left.type} with {right.type}, which are never equal."
        raise Mismatch(message, hint=hint, fixes=_to_number(left, right))
    return BOOLEAN


_comparison("==", {"left": ANY, "right": ANY}, _equality_type)(equal)


@_comparison("!=", {"left": ANY, "right": ANY}, _equality_type)
def _differ(left: Json, right: Json) -> bool:
    return not equal(left, right)


def _declare_ordering(symbol: str, compare: Callable[[Any, Any], bool]) -> None:
    def rule(left: Operand, right: Operand) -> Type:
        _alike(f"`{symbol}` needs two numbers or two strings", left, right)
        return BOOLEAN

    @_comparison(symbol, {"left": _ORDERED, "right": _ORDERED}, rule)
    def _ordered(left: Json, right: Json) -> bool:
        _require_one_kind(left, right, "ordered")
        return compare(left, right)


for _symbol, _compare in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    _declare_ordering(_symbol, _compare)


def _containment_type(whole: Operand, part: Operand) -> Type:
    for option in whole.type.alternatives:
        if option.item and not overlap(option.item, part.type):
            raise Mismatch(f"A {option} never contains {part.type}.", part, conversion_hint(option.item, part.type))
        if option.kind in ("string", "object") and part.type.kind not in ("string", "any", "never"):
            sought = "text in a string" if option.kind == "string" else "a key in an object"
            raise Mismatch(f"`contains` looks for {sought}, but this is {part.type}.", part)
    return BOOLEAN


@_comparison("contains", {"left": _CONTAINER, "right": ANY}, _containment_type)
def _contains(whole: Json, part: Json) -> bool:
    if type(whole) is list:
        return part in whole and (type(part) is str or any(equal(item, part) for item in whole))
    if type(part) is not str:
        raise Refusal("only a string can be sought in {}, and {} is not one", whole, part)
    return part in whole


@_comparison("contains-column", {"left": _CONTAINER, "right": ANY}, _containment_type)
def _contains_column(row: Json, name: Json) -> bool:
    return _contains(row, name) or select_column(row, name) is not ABSENT


_comparison("matches", {"left": STRING, "pattern": STRING}, BOOLEAN)(is_found)
