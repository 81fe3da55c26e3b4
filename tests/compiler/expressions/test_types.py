from typing import Annotated, Literal, NotRequired, TypedDict

import pytest

from rattish_compiler.contracts.declare import about
from rattish_compiler.types import STDOUT, from_annotation, from_schema, list_of, misfit, type_of, widen

PERSON = {"type": "object", "properties": {"age": {"type": "integer", "minimum": 0}}, "required": ["age"]}


@pytest.mark.parametrize(
    ("value", "schema", "reason"),
    [
        (1, {"type": "number"}, None),
        (1.5, {"type": "integer"}, "it is number, not integer"),
        ("a", {"enum": ["a", "b"]}, None),
        ("c", {"enum": ["a", "b"]}, 'it is "c", not "a" or "b"'),
        (None, {"anyOf": [{"type": "string"}, {"type": "null"}]}, None),
        ([], {"type": "array", "items": PERSON}, None),
        ([{"age": -1, "name": "x"}], {"type": "array", "items": PERSON}, None),
        ([{"age": "1"}], {"type": "array", "items": PERSON}, "`[…].age` is string, not integer"),
        ([{"age": 1}, {}], {"type": "array", "items": PERSON}, "`[…]` may lack the member `age`"),
        ({"age": 1, "x": 1}, PERSON | {"additionalProperties": False}, "it has the member `x`, which isn't wanted"),
    ],
)
def test_fit(value, schema, reason):
    assert misfit(type_of(value), from_schema(schema)) == reason


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (0, 0.5, "number"),
        ([], ["a"], "list of string"),
        ({}, {"a": 1}, "object {a}"),
        (None, "a", "string or null"),
        (0, "a", "None"),
        ([0], ["a"], "None"),
        ({"a": 0}, {"a": "a"}, "None"),
    ],
)
def test_widening(old, new, expected):
    assert str(widen(type_of(old), type_of(new))) == expected


def test_widening_ends():
    state = type_of([])
    for _ in range(10):
        before, state = state, widen(state, list_of(state))
    assert state == before


def test_a_contract():
    class Output(TypedDict):
        stdout: str
        text: Annotated[str, about("The text.")]
        mode: NotRequired[Annotated[Literal["a", "b"] | None, about("The mode.")]]

    members = from_annotation(Output).members
    assert members["stdout"].type == STDOUT
    assert [(str(each.type), each.required, each.about) for each in list(members.values())[1:]] == [
        ("string", True, "The text."),
        ('"a" or "b" or null', False, "The mode."),
    ]
