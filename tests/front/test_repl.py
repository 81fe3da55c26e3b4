"""`rattish repl` through a pipe."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from rattish.repl.entries import entries
from rattish.repl.workbook import Workbook
from tests.front.repl_rig import REPL, SUMS, repl

HEADER = "Rattish: 1\n\nWorkflow:\n  name: Test\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("workflow.rattish").write_text(SUMS)


def values(done):
    return [json.loads(line.rpartition(" : ")[0]) for line in done.stdout.splitlines() if " : " in line]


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


def test_a_conditional_breakpoint_sees_the_item_the_state_and_the_command():
    script = """
        :break double when n > 1 and state.total < 5
        :run
        list(node.each.output.item, state.total, n)
        :where
        :step
        node.double.output.text
        :continue
        node.each.result.total
    """
    done = repl(script, ".")
    assert values(done) == [[2, 2, 2], "4", 12]
    assert re.findall(r"Stopped before (\S+)", done.stderr) == ["each[1]/double", "each[1]/double", "each[1]/log"]
    assert "command: test 2 != 13 && echo $((2 * 2))" in done.stderr
    assert "state.total = 2" in done.stdout


PARALLEL = f"""{HEADER}
Node each:
  type: loop
  source:
    type: count
    count: 3
  parallel: 3
  to: first

Node first:
  type: bash-command
  command: echo first {{{{node.each.output.index}}}} >> ran
  to: second

Node second:
  type: bash-command
  command: echo second {{{{node.each.output.index}}}} >> ran
