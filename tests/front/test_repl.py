"""`rattish repl` through a pipe."""

import re
from pathlib import Path

import pytest

from rattish.repl.dispatch import COMMANDS
from rattish.repl.entries import entries
from rattish.repl.workbook import Workbook
from tests.front.repl_rig import HEADER, SUMS, repl, values


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("workflow.rattish").write_text(SUMS)


def test_expressions_print_value_and_type_and_nothing_else():
    done = repl('\ufeff1 + 2\r\n\r\n# a note\r\nsplit("é b", " ")\r\njson("[1.0]")\r:type len("a") > 1\n:quit\n1 +')
    assert done.stdout == '3 : integer\n["é", "b"] : list of string\n[1] : list of number\nboolean\n'
    assert done.stderr == ""


def test_a_failed_line_fails_the_script_but_does_not_end_it():
    done = repl(
        b'1 +\n"\xff"\n1 / 0\nnode.eac.status\n:rn\n:load missing\n:continue\n:items report\n7\n', ".", status=1
    )
    assert done.stdout == "7 : integer\n"
    for message in ("isn't UTF-8", "Did you mean `each`?", "Did you mean :run?", "Can't read missing", "is no loop"):
        assert message in done.stderr


def test_a_file_that_cannot_be_read_is_bad_usage():
    assert "Can't read missing.rattish" in repl("1", "missing.rattish", status=2).stderr


def test_a_file_of_tests_is_neither_loaded_nor_saved_over():
    Path("a.test.rattish").write_text("mine")
    assert repl(":load a.test.rattish\n:save a.test.rattish\ny\n", status=1).stderr.count("holds tests") == 2
    assert Path("a.test.rattish").read_text() == "mine"


def test_a_workflow_is_built_one_block_at_a_time():
    done = repl("""
        Node each:
          type: loop
          source:
            type: count
            count: 30
          collect:
            squares: node.square.output.n
          to: square
        :items each 2
        :graph
        Node square:
          type: value

          with:
            n: node.each.output.index * node.each.output.index

        :run
        sum(node.each.result.squares)
        node.square.output.n
    """)
    assert "Added `each`. Still to write: `square`." in done.stderr
    assert done.stdout.startswith('{"index": 0}\n{"index": 1}\n')
    assert "The first 2 of 30 items" in done.stderr
    assert "square  not written yet" in done.stdout
    assert values(done) == [8555, 841]


def test_a_block_with_errors_leaves_the_old_node_and_the_results():
    script = """
        :run
        Node report:
          type: bash-command
          comand: echo

        :list report
        node.report.output.text
    """
    done = repl(script, ".", status=1)
    assert "error[RATTISH_UNKNOWN_FIELD]" in done.stderr and "3 |   comand: echo" in done.stderr
    assert "tee report.txt" in done.stdout
    assert values(done) == ["total 12"]


def test_a_route_to_nowhere_stops_the_whole_run_but_not_its_own_node():
    done = repl("Node a:\n  type: bash-command\n  command: echo >> ran\n  to: b\n\n:run\n:run a\n", status=1)
    assert "No node is named `b`" in done.stderr
    assert Path("ran").read_text() == "\n"


def test_one_node_runs_on_the_results_so_far():
    script = ":run report\n:input numbers=[5, 6]\n:run double\nnode.double.output.text\n:run log\n:run each\n"
    done = repl(script + "node.each.result.doubled\n", ".", status=1)
    assert "Try :run each" in done.stderr
    assert values(done)[0] == "10" and values(done)[-1] == [10, 12]
    assert Path("log.txt").read_text() == "10\n10\n12\n"
    assert not Path("report.txt").exists()


def test_a_body_node_is_tried_on_the_last_item_as_it_was_and_values_start_a_line():
    script = """
        :run
        Node log:
          type: bash-command
          command: printf {{node.each.output.item}}:{{state.total}}
        :run log
        node.log.output.exit_code
    """
    assert repl(script, ".").stdout.splitlines()[-2:] == ["3:6", "0 : integer"]


def test_a_whole_file_can_be_given_and_saved_with_its_comments():
    repl(SUMS.replace("type: loop", "type:    loop") + "\n:save copy.rattish\n")
    assert Path("copy.rattish").read_text() == SUMS


def test_saving_asks_before_it_overwrites_another_file():
    for name in "abc":
        Path(name).write_text("mine")
    done = repl(":save\n:save a\nn\n:save b\n1 + 1\n:save c\ny\n", ".", status=1)
    assert [Path(name).read_text() for name in "abc"] == ["mine", "mine", SUMS]
    assert values(done) == [2]


