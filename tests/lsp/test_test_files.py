"""In a `*.test.rattish` file, the names are those of the workflow that is tested."""

import pytest

from rattish_compiler.analysis import analyse_file
from rattish_grammar.problems import Edit
from rattish_lsp.completion.complete import complete
from rattish_lsp.explaining import hover
from rattish_lsp.names import Destination, definition
from rattish_lsp.protocol.completions import Abilities, convert
from rattish_lsp.protocol.positions import Positions
from rattish_lsp.rename import rename_in_other
from tests.lsp.marks import Marked

WORKFLOW = """\
Rattish: 1
Workflow:
  name: Poll
  inputs:
    host:
      schema: {"type": "string"}
      default: example.org
Node poll:
  type: loop
  source:
    type: count
  collect:
    replies: node.ask.output.text
  to: ask
Node ask:
  type: bash-command
  command: ping {{target}}
  with:
    target: input.host
Node call:
  type: workflow
  workflow-path: child.rattish
"""
CHILD = """\
Rattish: 1
Workflow:
  name: Child
  interface-version: 1
Node boxes:
  type: loop
  source:
    type: count
  collect:
    codes: node.send.output.status
  to: send
Node send:
  type: http-request
  url: https://shop.test/{{box}}
  with:
    box: node.boxes.output.index
"""
TEST = """\
Rattish: 1
Test ready:
  workflow: poll.rattish
  mock:
    ask:
      - stdout: ready
  runs:
    ask: 1
  expect:
    - len(node.poll.result.replies) == 1
    - node["call/boxes"].result.codes == [200]
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "poll.rattish").write_text(WORKFLOW)
    (tmp_path / "child.rattish").write_text(CHILD)
    return tmp_path / "poll.test.rattish"


def marking(place, path):
    return Marked(TEST.replace(place.translate(dict.fromkeys(map(ord, "«‸»"))), place, 1), path)


@pytest.mark.parametrize(
    ("lines", "present", "absent"),
    [
        ("  real: ask\n‸", "Test", "Node Workflow"),
        ("  ‸", "workflow mock expect", "type"),
        ("  workflow: ‸", "poll.rattish", ""),
        ("  inputs:\n    ‸", "host", "ask"),
        ("  items:\n    ‸", "poll", "ask"),
        ("  real:\n    - ‸", "ask", ""),
        ("  outcome: ‸", "pass fail", ""),
        ("  mock:\n    a‸", "ask", ""),
        ("  mock:\n    ask:\n      ‸", "stdout fail takes", "ask"),
        ("  mock:\n    ask:\n      - stdout: no\n      - std‸", "stdout fail", ""),
        ("  mock:\n    ask:\n      - takes: ‸", "1s", "stdout"),
        ("  mock:\n    ask:\n      -\n        when: node.poll.output.‸", "index", ""),
        ("  mock:\n    misspelt:\n      when: node.ask.output.‸", "text", ""),
        ("  mock:\n    ask:\n      given:\n        ‸", "target", "stdout"),
        ("  mock:\n    ask:\n      fail:\n        ‸", "message kind", "stdout"),
        ("  expect:\n    - node.poll.result.‸", "replies iterations", ""),
        ("  mock:\n    ‸", "ask call call/send", "send"),
        ('  runs:\n    "call/‸"', "call/send", ""),
        ("  items:\n    ‸", "poll call/boxes", "call/send"),
        ("  real:\n    - call/‸", "call/send", ""),
        ('  mock:\n    "call/send":\n      ‸', "status fail", "stdout"),
        ('  mock:\n    "call/send":\n      given:\n        ‸', "box", "target"),
        ('  mock:\n    "call/send":\n      when: node.‸', "boxes", "poll call/boxes"),
        ("  expect:\n    - node.‸", "poll call/send", "send"),
        ('  expect:\n    - node["call/boxes"].‸', "result status", ""),
        ('  expect:\n    - node["call/send"].output.‸', "status", "stdout"),
        ('  expect:\n    - node["call/send"].status == ‸', '"success"', ""),
        ('  expect:\n    - node["ask"].‸', "output", ""),
    ],
)
def test_completion(path, lines, present, absent):
    marked = Marked(f"Rattish: 1\nTest ask:\n{lines}", path)

    labels = {offer.label for offer in complete(marked.analysis, marked.lines, marked.cursor)}

    assert labels >= set(present.split())
    assert labels.isdisjoint(absent.split())


@pytest.mark.parametrize(
    ("typed", "label", "line"),
    [
        ("mock:\n    call/‸", "call/send", '"call/send": '),
        ('mock:\n    "call/s‸"', "call/send", '"call/send": '),
        ("expect:\n    - node.ca‸", "call/send", '- node["call/send"].'),
        ('expect:\n    - node["call/‸"]', "call/send", '- node["call/send"].'),
        ('expect:\n    - node["a‸"]', "ask", '- node["ask"].'),
    ],
)
def test_a_node_is_put_in_as_it_must_be_written(path, typed, label, line):
    marked = Marked(f"Rattish: 1\nTest ask:\n  {typed}", path)
    positions, before = Positions(marked.lines.text, "utf-32"), typed.rpartition("\n")[2].replace("‸", "")

    items = convert(complete(marked.analysis, marked.lines, marked.cursor), positions, marked.cursor, Abilities())

    [item] = [each for each in items if each.label == label]
    start, end = item.text_edit.range.start.character, item.text_edit.range.end.character
    assert (before[:start] + item.text_edit.new_text + before[end:]).lstrip() == line
    assert (item.filter_text or label).startswith(before[start : typed.rpartition("\n")[2].index("‸")])


@pytest.mark.parametrize(
    ("place", "key"), [("call/«boxes»", ("node", "", "boxes")), ("«codes»", ("collected", "boxes", "codes"))]
)
def test_a_rename_in_a_child_reaches_an_expectation(path, place, key):
    marked = marking(place, path)

    edits = rename_in_other(marked.analysis, analyse_file(path.with_name("child.rattish")), key, "fresh")

    assert edits == [Edit(marked.ranges[0], "fresh")]


def test_definition_leads_into_the_workflow(path):
    marked = marking("a‸sk: 1", path)

    found = definition(marked.analysis, marked.lines, marked.cursor)

    assert found == Destination(file=path.with_name("poll.rattish"), line=14)


@pytest.mark.parametrize(("place", "code"), [("rep‸lies", "replies: list of string"), ("exp‸ect", "expect: a list")])
def test_hover(path, place, code):
    marked = marking(place, path)

    assert hover(marked.analysis, marked.lines, marked.cursor).code == code


@pytest.mark.parametrize(
    ("place", "key"),
    [
        ("node.«poll»", ("node", "", "poll")),
        ('"«call»/', ("node", "", "call")),
        ("«replies»", ("collected", "poll", "replies")),
    ],
)
def test_a_rename_in_the_workflow_reaches_the_test(path, place, key):
    marked = marking(place, path)

    edits = rename_in_other(marked.analysis, analyse_file(path.with_name("poll.rattish")), key, "fresh")

    assert edits == [Edit(marked.ranges[0], "fresh")]
