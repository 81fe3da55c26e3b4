import json

import pytest

from rattish_compiler.expressions import patterns, semantics
from rattish_compiler.expressions.evaluate import condition, required
from rattish_compiler.expressions.rates import parse_rate
from rattish_compiler.expressions.text import as_text, mask
from rattish_compiler.types import STRING, Table, list_of, object_of
from rattish_compiler.values import ABSENT, EvaluationError
from tests.compiler.expressions.place import value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 - 4", 3),
        ("7 / 2", 3.5),
        ("6 / 2", 3),
        ("-7 % 3", 2),
        ("-(1.5 + 0.5)", -2),
        ('"a" + "b"', "ab"),
        ("[1] + [2]", [1, 2]),
        ("[1, 2, 3][-1]", 3),
        ("1 == 1.0", True),
        ('json("true") == 1', False),
        ('json("[{\\"a\\": true}]") == [{"a": 1}]', False),
        ('json("[1, 0]") contains true', False),
        ('{"a": 1} contains "a"', True),
        ('"banana" matches "(an)+a$"', True),
        ('"a" < "b" and not 2 <= 1', True),
        ('"ab" matches "aa{e}"', False),
        ('find-all("aa{d} a{", "a{2}{d}|[{]")', ["aa{d}", "{"]),
        ("true or 1 / 0 > 1", True),
        ("if(true, 1, 1 / 0)", 1),
        ('integer(" -007\\n")', -7),
        ('integer("12345678901234567890123")', 12345678901234567890123),
        ('integer("3.0")', 3),
        ('number("1e3")', 1000),
        ('number(".5")', 0.5),
        ('string({"b": 1.0, "a": "é"})', '{"a":"é","b":1}'),
        ('lines("a\\r\\n\\nb\\u2028c\\n")', ["a", "", "b\u2028c"]),
        ('lines("")', []),
        ('split("a,,b", ",")', ["a", "", "b"]),
        ('join([1, "a", null], " ")', "1 a null"),
        ('find-all("a1b22", "[0-9]+")', ["1", "22"]),
        ('find-all("a1b22", "([a-z])([0-9])")', ["a", "b"]),
        ('chunks("abcde", json("2.0"))', ["ab", "cd", "e"]),
        ('unique([1, true, 1.0, "1", [1], [true], [1]])', [1, True, "1", [1], [True]]),
        ('without([1, true, {"a": 1}], [1, {"a": 1}])', [True]),
        ("flatten([[1, [2]], 3])", [1, [2], 3]),
        ("compact([0, null, false])", [0, False]),
        ("sum([])", 0),
        ("sum([0.5, 0.5])", 1),
        ('sort(["b", "B", "a"])', ["B", "a", "b"]),
        ('merge({"a": 1, "b": 1}, object("b", 2))', {"a": 1, "b": 2}),
        ("round(2.5)", 3),
        ("round(-0.5, 0)", -1),
        ("round(2.675, 2)", 2.68),
        ("round(1250, -2)", 1300),
        ("round(1.5, 999999999999)", 1.5),
        ("run-id()", "the run-id"),
    ],
)
def test_values(text, expected):
    assert json.dumps(value(text)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("input.maybe", ABSENT),
        ("integer(input.maybe.text) + 1", ABSENT),
        ("default(len(input.maybe), 0)", 0),
        ("default(input.nothing, 0)", None),
        ("input.maybe == 1", False),
        ("input.maybe != 1", False),
        ("len(input.maybe) < 1", False),
        ("exists input.maybe", False),
        ("input.maybe is null", False),
        ("input.maybe is not null", True),
        ("not input.maybe", True),
        ("input.nothing.a", ABSENT),
        ("[1][1]", ABSENT),
    ],
)
def test_absence(text, expected):
    assert value(text, nothing=None) is expected