def test_reload_and_undo_and_a_file_that_changed_meanwhile():
    script = """
        Node touch:
          type: bash-command
          command: "echo '# Edited elsewhere.' >> workflow.rattish"
        :run touch
        :save
        n
        :reload
        :list
        :undo
        :list touch
        :delete touch
        :list touch
    """
    done = repl(script, ".", status=1)
    assert "has changed since it was loaded" in done.stderr
    assert done.stdout.startswith(SUMS + "# Edited elsewhere.\nNode touch:")
    assert done.stderr.endswith("No node is named `touch`.\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_edits_keep_line_ends_and_the_comments_of_other_nodes(newline):
    def text(*parts):
        return "\ufeff" + "\n".join([HEADER, *parts]).replace("\n", newline)

    a, b = "# About a.\nNode a:\n  type: value\n  # Inside a.\n", "# About b.\nNode b:\n  type: value # Last.\n"
    workbook = Workbook(text(a, b))
    assert workbook.without("a").text == text(b)
    assert workbook.without("b").text == text(a)
    assert workbook.source_of("a") == a.rstrip()
    edited = workbook.with_blocks({"c": "Node c:\n  type: value", "a": "Node a:\n  type: fail"})
    assert edited.text == text("# About a.\nNode a:\n  type: fail\n", b, "Node c:\n  type: value\n")


def test_an_empty_line_ends_a_block_only_if_no_more_of_it_is_waiting():
    block = ["Node a:", "  script: |", "    one", "", "    two"]
    assert list(entries([*block, "", None, "  1"])) == [["\n".join(block)], "1"]
    assert list(entries(["node.a.output", "Node a:", None, "  x: 1", ":run"])) == [
        "node.a.output",
        ["Node a:\n  x: 1"],
        ":run",
    ]


def test_an_expression_goes_on_while_a_bracket_is_open():
    script = """
        sum([1,  # not :(
          # nor this (
          2
        ])
        {"a": "(",
         "b"
           : [
        ]}
        :type len(
          "a")
        len("(")
    """
    assert repl(script).stdout == '3 : integer\n{"a": "(", "b": []} : object {a, b}\ninteger\n1 : integer\n'


@pytest.mark.parametrize(
    "slip", ["len('a\n", "len([1,\n\n", "len(\n:check\n", "len(\nNode a:\n  type: value\n", 'len("a\n', ":load (\n"]
)
def test_a_bracket_that_is_never_closed_takes_no_other_entry_with_it(slip):
    assert repl(f"{slip}6 * 7\nlen(", status=1).stdout.endswith("42 : integer\n")


def test_a_value_that_is_missing_is_explained():
    script = ":break report\n:run\nnode.log.output\n:input numbers='[13]'\n:run\nnode.double.output\nnode.log.output\n"
    errors = repl(script, ".", status=1).stderr
    for reason in ("`log` is in the body of `each`", "`double` failed. See node.double.error", "for this item"):
        assert reason in errors


def test_inputs_can_be_given_while_a_node_is_broken():
    Path("workflow.rattish").write_text(SUMS.replace("type: list", "type: lst"))
    assert values(repl("input.numbers\n:input numbers=[5]\ninput.numbers\n", ".", "-i", "numbers=[4]", status=1)) == [
        [4],
        [5],
    ]


def test_no_input_is_taken_while_its_schema_is_broken_as_it_may_be_a_password():
    Path("workflow.rattish").write_text(HEADER + '  inputs:\n    key:\n      schema: {"format": "password"\n')
    done = repl(":input key=hunter2-hunter2\n:input\n", ".", status=1)
    assert "block has errors" in done.stderr and "hunter2" not in done.stdout + done.stderr


def test_a_script_may_be_indented_and_have_comments_after_commands():
    script = b"""
    Node a:
      type: value
      with:
        text: |
          Node b:

    Node b:
      type: value
    :break a when text != "a # b"  # always
    :run  # all of it
    text
    """
    assert values(repl(script)) == ["Node b:\n"]


def test_a_result_that_is_older_than_its_node_is_shown_with_its_own_type():
    node = "Node a:\n  type: value\n  with:\n    x: {}\n"
    assert repl(node.format(1) + ":run\n" + node.format('"text"') + "node.a.output.x\n").stdout == "1 : integer\n"


def test_secrets_and_passwords_are_masked_everywhere(monkeypatch):
    monkeypatch.setenv("TOKEN", "t0ken'\"value")
    script = """
        Workflow:
          name: Secretive
          inputs:
            key:
              schema: {"type": "string", "format": "password"}
              required: true
        Node leak:
          type: bash-command
          command: echo {{token}} {{input.key}}
          with:
            token: secret["TOKEN"]
        :input key=hunter2-hunter2
        :step
        :where
        token
        integer(input.key)
        :continue
        node.leak.output
        :run leak
        secret["TOKEN"]
        :input
    """
    done = repl(script, status=1)
    printed = done.stdout + done.stderr
    assert "t0ken" not in printed and "hunter2" not in printed
    assert '"text": "[REDACTED] [REDACTED]"' in done.stdout and 'key = "[REDACTED]"' in done.stdout


def test_help_lists_the_commands_or_tells_of_one():
    assert re.findall(r"(?m)^  :(\w+)", repl(":help").stdout) == list(COMMANDS)
    assert re.findall(r"(?m)^  :(\w+)", repl(":help step").stdout) == ["step"]
