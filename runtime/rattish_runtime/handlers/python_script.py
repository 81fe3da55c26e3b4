"""Runs a script file with the Python on the PATH."""

import os
import sys
from collections.abc import Iterator

from rattish_compiler.contracts.processes import PythonScript
from rattish_compiler.values import Json
from rattish_runtime.job import Job, Preflight
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.launcher import find_program
from rattish_runtime.processes.scripts import check_script, run_script


def preflight(check: Preflight) -> Iterator[NodeError]:
    return check_script(check)


async def run(config: PythonScript, job: Job) -> dict[str, Json]:
    path = config.env.get("PATH")
    python = os.fsencode(find_program("python", path) or find_program("python3", path) or sys.executable)
    # Python holds back what it prints to a pipe, which would look like idling.
    return await run_script([python, b"-u"] if job.node.idle_timeout else [python], config, job)
