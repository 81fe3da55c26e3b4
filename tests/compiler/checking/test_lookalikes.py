"""What looks right, and isn't."""

import pytest

from tests.compiler.checking.marked import analysed, binding, check, command, loop, mended, node

INPUT = 'inputs:\n  my-name:\n    schema: {"type": "string"}\n    required: true'
LOOKALIKE = "BINDING_LITERAL_LOOKS_LIKE_REFERENCE"


@pytest.mark.parametrize(
    ("text", "code", "meant"),
    [
        (node("file", "path: «'my notes.txt'»"), "FOREIGN_SYNTAX", 'path: "my notes.txt"'),
        (node("file", "path: «“notes.txt”»"), "FOREIGN_SYNTAX", 'path: "notes.txt"'),
        (binding("«'yes'»"), "FOREIGN_SYNTAX", 'x: "yes"'),
        (node("bash-command", "command: echo «$»{{ input.my-name }}"), "FOREIGN_SYNTAX", "echo {{ input.my-name }}"),
        (binding("«inputs.my-name»"), LOOKALIKE, "x: input.my-name"),
        (binding("«input.my_name»"), LOOKALIKE, "x: input.my-name"),
        (binding('«"{{ input.my-name }}"»'), LOOKALIKE, "x: input.my-name"),
        (command("to: reader") + binding("«steps.a.outputs.text»"), LOOKALIKE, "x: node.a.output.text"),
        (command("to: reader") + binding("«a.output.text»"), LOOKALIKE, "x: node.a.output.text"),
        (command("with:", "  x: «secrets.TOKEN»"), LOOKALIKE, 'x: secret["TOKEN"]'),
    ],
)
def test_a_habit_from_elsewhere_gets_a_warning_and_a_fix(text, code, meant):
    analysis = check(text, code, workflow=INPUT)

    assert analysis.ok
    assert meant in mended(analysis).text
    assert mended(analysis).diagnostics == []


@pytest.mark.parametrize(
    "text",
    [
        *map(binding, ["inputs.txt", "secrets.yaml", "b.output", "'tis Ada's", '"{{x}}"', "\"'quoted'\""]),
        node("bash-command", "command: 'my tool' --name 'Ada'"),
        node("write-file", "path: bill", "content: It costs ${{price}}", "with:", "  price: 3"),
    ],
)
def test_text_that_only_resembles_one_gets_none(text):
    check(text, workflow=INPUT)


def test_routes_that_differ_only_in_spelling_are_repeats():
    routes = ["to:", "  - b when node.a.output.exit_code==0", "  - «B WHEN (NODE.A.output.exit_code == 0)»"]

    check(command(*routes, "  - b when node.a.output.exit_code == 1") + command(name="b"), "DUPLICATE_ROUTE")


def test_a_guard_holds_whatever_the_case_of_the_name():
    check(command() + binding('if(exists node.A.output, node.a.output.text, "")'))


def test_a_default_is_of_its_sources_kind_where_the_node_does_not_take_anything():
    def reading(type_, field, default, source="node.a.output.text"):
        return node(type_, field, "with:", "  x:", f"    from: {source}", f"    default: {default}", name="b")

    check(command() + reading("file", "path: a", "«3»"), "BINDING_TYPE_MISMATCH")
    check(command() + reading("file", "path: a", "null"))
    check(command() + reading("bash-command", "command: ls", "3"))
    check(loop("to: b") + reading("file", "path: a", "first", "node.each.output.index"))


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("outputs:\n  o:\n    from: node.a.status\n    schema:\n      «type: string»", "SCHEMA_INVALID"),
        ("inputs:\n  n:\n    «type: integer»", "MISSING_FIELD"),
        ("inputs:\n  n:\n    «shcema»: {}", "MISSING_FIELD"),
    ],
)
def test_a_schema_in_the_wrong_form_is_mended_by_its_fix(header, code):
    assert mended(check(command(), code, workflow=header)).diagnostics == []


@pytest.mark.parametrize("source", [b"def f(): ...\0", b"def f(): '\xe9'", b"# coding: klingon\n", b"# coding: hex\n"])
def test_python_that_is_not_text_is_said_to_be_unchecked(source):
    text = node("python-function", "function: «tasks.py:f»")

    [found] = check(text, "PYTHON_SOURCE_UNREADABLE", files={"tasks.py": source}).diagnostics

    assert "None" not in found.message
    assert analysed(text, files={"tasks.py": source}).ok


def test_a_cell_may_be_compared_with_null_but_other_text_may_not():
    rows = '{"type": "tabular", "path": "rows.csv"}'

    check(loop("to: a when node.each.output.note != null", source=rows) + command())
    check(command("to: b when «node.a.output.text != null»") + command(name="b"), "PREDICATE_TYPE_MISMATCH")


def test_a_table_that_could_not_be_written_is_refused_before_the_run():
    check(node("write-table", "path: «out.xls»", "rows: []"), "INVALID_FIELD_VALUE")
    check(node("write-table", "path: OUT.CSV", "rows: []"))


def test_either_branch_of_an_if_may_need_a_default():
    check(command() + binding('if(true, "", «node.a.output.text»)'), "BINDING_DEFAULT_REQUIRED")


def test_the_values_of_an_open_object_must_fit():
    lists = '{"type": "object", "additionalProperties": {"type": "array"}}'
    header = f"inputs:\n  lists:\n    schema: {lists}\n    required: true"

    check(node("notification", "with:", "  headers: «input.lists»"), "BINDING_TYPE_MISMATCH", workflow=header)
