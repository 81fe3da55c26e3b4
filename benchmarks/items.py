"""The cost of one item, and of a whole one-item run, beside the peers. Every journal is on."""

import shutil
import sys
from pathlib import Path

from benchmarks.measuring import RATTISH, Command, side_by_side, table, workflow, workshop

PEERS = Path(__file__).parent / "peers"
TOOLS = ("Rattish", "xargs", "GNU parallel", "LangGraph", "DBOS")
SHELL_LOOP = """
    Node each:
      type: loop
      source: {{"type": "count", "count": {count}}}
      parallel: {width}
      to: work

    Node work:
      type: bash-command
      command: {command} {{{{node.each.output.index}}}}
    """
PYTHON_LOOP = """
    Node each:
      type: loop
      source: {{"type": "count", "count": {count}}}
      state:
        total: 0
      update:
        total: node.work.output
      to: work

    Node work:
      type: python-function
      function: work.py:add
      with:
        total: state.total
        index: node.each.output.index
    """


def commands(folder: Path, count: int, width: int, command: str) -> dict[str, Command]:
    text = (SHELL_LOOP if command else PYTHON_LOOP).format(count=count, width=width, command=command)
    arguments = [str(count), str(width), *command.split()]
    found: dict[str, Command] = {
        "Rattish": [RATTISH, "run", workflow(folder / f"{count}.rattish", text)],
        "LangGraph": [sys.executable, PEERS / "with_langgraph.py", *arguments],
        "DBOS": [sys.executable, PEERS / "with_dbos.py", *arguments],
    }
    if command:
        numbers = folder / f"{count}.txt"
        numbers.write_text("".join(f"{index}\n" for index in range(count)))
        found["xargs"] = ["xargs", "-a", numbers, f"-P{width}", "-I@", "bash", "-c", f"{command} @"]
        found["GNU parallel"] = ["parallel", "--will-cite", "--joblog", "jobs", f"-j{width}", "-a", numbers, command]
    return found


def per_item(folder: Path, count: int, width: int, command: str) -> dict[str, float]:
    """Milliseconds, from the difference between a long run and a short one, so that start-up drops out."""
    both = {(tool, size): each for size in (2, count) for tool, each in commands(folder, size, width, command).items()}
    seconds = side_by_side(both, folder, rounds=3)
    return {tool: (seconds[tool, count] - seconds[tool, 2]) / (count - 2) * 1000 for tool, _ in both}


def row(work: str, figures: dict[str, float]) -> list[str]:
    return [work, *(f"{figures[tool]:.3f}" if tool in figures else "" for tool in TOOLS)]


with workshop() as folder:
    shutil.copy(PEERS / "work.py", folder)
    rows = [
        row(f"{kind}, {order}, ms", per_item(folder, 1000, width, command))
        for kind, command in (("a builtin", "echo"), ("a program", "basename"))
        for order, width in (("in sequence", 1), ("two at a time", 2))
    ]
    rows.append(row("a Python step with state, ms", per_item(folder, 5000, 1, "")))
    one_node = workflow(folder / "one.rattish", "Node work:\n  type: bash-command\n  command: echo 0\n")
    single = commands(folder, 1, 1, "echo") | {"Rattish": [RATTISH, "run", one_node]}
    rows.append(row("a one-node run, whole process, s", side_by_side(single, folder, rounds=9)))
    table(["work", *TOOLS], *rows)
