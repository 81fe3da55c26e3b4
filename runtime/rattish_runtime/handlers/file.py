"""`file`."""

from collections.abc import Iterator

from rattish_compiler.contracts.files import File
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee_path
from rattish_runtime.files.reading import file_names, require_file
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError


async def run(config: File, job: Job) -> Json:
    path = resolve_path(job.site.root, config.path)
    require_file(path)
    return {**file_names(path), "file_path": str(path), "parent_path": str(path.parent)}


def preflight(check: Preflight) -> Iterator[NodeError]:
    return foresee_path(check, "path", require_file)
