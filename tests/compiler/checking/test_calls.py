import pytest

from rattish_compiler.analysis import MAX_CHILD_NESTING
from tests.compiler.checking.marked import FOLDER, analysed, binding, check, node, source

CHILD = source(
    binding("input.size * 2"),
    """
    interface-version: 2
    inputs:
      size:
        schema: {"type": "integer"}
        required: true
      label:
        schema: {"type": "string"}
        default: plain
    outputs:
      doubled:
        from: node.reader.output.x
    """,
)
FILES = {
    "sub/child.rattish": CHILD,
    "old.rattish": source(binding(1)),
    "tasks.py": "def add(running_total: int, step: int = 1) -> int:\n    return running_total + step\n",
    "broken.py": "def add(:\n",
}
SIZE = ("with:", "  size: 1")


def call(path, *lines, name="a"):
    return node("workflow", f"workflow-path: {path}", *lines, name=name)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (call("«gone.rattish»"), "CHILD_WORKFLOW_UNRESOLVED"),
        (call("«child.yaml»"), "WORKFLOW_PATH_INVALID"),
        (call("«old.rattish»"), "WORKFLOW_INTERFACE_VERSION_REQUIRED"),
        (call("sub/child.rattish", "version: «1»", *SIZE), "CHILD_INTERFACE_VERSION_MISMATCH"),
        (call("sub/child.rattish", name="«a»"), "MISSING_INPUT"),
        (call("sub/child.rattish", "with:", "  «sise»: 1"), "MISSING_INPUT"),
        (call("sub/child.rattish", *SIZE, "  «lable»: b"), "LOCAL_NOT_PASSED"),
        (call("sub/child.rattish", "with:", "  size: «big»"), "BINDING_TYPE_MISMATCH"),
        (call("sub/child.rattish", *SIZE, "to: reader") + binding("node.a.output.«double»"), "INVALID_JSON_SELECTOR"),
        (node("workflow", name="«a»"), "INVALID_FIELD_VALUE"),
        (node("python-function", "function: tasks.py:«ad»"), "UNRESOLVED_REFERENCE"),
        (node("python-function", "function: «tasks:add»"), "MISSING_INPUT"),
        (node("python-function", "function: tasks.py:add", "with:", "  running-total: «a»"), "BINDING_TYPE_MISMATCH"),
        (node("python-function", "function: «broken.py:add»"), "PYTHON_SOURCE_UNREADABLE"),
    ],
)
def test_a_call_is_checked_against_what_it_calls(text, code):
    check(text, code, files=FILES)


def test_a_child_is_in_the_graph_once_however_its_path_is_spelt():
    analysis = check(
        call("./sub/child.rattish", *SIZE) + call("sub/../sub/child.rattish", *SIZE, name="b"), files=FILES
    )

    assert list(analysis.graph.workflows) == ["workflow.rattish", "sub/child.rattish"]
    assert {each.child for each in analysis.graph.workflow.nodes.values()} == {"sub/child.rattish"}


def test_files_that_were_looked_for_are_dependencies():
    analysis = analysed(call("gone.rattish") + node("python-function", "function: later.py:add", name="b"))

    assert analysis.dependencies == {FOLDER / "gone.rattish", FOLDER / "later.py"}


def test_a_childs_error_is_passed_up_in_its_own_file():
    analysis = check(call("child.rattish"), files={"child.rattish": CHILD.replace("input.size", "input.sise")})

    [problem] = analysis.diagnostics
    assert (problem.file, analysis.graph) == (FOLDER / "child.rattish", None)
    assert analysis.text_of(problem.file)[problem.span.start : problem.span.end] == "sise"


def test_workflows_cannot_call_each_other_in_a_circle():
    files = {"b.rattish": source(call("workflow.rattish"), "interface-version: 1"), "workflow.rattish": ""}

    assert [each.code for each in analysed(call("b.rattish"), files=files).diagnostics] == [
        "RATTISH_WORKFLOW_RECURSION"
    ]


@pytest.mark.parametrize(("depth", "ok"), [(MAX_CHILD_NESTING, True), (MAX_CHILD_NESTING + 1, False)])
def test_the_depth_of_children_is_limited(depth, ok):
    def level(n):
        twice = call(f"{n + 1}.rattish") + call(f"{n + 1}.rattish", name="b")
        return source(twice if n < depth else binding(1), "interface-version: 1")

    assert analysed(call("1.rattish"), files={f"{n}.rattish": level(n) for n in range(1, depth + 1)}).ok == ok
