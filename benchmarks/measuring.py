"""Timing whole processes, side by side."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from textwrap import dedent
from typing import NamedTuple

BIN = Path(sys.executable).parent
RATTISH = str(BIN / "rattish")

type Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@contextmanager
def workshop() -> Iterator[Path]:
    """An empty folder to work in, with its own journals, and with the peers' telemetry off."""
    with TemporaryDirectory() as folder:
        os.environ |= {"RATTISH_HOME": f"{folder}/.home", "LANGSMITH_TRACING": "false", "PARALLEL_HOME": folder}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yield Path(folder)


def workflow(path: Path, nodes: str) -> Path:
    path.write_text(f"Rattish: 1\n\nWorkflow:\n  name: Benchmark\n\n{dedent(nodes)}")
    return path


def measure(command: Command, folder: Path) -> Cost:
    with (folder / "errors").open("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def side_by_side[K](commands: Mapping[K, Command], folder: Path, rounds: int = 5) -> dict[K, float]:
    """The median seconds of each. They take turns, so that a busy moment is shared out."""
    times: dict[K, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            times[name].append(measure(command, folder).seconds)
    return {name: median(each) for name, each in times.items()}


def table(*rows: Sequence[object]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
