import pytest
from hypothesis import given

from rattish_grammar.formatter import format_source
from rattish_grammar.parser import parse
from rattish_grammar.tree import List, Map
from tests.grammar.examples import HEAD, RICH, untidy_files


def test_a_tidy_file_stays_as_it_is():
    assert format_source(RICH).value == RICH


def test_layout():
    untidy = """\n
RATTISH :1
WORKFLOW:   # main

\tName:   Keeps  Its Case   \n
     # about inputs


  inputs:
    Jobs:
      Schema: {"z": 1,
"a": [
        1
    ]}
   # last
# about a
node   A :
  args:
    -    x
  command:  |
        one
          two


"""
    tidy = """\
Rattish: 1

Workflow:  # main
  name: Keeps  Its Case

  # about inputs

  inputs:
    jobs:
      schema: {"z": 1,
        "a": [
          1
        ]}
  # last

# about a
Node a:
  args:
    - x
  command: |
    one
      two
"""
    assert format_source(untidy).value == tidy


@pytest.mark.parametrize(
    ("written", "tidy"),
    [
        ("Type: Bash-Command", "type: bash-command"),
        (
            'to: B WHEN Node.A.Output.Text == "Yes" AND NOT Failed',
            'to: b when node.a.output.Text == "Yes" and not failed',
        ),
        ("timeout: 1H30M", "timeout: 1h30m"),
        ("allow-fail: TRUE", "allow-fail: true"),
        ("With:\n    X: Input.Rows.Name\n    Y: This AND That", "with:\n    x: input.rows.Name\n    y: This AND That"),
        (
            "With:\n    X:\n      From: Input.A\n      Default: B",
            "with:\n    x:\n      from: input.a\n      default: B",
        ),
        ("content: 5S", "content: 5S"),
        ("command: Echo {{Name}}", "command: Echo {{Name}}"),
        ("Env:\n    API_Key: Input.A", "env:\n    API_Key: Input.A"),
    ],
)
def test_case_changes_only_where_it_means_nothing(written, tidy):
    assert format_source(f"{HEAD}Node a:\n  {written}\n").value == f"{HEAD}Node a:\n  {tidy}\n"


def test_the_first_line_sets_line_ends_and_the_case_of_keywords():
    text = "\ufeffrattish: 1\r\nWorkflow:\n  name: |\n    A\n    B\nNODE a:\n  type: value"
    tidy = "\ufeffrattish: 1\n\nworkflow:\n  name: |\n    A\n    B\n\nnode a:\n  type: value\n"
    assert format_source(text).value == tidy.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "line", ["type value", "to: b when", 'command: "open', "json: [1,]", "with:\n    x: input.a +"]
)
def test_a_file_that_does_not_parse_is_left_alone(line):
    text = f"{HEAD}node   A:\n  {line}"
    result = format_source(text)
    assert (result.value, len(result.problems)) == (text, 1)


def meaning(document):
    def of(value):
        if isinstance(value, Map):
            return [(field.name.text, field.name.quoted, of(field.value)) for field in value.fields]
        return [of(item) for item in value.items] if isinstance(value, List) else (value.kind, value.value)

    return [
        (each.kind, each.name and each.name.key, [(field.name.key, of(field.value)) for field in each.fields])
        for each in document.declarations
    ]


@given(untidy_files())
def test_comments_and_meaning_are_kept_and_a_second_pass_changes_nothing(text):
    result = format_source(text)
    before, after = parse(text), parse(result.value)
    assert result.problems == after.problems == ()
    assert [comment.text for comment in after.comments] == [comment.text.rstrip() for comment in before.comments]
    assert meaning(after) == meaning(before)
    assert format_source(result.value).value == result.value
