"""Where JSON's values differ from Python's: `true` is not 1, `2.0` is 2, and every number is finite."""

from collections.abc import Hashable
from math import isfinite

from rattish_compiler.expressions.text import Refusal
from rattish_compiler.types import column_key
from rattish_compiler.values import ABSENT, Json
from rattish_grammar.limits import MAX_NUMBER_CHARACTERS

MAX_LENGTH = 250_000_000
"""Characters in a text that an expression makes. A state that doubles on each pass ends here, not in swap."""
MAX_ITEMS = 50_000_000

_TOO_BIG = 10**MAX_NUMBER_CHARACTERS
_EXACT_BELOW = 2.0**53


def identity(value: Json) -> Hashable:
    """A key that two values share exactly when they are equal."""
    kind = type(value)
    if kind is list:
        return tuple(map(identity, value))
    if kind is dict:
        return frozenset((key, identity(member)) for key, member in value.items())
    return (bool, value) if kind is bool else value


def equal(left: Json, right: Json) -> bool:
    if left != right:
        return False
    return type(left) is str or identity(left) == identity(right)


def number_result(number: float) -> float:
    if type(number) is int:
        if abs(number) >= _TOO_BIG:
            raise Refusal(f"the result has more than {MAX_NUMBER_CHARACTERS} digits")
        return number
    if not isfinite(number):
        raise OverflowError
    return int(number) if number.is_integer() and abs(number) < _EXACT_BELOW else number


def check_length(length: int, limit: int = MAX_LENGTH) -> None:
    if length > limit:
        raise Refusal(f"the result would be {length:,} long, and the limit is {limit:,}")


def select(value: Json, key: str | int) -> Json:
    """A member or an item, or `ABSENT`."""
    if type(value) is dict:
        return value.get(key if type(key) is str else str(key), ABSENT)
    if type(value) is list and type(key) is int and -len(value) <= key < len(value):
        return value[key]
    return ABSENT


def select_column(row: Json, name: str | int) -> Json:
    """A row's cell, whatever the case and outer spaces of its column, or `ABSENT`."""
    cell = select(row, name)
    if cell is ABSENT and type(row) is dict:
        wanted = column_key(str(name))
        for column in row:
            if column_key(column) == wanted:
                return row[column]
    return cell
