"""`folder`."""

from collections.abc import Iterator

from rattish_compiler.contracts.files import Folder
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee_path
from rattish_runtime.files.reading import require_folder
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError


async def run(config: Folder, job: Job) -> Json:
    path = resolve_path(job.site.root, config.path)
    require_folder(path)
    return {
        "path": str(path),
        "folder_path": str(path),
        "directory": str(path),
        "folder_name": path.name,
        "parent_path": str(path.parent),
    }


def preflight(check: Preflight) -> Iterator[NodeError]:
    return foresee_path(check, "path", require_folder)
