"""Runs and resumes workflows in this process, through the real journal, scheduler and sources.

A `bash-command` isn't started: it counts as one side effect, and prints its locals.
"""

import asyncio
import shutil
import time
from contextlib import asynccontextmanager, contextmanager
from textwrap import dedent

from rattish.loading import load_graph
from rattish_runtime.journal.catalog import find_run, run_folder
from rattish_runtime.journal.consent import Dialogue, Wishes
from rattish_runtime.journal.journal import Journal
from rattish_runtime.journal.resuming import reopen
from rattish_runtime.journal.view import RunView
from rattish_runtime.outcomes import NodeError
from rattish_runtime.running import begin
from rattish_runtime.scheduler.ports import Observer


def step(name, /, *fields, **locals_):
    """The text of a node that has an effect."""
    bindings = ["with:", *(f"  {local}: {value}" for local, value in locals_.items())] if locals_ else []
    return node(name, "type: bash-command", "command: echo", *fields, *bindings)


def loop(name, source, *fields):
    return node(name, "type: loop", "source:", *(f"  {line}" for line in source.split("; ")), *fields)


def node(name, *fields):
    return "".join([f"\nNode {name}:\n", *(f"  {line}\n" for field in fields for line in field.split("\n"))])


def workflow(*nodes, output=None, head=()):
    outputs = ["outputs:", "  answer:", f"    from: {output}"] if output else []
    lines = ["name: Test", "interface-version: 1", *head, *outputs]
    return "Rattish: 1\n\nWorkflow:\n" + "".join(f"  {line}\n" for line in lines) + "".join(nodes)


class Meddler(Observer):
    """Acts as a node starts."""

    def __init__(self, key, action):
        self._key, self._action = key, action

    def attempt_started(self, run):
        if run.key == self._key:
            time.sleep(0.02)  # the times on files are coarse
            self._action()


@contextmanager
def killed_at(rig, key):
    """Leaves the journal of the run within as it was when that node started."""
    copy = rig.folder / "copy"
    rig.observers = [Meddler(key, lambda: shutil.copytree(run_folder(rig.id), copy))]
    rig.interrupt_at = key
    yield
    rig.observers = []
    shutil.rmtree(run_folder(rig.id))
    shutil.copytree(copy, run_folder(rig.id))


class Rig(Dialogue):
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "workflow.rattish"
        self.failing = set()  # keys, or `node:text` for a node that would print that text
        self.interrupt_at = None  # a key
        self.effects = []  # of the latest run or resume
        self.told, self.asked = [], []
        self.answer = None
        self.observers = []
        self._has_just_run = False

    def write(self, name, text):
        if self._has_just_run:
            time.sleep(0.01)  # the times on files are coarse
            self._has_just_run = False
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(dedent(text))

    def edit(self, old, new, name="workflow.rattish"):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def tell(self, text):
        self.told.append(text)

    def ask(self, change):
        self.asked.append(change)
        return self.answer

    def run(self, text=None, *, failing=(), inputs=None, limit=None):
        if text:
            self.file.write_text(text)
        self.failing = set(failing)
        self.graph = load_graph(self.file).graph
        run = begin(self.graph, self.folder, inputs or {}, source=self.file)
        self.id = run.id
        return self.execute(run, limit)

    def resume(self, *, failing=(), given=None, graph=None, **wishes):
        self.failing, self.told, self.asked = set(failing), [], []
        with Journal.open(self.id) as journal:
            graph = graph or load_graph(self.file).graph
            return self.execute(reopen(journal, graph, given=given, wishes=Wishes(**wishes), dialogue=self))

    def view(self):
        return RunView(find_run(self.id))

    def execute(self, run, limit=None):
        self.effects = []
        try:
            return asyncio.run(run.execute(self.observers, limit=limit, delegate=self._delegate, handle_signals=False))
        finally:
            self.interrupt_at = None
            self._has_just_run = True

    @asynccontextmanager
    async def _delegate(self, local, run):
        async def answer(attempt):
            if attempt.node.type != "bash-command":
                return await local(attempt)
            if attempt.key == self.interrupt_at:
                run.driver.interrupt()
                await asyncio.Event().wait()
            text = " ".join(map(str, attempt.locals.values()))
            self.effects.append(attempt.key)
            attempt.write("stdout", text + "\n")
            for _ in range(len(text) % 3):
                await asyncio.sleep(0)
            if self.failing & {attempt.key, f"{attempt.node.id}:{text}"}:
                raise NodeError("command", f"It failed on {text}.")
            return {"stdout": text + "\n", "text": text, "stderr": "", "exit_code": 0, "truncated": False}

        yield answer
