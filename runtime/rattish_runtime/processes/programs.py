"""Runs a helper program, such as a desktop notifier, for a node that isn't itself a process."""

import errno
import os
from collections.abc import Mapping, Sequence

from msgspec import Struct

from rattish_runtime.job import Job
from rattish_runtime.processes.capture import Capture
from rattish_runtime.processes.environment import encode_argument
from rattish_runtime.processes.launcher import find_program, launcher_of
from rattish_runtime.processes.results import exit_code
from rattish_runtime.processes.roster import ACTIVATION_VARIABLE
from rattish_runtime.processes.spawning import Launch


class Finished(Struct, frozen=True):
    exit_code: int
    stdout: str
    stderr: str


async def run_program(
    arguments: Sequence[str], job: Job, *, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> Finished:
    """With no shell, in the project's folder, and without the node's locals. Raises `OSError` if it can't start."""
    launcher = await launcher_of(job.site)
    program = arguments[0]
    if not (executable := program if "/" in program else find_program(program, env.get("PATH"))):
        raise FileNotFoundError(errno.ENOENT, "No such program on the PATH", program)
    added = {**env, ACTIVATION_VARIABLE: job.activation_id}
    launch = Launch(
        os.fsencode(executable),
        [encode_argument(text, f"An argument of {program}") for text in arguments],
        launcher.environment | {name: encode_argument(f"{name}={text}", f"`{name}`") for name, text in added.items()},
        launcher.folder,
    )
    stdout, stderr = Capture("stdout", None), Capture("stderr", None)
    child = await launcher.start(launch, job.activation_id, stdout, stderr, stdin)
    return Finished(exit_code(await child.wait()), stdout.text, stderr.text)
