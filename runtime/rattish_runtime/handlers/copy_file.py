"""`copy-file`."""

from collections.abc import Iterator

from rattish_compiler.contracts.files import CopyFile
from rattish_compiler.values import Json
from rattish_runtime.files.moving import foresee_transfer, transfer
from rattish_runtime.job import Job, Preflight
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import run_steps


async def run(config: CopyFile, job: Job) -> Json:
    return await run_steps(transfer(config, job.site.root, moves=False))


def preflight(check: Preflight) -> Iterator[NodeError]:
    return foresee_transfer(check, moves=False)
