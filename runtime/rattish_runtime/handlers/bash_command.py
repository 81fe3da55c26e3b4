"""Runs a shell command."""

from collections.abc import Iterator

from rattish_compiler.contracts.processes import BashCommand
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import RESOURCE_MISSING
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.commands import check_lengths, check_shell, start_command
from rattish_runtime.processes.environment import input_of
from rattish_runtime.processes.results import Streams


def preflight(check: Preflight) -> Iterator[NodeError]:
    yield from check_shell(check)
    written = check.literal("working-dir")
    # `creates` makes the folders of its path, and this may be one of them.
    is_certain = check.first and not check.node.creates
    if is_certain and isinstance(written, str) and not resolve_path(check.root, written).is_dir():
        yield NodeError("filesystem", f"There is no folder `{written}` in {check.root} to work in.", RESOURCE_MISSING)


async def run(config: BashCommand, job: Job) -> dict[str, Json]:
    folder = None if config.working_dir is None else str(resolve_path(job.site.root, config.working_dir))
    streams = Streams(job)
    child = await start_command(
        config.command,
        job,
        streams.stdout,
        streams.stderr,
        stdin=input_of(config),
        env=config.env,
        folder=folder,
        is_alone=job.is_alone,
    )
    status = await child.wait()
    check_lengths(config.command, streams.stderr.text)
    return streams.output(status, config.output_schema)
