"""`rattish repl` on a pseudo-terminal, and its completions."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pexpect
import psutil
import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from rattish.repl.completion import SessionCompleter
from rattish.repl.session import Session
from tests.front.repl_rig import REPL, SUMS

UP, TAB, CTRL_C, CTRL_D = "\x1b[A", "\t", "\x03", "\x04"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("workflow.rattish").write_text(SUMS)


class Screen:
    def __init__(self, *arguments):
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(REPL[0], [*REPL[1:], *arguments], env=environment, encoding="utf-8", timeout=30)
        self.child.delaybeforesend = None

    def at(self, prompt):
        """Wait for the next prompt to take the keyboard."""
        self.child.expect_exact("\x1b[?2004h")
        self.child.expect_exact(f"{prompt}>" if prompt.isalpha() else prompt)

    def type(self, keys, shows=None, at="rattish"):
        if at:
            self.at(at)
        self.child.send(keys)
        if shows:
            self.child.expect_exact(shows)

    def ending(self):
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def start():
    screens = []
    yield lambda *arguments: screens.append(Screen(*arguments)) or screens[-1]
    for screen in screens:
        screen.child.close(force=True)


def test_blocks_come_out_alike_whether_typed_or_pasted(start):
    def block(name):
        return f"Node {name}:\n  type: bash-command\n  command: |\n    echo 1\n\n    echo 2\n"

    screen = start()
    screen.type("Node a:\rtype: bash-command\rcommand: |\recho 1\r\x0fecho 2\r\r", "Added `a`.")
    screen.type(block("b") + "\n", "Added `b`.")
    screen.type(f"\x1b[200~{block('c')}\n{block('d')}\x1b[201~\r", "Added `c` and `d`.")
    screen.type("Node e:\rwith:\rx: 1\r\x7ftype: value\r\r", "Added `e`.")
    screen.type(":save out.rattish\r", "Saved")
    screen.type(CTRL_D)
    assert screen.ending() == 0
    last = "Node e:\n  with:\n    x: 1\n  type: value\n"
    assert Path("out.rattish").read_text().endswith("\n".join([*map(block, "abcd"), last]))


def test_enter_in_an_open_bracket_starts_a_new_line(start):
    screen = start(".")
    screen.type("sum([40,\r2])\r", "42 : integer")
    screen.type(":break log when (1 ==\r2)\r", "Will stop")
    screen.type("sum([\r\r", "never closed")


def test_a_block_with_errors_can_be_mended_and_unsaved_work_is_kept(start, private_home):
    screen = start()
    screen.type("Node a:\rtype: valu\r\r", "Nothing was added.")
    screen.type(UP, "valu")
    screen.type("\x05e\r\r", "Added `a`.", at=None)
    screen.type(":save workflow.rattish\r", "Overwrite it?")
    screen.type("\r", "Not saved.", at="[y/N]")
    screen.type(":quit\r", "Your unsaved workflow is in")
    assert screen.ending() == 0
    assert Path("workflow.rattish").read_text() == SUMS
    [kept] = (private_home / "repl").glob("unsaved-*")
    assert kept.read_text().endswith("Node a:\n  type: value\n")


def test_ctrl_c_cancels_the_line_the_run_and_the_stop_but_not_the_repl(start):
    screen = start(".")
    screen.type("1 + " + CTRL_C)
    screen.type("Node nap:\rtype: bash-command\rcommand: echo $$ > pid; echo $((6 * 7))up; sleep 600\r\r", "Added")
    screen.type(":run nap\r", "42up")
    screen.type(CTRL_C, "Interrupted", at=None)
    assert not psutil.pid_exists(int(Path("pid").read_text()))
    screen.type(":delete nap\r", "Deleted")
    screen.type(":break log\r", "Will stop")
    screen.type(":run\r", "Stopped before each[0]/log")
    screen.type("node.double.output.text\r", '"2" : string', at="log")
    screen.type(CTRL_C, "Interrupted", at="log")
    screen.type("20 + 22\r", "42 : integer")
    assert not Path("log.txt").exists()


def test_being_ended_at_a_stop_still_runs_finally(start):
    tidy = "\nNode tidy:\n  type: bash-command\n  command: touch tidied\n"
    Path("workflow.rattish").write_text(SUMS.replace("  name: Sums\n", "  name: Sums\n  finally: tidy\n") + tidy)
    screen = start(".")
    screen.type(":step\r", "Stopped before each")
    screen.at("each")
    screen.child.kill(signal.SIGTERM)
    assert screen.ending() == 128 + signal.SIGTERM
    assert Path("tidied").exists() and not Path("log.txt").exists()


def test_history_lasts_is_private_and_holds_no_secrets(start, private_home, monkeypatch):
    monkeypatch.setenv("TOKEN", "t0ken-value")
    password = '  inputs:\n    key:\n      schema: {"type": "string", "format": "password"}\n'
    use = '  with:\n    token: secret["TOKEN"]\n'
    Path("workflow.rattish").write_text(SUMS.replace("  inputs:\n", password) + use)
    screen = start(".")
    screen.type(":input key=hunter2\r:input kye=hunter3\r", "no input `kye`")
    screen.type("Node a:\rtype: bash-command\rcommand: env\renv:\rAPI_TOKEN: hunter4\r\r", "Added")
    screen.type('len("t0ken-value")\r', "11 : integer")
    screen.type("6 * 7\r", "42 : integer")
    screen.type(CTRL_D)
    screen.ending()
    history = private_home / "repl" / "history"
    assert "hunter" not in history.read_text() and "t0ken" not in history.read_text()
    assert history.stat().st_mode & 0o077 == 0

    screen = start(".")
    screen.type("0\r", "0 : integer")
    screen.type(UP + UP + "\r", "42 : integer")
    screen.type("input.numb" + TAB, "ers")
    screen.type("\r", "[1, 2, 3] : list of integer", at=None)


def test_the_prompt_needs_neither_compiler_nor_runtime():
    code = "import sys, rattish.commands.repl, rattish.repl.main, rattish.repl.terminal; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in loaded if name.startswith(("rattish_", "pygls"))]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (":re", [":reload"]),
        (":run d", ["double"]),
        (":items ", ["each"]),
        (":input n", ["numbers="]),
        (":load work", ["flow.rattish"]),
        ("node.each.result.d", ["doubled"]),
        (":type node.log.output.t", ["text", "truncated"]),
        (":break double when state.", ["total"]),
        ("Node re", ["report:"]),
        ("Node new:\n  type: bash-", ["bash-command"]),
        ("Node new:\n  type: value\n  to: l", ["log"]),
        ("Node log:\n  type: value\n  with:\n    x: node.each.output.i", ["index", "item"]),
        ("Node new:\n  type: bash-command\n  with:\n    word: 1\n  command: echo {{wo", ["word"]),
        ("Node new:\n  type: value\n  with:\n    x: len(input.numbers[0].", []),
    ],
)
def test_completion(typed, offered):
    completer = SessionCompleter(Session(Path(), [], None))
    found = completer.get_completions(Document(typed), CompleteEvent(completion_requested=True))
    assert [each.text for each in found] == offered
