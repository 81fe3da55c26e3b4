import pytest
from hypothesis import given

from rattish_grammar import limits
from rattish_grammar.parser import IncrementalParser, parse, parse_fragment
from rattish_grammar.spans import LineIndex
from rattish_grammar.tree import Broken, plain
from tests.grammar.examples import HEAD, RICH, any_text, at, fixed, value_of


def contents(document):
    return [
        (each.kind, each.name and each.name.text, {field.name.text: plain(field.value) for field in each.fields})
        for each in document.declarations
    ]


def test_a_file_gives_its_declarations_and_comments():
    document = parse(RICH)
    assert (document.version.value.value, document.problems) == (1, ())
    assert contents(document)[2] == (
        "node",
        "count",
        {
            "type": "bash-command",
            "command": '# not a comment\nwc -w < {{node.each.output.path}}\n\n  echo "done"\n',
            "env": {"API_KEY": "a\tb"},
            "fallback": [{"provider": "x"}],
        },
    )
    comments = ["# Counts words.", "# the loop", "# or else", "# two lines", "# the end"]
    assert [at(RICH, comment.span) for comment in document.comments] == comments


@pytest.mark.parametrize(
    "saved",
    [
        RICH.replace("\n", "\r\n"),
        RICH.replace("\n", "\r"),
        "\ufeff" + RICH,
        RICH.rstrip(),
        RICH.replace("\n  ", "\n\t"),
        RICH.replace(":\n", ": \t\n").replace("type: loop", "type:\xa0loop\xa0"),
    ],
    ids=["crlf", "cr", "byte-order-mark", "no-last-newline", "tabs", "trailing-spaces"],
)
def test_files_as_people_save_them(saved):
    document = parse(saved)
    assert (contents(document), document.problems) == (contents(parse(RICH)), ())
    assert at(saved, document.declarations[2].name.span) == "count"


NODE = HEAD + "Node a:\n  type: value\n"
MISTAKES = [
    ("", "EXPECTED_TOKEN", ""),
    ("Workflow:\n  name: x\n", "EXPECTED_TOKEN", "Workflow"),
    ("Rattish: 1\n", "EXPECTED_TOKEN", "Rattish: 1"),
    (HEAD.replace("1", "one"), "EXPECTED_TOKEN", "one"),
    (HEAD.replace("Rattish:", "Rattish"), "EXPECTED_TOKEN", "Rattish 1"),
    (HEAD.replace("Rattish", "Ratish"), "UNEXPECTED_DECLARATION", "Ratish"),
    (HEAD.replace("Workflow", "Worklow"), "UNEXPECTED_DECLARATION", "Worklow"),
    ("Rattish: 1\nNode a:\n  type: value\n", "UNEXPECTED_DECLARATION", "Node"),
    (HEAD + "workflow:\n  name: again\n", "UNEXPECTED_DECLARATION", "workflow"),
    ("Some prose.\nMore: prose\n  and more\n", "UNEXPECTED_DECLARATION", "Some prose."),
    ("---\n" + HEAD, "UNEXPECTED_DECLARATION", "---"),
    (NODE.replace("Node a", "Step a"), "UNEXPECTED_DECLARATION", "Step"),
    (NODE.replace("Node a", "Node my_a"), "UNEXPECTED_DECLARATION", "my_a"),
    (NODE.replace("Node a:", "Node: a"), "UNEXPECTED_DECLARATION", "Node:"),
    (NODE.replace("Node a:", "a:"), "UNEXPECTED_DECLARATION", "a:"),
    (NODE.replace("Node a:", "Node a"), "EXPECTED_TOKEN", "Node a"),
    (NODE.replace("Node a:", "  Node a:"), "INVALID_INDENTATION", "Node a:"),
    (HEAD + "Node a:\n", "EXPECTED_TOKEN", "Node a:"),
    (NODE + "  to:\n  x: 1\n", "EXPECTED_TOKEN", "to:"),
    (NODE + "  colour: #fff\n", "EXPECTED_TOKEN", "colour:"),
    (NODE + "  command echo\n", "EXPECTED_TOKEN", "command"),
    (NODE + "  max runs: 1\n", "INVALID_TOKEN", "max runs"),
    (NODE + "  - b\n  - c\n", "EXPECTED_TOKEN", "- b"),
    (NODE + "  to:\n    - b\n    -c\n", "INVALID_TOKEN", "-c"),
    (NODE + "  to:\n    -\n", "EXPECTED_TOKEN", "-"),
    (NODE + "   x: 1\n  y: 2\n", "INVALID_INDENTATION", "x: 1"),
    (NODE + "x: 1\n  y: 2\n", "INVALID_INDENTATION", "x: 1"),
    (NODE + "\xa0\xa0x: 1\n", "INVALID_INDENTATION", "x: 1"),
    (NODE + "  with:\n    a: 1\n   b: 2\n", "INVALID_INDENTATION", "b: 2"),
    (NODE + "  to:\n  - b\n  - c\n  x: 1\n", "INVALID_INDENTATION", "- b"),
    (NODE + "  x:\n    - a: 1\n      b: 2\n", "INVALID_INDENTATION", "a: 1"),
    (NODE + "  x: echo a\n    echo b\n    echo c\n", "INVALID_INDENTATION", "echo b"),
    (NODE + "  x:\n    echo b\n    echo c\n", "EXPECTED_TOKEN", "echo b"),
    (NODE + "  x: >-\n    a: b\n", "INVALID_INDENTATION", ">-"),
    (NODE + '  x: "one\n    two"\n', "UNTERMINATED_STRING", '"one'),
    (NODE.replace("  ", "    ") + "    with:\n        a: 1\n", "INVALID_INDENTATION", "name: Example"),
    (HEAD.encode("utf-16-le").decode(), "INVALID_TOKEN", "\0"),
]


