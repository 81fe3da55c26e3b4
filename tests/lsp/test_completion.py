import subprocess
import sys

import pytest

from rattish_compiler.analysis import analyse
from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_lsp.completion.complete import complete
from tests.lsp.marks import Marked

LOOP = """\
  inputs:
    jobs:
      schema: {{"type": "integer"}}
      default: 2
Node each:
  type: loop
  source:
    type: directory
    path: notes
  state:
    seen: 0
  collect:
    words: integer(node.count.output.text)
  to: count
  then: report
{each}
Node count:
  type: bash-command
{count}
Node report:
  type: value
{report}
"""


def in_loop(each="", count="  command: wc", report=""):
    return LOOP.format(each=each, count=count, report=report).replace("  inputs:", "#\n  inputs:")


def offers(source, path=None, newline="\n"):
    marked = Marked(source, path, newline)
    return {offer.label: offer for offer in complete(marked.analysis, marked.lines, marked.cursor)}


def accepted(source, label, path=None):
    """The cursor's line once the offer is taken."""
    marked, offer = Marked(source), offers(source, path)[label]
    return (marked.text[: marked.cursor - offer.replaces] + offer.text).rpartition("\n")[2].strip()


def test_an_empty_file_offers_its_first_lines():
    assert offers("Ratt‸")["Rattish"].snippet.startswith("Rattish: 1\n\nWorkflow:\n")


def test_the_margin_offers_only_a_node_once_there_is_a_workflow():
    assert list(offers("No‸")) == ["Node"]


def test_a_node_type_brings_the_fields_that_it_needs():
    found = offers("Node a:\n  type: ‸")

    assert found.keys() == NODE_TYPES.keys()
    assert found["copy-file"].snippet == "copy-file\nsource-path: $1\ndestination-path: $2"
    assert found["loop"].snippet == "loop\nsource:\n  type: $1\nto: $2"
    assert offers("Node a:\n  type: ba‸\n  command: ls")["bash-command"].snippet is None


def test_letters_typed_since_the_request_change_nothing():
    assert offers("Node a:\n  type: ‸ba")["bash-command"].snippet == "bash-command\ncommand: $1"
    assert offers("Node a:\n  type: bash-command\n  c‸om")["command"].text == "command: "