"""


def test_a_step_runs_one_node_and_stays_with_its_item():
    done = repl(PARALLEL + ":step\n" * 4)
    stops = re.findall(r"Stopped before ([^\s,]+)", done.stderr)
    assert stops == ["each", "each[0]/first", "each[0]/second", "each[1]/first"]
    assert Path("ran").read_text() == "first 0\nsecond 0\n"


def test_every_parallel_item_meets_the_breakpoint():
    done = repl(PARALLEL + ":break second\n:run\n" + "node.each.output.index\n:continue\n" * 3)
    assert sorted(values(done)) == [0, 1, 2]
    assert len(Path("ran").read_text().splitlines()) == 6


def test_time_limits_do_not_run_at_a_stop():
    script = """
        Workflow:
          name: Hurried
          timeout: 2s
        Node quick:
          type: bash-command
          command: "true"
          timeout: 2s
        :break quick
        :run
        Workflow:
          name: Unhurried
        Node wait:
          type: bash-command
          command: sleep 2.1
        :run wait
        :continue
        node.quick.status
    """
    done = repl(script)
    assert values(done) == ["success"]
    assert re.search(r"Passed after ([\d.]+ ms|[01]\.\d+ s)\. Run", done.stderr)


def test_a_failure_stops_the_run_before_finally_and_a_mended_node_can_be_tried_there():
    Path("workflow.rattish").write_text(
        SUMS.replace("  name: Sums\n", "  name: Sums\n  finally: tidy\n")
        + "\nNode tidy:\n  type: bash-command\n  command: echo tidied\n"
    )
    script = """
        :run
        list(n, state.total, node.double.error.details.exit_code)
        Node double:
          type: bash-command
          command: echo mended {{node.each.output.item}} {{state.total}}
          to: log

        :run double
    """
    done = repl(script, ".", "--input", "numbers=[1, 13, 2]", status=1)
    assert done.stdout == "2\n[13, 2, 1] : list of any\nmended 13 2\ntidied\n"
    assert "Stopped where each[1]/double (13) failed" in done.stderr


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("command: exit 3", "status 3"),
        ("command: echo x\n  to: after when integer(node.step.output.text) > 1", "not a number"),
        ('command: "true"\n  finish: fail', "finish: fail"),
    ],
    ids=["command", "route", "finish"],
)
@pytest.mark.parametrize("place", ["step", "each[0]/step", "call/step"])
def test_any_failure_at_a_node_is_a_stop(fields, said, place):
    text = f"{HEADER}  interface-version: 1\n\nNode step:\n  type: bash-command\n  {fields}\n"
    text += "\nNode after:\n  type: value\n" * ("after" in fields)
    Path("workflow.rattish").write_text(text)
    script = {
        "step": text,
        "each[0]/step": text + "Node each:\n  type: loop\n  source:\n    type: count\n    count: 1\n  to: step\n",
        "call/step": "Node call:\n  type: workflow\n  workflow-path: workflow.rattish\n",
    }[place]
    done = repl(script + ":run\n:continue\n", status=1)
    [(stop, message)] = re.findall(r"Stopped where (\S+) failed:\n(.*)", done.stderr)
    assert stop == place and said in message
    assert "No run is stopped" not in done.stderr


@pytest.mark.parametrize(
    "fields",
    [
        "type: bash-command\n  command: exit 3",
        'type: value\n  to: after when integer("x" + string(node.each.output.index)) > 1\nNode after:\n  type: value',
        "type: workflow\n  workflow-path: child.rattish",
        "type: fail\n  message: no\n  allow-fail: true",
        'type: loop\n  source:\n    type: list\n    items: ["x"]\n  collect:\n    n: integer(node.step.output.item)\n'
        "  to: after\nNode after:\n  type: value",
    ],
    ids=["node", "route", "child", "allowed", "collect"],
)
@pytest.mark.parametrize("command", [":run", ":run each"])
def test_a_failure_in_a_loop_is_told_by_its_stop_or_else_in_passing(fields, command):
    Path("child.rattish").write_text(f"{HEADER}  interface-version: 1\nNode bad:\n  type: fail\n  message: no\n")
    script = f"Node each:\n  type: loop\n  source:\n    type: count\n    count: 2\n  to: step\nNode step:\n  {fields}\n"
    script += f":catch all\n{command}\n:catch off\n:continue\n"

    said = repl(script, status=int("allow-fail" not in fields)).stderr

    assert re.findall(r"Stopped where (each\[\d\])", said) == ["each[0]"]
    assert re.findall(r"(?m)^(each\[\d\]).* failed(?:, as it may)?: \S", said) == ["each[1]"]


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


def test_what_a_failure_cancels_is_ended_before_the_stop():
    script = """
        Node slow:
          type: bash-command
          command: echo $$ > pid && exec sleep 100
        Node bad:
          type: bash-command
          command: until test -s pid; do sleep 0.01; done && false
        :run
        Node look:
          type: bash-command
          command: kill -0 $(cat pid) || echo ended
        :run look
    """
    assert repl(script, status=1).stdout == "ended\n"


def test_a_value_that_is_missing_is_explained():
    script = ":break report\n:run\nnode.log.output\n:input numbers='[13]'\n:run\nnode.double.output\nnode.log.output\n"
    errors = repl(script, ".", status=1).stderr
    for reason in ("`log` is in the body of `each`", "`double` failed. See node.double.error", "for this item"):
        assert reason in errors


def test_a_stop_shows_the_output_of_unfinished_items():
    script = PARALLEL.replace(" >> ran", "") + ':step\n:step\n:step\n"stepped"\n'
    assert repl(script).stdout == 'first 0\n"stepped" : string\n'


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


def test_a_breakpoint_in_a_child_workflow():
    script = """
        Node call:
          type: workflow
          workflow-path: workflow.rattish
        Node double:
          type: value
        :break call/double when n == 2
        :break report
        :run
        n
        :continue
        node.each.result.total
        :continue
    """
    done = repl(script)
    assert re.findall(r"Stopped before ([^\s,]+)", done.stderr) == ["call/each[1]/double", "call/report"]
    assert values(done) == [2, 12]


def test_tolerated_failures_stop_only_when_asked():
    Path("workflow.rattish").write_text(SUMS.replace("  to: double", "  tolerate: 1\n  to: double"))
    done = repl(":run\nnode.each.result.total\n:catch all\n:run\nn\n:continue\n", ".", "-i", "numbers=[13, 1]")
    assert values(done) == [2, 13]


def test_steps_go_into_a_child_workflow():
    script = """
        Node call:
          type: workflow
          workflow-path: workflow.rattish
          with:
            numbers: [7]
        :step
        :step
        :step
        input.numbers[0] + node.each.output.item
        :continue
    """
    done = repl(script)
    assert "Stopped before call/each[0]/double (7)" in done.stderr
    assert values(done) == [14]


def test_open_looks_into_a_failed_item_of_a_past_run():
    Path("workflow.rattish").write_text(SUMS.replace("  to: double", "  tolerate: all\n  to: double"))
    ran = subprocess.run([*REPL[:-1], "run", "-i", "numbers=[4, 13, 1, 13]", "--format", "json"], capture_output=True)
    run = json.loads(ran.stdout)["run"]
    look = "list(node.each.output.index, state.total, n)\nnode.double.status\n"
    done = repl(f":open {run}\n{look}:open {run} each[3]\n{look}:list double\n")
    assert values(done) == [[1, 8, 13], "failure", [3, 10, 13], "failure"]
    assert "command: test 13 != 13" in done.stderr and "Node double:" in done.stdout

    Path("workflow.rattish").unlink()
    assert values(repl(f":open {run} 2\n{look}")) == [[3, 10, 13], "failure"]


def test_open_knows_the_inputs_of_a_child_workflow():
    script = """
        Node outer:
          type: loop
          source:
            type: list
            items: [[1], [2, 13]]
          to: call
        Node call:
          type: workflow
          workflow-path: workflow.rattish
          with:
            numbers: node.outer.output.item
        :catch off
        :run
        :open
        input.numbers
    """
    assert values(repl(script, status=1)) == [[2, 13]]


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
