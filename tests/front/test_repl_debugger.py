"""The REPL's debugger: breakpoints, steps, stops at failures, and `:open`."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.front.repl_rig import HEADER, REPL, SUMS, repl, values


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("workflow.rattish").write_text(SUMS)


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


def test_a_stop_shows_the_output_of_unfinished_items():
    script = PARALLEL.replace(" >> ran", "") + ':step\n:step\n:step\n"stepped"\n'
    assert repl(script).stdout == 'first 0\n"stepped" : string\n'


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
