import asyncio
import subprocess
import sys

import pytest

import rattish
from tests.workflows import source

DOUBLE = source(
    "Node double:\n  type: value\n  with:\n    twice: input.n * 2",
    'inputs:\n  n:\n    schema: {"type": "integer"}\n    default: 1\n'
    "outputs:\n  twice:\n    from: node.double.output.twice",
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "workflow.rattish").write_text(DOUBLE)
    (tmp_path / "wrong.rattish").write_text(DOUBLE.replace("input.n", "input.m"))
    return tmp_path


def test_check_gives_diagnostics_and_compile_raises_them(folder):
    assert rattish.check(folder).ok
    assert [each["code"] for each in rattish.check(folder / "wrong.rattish").diagnostics] == [
        "RATTISH_UNRESOLVED_REFERENCE"
    ]
    with pytest.raises(rattish.Refusal, match=r"twice: input\.m \* 2"):
        rattish.compile(folder / "wrong.rattish")


def test_a_compiled_graph_runs_again_and_again(folder):
    graph = rattish.compile(folder)

    assert [rattish.run(graph, {"n": n}, root=folder).outputs for n in (2, 5)] == [{"twice": 4}, {"twice": 10}]


def test_inputs_that_are_not_json_are_refused(folder):
    with pytest.raises(rattish.Refusal, match="must be JSON"):
        rattish.run(folder, {"n": {1, 2}})


def test_a_file_input_is_a_private_copy(tmp_path):
    header = 'inputs:\n  doc:\n    schema: {"type": "string", "format": "file"}\n    required: true\n    accept: text/*'
    (tmp_path / "workflow.rattish").write_text(
        source('Node wipe:\n  type: write-file\n  path: "{{input.doc}}"', header)
    )
    for name in ("notes.txt", "photo.png"):
        (tmp_path / name).write_text("original")

    assert rattish.run(tmp_path, {"doc": tmp_path / "notes.txt"}).ok
    assert (tmp_path / "notes.txt").read_text() == "original"
    with pytest.raises(rattish.Refusal, match=r"takes text/\*"):
        rattish.run(tmp_path, {"doc": tmp_path / "photo.png"})


async def test_cancelling_a_run_cleans_up_first(tmp_path):
    nodes = "Node wait:\n  type: bash-command\n  command: touch up; sleep 100\n"
    nodes += "Node tidy:\n  type: write-file\n  path: tidied"
    (tmp_path / "workflow.rattish").write_text(source(nodes, "finally: tidy"))
    task = asyncio.create_task(rattish.run_async(tmp_path))
    while not (tmp_path / "up").exists() and not task.done():
        await asyncio.sleep(0.01)

    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert (tmp_path / "tidied").exists()


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("check", {"asyncio", "rattish_runtime", "pygls", "prompt_toolkit", "rich", "typer"}),
        ("run", {"pygls", "prompt_toolkit", "rich", "typer", "distributed", "starlette", "httpx2"}),
    ],
)
def test_a_command_imports_only_what_it_uses(folder, command, unwanted):
    arguments = [sys.executable, "-X", "importtime", "-m", "rattish", command, folder / "workflow.rattish"]
    report = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr

    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}

    assert "lark" in imported
    assert not imported & unwanted