def test_a_source_type_brings_its_fields():
    found = offers("Node a:\n  type: loop\n  source:\n    type: ‸")

    assert found.keys() == SOURCE_TYPES.keys()
    assert found["tabular"].snippet == "tabular\npath: $1"


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(
    ("source", "present", "absent"),
    [
        ("Node a:\n  type: bash-command\n  ‸", "command timeout", "type collect stdin"),
        ("Node a:\n\ttype: bash-command\n\tcom‸\n\ttimeout: 1s", "command", "timeout"),
        ("Node a:\n  ‸\n  type: loop", "source collect until", "command"),
        ("Node a:\n  type: loop\n  source:\n    type: lines\n    path: x\n    ‸", "encoding batch", "command glob"),
        ("Node a:\n  type: loop\n  sou‸rce:\n    type: count", "source", "count"),
        ("#\n  inputs:\n    jobs:\n      ‸", "schema default required", "from"),
        ("Node a:\n  type: value\n  with:\n    x:\n      ‸", "from default", "type"),
        ("Node a:\n  type: bash-command\n  with:\n    ‸", "stdin", "command"),
        (in_loop(each="  update:\n    ‸"), "seen", "words"),
        ("Node a:\n  type: value\n  finish: ‸", "pass fail", "true"),
        ("Node a:\n  type: value\n  allow-fail: ‸", "true false", "pass"),
        (in_loop(each="  tolerate: ‸"), "all", "node"),
        (in_loop(each="  parallel: input.‸"), "jobs", ""),
        (in_loop(report="  to: ‸"), "each count", "report"),
        (in_loop(report="  needs:\n    - each\n    - c‸"), "count", "report"),
        (in_loop(report="  to: count ‸"), "when otherwise", "each"),
        (in_loop(report="  to:\n    - count when ‸"), "succeeded failed node len", "each"),
        (in_loop(count="  to: stop\nNode stop:\n  type: break\n  loop: ‸"), "each", "count report"),
        (in_loop(count="  with:\n    x: ‸"), "node.each.output state.seen input.jobs secret trim", "failed"),
        (in_loop(report="  with:\n    x: ‸"), "input.jobs", "node.each.output state.seen"),
        (in_loop(count="  with:\n    x: node.‸"), "each", "report"),
        (in_loop(count="  with:\n    x: node.each.‸"), "output", "result"),
        (in_loop(report="  with:\n    x: node.each.‸"), "result status", "output"),
        (in_loop(count="  with:\n    x: upper(node.each.output.‸)"), "path stem index", "file_content"),
        (in_loop(report="  with:\n    x: 1 + len(node.each.result.wo‸"), "words seen failures", "path"),
        (in_loop(report="  with:\n    x: node.each.result.failures[0].error.‸"), "message kind", "index"),
        (in_loop(report='  with:\n    x: merge(object("a", 1), object("b", 2)).‸'), "a b", ""),
        (in_loop(report="  if: node.each.result.stopped_by == ‸"), '"break" "source"', "node"),
        (in_loop(report="  if: input.jobs ‸"), "== and", "node"),
        (in_loop(each="  until: state.‸"), "seen", "words"),
        (in_loop(count="  command: echo {{‸}}\n  with:\n    n: 1"), "n node.each.output", "len"),
        (in_loop(count="  command: |\n    echo a\n\n    x: # {{node.each.output.‸"), "path", ""),
        (in_loop(count="  command: echo {{n | ‸}}"), "words raw", "node"),
        (in_loop(count='  env: {\n    "A": "{{input.‸}}"}'), "jobs", ""),
    ],
)
def test_what_is_offered(source, present, absent, newline):
    labels = offers(source, newline=newline).keys()

    assert labels >= set(present.split())
    assert labels.isdisjoint(absent.split())


@pytest.mark.parametrize(
    "lines",
    [
        "  # node.‸",
        "  to: report # ‸",
        "  command: echo node.‸",
        "  command: echo {{{{‸",
        "  command: |\n    ‸",
        '  if: "node.‸',
        "  if: 1.‸",
    ],
)
def test_nothing_is_offered_in_plain_text(lines):
    assert offers(in_loop(count=lines)) == {}


def test_a_key_gets_a_colon_unless_it_has_one():
    assert accepted("Node a:\n  type: bash-command\n  com‸", "command") == "command:"
    assert accepted("Node a:\n  type: bash-command\n  com‸: ls", "command") == "command"


def test_a_table_offers_its_columns_and_brackets_those_that_need_it(tmp_path):
    (tmp_path / "people.csv").write_text("city,First name\nOslo,Ada\n")
    path = tmp_path / "workflow.rattish"
    source = "Node a:\n  type: loop\n  source:\n    type: tabular\n    path: people.csv\n  until: node.a.output"

    assert accepted(f"{source}.c‸", "city", path) == "until: node.a.output.city"
    assert accepted(f"{source}.F‸", "First name", path) == 'until: node.a.output["First name"]'
    assert accepted(f'{source}["First n‸', "First name", path) == 'until: node.a.output["First name"]'


def test_a_python_function_offers_its_file_its_name_and_its_result(tmp_path):
    (tmp_path / "notes.txt").touch()
    (tmp_path / "tasks.py").write_text(
        "from typing import TypedDict\nclass Score(TypedDict):\n    points: int\ndef score() -> Score: ...\n"
    )
    path, node = tmp_path / "workflow.rattish", "Node a:\n  type: python-function\n  function: "

    assert list(offers(f"{node}‸", path)) == ["tasks.py"]
    assert list(offers(f"{node}tasks.py:‸", path)) == ["score"]
    assert offers(f"{node}tasks.py:score\n  to: a when node.a.output.‸", path)["points"].detail == "integer"


