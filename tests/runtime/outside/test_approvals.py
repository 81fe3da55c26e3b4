import asyncio
import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pexpect
import pytest

from rattish_runtime.approvals.requests import Answer, Desk, Question, Unacceptable, compose_answer
from tests.commands import rattish
from tests.runtime.outside.running import request_of, result_of, start
from tests.workflows import source


async def waiting_request(nodes):
    while not (requests := list(Desk(nodes.site.folder).waiting())):
        await asyncio.sleep(0.01)
    return requests[0]


async def test_a_gate_is_asked_anew_each_time_and_shows_no_secret(nodes, capsys):
    nodes.site.secrets.add("TOKEN", "made-up")
    gate = {"message": "Use made-up?\x1b[2J", "options": ["Now", "Never"], "reject_options": ["Never"], "key": "gate"}
    outputs = []
    for choice in ("now", "NEVER"):
        asking = asyncio.create_task(nodes.run("approval-gate", **gate))
        request = await waiting_request(nodes)
        assert request.question.message.startswith("Use [REDACTED]?")
        Desk(nodes.site.folder).answer(request, compose_answer(request.question, "ops", choice=choice))
        outputs.append(await asking)

    assert [(output["choice"], output["approved"]) for output in outputs] == [("Now", True), ("Never", False)]
    assert "Use [REDACTED]?\\x1b[2J" in capsys.readouterr().err


@pytest.mark.parametrize(("setting", "decision"), [("timeout", "timeout"), ("reject", "rejected")])
async def test_a_gate_that_nobody_answers(nodes, setting, decision):
    output = await nodes.run("approval-gate", message="?", decision_timeout=0.01, timeout_decision=setting)

    assert (output["decision"], output["approved"], output["decided_by"]) == (decision, False, "rattish")


def test_of_many_answers_at_once_one_counts(tmp_path):
    desk = Desk(tmp_path)
    request = desk.ask(Question(key="gate", message="?"), None)

    with ThreadPoolExecutor(8) as pool:
        firsts = list(pool.map(lambda n: desk.answer(request, Answer("approved", str(n))), range(8)))

    assert firsts.count(True) == 1
    assert desk.answer_to(request.id).decided_by == str(firsts.index(True))


def test_an_answer_does_not_carry_over_to_another_question(tmp_path):
    desk = Desk(tmp_path)
    desk.answer(desk.ask(Question(key="gate", message="Pay 5?"), None), Answer("approved", "ops"))

    assert desk.answer_to(desk.ask(Question(key="gate", message="Pay 500?"), None).id) is None


@pytest.mark.parametrize(
    ("asked", "said", "cause"),
    [
        ({"approvers": ("finance",)}, {}, "may not answer"),
        ({"reply": "required"}, {"reply": " "}, "needs a written reply"),
        ({}, {"reply": "fine"}, "takes no reply"),
        ({}, {"choice": "a"}, "no options"),
        ({"options": ("a", "b")}, {}, "one of: a, b"),
        ({"options": ("a", "b")}, {"choice": "a", "reject": True}, "can't go with a rejection"),
    ],
)
def test_answers_that_are_not_taken(asked, said, cause):
    with pytest.raises(Unacceptable, match=cause):
        compose_answer(Question(key="gate", message="?", **asked), "ops", **said)


@pytest.fixture
def workflow(tmp_path):
    nodes = """
        Node gate:
          type: approval-gate
          message: Ship it?
          reply: optional
          to: ship
        Node ship:
          type: write-file
          path: shipped
          content: "{{reply}}"
          with:
            reply: node.gate.output.reply
    """
    (path := tmp_path / "workflow.rattish").write_text(source(nodes.rstrip()))
    return path


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_waiting_gate_survives_a_kill_and_is_answered_once(workflow, stop):
    with start("run", workflow) as run:
        try:
            request = request_of(run)
        finally:
            run.send_signal(stop)

    assert [entry["id"] for entry in json.loads(rattish("approve", "--format", "json").stdout)] == [request]
    assert "rattish resume" in rattish("approve", workflow, "--by", "ops", "--reply", "go").stdout
    second = rattish("approve", request, "--reject")
    assert (second.returncode, "was approved by ops" in second.stderr) == (1, True)

    assert result_of("resume", workflow)["outcome"] == "pass"
    assert workflow.with_name("shipped").read_text() == "go"


@pytest.mark.parametrize("around", ["loop", "workflow"])
def test_a_gate_that_is_cut_off_from_outside_waits_no_more(tmp_path, around):
    gate = "Node gate:\n  type: approval-gate\n  message: Ship it?\n"
    (tmp_path / "child.rattish").write_text(source(gate, "interface-version: 1"))
    fields = {
        "loop": f"source:\n    type: count\n    count: 1\n  to: gate\n{gate}",
        "workflow": "workflow-path: child.rattish",
    }
    nodes = f"Node outer:\n  type: {around}\n  timeout: 500ms\n  {fields[around]}"
    (workflow := tmp_path / "workflow.rattish").write_text(source(nodes))

    run = rattish("run", workflow)

    assert (run.returncode, "Waiting. Answer with" in run.stderr) == (1, True)
    assert rattish("approve").stdout == "No approval is waiting.\n"


def test_a_gate_on_the_terminal(workflow):
    with pexpect.spawn(sys.executable, ["-m", "rattish", "run", str(workflow)], encoding="utf-8", timeout=60) as run:
        run.expect_exact("Ship it?")
        for prompt, typed in [("[y/n]", ""), ("[y/n]", "y"), ("Reply (optional):", "go on")]:
            run.expect_exact(prompt)
            run.sendline(typed)
        run.expect(pexpect.EOF)

    assert workflow.with_name("shipped").read_text() == "go on"


def test_a_refusal_from_another_shell_ends_the_question_on_the_terminal(workflow):
    with pexpect.spawn(sys.executable, ["-m", "rattish", "run", str(workflow)], encoding="utf-8", timeout=60) as run:
        run.expect_exact("[y/n]")
        assert rattish("approve", workflow, "--reject", "--by", "ops").returncode == 0
        run.expect_exact("was rejected by ops.")
        run.expect(pexpect.EOF)

    assert run.exitstatus == 1
    assert not workflow.with_name("shipped").exists()


def test_other_output_waits_until_the_question_is_answered(tmp_path):
    nodes = """
        Node ask:
          type: approval-gate
          message: Ship it?
        Node talk:
          type: bash-command
          command: until test -e go; do sleep 0.02; done && echo chatter
          to: mark
        Node mark:
          type: write-file
          path: talked
          content: x
    """
    (workflow := tmp_path / "workflow.rattish").write_text(source(nodes.rstrip()))
    with pexpect.spawn(sys.executable, ["-m", "rattish", "run", str(workflow)], encoding="utf-8", timeout=60) as run:
        run.expect_exact("[y/n]")
        (tmp_path / "go").touch()
        while run.isalive() and not (tmp_path / "talked").exists():
            time.sleep(0.02)
        run.sendline("yes")
        run.expect_exact("chatter")

        assert "yes" in run.before
