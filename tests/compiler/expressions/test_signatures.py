import pytest

from rattish_compiler.signatures import Argument, check_call, function_names, read_signature
from rattish_compiler.types import type_of
from rattish_grammar.spans import Span

SOURCE = '''\ufeffraise SystemExit
import typing as t
from dataclasses import dataclass
from typing import Literal, NotRequired, Optional as Maybe, TypedDict
from elsewhere import Sequence, imported

type Names = list[str]

class Base(TypedDict):
    id: int

class Page(Base):
    next: NotRequired["Page"]

@dataclass(frozen=True)
class Point:
    x: float
    count: t.ClassVar[int] = 0

async def step(running_total: float, page: Page = None, *rest, mode: Literal["a", "b"] = "a") -> tuple[int, Names]:
    """One step."""

@retried
def wrapped(a: int) -> int: ...

def by_position(a, /): ...

def open_ended(**counts: int) -> int: ...
'''


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("None", "null"),
        ("Maybe[int]", "integer or null"),
        ("t.List['float | str']", "list of (number or string)"),
        ("t.Annotated[bool, 'x y']", "boolean"),
        ("dict[str, int]", "object"),
        ("tuple[int, ...]", "list of integer"),
        ("Names", "list of string"),
        ("Page", "object {id, next}"),
        ("Point", "object {x}"),
        ("Sequence[int]", "any"),
        ("Literal['a', 1]", 'integer or "a"'),
    ],
)
def test_annotations(annotation, expected):
    assert str(read_signature(f"{SOURCE}\ndef f() -> {annotation}: ...", "f").result) == expected


def call(name, returns=None, **values):
    span = Span(0, 1)
    arguments = {key.replace("_", "-"): Argument(type_of(value), span, span) for key, value in values.items()}
    output, found = check_call(read_signature(SOURCE, name), arguments, span, returns)
    return output, [each.code.removeprefix("RATTISH_") for each in found]


def test_returns_names_the_parts_of_a_tuple():
    output, found = call("step", ["total", "names"], running_total=1, page={"id": 1, "more": 2})
    assert found == []
    assert {name: str(each.type) for name, each in output.members.items()} == {
        "total": "integer",
        "names": "list of string",
    }


@pytest.mark.parametrize(
    ("name", "returns", "values", "codes"),
    [
        ("step", None, {}, ["MISSING_INPUT"]),
        ("step", None, {"runing_total": 1}, ["UNKNOWN_ARGUMENT"]),
        ("step", None, {"running_total": "1"}, ["BINDING_TYPE_MISMATCH"]),
        ("step", None, {"running_total": 1, "mode": "c", "page": None}, ["BINDING_TYPE_MISMATCH"]),
        ("step", ["total"], {"running_total": 1}, ["INVALID_FIELD_VALUE"]),
        ("open_ended", ["a"], {"a": 1}, ["INVALID_FIELD_VALUE"]),
        ("open_ended", None, {"a": "1"}, ["BINDING_TYPE_MISMATCH"]),
        ("by_position", None, {"a": 1}, ["MISSING_INPUT"]),
        ("wrapped", ["a"], {"b": "1"}, []),
        ("imported", None, {"b": "1"}, []),
    ],
)
def test_calls(name, returns, values, codes):
    assert call(name, returns, **values)[1] == codes


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_where_it_is_defined(newline):
    signature = read_signature(SOURCE.replace("\n", newline), "step")
    assert SOURCE.split("\n")[signature.line][signature.column :].startswith("step(")
    assert signature.about == "One step."


def test_a_name_that_is_not_there():
    assert read_signature(SOURCE, "stpe") is None
    assert "step" in function_names(SOURCE)
    assert read_signature("from more import *", "step").known is False
