"""Every function of the language: its parameters, its typing rule, an example, a sentence and what it does."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from rattish_compiler.bounds import excess
from rattish_compiler.expressions.declare import Evaluator, Function, Mismatch, Operand, declarer
from rattish_compiler.expressions.patterns import all_found, is_found
from rattish_compiler.expressions.semantics import check_length, identity, number_result, select, select_column
from rattish_compiler.expressions.text import Refusal, as_text
from rattish_compiler.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    NEVER,
    NUMBER,
    OBJECT,
    STRING,
    Member,
    Type,
    list_of,
    mixed_row,
    object_of,
    overlap,
    union,
    without_null,
)
from rattish_compiler.values import ABSENT, Json
from rattish_grammar.limits import MAX_NUMBER_CHARACTERS

FUNCTIONS: dict[str, Function] = {}
_convert, _text, _list, _object, _other = (
    declarer(FUNCTIONS, group) for group in ("convert", "text", "list", "object", "other")
)

_LIST = list_of(ANY)
_STRINGS = list_of(STRING)
_NUMBER_OR_TEXT = union(NUMBER, STRING)
_SIZED = union(_LIST, STRING, OBJECT)
_NUMERAL = re.compile(r"[+-]?(?:[0-9]+(\.[0-9]*)?|(\.[0-9]+))([eE][+-]?[0-9]+)?")
_LINE_END = re.compile(r"\r?\n")


def item_type(items: Operand) -> Type:
    return items.type.item or (NEVER if items.type == NEVER else ANY)


@_convert("integer", {"x": _NUMBER_OR_TEXT}, INTEGER, 'integer(" 42\\n")')
def _integer(x: Json) -> int:
    """The whole number that a text spells, ignoring outer white space; a fraction is an error."""
    number = _number(x)
    if number != int(number):
        raise Refusal("{} is not a whole number; `round(number(…))` would make it one", x)
    return int(number)


@_convert("number", {"x": _NUMBER_OR_TEXT}, NUMBER, 'number("2.50")')
def _number(x: Json) -> Any:
    """The number that a text spells, ignoring outer white space."""
    if type(x) is not str:
        return number_result(x)
    numeral = _NUMERAL.fullmatch(x.strip())
    if numeral is None or numeral.end() > MAX_NUMBER_CHARACTERS:
        raise Refusal("{} is not a number", x)
    return number_result(float(numeral[0]) if numeral.lastindex else int(numeral[0]))


@_convert("string", {"x": ANY}, STRING, "string([1, true])")
def _string(x: Json) -> str:
    """A string as it is, and any other value as compact JSON."""
    return as_text(x)


@_convert("json", {"text": STRING}, ANY, 'json("[1, 2]")')
def _json(text: str) -> Json:
    """The value that a text holds as JSON."""
    try:
        value = msgspec.json.decode(text.removeprefix("\ufeff"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise Refusal(f"{{}} is not JSON: {reason}", text) from None
    if problem := excess(value):
        raise Refusal(f"{{}} {problem}", text)
    return value


@_text("trim", {"text": STRING}, STRING, 'trim("  rat\\n")')
def _trim(text: str) -> str:
    """The text without its outer white space."""
    return text.strip()


@_text("lower", {"text": STRING}, STRING, 'lower("Rat")')
def _lower(text: str) -> str:
    """The text in lower case."""
    return text.lower()


@_text("upper", {"text": STRING}, STRING, 'upper("Rat")')
def _upper(text: str) -> str:
    """The text in upper case."""
    return text.upper()


@_text("lines", {"text": STRING}, _STRINGS, 'lines("a\\nb\\n")')
def _lines(text: str) -> list[str]:
    """The lines of a text, without their line ends; a final line end starts no new line."""
    lines = _LINE_END.split(text)
    return lines if lines[-1] else lines[:-1]


@_text("split", {"text": STRING, "sep": STRING}, _STRINGS, 'split("a,b,,c", ",")')
def _split(text: str, sep: str) -> list[str]:
    """The pieces of a text between the separators."""
    if not sep:
        raise Refusal("the separator is empty; `chunks(text, 1)` gives the characters")
    return text.split(sep)


@_text("join", {"list": _LIST, "sep": STRING}, STRING, 'join(["a", 2], "-")')
def _join(items: list[Json], sep: str) -> str:
    """The items as one text, with the separator between them."""
    texts = [as_text(item) for item in items]
    check_length(sum(map(len, texts)) + len(sep) * (len(texts) - 1))
    return sep.join(texts)


@_text("replace", {"text": STRING, "old": STRING, "new": STRING}, STRING, 'replace("a.b.c", ".", "/")')
def _replace(text: str, old: str, new: str) -> str:
    """The text with `new` in the place of every `old`, which is plain text and no pattern."""
    if not old:
        raise Refusal("the text to replace is empty")
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@_text("find-all", {"text": STRING, "pattern": STRING}, _STRINGS, 'find-all("a=1 b=22", "=([0-9]+)")')
def _find_all(text: str, pattern: str) -> list[str]:
    """Every match of a regular expression or, if it has groups, the first group of each."""
    return all_found(text, pattern)


@_text("chunks", {"text": STRING, "size": INTEGER}, _STRINGS, 'chunks("abcde", 2)')
def _chunks(text: str, size: int) -> list[str]:
    """The text in pieces of `size` characters; the last may be shorter."""
    if size < 1:
        raise Refusal("the size is {}, and must be at least 1", size)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _list_type(*items: Operand) -> Type:
    return list_of(union(*(item.type for item in items)))


@_list("list", {"item": ANY}, _list_type, "list(1, 1 + 1)", "list", repeats=True)
def _make_list(*items: Json) -> list[Json]:
    """A list of the arguments."""
    return list(items)


@_list("len", {"x": _SIZED}, INTEGER, 'len(["a", "b"])')
def _len(x: Json) -> int:
    """How many items a list has, characters a text, or members an object."""
    return len(x)


@_list("is-empty", {"x": _SIZED}, BOOLEAN, "is-empty([])")
def _is_empty(x: Json) -> bool:
    """Whether a list, a text or an object has nothing in it."""
    return not x


@_list("sum", {"list": list_of(NUMBER)}, lambda items: union(INTEGER, item_type(items)), "sum([1, 2, 3])", "number")
def _sum(numbers: list[float]) -> float:
    """The total of a list of numbers; 0 if it is empty."""
    return number_result(sum(numbers))


def _ordered_item(items: Operand) -> Type:
    if item_type(items).options:
        raise Mismatch(f"Numbers and strings can't be ordered together, and this is {items.type}.", items)
    return item_type(items)


def _in_order(arrange: Callable[[list[Json]], Json], items: list[Json]) -> Json:
    try:
        return arrange(items)
    except TypeError:
        raise Refusal("{} has items of different kinds, which can't be ordered", items) from None
    except ValueError:
        raise Refusal("the list is empty") from None


@_list("min", {"list": list_of(_NUMBER_OR_TEXT)}, _ordered_item, "min([3, 1, 2])", "item")
def _min(items: list[Json]) -> Json:
    """The least of a list of numbers or of strings; an empty list is an error."""
    return _in_order(min, items)


@_list("max", {"list": list_of(_NUMBER_OR_TEXT)}, _ordered_item, "max([3, 1, 2])", "item")
def _max(items: list[Json]) -> Json:
    """The greatest of a list of numbers or of strings; an empty list is an error."""
    return _in_order(max, items)


@_list("sort", {"list": list_of(_NUMBER_OR_TEXT)}, lambda x: list_of(_ordered_item(x)), "sort([3, 1, 2])", "list")
def _sort(items: list[Json]) -> Json:
    """Numbers in rising order, or strings in the order of their code points."""
    return _in_order(sorted, items)


@_list("unique", {"list": _LIST}, lambda items: list_of(item_type(items)), "unique([2, 1, 2])", "list")
def _unique(items: list[Json]) -> list[Json]:
    """The list with only the first of each set of equal items."""
    firsts: dict[object, Json] = {}
    for item in items:
        firsts.setdefault(identity(item), item)
    return list(firsts.values())


def _flat_type(items: Operand) -> Type:
    return list_of(union(*(option.item or option for option in item_type(items).alternatives)))


@_list("flatten", {"list": _LIST}, _flat_type, "flatten([[1, 2], [3]])", "list")
def _flatten(items: list[Json]) -> list[Json]:
    """The list with each inner list replaced by its items, one level deep."""
    return [inner for item in items for inner in (item if type(item) is list else (item,))]


@_list("compact", {"list": _LIST}, lambda x: list_of(without_null(item_type(x))), "compact([1, null, 2])", "list")
def _compact(items: list[Json]) -> list[Json]:
    """The list without its nulls."""
    return [item for item in items if item is not None]


def _remaining_type(items: Operand, others: Operand) -> Type:
    if not overlap(item_type(items), item_type(others)):
        raise Mismatch(f"A {items.type} and a {others.type} have no item in common.", others)
    return list_of(item_type(items))


@_list("without", {"list": _LIST, "others": _LIST}, _remaining_type, "without([1, 2, 3], [2])", "list")
def _without(items: list[Json], others: list[Json]) -> list[Json]:
    """The items of the first list that are not in the second."""
    unwanted = set(map(identity, others))
    return [item for item in items if identity(item) not in unwanted]


@_list("matching", {"list": _STRINGS, "pattern": STRING}, _STRINGS, 'matching(["a.md", "b.txt"], "md$")')
def _matching(texts: list[str], pattern: str) -> list[str]:
    """The strings in which a regular expression is found."""
    return [text for text in texts if is_found(text, pattern)]


def _plucked_type(items: Operand, key: Operand) -> Type:
    """For a key that isn't written out. The checker treats one that is as a selector."""
    item = item_type(items)
    return list_of(union(item.rest or NEVER, *(each.type for each in item.members.values())) if item != ANY else ANY)


