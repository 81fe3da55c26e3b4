import pytest

from rattish_compiler.expressions.check import check_condition, check_expression
from rattish_compiler.types import (
    EMPTY_CELL,
    INTEGER,
    NULL,
    STDOUT,
    STRING,
    Table,
    list_of,
    object_of,
    one_of,
    union,
)
from tests.compiler.expressions.place import Place, check, fixed, parse

TYPES = {
    "n": INTEGER,
    "s": STRING,
    "maybe": INTEGER,
    "best": union(INTEGER, NULL),
    "gaps": list_of(union(INTEGER, NULL)),
    "out": object_of({"stdout": STDOUT, "text": STRING}),
    "files": list_of(object_of({"name": STRING, "size": INTEGER})),
    "status": one_of("success", "failure"),
    "choice": one_of("ship", "hold", origin="choice"),
    "row": object_of({"Unit Price": union(INTEGER, EMPTY_CELL), "City": STRING}, rest=STRING, table=Table("t", True)),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("input.n * 2 % 3", "integer"),
        ("input.n / 1", "number"),
        ("input.n + 0.5", "number"),
        ("input.unknown + 1", "any"),
        ('input.unknown + "a"', "string"),
        ("[] + list(input.n)", "list of integer"),
        ('sum(pluck(input.files, "size"))', "integer"),
        ("input.files[-1]", "object {name, size}"),
        ('object("a", 1).a', "integer"),
        ("object(input.s, 1).anything", "integer"),
        ('merge(input.files[0], {"size": "big"}).size', "string"),
        ("compact(input.gaps)", "list of integer"),
        ("input.gaps", "list of (integer or null)"),
        ('if(true, 1, "a")', "integer or string"),
        ("round(1.5)", "integer"),
        ("round(1.5, 1)", "number"),
        ("if(input.best is null, 0, input.best + 1)", "integer"),
        ("input.best == null or input.best > 1", "boolean"),
        ('input.row["unit price"] * 2', "integer"),
        ('input.out.stdout == "a\\n" or input.out.stdout == ""', "boolean"),
        ("exists input.maybe or exists input.files[0]", "boolean"),
        ("input.status", '"success" or "failure"'),
    ],
)
def test_types(text, expected):
    checked = check(text, **TYPES)
    assert (str(checked.type), checked.diagnostics) == (expected, ())


@pytest.mark.parametrize(
    ("text", "code", "culprit", "mended"),
    [
        ("input.s * 2 + 1", "BINDING_TYPE_MISMATCH", "input.s", "number(input.s) * 2 + 1"),
        ("input.s + 1", "BINDING_TYPE_MISMATCH", "input.s + 1", None),
        ("upper(input.n)", "BINDING_TYPE_MISMATCH", "input.n", "upper(string(input.n))"),
        ('sort([1, "a"])', "BINDING_TYPE_MISMATCH", '[1, "a"]', None),
        ("sum([null])", "BINDING_TYPE_MISMATCH", "[null]", None),
        ('input.n == "1"', "PREDICATE_TYPE_MISMATCH", 'input.n == "1"', None),
        ("input.s < 1", "PREDICATE_TYPE_MISMATCH", "input.s < 1", "number(input.s) < 1"),
        ("input.n contains 1", "PREDICATE_TYPE_MISMATCH", "input.n", None),
        ('input.gaps contains "1"', "PREDICATE_TYPE_MISMATCH", '"1"', None),
        ("not input.s", "PREDICATE_TYPE_MISMATCH", "input.s", None),
        ('input.s matches "("', "INVALID_REGEX", '"("', None),
        ("int(input.s) + 1", "UNKNOWN_FUNCTION", "int", "integer(input.s) + 1"),
        ("flaten([])", "UNKNOWN_FUNCTION", "flaten", "flatten([])"),
        ("max(1, 2)", "WRONG_ARGUMENT_COUNT", "max(1, 2)", None),
        ('object("a")', "WRONG_ARGUMENT_COUNT", 'object("a")', None),
        ("input.files[0].nmae.x", "INVALID_JSON_SELECTOR", "nmae", "input.files[0].name.x"),
        ('pluck(input.files, "sise")', "INVALID_JSON_SELECTOR", '"sise"', 'pluck(input.files, "size")'),
        ("input.s[0]", "INVALID_JSON_SELECTOR", "0", None),
        ("input.row.unit_price", "UNKNOWN_COLUMN", "unit_price", 'input.row["Unit Price"]'),
        ('input.out.stdout != "ok"', "RAW_STDOUT", "input.out.stdout", 'input.out.text != "ok"'),
        ("exists input.s", "ALWAYS_EXISTS", "exists input.s", "not is-empty(input.s)"),
        ("exists input.best", "ALWAYS_EXISTS", "exists input.best", "input.best is not null"),
        ("input.best + 1", "MAY_BE_NULL", "input.best", None),
        ("sum(input.gaps)", "MAY_BE_NULL", "input.gaps", "sum(compact(input.gaps))"),
        ('input.status == "Success"', "NEVER_EQUAL", '"Success"', 'input.status == "success"'),
        ('"shp" == input.choice', "APPROVAL_CHOICE_UNKNOWN", '"shp"', '"ship" == input.choice'),
    ],
)
def test_one_mistake_earns_one_message(text, code, culprit, mended):
    [found] = check(text, **TYPES).diagnostics
    assert (found.code, text[found.span.start : found.span.end]) == (f"RATTISH_{code}", culprit)
    if mended:
        assert fixed(text, found) == mended


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("abs(input.maybe) + 1", True),
        ("default(1, input.maybe)", True),
        ("if(not exists input.maybe, input.maybe, 0)", True),
        ("default(input.maybe + 1, 0)", False),
        ("if(exists input.maybe, input.maybe, 0)", False),
        ("input.maybe > 1", False),
    ],
)
def test_what_may_be_absent(text, absent):
    assert [each.resolved.name for each in check(text, **TYPES).absent] == ["maybe"] * absent


def test_the_default_of_a_binding_covers_absence_and_widens_the_type():
    checked = check_expression(parse("input.maybe"), Place(TYPES), default=parse('"none"'))
    assert (checked.absent, str(checked.type)) == ((), "integer or string")


def test_a_condition_must_be_boolean():
    [found] = check_condition(parse("input.files"), Place(TYPES)).diagnostics
    assert found.hint == "Say what to test, as in `not is-empty(input.files)`."


def test_a_column_is_needed_unless_a_default_covers_it():
    checked = check('input.row.city + default(input.row.note, "") + merge(input.row, {"x": ""}).x', **TYPES)
    assert [(column.name, column.needed) for column in checked.columns] == [("city", True), ("note", False)]


def test_each_prefix_of_a_reference_has_a_type():
    text = "input.files[0].name"
    assert [(text[: each.span.end], each.type.kind) for each in check(text, **TYPES).typed] == [
        ("input.files", "list"),
        ("input.files[0]", "object"),
        ("input.files[0].name", "string"),
    ]


def test_additions():
    assert check('not input.s == "a" and input.n > -1', **TYPES).additions == ()
    assert {each.what for each in check("len(input.files[-1]) + 1", **TYPES).additions} == {
        "the function `len`",
        "a negative index",
        "the operator `+`",
    }
