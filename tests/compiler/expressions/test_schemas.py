import json

import pytest

from rattish_compiler.expressions.text import mask
from rattish_compiler.schemas import OutsideProject, check_schema, load_schema, violation
from rattish_grammar.spans import Span

SPAN = Span(0, 1)
FILES = {
    "schemas/list.json": '\ufeff{"type": "array",\r\n "items": {"$ref": "parts.json#/$defs/id"}}',
    "schemas/parts.json": '{"$defs": {"id": {"type": "integer"}}}',
    "self.json": '{"items": {"$ref": "#"}}',
    "twice.json": '{"type": "string", "type": "null"}',
    "nan.json": '{"minimum": NaN}',
    "empty.json": "",
}


def read(path):
    if path.startswith(("..", "/")):
        raise OutsideProject
    if path not in FILES:
        raise FileNotFoundError
    return FILES[path]


def test_references_are_put_in_place():
    checked = load_schema("schemas/list.json", SPAN, read)
    assert checked.schema == {"type": "array", "items": {"type": "integer"}}
    assert str(checked.type) == "list of integer"


@pytest.mark.parametrize(
    ("schema", "code"),
    [
        ([], "INVALID"),
        ({"type": "str"}, "INVALID"),
        ({"properties": {"a": "string"}}, "INVALID"),
        ({"required": [{}]}, "INVALID"),
        ({"minLength": -1}, "INVALID"),
        ({"pattern": "("}, "INVALID"),
        ({"oneOf": []}, "PROFILE_UNSUPPORTED"),
        ({"$ref": "self.json"}, "PROFILE_UNSUPPORTED"),
        ({"$ref": "https://schemas.test/a.json"}, "REFERENCE_FORBIDDEN"),
        ({"$ref": "schemas/../../a.json"}, "REFERENCE_FORBIDDEN"),
        ({"$ref": "#/$defs/a"}, "REFERENCE_MISSING"),
        *(({"$ref": f"{name}.json"}, "REFERENCE_MISSING") for name in ("gone", "twice", "nan", "empty")),
    ],
)
def test_mistakes(schema, code):
    assert [each.code for each in check_schema(schema, SPAN, read).diagnostics] == [f"RATTISH_SCHEMA_{code}"]


def test_a_broken_file_is_named_with_its_line():
    [found] = load_schema("a.json", SPAN, lambda _: '{\n  "type": "string",\n}').diagnostics
    assert "`a.json`" in found.message
    assert "line 2" in found.message


def test_references_that_multiply_are_refused():
    parts = {f"p{n}": {"anyOf": [{"$ref": f"#/$defs/p{n + 1}"}] * 4} for n in range(20)} | {"p20": {}}
    [found] = check_schema({"$defs": parts, "$ref": "#/$defs/p0"}, SPAN).diagnostics
    assert "20,000 parts" in found.message


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ({"type": "integer"}, 2.0, None),
        ({"type": "integer"}, True, 'true is not of type "integer"'),
        ({"type": "array", "items": {"type": "string"}}, ["a", 1], 'at [1], 1 is not of type "string"'),
        ({"properties": {"a": {"minimum": 1}}}, {"a": 0}, "at .a, 0 is less than the minimum of 1"),
        ({"required": ["a"]}, {}, '"a" is a required property'),
        ({"type": "string", "format": "file"}, "a.txt", None),
    ],
)
def test_violations(schema, value, expected):
    assert violation(schema, value) == expected


def test_a_violation_masks_before_it_cuts():
    secret = "hunter2" * 50
    with mask.set(lambda text: text.replace(secret, "***")):
        assert violation({"type": "null"}, [secret]) == f'{json.dumps(["***"])} is not of type "null"'
