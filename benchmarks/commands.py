"""Every command on a small and a large workflow, the REPL, the API, and one item of each source and node type."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import xlsxwriter

import rattish
from benchmarks.measuring import BIN, RATTISH, Command, measure, side_by_side, table, workflow, workshop

SIZES = (3, 1000)  # nodes
ROUNDS = 3
ITEMS = 10_000

SOURCES: dict[str, dict[str, object]] = {
    "count": {"type": "count", "count": ITEMS},
    "infinite": {"type": "infinite"},
    "list": {"type": "list", "items": [*range(ITEMS)]},
    "matrix": {"type": "matrix", "axes": {"a": [*range(100)], "b": [*range(ITEMS // 100)]}},
    "lines of a file": {"type": "lines", "path": "rows.csv"},
    "lines of a command": {"type": "lines", "command": "cat rows.csv"},
    "directory": {"type": "directory", "path": "files"},
    "directory, with content": {"type": "directory", "path": "files", "include-content": True},
    "tabular, .csv": {"type": "tabular", "path": "rows.csv"},
    "tabular, .csv with types": {"type": "tabular", "path": "rows.csv", "columns": {"amount": "number", "day": "date"}},
    "tabular, .jsonl": {"type": "tabular", "path": "rows.jsonl"},
    "tabular, .xlsx": {"type": "tabular", "path": "rows.xlsx"},
    "trigger-events": {"type": "trigger-events"},
}

# How many items make a steady figure, and the node's other fields. Each file node works on what the one before made.
NODES: dict[str, tuple[int, list[str]]] = {
    "value": (5000, ["with:", "  seen: node.each.output.index"]),
    "fail": (2000, ["message: No.", "allow-fail: true"]),
    "workflow": (2000, ["workflow-path: child.rattish"]),
    "file": (2000, ["path: rows.csv"]),
    "folder": (2000, ["path: files"]),
    "write-file": (1000, ["path: written/{n}.txt", "content: Some text."]),
    "read-file": (1000, ["path: written/{n}.txt"]),
    "copy-file": (1000, ["source-path: written/{n}.txt", "destination-path: copied/{n}.txt"]),
    "move-file": (1000, ["source-path: copied/{n}.txt", "destination-path: moved/{n}.txt"]),
    "delete-file": (1000, ["path: moved/{n}.txt"]),
    "prompt-file": (1000, ["output-path: prompts/{n}.txt", "template: Some text."]),
    "write-table": (1000, ["path: tables/{n}.csv", 'rows: [{"id": 1, "city": "Oslo"}]']),
    "bash-command": (300, ["command: echo {n}"]),
    "shell-script": (300, ["script-path: nothing.sh"]),
    "python-script": (40, ["script-path: nothing.py"]),
    "python-function": (3000, ["function: nothing.py:nothing"]),
}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f}"


def seconds_of(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def project(folder: Path, size: int) -> Path:
    """A chain of `value` nodes, so that all of the time is ours, with a test."""

    def node(step: int) -> str:
        given = f"node.step-{step - 1}.output.sum + 1" if step else "1"
        onward = f"  to: step-{step + 1}\n" if step + 1 < size else ""
        return f"Node step-{step}:\n  type: value\n  with:\n    sum: {given}\n{onward}"

    folder = folder / str(size)
    folder.mkdir()
    (folder / "workflow.test.rattish").write_text("Rattish: 1\n\nTest passes:\n  outcome: pass\n")
    workflow(folder / "workflow.rattish", "\n".join(map(node, range(size))))
    return folder


def time_commands(projects: list[Path]) -> None:
    arguments = [
        *("--version", "--help", "explain loop", "check .", "format .", "compile .", "graph .", "test ."),
        *("run . --dry-run", "run .", "resume --redo step-0", "runs", "show", "logs", "approve"),
    ]
    commands = {each: [RATTISH, *each.split()] for each in arguments}
    columns = [side_by_side(commands, folder, ROUNDS) for folder in projects]
    rows = [[f"`{each}`", *(milliseconds(column[each]) for column in columns)] for each in arguments]
    fresh = (measure([RATTISH, "init", "--folder", f"new-{each}"], projects[0].parent) for each in range(ROUNDS))
    rows.append(["`init`", milliseconds(median(cost.seconds for cost in fresh)), ""])
    table(["command, ms", *(f"{size:,} nodes" for size in SIZES)], *rows)


def seconds_until(sign: bytes, command: Command, folder: Path) -> float:
    """Until a program has written `sign` to its terminal."""
    ours, theirs = os.openpty()
    began = time.perf_counter()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        written = b""
        while sign not in written:
            written += os.read(ours, 4096)
        seconds = time.perf_counter() - began
        process.kill()
    os.close(ours)
    return seconds


def time_prompt(folder: Path) -> None:
    waits: dict[str, tuple[bytes, Command]] = {
        '`python -c "import prompt_toolkit"`': (
            b"done",
            [sys.executable, "-c", "import prompt_toolkit; print('done')"],
        ),
        "`rattish repl`, to its prompt": (b"rattish>", [RATTISH, "repl"]),
    }
    rounds = [[seconds_until(*wait, folder) for wait in waits.values()] for _ in range(5)]
    table(["", "ms"], *zip(waits, (milliseconds(median(each)) for each in zip(*rounds, strict=True)), strict=True))


def time_api(projects: list[Path]) -> None:
    def figure(function: Callable[[Path], object], folder: Path) -> str:
        return f"{median(seconds_of(partial(function, folder)) for _ in range(ROUNDS)) * 1000:,.1f}"

    functions: list[Callable[[Path], object]] = [rattish.check, rattish.compile, rattish.run]
    rows = [[f"`{each.__name__}`", *(figure(each, folder) for folder in projects)] for each in functions]
    table(["Python API once imported, ms", *(f"{size:,} nodes" for size in SIZES)], *rows)


def write_data(folder: Path) -> list[dict[str, str]]:
    rows = [
        {"id": str(index), "city": f"City {index % 977}", "amount": f"{index}.5", "day": f"2026-04-{index % 28 + 1:02}"}
        for index in range(ITEMS)
    ]
    cells = [[*rows[0]], *([*row.values()] for row in rows)]
    (folder / "rows.csv").write_text("".join(",".join(row) + "\n" for row in cells))
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with xlsxwriter.Workbook(folder / "rows.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(cells):
            sheet.write_row(number, 0, row)
    (folder / "files").mkdir()
    for index in range(ITEMS):
        (folder / "files" / f"{index}.txt").write_text("Some text.\n")
    (folder / "nothing.sh").write_text(":\n")
    (folder / "nothing.py").write_text("def nothing():\n    pass\n")
    child = "Rattish: 1\n\nWorkflow:\n  name: Child\n  interface-version: 1\n\n" + work("value", NODES["value"][1])
    (folder / "child.rattish").write_text(child.replace("node.each.output.index", "1"))
    return rows


def work(node_type: str, fields: list[str]) -> str:
    lines = "".join(f"  {field}\n" for field in [f"type: {node_type}", *fields])
    return "Node work:\n" + lines.replace("{n}", "{{node.each.output.index}}")


def item_cost(folder: Path, source: object, items: int, body: str, events: list[dict[str, str]]) -> str:
    """Microseconds, with a share of opening the source, but without Python's start-up or the check."""
    loop = f"Node each:\n  type: loop\n  source: {json.dumps(source)}\n  max-iterations: {items}\n  to: work\n\n"
    graph = rattish.compile(workflow(folder / "items.rattish", loop + body))
    began = time.perf_counter()
    result = rattish.run(graph, root=folder, events=events)
    seconds = time.perf_counter() - began
    if not result.ok:
        raise SystemExit(f"{loop}{body} failed: {result}")
    return f"{seconds / items * 1e6:,.0f}"


def time_items(folder: Path) -> None:
    events = write_data(folder)
    body = work("value", NODES["value"][1])
    sources = [
        [name, item_cost(folder, source, ITEMS, body, events if name == "trigger-events" else [])]
        for name, source in SOURCES.items()
    ]
    table(["source, into a `value` node", "µs an item"], *sources)
    nodes = [
        [f"`{name}`", item_cost(folder, SOURCES["infinite"], items, work(name, fields), [])]
        for name, (items, fields) in NODES.items()
    ]
    table(["node type", "µs an item"], *nodes)


if __name__ == "__main__":
    with workshop() as folder:
        os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"  # a version manager's shim would be timed too
        projects = [project(folder, size) for size in SIZES]
        time_commands(projects)
        time_prompt(folder)
        time_api(projects)
        time_items(folder)
