"""Runs a script file with bash."""

from collections.abc import Iterator

from rattish_compiler.contracts.processes import ShellScript
from rattish_compiler.values import Json
from rattish_runtime.job import Job, Preflight
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.commands import check_shell
from rattish_runtime.processes.launcher import launcher_of
from rattish_runtime.processes.scripts import check_script, run_script


def preflight(check: Preflight) -> Iterator[NodeError]:
    yield from check_shell(check)
    yield from check_script(check)


async def run(config: ShellScript, job: Job) -> dict[str, Json]:
    return await run_script([(await launcher_of(job.site)).bash], config, job)
