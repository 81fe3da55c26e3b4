"""Real processes, real signals and a real terminal."""

import json
import os
import signal
import subprocess
import time

import pexpect
import psutil
import pytest

from tests.commands import RATTISH, rattish
from tests.runtime.resume_rig import loop, node, workflow

# Item 1 hangs for as long as the file `hold` is there.
WORK = """command: |
  set -e
  echo "$N" >> begun
  echo "working on $N"
  if [ "$N" = 1 ] && [ -e hold ]; then echo $$ > pid.new; mv pid.new pid; while [ -e hold ]; do sleep 0.05; done; fi
  echo "$N" >> ended"""
TEXT = workflow(
    loop("each", "type: count; count: 3", "to: work", "collect:\n  said: node.work.output.text"),
    node("work", "type: bash-command", WORK, "with:\n  n: node.each.output.index"),
    output="node.each.result.said",
)


def wait_for_hang(process):
    deadline = time.monotonic() + 60
    while not os.path.exists("pid"):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """A run that is in the middle of its second item."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "workflow.rattish").write_text(TEXT)
    (tmp_path / "hold").touch()
    with subprocess.Popen(
        [*RATTISH, "run", "."],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            wait_for_hang(process)
            yield process
        finally:
            (tmp_path / "hold").unlink(missing_ok=True)
            process.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_resume_after_a_signal_repeats_only_the_item_that_was_cut_off(runner, tmp_path, stop):
    command = psutil.Process(int((tmp_path / "pid").read_text()))
    runner.send_signal(stop)
    runner.wait(60)
    (tmp_path / "pid").unlink()

    with subprocess.Popen([*RATTISH, "resume", "--format", "json"], stdout=subprocess.PIPE) as resume:
        try:
            wait_for_hang(resume)
            assert not is_alive(command)
        finally:
            (tmp_path / "hold").unlink()
        assert json.load(resume.stdout)["outputs"] == {"answer": [f"working on {n}" for n in range(3)]}
    assert (tmp_path / "begun").read_text().split() == ["0", "1", "1", "2"]
    assert (tmp_path / "ended").read_text().split() == ["0", "1", "2"]


def test_a_live_run_can_be_watched_but_not_resumed(runner, tmp_path):
    refused = rattish("resume")
    assert refused.returncode == 2 and "still going" in refused.stderr

    with subprocess.Popen([*RATTISH, "logs", "--follow"], stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert [next(follower.stdout) for _ in range(4)][-1] == "working on 1\n"
            assert json.loads(rattish("show", "--format", "json").stdout)["in_progress"] == ["each[1]/work"]
        finally:
            os.unlink("hold")
        assert follower.stdout.read() == "==> each[2]/work\nworking on 2\n"


def test_on_a_terminal_an_edit_is_asked_about(runner, tmp_path):
    runner.terminate()
    runner.wait(60)
    os.unlink("hold")
    (tmp_path / "workflow.rattish").write_text(TEXT.replace("working on", "busy with"))

    refused = rattish("resume")
    assert refused.returncode == 2 and "--keep-edited" in refused.stderr

    with pexpect.spawn(RATTISH[0], [*RATTISH[1:], "resume"], encoding="utf-8", timeout=60) as terminal:
        terminal.expect("each/work was edited after 1 finished run")
        terminal.expect("top\\? ")
        terminal.sendline("k")
        terminal.expect(pexpect.EOF)
        assert '"working on 0", "busy with 1"' in terminal.before.replace('","', '", "')


@pytest.mark.parametrize("fail_fast", ["false", "true"])
def test_a_resume_with_nothing_on_standard_input_loses_no_lines(tmp_path, monkeypatch, fail_fast):
    monkeypatch.chdir(tmp_path)
    each = loop(
        "each", f"type: lines; path: -; fail-fast: {fail_fast}", "to: read", "collect:\n  all: node.read.output.text"
    )
    read = node("read", "type: bash-command", "command: cat {{node.each.output.line}}")
    (tmp_path / "workflow.rattish").write_text(workflow(each, read, output="node.each.result.all"))
    (tmp_path / "b").write_text("B")
    assert rattish("run", input="a\nb\n").returncode == 1
    (tmp_path / "a").write_text("A")

    resumed = rattish("resume", "--format", "json")
    if fail_fast == "true":
        assert "Pipe the lines in again" in resumed.stderr
        resumed = rattish("resume", "--format", "json", input="a\nb\n")
    assert json.loads(resumed.stdout)["outputs"] == {"answer": ["A", "B"]}
