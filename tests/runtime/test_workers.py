"""Python functions, in real worker processes."""

import ast
import asyncio
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from rattish_compiler.contracts.processes import PythonFunction
from rattish_runtime.handlers import python_function
from rattish_runtime.outcomes import NodeError
from rattish_runtime.workers import worker
from rattish_runtime.workers.interpreters import choose_interpreter
from tests.runtime.process_jobs import cancel, is_running, job, site, until

__all__ = ["site"]

TASKS = """
import asyncio, dataclasses, os, subprocess, sys, time

log = open("log.txt", "a")

@dataclasses.dataclass
class Rat:
    name: str
    legs: tuple

def same(some_value): return some_value
def pid(): return os.getpid()
def rat(): return Rat("Remy", (1, 2)), 3
def wander(): here = os.getcwd(); os.chdir("/"); return here
def note(): log.write(os.environ["RATTISH_ACTIVATION_ID"])
def inner(): raise ValueError("no cheese")
def outer(): inner()
def leave(): sys.exit(2)
def crash(): print("last words"); os._exit(9)
def unfit(which): return [{"a": {1} }, float("nan")][which]
async def later(): await asyncio.sleep(0); return id(asyncio.get_running_loop())
async def later_fails(): await asyncio.sleep(0); inner()

def noisy():
    print("[1]"); os.write(1, b"raw\\n"); subprocess.run(["echo", "child"]); print("é", end="", file=sys.stderr)
    print("x" * 300_000, end="")
    return sys.stdin.read()

def hang():
    pids = f"{os.getpid()} {subprocess.Popen(['sleep', '60']).pid}"
    print(pids)
    open("pids", "w").write(pids)
    sum(range(10**14))  # never lets go of the interpreter
"""


@pytest.fixture(autouse=True)
def tasks(site):
    (site.root / "tasks.py").write_text(TASKS)


async def call(step, name, **fields):
    return await python_function.run(PythonFunction(name if ":" in name else f"tasks.py:{name}", **fields), step)


async def failure(step, name, **fields):
    with pytest.raises(NodeError) as caught:
        await call(step, name, **fields)
    return caught.value.failure


@pytest.mark.parametrize("first_line", ["", "from __future__ import annotations"])
async def test_a_parameter_that_is_annotated_as_a_path_gets_one(site, first_line):
    (site.root / "paths.py").write_text(f"""{first_line}
from pathlib import Path
def names(one: Path, many: list[Path], maybe: Path | None, nothing: Path | None, text: str | Path):
    return [one.stem, many[0].stem, maybe.stem, nothing, text]
""")
    step = job(site, one="a.md", many=["b.md"], maybe="c.md", nothing=None, text="./d.md")

    assert await call(step, "paths.py:names") == ["a", "b", "c", None, "./d.md"]


@pytest.mark.parametrize("value", [None, {"é\n": [1, 2.5, True, "\udcff", 10**30]}, "x" * 3_000_000], ids=type)
async def test_values_go_there_and_back(site, value):
    assert await call(job(site, some_value=value), "same") == value


async def test_dataclasses_and_returns(site):
    assert await call(job(site), "rat", returns=["rat", "age"]) == {"rat": {"name": "Remy", "legs": [1, 2]}, "age": 3}
    assert "names 1 values" in (await failure(job(site), "rat", returns=["rat"])).message


async def test_a_worker_stays_warm_and_starts_each_call_in_the_project(site):
    assert await call(job(site), "pid") == await call(job(site), "pid")
    assert await call(job(site), "later") == await call(job(site), "later")
    assert await call(job(site), "wander") == await call(job(site), "wander") == str(site.root)
    assert len(set(await asyncio.gather(*(call(job(site), "pid") for _ in range(3))))) == 3


async def test_prints_belong_to_their_call(site):
    step, following = job(site), job(site)
    assert await call(step, "noisy") == ""
    await call(following, "pid")
    assert step.printed == {"stdout": "[1]\nraw\nchild\n" + "x" * 300_000, "stderr": "é"}
    assert following.printed == {"stdout": "", "stderr": ""}