@pytest.mark.parametrize(
    ("text", "x", "message"),
    [
        ("integer(input.x)", "seven", 'In `integer(input.x)`, "seven" is not a number.'),
        ("integer(input.x)", "1_000", "is not a number"),
        ("integer(input.x)", "3.5", "is not a whole number"),
        ("number(input.x)", "nan", "is not a number"),
        ("number(input.x)", "1e999", "too big"),
        ("json(input.x)", "NaN", "is not JSON"),
        ("json(input.x)", "[" * 100_000, "is not JSON"),
        ("(input.x + 1) * 2", True, "In `input.x + 1`, true is of the wrong kind"),
        ("input.x + 1", "1", "different kinds"),
        ("input.x < 1", "1", "different kinds"),
        ("1 / input.x", 0, "divided by zero"),
        ("input.x * input.x", 1e200, "too big"),
        ("input.x * input.x", 10**600, "more than 1000 digits"),
        ("sum(input.x)", [1, None], "`compact(…)` drops nulls"),
        ("max(input.x)", [], "the list is empty"),
        ("sort(input.x)", [1, "a"], "different kinds"),
        ('pluck(input.x, "a")', [{"a": 1}, {"b": 2}], 'no member "a" in {"b":2}'),
        ('"a" matches input.x', "(", "not a regular expression"),
        ('"a" matches input.x', "((a{1000}){1000}){1000}", "not a regular expression that can be used"),
        ('"a" matches input.x', "(?a)(?u)a", "not a regular expression"),
        ("unique(json(input.x))", "[" * 3000 + "]" * 3000, "nested too deeply"),
        ("json(input.x) * 2", "[" * 200 + "]" * 200, "wrong kind"),
        ("input.x.nmae", {"name": 1}, 'there is no member `nmae` in {"name":1}. Did you mean "name"?'),
        ("upper(lines(input.x)[2])", "a", '`lines(input.x)[2]` has no value: there is no item 2 in ["a"].'),
        ("default(input.maybe, input.other) + 1", 0, "`input.other` has no value"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_an_error_names_the_expression_and_the_value(text, x, message):
    with pytest.raises(EvaluationError) as caught:
        value(text, build=required, x=x)
    assert message in str(caught.value)
    assert len(str(caught.value)) < 250


def test_a_condition_is_boolean_or_absent():
    assert value("input.x", build=condition) is False
    with pytest.raises(EvaluationError, match="must be true or false, but is 1"):
        value("input.x", build=condition, x=1)


def test_a_secret_is_masked_before_it_is_escaped_or_cut():
    secret = 'hunter"' * 40
    with mask.set(lambda text: text.replace(secret, "***")), pytest.raises(EvaluationError) as caught:
        value("integer(input.x)", x=f"key={secret}")
    assert '"key=***"' in str(caught.value)


def test_what_is_made_of_a_secret_is_not_shown():
    with pytest.raises(EvaluationError, match="a hidden value is not a number"):
        value('integer(upper(secret["KEY"]))', KEY="hunter")


def test_a_pattern_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT_SECONDS", 0.05)
    for text in ('input.x matches "^(a|aa)+$"', 'find-all(input.x, "^(a|aa)+$")'):
        with pytest.raises(EvaluationError, match="given up"):
            value(text, x="a" * 80 + "!")


def test_a_text_has_a_longest_length():
    side = "a" * (int(semantics.MAX_LENGTH**0.5) + 1)
    with pytest.raises(EvaluationError, match="the limit is"):
        value('replace(input.x, "a", input.x)', x=side)


@pytest.mark.parametrize(
    "text",
    [
        "input.rows[0].city",
        'pluck(input.rows, "CITY")[0]',
        'merge(input.rows[0], {"a": 1}).city',
        'compact(flatten(list(input.rows + [])))[0]["city "]',
        'if(input.rows[0] contains "city", "Oslo", "")',
    ],
)
def test_a_column_is_found_whatever_its_case_and_outer_spaces(text):
    rows = list_of(object_of({}, rest=STRING, table=Table("rows")))
    assert value(text, {"rows": rows}, rows=[{" City": "Oslo"}]) == "Oslo"


def test_other_members_are_matched_exactly():
    assert value("input.x.city", x={"City": "Oslo"}) is ABSENT


def test_as_text():
    assert as_text({"b": [1.0, -0.0, 1.05], "a": "1.0"}) == '{"a":"1.0","b":[1,0,1.05]}'
    assert [as_text(each) for each in (True, None, 2.0, 1e22, "a\n")] == ["true", "null", "2", "1e+22", "a\n"]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("10/s", 0.1), ("120 / M", 0.5), ("0.5/s", 2), ("2/10s", 5), ("0/s", None), ("1/0s", None), ("10", None)],
)
def test_rates(text, seconds):
    assert parse_rate(text) == seconds