@_list("pluck", {"list": list_of(OBJECT), "key": STRING}, _plucked_type, 'pluck([{"n": 1}, {"n": 2}], "n")', "list")
def _pluck(items: list[Json], key: str, find: Callable[[Json, str], Json] = select) -> list[Json]:
    """One member of each object in a list; an object that lacks it is an error."""
    members = [find(item, key) for item in items]
    if ABSENT in members:
        raise Refusal("there is no member {} in {}", key, items[members.index(ABSENT)])
    return members


# What `pluck` becomes for a table's rows.
PLUCK_COLUMN = replace(FUNCTIONS["pluck"], run=lambda rows, column: _pluck(rows, column, select_column))


def _object_type(*operands: Operand) -> Type:
    keys, values = operands[::2], operands[1::2]
    if any(key.constant is None for key in keys):
        return object_of({}, rest=union(*(value.type for value in values)))
    members: dict[str, Type] = {}
    for key, value in zip(keys, values, strict=True):
        if key.constant in members:
            raise Mismatch(f"The key `{key.constant}` is given twice.", key)
        members[key.constant] = value.type
    return object_of(members)


@_object("object", {"key": STRING, "value": ANY}, _object_type, 'object("a", 1, "b", 2)', "object", repeats=True)
def _make_object(*pairs: Json) -> dict[str, Json]:
    """An object from keys and values in turn."""
    return dict(zip(pairs[::2], pairs[1::2], strict=True))