@pytest.mark.parametrize("name", ["outer", "later_fails"])
async def test_an_exception_shows_only_the_users_traceback(site, name):
    step = job(site)
    error = await failure(step, name)
    assert (error.kind, error.message) == ("command", "ValueError: no cheese")
    frames = [line for line in step.printed["stderr"].splitlines() if line.startswith("  File")]
    assert len(frames) == 2
    assert all("tasks.py" in frame for frame in frames)


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "words"),
    [
        ("leave", {}, "command", "SystemExit: 2"),
        ("crash", {}, "command", "exited with status 9"),
        ("unfit", {"which": 0}, "output_validation", "of type set"),
        ("unfit", {"which": 1}, "output_validation", "finite numbers"),
        ("pid", {"extra": 1}, "configuration", "unexpected keyword argument"),
        ("absent", {}, "configuration", "no function `absent`"),
        ("absent.py:f", {}, "filesystem", "Can't read"),
        ("absent.module:f", {}, "configuration", "No module named"),
    ],
)
async def test_a_failure_costs_one_call(site, name, arguments, kind, words):
    error = await failure(job(site, **arguments), name)
    assert error.kind == kind
    assert words in error.message
    assert await call(job(site, some_value=1), "same") == 1


async def test_cancelling_ends_the_worker_and_its_children(site):
    step = job(site)
    task = asyncio.create_task(call(step, "hang"))
    await until(lambda: step.printed["stdout"].endswith("\n"))
    await cancel(task)
    assert not any(map(is_running, step.printed["stdout"].split()))
    assert await call(job(site, some_value=1), "same") == 1


async def test_a_worker_exits_in_good_order(site):
    step = job(site)
    await call(step, "note")
    await site.close()
    assert (site.root / "log.txt").read_text() == step.activation_id
    assert not (site.root / "__pycache__").exists()


async def test_files_import_their_own_neighbours(site):
    for folder in "a", "b":
        (site.root / folder).mkdir()
        (site.root / folder / "helper.py").write_text(f"NAME = {folder!r}")
        (site.root / folder / "json.py").write_text("import helper\ndef name(): return helper.NAME")
    (site.root / "b" / "__init__.py").touch()
    (site.root / "b" / "near.py").write_text("from .helper import NAME\ndef name(): return NAME")
    functions = ["a/json.py:name", "b/json.py:name", "b/near.py:name", "b.near:name"]
    assert [await call(job(site), name) for name in functions] == ["a", "b", "b", "b"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker must get back to the interpreter first")
async def test_a_busy_worker_dies_with_a_killed_runner(site, tmp_path, pytestconfig):
    program = """
        import asyncio, pathlib, sys
        from tests.runtime.test_workers import call
        from tests.runtime.process_jobs import job, open_site
        asyncio.run(call(job(open_site(pathlib.Path(sys.argv[1]))), "hang"))
    """
    with subprocess.Popen([sys.executable, "-c", dedent(program), tmp_path], cwd=pytestconfig.rootpath) as runner:
        file = site.root / "pids"
        pids = await until(lambda: file.exists() and file.read_text().split())
        runner.kill()
    await until(lambda: not any(map(is_running, pids)))


def test_which_interpreter(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    assert choose_interpreter(None, tmp_path) == sys.executable
    for name in ".venv", "active":
        (tmp_path / name / "bin").mkdir(parents=True)
        (tmp_path / name / "bin" / "python").symlink_to(sys.executable)
    assert choose_interpreter(None, tmp_path) == str(tmp_path / ".venv/bin/python")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert choose_interpreter(None, tmp_path) == str(tmp_path / "active/bin/python")
    assert choose_interpreter(".venv", tmp_path) == str(tmp_path / ".venv/bin/python")
    with pytest.raises(NodeError, match="python: absent"):
        choose_interpreter("absent", tmp_path)


def test_the_workers_program_is_old_python():
    tree = ast.parse(Path(worker.__file__).read_text(), feature_version=(3, 9))
    imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    imported += [node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)]
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


@pytest.mark.parametrize(
    ("annotation", "fitting", "unfit", "words"),
    [
        ("int", 5, "5", '` is "5", not integer'),
        ("float | None", 5, [], "not number or null"),
        ("str", "", None, "is null"),
        ("list[dict[str, int]]", [{"a": 1}], [{}, {"a": 1.5}], '[1]["a"]` is 1.5'),
        ("Literal['a', 'b']", "a", "c", 'is "c"'),
        ("Row", {"name": "Remy", "more": 1}, {}, "lacks the member `name`"),
    ],
)
async def test_values_are_held_to_the_annotations(site, annotation, fitting, unfit, words):
    (site.root / "typed.py").write_text(f"""from typing import Literal, TypedDict
class Row(TypedDict): name: str
def takes(value: {annotation}): return value
def gives(value) -> {annotation}: return value
""")
    for name, kind in ("typed.py:takes", "configuration"), ("typed:gives", "output_validation"):
        assert await call(job(site, value=fitting), name) == fitting
        refused = await failure(job(site, value=unfit), name)
        assert refused.kind == kind
        assert words in refused.message
