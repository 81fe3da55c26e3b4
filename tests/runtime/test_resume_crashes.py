"""A kill leaves the journal's files as they were after its last commit. So one run is copied after each commit,
and each copy is resumed as if the run had died there."""

import shutil
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rattish_runtime.journal.catalog import run_folder
from rattish_runtime.journal.database import Database
from rattish_runtime.scheduler.ports import Observer
from tests.runtime.resume_rig import Rig, loop, node, step, workflow


class Writer:
    """Makes up a workflow in which each node's text holds that of the one before, so a wrong reuse shows."""

    def __init__(self, draw):
        self.draw = draw
        self.files = {}
        self.failing = set()
        self.numbers = count()

    def choose(self, *options):
        return self.draw(st.sampled_from(options))

    def chain(self, value, depth):
        """Gives the nodes, the id of the first, and an expression for the last one's text."""
        names = [f"n{next(self.numbers)}" for _ in range(self.choose(1, 2) if depth else self.choose(2, 3))]
        nodes = []
        for name, following in zip(names, [*names[1:], None], strict=True):
            kinds = ("loop", "loop", "child") * (depth < 2) + ("step", "allowed", "cycle", "fork")
            made, value = getattr(self, self.choose(*kinds))(name, value, following, depth)
            nodes += made
        return nodes, names[0], value

    def step(self, name, value, following, depth):
        return [step(name, *to(following), said=f'"{name}" + {value}')], f"node.{name}.output.text"

    def allowed(self, name, value, following, depth):
        self.failing.add(f"{name}:no")
        return [step(name, "allow-fail: true", *to(following), said='"no"')], f"{value} + node.{name}.status"

    def cycle(self, name, value, following, depth):
        again = f'to:\n  - {name} when not (node.{name}.output.text contains "++")\n  - {name}-end otherwise'
        first = step(name, again, "max-runs: 500", said=f'default(node.{name}.output.text, "") + "+"')
        last, value = self.step(f"{name}-end", f"{value} + string(len(node.{name}.output.text))", following, depth)
        return [first.replace("max-runs", "start: true\n  max-runs") if name == "n0" else first, *last], value

    def fork(self, name, value, following, depth):
        sides = [step(f"{name}-{side}", f"to: {name}-join", said=value) for side in "ab"]
        both = f"node.{name}-a.output.text + string(len(node.{name}-b.output.text))"
        join = step(f"{name}-join", f"needs:\n  - {name}-a\n  - {name}-b", *to(following), said=both)
        fork = node(name, "type: value", f"to:\n  - {name}-a\n  - {name}-b")
        return [fork, *sides, join], f"node.{name}-join.output.text"

    def child(self, name, value, following, depth):
        nodes, _, result = self.chain("input.given", depth + 1)
        nodes[0] = nodes[0] if "start: true" in nodes[0] else nodes[0].replace("\n  type", "\n  start: true\n  type", 1)
        head = ["inputs:", "  given:", '    schema: {"type": "string"}', "    required: true"]
        self.files[f"{name}.rattish"] = workflow(*nodes, output=result, head=head)
        call = node(
            name, "type: workflow", f"workflow-path: {name}.rattish", *to(following), f"with:\n  given: {value}"
        )
        return [call], f"string(node.{name}.output.answer)"

    def loop(self, name, value, following, depth):
        self.files["rows.csv"] = "name\nann\nann\nbob\n"
        source = self.choose(
            "type: count; count: 2",
            "type: infinite",
            'type: list; items: ["x", "x"]',
            "type: matrix; axes:;   x: [1, 2]",
            "type: tabular; path: rows.csv; batch: 2",
            "type: lines; command: seq 2",
        )
        item = f"string(node.{name}.output.index)"
        fields = ["max-iterations: 2", *([f"then: {following}"] if following else [])]
        has_state = self.choose(False, True)
        body, first, result = self.chain(f"{item} + state.{name}-last" if has_state else f"{value} + {item}", depth + 1)
        if self.choose(False, True):
            self.failing.add(f"{name}-check:0")
            body.append(step(f"{name}-check", f"to: {first}", said=item))
            first = f"{name}-check"
            fields.append("tolerate: 1")
        ending = self.choose("limit", "until", "break") if has_state else "limit"
        if ending == "until":
            fields[0] = f"max-iterations: 3\nuntil: node.{name}.output.index == 1"
        elif ending == "break":
            fields[0] = "max-iterations: 3"
            routes = f"to:\n  - {first}\n  - {name}-stop when node.{name}.output.index == 1"
            body += [node(f"{name}-gate", "type: value", routes), node(f"{name}-stop", "type: break", f"loop: {name}")]
            first = f"{name}-gate"
        if has_state:
            fields += [f"state:\n  {name}-last: {value}", f"update:\n  {name}-last: string(len({result}))"]
        else:
            fields.append(f"parallel: {self.choose(1, 2)}")
        made = loop(name, source, f"to: {first}", f"collect:\n  all: {result}", *fields)
        return [made, *body], f'join(node.{name}.result.all, "/")'