def test_a_package_offers_its_functions(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/__init__.py").write_text("def score(): ...\n")
    node = "Node a:\n  type: python-function\n  function: tasks:‸"

    assert list(offers(node, tmp_path / "workflow.rattish")) == ["score"]


def test_a_call_offers_the_names_that_its_callee_takes(tmp_path):
    (tmp_path / "tasks.py").write_text("def resize(file_name: str, width=1): ...\n")
    (tmp_path / "child.rattish").write_text(Marked("#\n  inputs:\n    size:\n      schema: {}\n#").text)
    path, bound = tmp_path / "workflow.rattish", "\n  with:\n    width: 2\n    ‸"

    assert list(offers(f"Node a:\n  type: python-function\n  function: tasks.py:resize{bound}", path)) == ["file-name"]
    assert list(offers(f"Node a:\n  type: workflow\n  workflow-path: child.rattish{bound}", path)) == ["size"]


def test_paths_start_at_the_workflow(tmp_path):
    (tmp_path / "bin" / "old").mkdir(parents=True)
    (tmp_path / "bin" / "go.sh").touch()
    (tmp_path / "bin" / ".hidden").touch()
    source = "Node a:\n  type: shell-script\n  script-path: bin/‸"

    assert list(offers(source, tmp_path / "workflow.rattish")) == ["old/", "go.sh"]


def test_an_analysis_of_an_earlier_text_will_do():
    marked = Marked("Node new:\n  type: break\n  loop: ‸")

    assert [offer.label for offer in complete(analyse(Marked(in_loop()).text), marked.lines, marked.cursor)] == ["each"]


def test_completion_needs_no_protocol():
    script = "import sys, rattish_lsp.completion.complete; sys.exit(bool({'pygls', 'lsprotocol'} & set(sys.modules)))"

    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


SCHEMA = "#\n  inputs:\n    n:\n      schema:"


@pytest.mark.parametrize(
    ("typed", "label", "line"),
    [
        (" ‸", '{"type": "array"}', 'schema: {"type": "array"}'),
        (' {"ty‸"}', '"type"', 'schema: {"type"'),
        (' {"type": "in‸"}', '"integer"', 'schema: {"type": "integer"'),
        (
            ' {"properties": {"a": {"type": "string", ‸',
            '"enum"',
            'schema: {"properties": {"a": {"type": "string", "enum"',
        ),
        ("\n        min‸", "minimum", "minimum:"),
        ("\n        items:\n          type: s‸", "string", "type: string"),
    ],
)
def test_inside_a_schema(typed, label, line):
    assert accepted(SCHEMA + typed, label) == line


@pytest.mark.parametrize(
    "typed",
    [' {"properties": {"‸"}}', ' {"enum": ["a", "‸"]}', ' {"title": "‸"}', "\n        properties:\n          ‸"],
)
def test_a_schema_offers_nothing_for_the_authors_own_words(typed):
    assert not offers(SCHEMA + typed)


def test_columns_are_offered_from_the_header(tmp_path):
    (tmp_path / "t.csv").write_text("id,First name,Qty\n1,a,2\n")
    source = "Node a:\n  type: loop\n  source:\n    type: tabular\n    path: t.csv\n"
    source += "    columns:\n      qty: integer\n      ‸"

    assert [offer.text for offer in offers(source, tmp_path / "w.rattish").values()] == ["id: ", '"First name": ']


@pytest.mark.parametrize(
    ("source", "label"),
    [
        (in_loop(each="  parallel: i‸"), "input.jobs"),
        (in_loop(count="  command: wc\n  retry-if: ‸"), "node.count.error"),
        ("Node a:\n  type: http-request\n  method: ‸", "POST"),
        ("Node a:\n  type: write-table\n  rows: ‸", '"{{…}}"'),
        ("Node a:\n  type: value\n  to: later\nNode la‸", "later"),
    ],
)
def test_what_most_authors_want_next(source, label):
    assert label in offers(source)
