import pytest

from rattish_compiler.analysis import analyse
from rattish_runtime.inputs import parse_assignments
from rattish_runtime.outcomes import Refusal
from tests.workflows import source


def read(kind, typed):
    text = source("Node a:\n  type: value", f'inputs:\n  x:\n    schema: {{"type": "{kind}"}}\n    required: true')
    return parse_assignments(analyse(text).graph.workflow, [f"x={typed}"])["x"]


def test_an_integer_typed_with_a_point_is_an_integer():
    assert repr(read("integer", "5.0")) == "5"


def test_a_slip_in_json_is_named():
    with pytest.raises(Refusal, match=r"`x` takes a JSON array, but this is not JSON\. Illegal trailing comma"):
        read("array", "[1, 2,]")


def test_bytes_that_the_locale_cannot_read_are_refused():
    with pytest.raises(Refusal, match="or the locale is not"):
        read("string", "Zoë".encode().decode("ascii", "surrogateescape"))
