"""An expression that checks cleanly, without `any`, meets no value of the wrong kind, and gives what its type says."""

import json
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from rattish_compiler.expressions.evaluate import evaluator
from rattish_compiler.expressions.functions import FUNCTIONS
from rattish_compiler.expressions.operators import OPERATORS
from rattish_compiler.expressions.text import with_whole_numbers
from rattish_compiler.types import fits, from_schema, type_of
from rattish_compiler.values import ABSENT, EvaluationError
from tests.compiler.expressions.place import Place, check

_NUMBERS = st.integers(-5, 5) | st.floats(allow_nan=False, allow_infinity=False)
_TEXTS = st.text("a1 ,\n", max_size=4)
_RECORD = {
    "type": "object",
    "properties": {"a": {"type": "integer"}, "b": {"type": ["string", "null"]}},
    "required": ["a"],
    "additionalProperties": False,
}
_RECORDS = st.fixed_dictionaries({"a": st.integers()}, optional={"b": st.none() | _TEXTS})
INPUTS = {
    "n": ({"type": "integer"}, st.integers()),
    "x": ({"type": "number"}, _NUMBERS),
    "s": ({"type": "string"}, _TEXTS),
    "b": ({"type": "boolean"}, st.booleans()),
    "nullable": ({"type": ["integer", "null"]}, st.none() | st.integers()),
    "either": ({"type": ["number", "string"]}, _NUMBERS | _TEXTS),
    "maybe": ({"type": "string"}, st.just(ABSENT) | _TEXTS),
    "xs": ({"type": "array", "items": {"type": "number"}}, st.lists(_NUMBERS, max_size=3)),
    "ss": ({"type": "array", "items": {"type": ["string", "null"]}}, st.lists(st.none() | _TEXTS, max_size=3)),
    "record": (_RECORD, _RECORDS),
    "records": ({"type": "array", "items": _RECORD}, st.lists(_RECORDS, max_size=3)),
}
TYPES = {name: from_schema(schema) for name, (schema, _) in INPUTS.items()}
LEAVES = [f"input.{name}" for name in INPUTS] + [json.dumps(each) for each in (0, 2, 1.5, "a", "b", None, [], {})]
FORMS = [f"({{}} {name} {{}})" for name in (*OPERATORS, "and", "or") if name not in ("negate", "contains-column")]
FORMS += ["(not {})", "(-({}))", "({})[0]", "({}).a", "({}).b", "if(input.nullable is null, {}, {})"]
FORMS += [
    f"{function.name}({', '.join(['{}'] * count)})"
    for function in FUNCTIONS.values()
    for count in range(5)
    if function.takes(count) and function.name != "json"
]
TYPE_ERRORS = ("wrong kind", "different kinds", "only a string", "must be true or false")


@given(st.integers(), st.fixed_dictionaries({name: values for name, (_, values) in INPUTS.items()}))
def test_what_checks_meets_no_type_error(seed, values):
    random, sound = Random(seed), list(LEAVES)
    for _ in range(250):
        form = random.choice(FORMS)
        text = form.format(*random.choices(sound, k=form.count("{}")))
        checked = check(text, **TYPES)
        if checked.diagnostics:
            continue
        assert "any" not in repr(checked.type), text
        sound += [text] if len(text) < 200 else []
        try:
            result = evaluator(checked.term)(Place(values=values))
        except EvaluationError as error:
            assert not any(phrase in str(error) for phrase in TYPE_ERRORS), error
        else:
            assert result is ABSENT or fits(type_of(with_whole_numbers(result)), checked.type), text
    assert len(sound) > len(LEAVES) + 20
