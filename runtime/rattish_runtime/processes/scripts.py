"""Runs a script file with an interpreter."""

import os
from collections.abc import Iterator
from pathlib import Path

from rattish_compiler.contracts.processes import ScriptFile
from rattish_compiler.shell import variables
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import RESOURCE_MISSING
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.environment import encode_argument, input_of, node_variables
from rattish_runtime.processes.launcher import launcher_of
from rattish_runtime.processes.results import Streams
from rattish_runtime.processes.spawning import Launch


def check_script(check: Preflight) -> Iterator[NodeError]:
    written = check.literal("script-path")
    if check.first and isinstance(written, str) and not resolve_path(check.root, written).is_file():
        yield NodeError("filesystem", f"There is no script `{written}` in {check.root}.", RESOURCE_MISSING)


async def run_script(interpreter: list[bytes], config: ScriptFile, job: Job) -> dict[str, Json]:
    path = resolve_path(job.site.root, config.script_path)
    if not path.is_file():
        raise NodeError("filesystem", f"There is no script at {path}.", script_path=str(path))
    _tell_of_hidden_locals(path, config, job)
    launcher = await launcher_of(job.site)
    arguments = [encode_argument(text, f"Argument {number} in `args`") for number, text in enumerate(config.args, 1)]
    environment = launcher.environment | node_variables(job, config.env, lambda: _read(path))
    launch = Launch(interpreter[0], [*interpreter, os.fsencode(path), *arguments], environment, launcher.folder)
    streams = Streams(job)
    child = await launcher.start(launch, job.activation_id, streams.stdout, streams.stderr, input_of(config))
    return streams.output(await child.wait(), config.output_schema, script_path=str(path))


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")


def _tell_of_hidden_locals(path: Path, config: ScriptFile, job: Job) -> None:
    for local in job.locals:
        is_hidden = local != "stdin" and not variables.is_exported(local)
        if (
            is_hidden
            and variables.variable_name(local) not in config.env
            and variables.find_reading(_read(path), local)
        ):
            job.notice(variables.not_exported(local, f"{path.name} reads it: rename the local, or pass it in `args`."))