def _merged_type(a: Operand, b: Operand) -> Type:
    under, over = (side.type.option("object") or OBJECT for side in (a, b))
    members = {name: replace(old, type=union(old.type, over.rest or NEVER)) for name, old in under.members.items()}
    for name, new in over.members.items():
        old = under.members.get(name) or Member(under.rest or NEVER, required=False)
        members[name] = new if new.required else Member(union(old.type, new.type), old.required)
    rest = union(under.rest or NEVER, over.rest or NEVER)
    return object_of(members, rest=rest, table=mixed_row(under, over))


@_object("merge", {"a": OBJECT, "b": OBJECT}, _merged_type, 'merge({"a": 1, "b": 1}, {"b": 2})', "object")
def _merge(a: dict[str, Json], b: dict[str, Json]) -> dict[str, Json]:
    """The members of both objects; where both have one, the second wins."""
    return a | b


@_object("keys", {"object": OBJECT}, _STRINGS, 'keys({"b": 1, "a": 2})')
def _keys(members: dict[str, Json]) -> list[str]:
    """The keys of an object, in its own order."""
    return list(members)


@_other("abs", {"x": NUMBER}, lambda x: x.type, "abs(-3)", "number")
def _abs(x: float) -> float:
    """A number without its sign."""
    return number_result(abs(x))


def _rounded_type(x: Operand, digits: Operand | None = None) -> Type:
    whole = digits is None or (digits.constant is not None and digits.constant <= 0)
    return INTEGER if whole or x.type == INTEGER else NUMBER


@_other("round", {"x": NUMBER, "digits": INTEGER}, _rounded_type, "round(2.675, 2)", "number", optional=1)
def _round(x: float, digits: int = 0) -> float:
    """A number rounded to so many decimal places (none by default), with a half going away from zero."""
    from decimal import ROUND_HALF_UP, Context, Decimal

    # Rounding what is written, not the binary fraction, makes 2.675 go up as people expect.
    written = Decimal(repr(x))
    digits = max(-MAX_NUMBER_CHARACTERS - 1, min(digits, MAX_NUMBER_CHARACTERS))
    context = Context(prec=6 * MAX_NUMBER_CHARACTERS, rounding=ROUND_HALF_UP)
    rounded = written.quantize(Decimal(f"1e{-digits}"), context=context)
    return number_result(int(rounded) if digits <= 0 or type(x) is int else float(rounded))


_CHOICE = {"condition": BOOLEAN, "a": ANY, "b": ANY}


@_other("if", _CHOICE, lambda _, a, b: union(a.type, b.type), 'if(2 > 1, "yes", "no")', "a or b", lazy=True)
def _if(condition: Evaluator, a: Evaluator, b: Evaluator) -> Evaluator:
    """`a` if the condition holds, else `b`; only that one is evaluated."""
    return lambda environment: a(environment) if condition(environment) else b(environment)


_FALLBACK = {"x": ANY, "fallback": ANY}


@_other("default", _FALLBACK, lambda x, y: union(x.type, y.type), "default([1, 2][5], 0)", "x or fallback", lazy=True)
def _default(x: Evaluator, fallback: Evaluator) -> Evaluator:
    """`x`, or the fallback if `x` is absent; a null is not absent."""
    return lambda environment: fallback(environment) if (value := x(environment)) is ABSENT else value


@_other("run-id", {}, STRING, lazy=True)
def _run_id() -> Evaluator:
    """The id of this run, which a resumed run keeps."""
    return lambda environment: environment.fact("run-id")


@_other("activation-id", {}, STRING, lazy=True)
def _activation_id() -> Evaluator:
    """An id for this node's work on this item, the same after a retry or a resume."""
    return lambda environment: environment.fact("activation-id")


@_other("run-started", {}, STRING, lazy=True)
def _run_started() -> Evaluator:
    """When the run first started, in ISO 8601."""
    return lambda environment: environment.fact("run-started")
