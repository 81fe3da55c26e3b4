"""Definitions, references and renaming."""

import pytest

from rattish_compiler.project import read_file
from rattish_grammar.problems import Edit
from rattish_lsp.names import Destination, definition, name_at, spans_at_home
from rattish_lsp.origins import origin_of
from rattish_lsp.rename import renamable, rename
from rattish_lsp.rename_locals import Refused
from tests.lsp.marks import Marked

EVERY_USE = {
    "node": """
        Node first:
          type: value
          to: «scan»
        Node «sc‸an»:
          type: loop
          source:
            type: count
          to: work when node.«SCAN».output.index > 0
          then: last
        Node work:
          type: bash-command
          command: |
            echo scan
            echo "{{ node.«scan».output.index }}"
          env: {"A": "\\t{{node[\\"«scan»\\"].output.index}}"}
          to: stop
        Node stop:
          type: break
          loop: «scan»
        Node last:
          type: value
          needs: «scan»
    """,
    "input": """
        Rattish: 1
        Workflow:
          name: Example
          inputs:
            «size»:
              schema: {"type": "integer"}
              default: 1
          outputs:
            size:
              from: input.«si‸ze»
        Node a:
          type: bash-command
          command: echo {{input.«size»}} {{size}}
          with:
            size: input.«size» + 1
    """,
    "local": """
        Node a:
          type: bash-command
          command: echo who {{«wh‸o»}} "{{«who» | raw}}"
          with:
            «who»: me
        Node b:
          type: bash-command
          command: echo {{who}}
          with:
            who: you
    """,
    "a value's local": """
        Node a:
          type: value
          with:
            «wh‸o»: me
          to: b when node.a.output.«who» == "me"
        Node b:
          type: value
    """,
    "state": """
        Node a:
          type: loop
          source:
            type: count
          state:
            «total»: 0
          update:
            «total»: state.«tot‸al» + 1
          then: b when node.a.result.«total» > 0
        Node b:
          type: value
    """,
    "collected": """
        Node a:
          type: loop
          source:
            type: count
          collect:
            «all»: node.a.output.index
          then: b when len(node.a.result["«al‸l»"]) > 0
        Node b:
          type: value
    """,
}
COMMAND = "Node a:\n  type: bash-command\n  command: {}\n  with:\n    {}: x\n    other: y\n"


def renamed(marked, new_name):
    analysis = marked.analysis
    return rename(analysis, renamable(analysis, marked.cursor).key, new_name, read_file)


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("kind", EVERY_USE)
def test_a_rename_reaches_every_use_and_nothing_else(kind, newline):
    marked = Marked(EVERY_USE[kind], newline=newline)

    assert marked.analysis.ok
    assert renamed(marked, "fresh") == [Edit(span, "fresh") for span in marked.ranges]


def test_references_can_leave_out_the_declaration():
    marked = Marked(EVERY_USE["state"])
    origin = origin_of(marked.analysis, name_at(marked.analysis, marked.cursor))

    assert spans_at_home(origin, with_declaration=False) == marked.ranges[1:]


@pytest.mark.parametrize(
    ("source", "new_name", "reason"),
    [
        (EVERY_USE["node"], "Work", "is taken"),
        (EVERY_USE["node"], "two words", "A name is a letter"),
        (EVERY_USE["collected"], "failures", "would be an error"),
        (COMMAND.format("echo", "wh‸o"), "other", "is taken"),
        (COMMAND.format("cat", "std‸in"), "text", "is a port"),
        (COMMAND.format("cat", "te‸xt"), "stdin", "is a port"),
        (COMMAND.format("WHO=a; echo $WHO", "wh‸o"), "name", "does more with `WHO`"),
        (COMMAND.format("awk '{print $NF}'", "n‸f"), "name", "does more with `NF`"),
        (COMMAND.format("echo $WHO", "wh‸o"), "home", "isn't exported"),
        (COMMAND.format('echo "$USER"', "wh‸o"), "user", "already uses `USER`"),
        (COMMAND.format("ec‸ho", "who"), "name", "Only nodes"),
        ("Node a:\n  type: value\n  to: nowh‸ere", "b", "isn't declared"),
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(source, new_name, reason):
    with pytest.raises(Refused, match=reason):
        renamed(Marked(source), new_name)


def test_a_local_takes_its_variable_along():
    marked = Marked(COMMAND.format("""echo "it's $«MY_FILE»" ${«MY_FILE»%.*} $MY_FILES""", "«my-fi‸le»"))

    assert renamed(marked, "the-file") == [*map(Edit, marked.ranges, ["THE_FILE", "THE_FILE", "the-file"], strict=True)]


@pytest.mark.parametrize("fields", ["python-script\n  script-path: go.py", "bash-command\n  command: python3 go.py"])
def test_a_local_that_a_script_reads_keeps_its_name(tmp_path, fields):
    (tmp_path / "go.py").write_text('import os\nprint(os.environ["WHO"])\n')
    marked = Marked(f"Node a:\n  type: {fields}\n  with:\n    wh‸o: me", tmp_path / "w.rattish")

    with pytest.raises(Refused, match=r"`go\.py` reads the variable `WHO`"):
        renamed(marked, "name")


def test_definition_from_an_unfinished_route():
    marked = Marked("Node «scan»:\n  type: value\nNode a:\n  type: value\n  to: sc‸an when node.")

    assert definition(marked.analysis, marked.lines, marked.cursor) == Destination(marked.ranges[0])


@pytest.mark.parametrize(
    ("fields", "file", "line"),
    [
        ("type: workflow\n  workflow-path: chi‸ld.rattish", "child.rattish", 0),
        ("type: shell-script\n  script-path: g‸o.sh # start", "go.sh", 0),
        ("type: python-function\n  function: tasks.py:sec‸ond", "tasks.py", 1),
    ],
)
def test_definition_in_another_file(tmp_path, fields, file, line):
    (tmp_path / "tasks.py").write_text("def first(): ...\ndef second(): ...\n")
    marked = Marked(f"Node a:\n  {fields}", tmp_path / "workflow.rattish")

    assert definition(marked.analysis, marked.lines, marked.cursor) == Destination(file=tmp_path / file, line=line)
