from rattish_compiler.analysis import analyse
from rattish_runtime.inputs import parse_assignments
from tests.workflows import source


def test_an_integer_typed_with_a_point_is_an_integer():
    text = source("Node a:\n  type: value", 'inputs:\n  jobs:\n    schema: {"type": "integer"}\n    default: 1')

    assert repr(parse_assignments(analyse(text).graph.workflow, ["jobs=5.0"])) == "{'jobs': 5}"