def to(following):
    return [f"to: {following}"] if following else []


@st.composite
def projects(draw):
    writer = Writer(draw)
    nodes, _, result = writer.chain('""', 0)
    return writer.files | {"workflow.rattish": workflow(*nodes, output=result)}, writer.failing


class Camera(Observer):
    """Copies the journal after each commit, and notes what had happened by then."""

    def __init__(self, rig, patch):
        self.copies = []  # the files, the effects so far, and the runs that had led on
        self.finished = set()
        self._rig = rig
        for name in ("run", "many"):
            patch.setattr(Database, name, self._watching(getattr(Database, name)))

    def _watching(self, method):
        def watched(database, statement, *rest):
            result = method(database, statement, *rest)
            if not database._connection.in_transaction and not statement.startswith(("SELECT", "PRAGMA")):
                files = {file.name: file.read_bytes() for file in database.folder.glob("journal.sqlite*")}
                del files["journal.sqlite-shm"]
                if not self.copies or files != self.copies[-1][0]:
                    self.copies.append((files, set(self._rig.effects), set(self.finished)))
            return result

        return watched

    def node_finished(self, run, outcome):
        if outcome:
            self.finished.add(run.key)


def filmed(rig, action):
    with pytest.MonkeyPatch.context() as patch:
        rig.effects = []
        camera = Camera(rig, patch)
        rig.observers = [camera]
        verdict = action()
    rig.observers = []
    return verdict, camera.copies


def restore(rig, files):
    folder = run_folder(rig.id)
    shutil.rmtree(folder)
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)


def prepared(tmp_path_factory, files):
    rig = Rig(tmp_path_factory.mktemp("project"))
    for name, text in files.items():
        rig.write(name, text)
    return rig


@settings(max_examples=8)
@given(projects())
def test_a_run_killed_after_any_commit_ends_as_an_unbroken_one(tmp_path_factory, project):
    files, failing = project
    rig = prepared(tmp_path_factory, files)
    unbroken, copies = filmed(rig, lambda: rig.run(failing=failing))
    effects = set(rig.effects)
    assert unbroken.status == "pass", unbroken.error
    assert len(copies) > len(effects)

    for journal, begun, finished in copies:
        restore(rig, journal)
        assert rig.resume(failing=failing, graph=rig.graph) == unbroken
        assert begun | set(rig.effects) == effects
        assert not finished & set(rig.effects)
        assert len(rig.effects) == len(set(rig.effects))


@settings(max_examples=4)
@given(projects(), st.data())
def test_a_redo_killed_after_any_commit_is_finished_by_a_plain_resume(tmp_path_factory, project, data):
    files, failing = project
    rig = prepared(tmp_path_factory, files)
    unbroken = rig.run(failing=failing)
    redo = (data.draw(st.sampled_from(sorted(rig.effects))),)
    redone, copies = filmed(rig, lambda: rig.resume(failing=failing, graph=rig.graph, redo=redo))
    effects = set(rig.effects)
    assert redone == unbroken and redo[0] in effects

    for journal, begun, finished in copies:
        restore(rig, journal)
        assert rig.resume(failing=failing, graph=rig.graph) == unbroken
        assert begun | set(rig.effects) == effects
        assert not finished & set(rig.effects)