@pytest.mark.parametrize(("text", "code", "blamed"), MISTAKES)
def test_one_mistake_earns_one_message(text, code, blamed):
    assert [(each.code, at(text, each.span)) for each in parse(text).problems] == [(f"RATTISH_{code}", blamed)]


@pytest.mark.parametrize("text", [text for text, *_ in MISTAKES if parse(text).problems[0].fix])
def test_a_fix_mends_its_mistake(text):
    assert parse(fixed(text, parse(text).problems[0].fix)).problems == ()


def test_independent_mistakes_come_together_and_leave_marks():
    document = parse(HEAD + "Node a:\n  type value\n  to:\n  x: 1\nNode b\n  type: value\nNode c:\n  type: value\n")
    _, a, b, c = document.declarations
    assert len(document.problems) == 3
    assert (a.broken, b.broken, c.broken) == (True, True, False)
    assert isinstance(a.fields[0].value, Broken)
    assert plain(a.fields[1].value) == 1


def test_misindented_lines_apart_from_each_other_are_separate_mistakes():
    text = NODE + "   x: 1\n   y: 1\n  z: 1\n w: 1\n"
    assert [at(text, problem.span) for problem in parse(text).problems] == ["x: 1", "w: 1"]


@pytest.mark.parametrize("line", ["\ufeffNode b:", "  \u200bx: 1"])
def test_an_invisible_character_is_named(line):
    [problem] = parse(NODE + line).problems
    assert f"U+{ord(line.strip()[0]):04X}" in problem.message


def test_a_file_of_tests_needs_no_workflow():
    document = parse("Rattish: 1\n\nTest it-works:\n  workflow: a.rattish\n  expect:\n    - node.a.output == 2\n")
    assert document.problems == ()
    assert contents(document) == [("test", "it-works", {"workflow": "a.rattish", "expect": ["node.a.output == 2"]})]


def test_a_fragment_needs_no_version_line():
    document = parse_fragment("Node a:\n  type: value")
    assert (contents(document), document.problems) == ([("node", "a", {"type": "value"})], ())


def test_an_edit_reuses_the_other_declarations():
    parser = IncrementalParser()
    before = parser.parse(RICH)
    after = parser.parse(RICH.replace("type: loop", "type: looping"))
    assert after.declarations[0] is before.declarations[0]
    # The last one moved, so it is a copy, but its block wasn't decoded again.
    assert after.declarations[2].fields[1].value.value is before.declarations[2].fields[1].value.value


@given(any_text, any_text)
def test_reuse_never_changes_the_result(first, second):
    parser = IncrementalParser()
    for text in [first, second, "# moved\n" + second, second + "\n" + first]:
        assert parser.parse(text) == parse(text)


def test_limits_are_refused_by_name():
    def nested(levels):
        return (
            HEAD + "Node a:\n" + "".join("  " * level + "x:\n" for level in range(1, levels)) + "  " * levels + "x: 1"
        )

    too_big = [parse(nested(500)), parse("#" * (limits.MAX_SOURCE_CHARACTERS + 1))]
    problems = [problem for document in too_big for problem in document.problems]
    problems += [value_of(written)[0].problem for written in ["[" * 5000 + "]" * 5000, "9" * 5000]]
    assert [problem.code for problem in problems] == ["RATTISH_SOURCE_LIMIT_EXCEEDED"] * 4
    assert parse(nested(limits.MAX_NESTING)).problems == ()


def test_only_lf_crlf_and_cr_end_lines():
    index = LineIndex("a\r\nb\u2028c\x0c\rd\n")
    assert [index.line_text(line) for line in range(4)] == ["a", "b\u2028c\x0c", "d", ""]
    assert [index.position(offset) for offset in (0, 5, 8, 99)] == [(0, 0), (1, 2), (2, 0), (3, 0)]
    assert [index.offset(*position) for position in [(1, 2), (0, 99), (99, 0)]] == [5, 1, 10]
