"""`delete-file`."""

import os
from collections.abc import Iterator
from pathlib import Path

from rattish_compiler.contracts.files import DeleteFile
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.moving import is_full_folder, move, refuse_protected, remove
from rattish_runtime.files.writing import kind_of
from rattish_runtime.home import private_folder
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import SLOW, Steps, run_steps

_NAME_KEPT = 200  # bytes, which with the suffix fit the usual limit of 255


async def run(config: DeleteFile, job: Job) -> Json:
    return await run_steps(_delete(config, job.site.root))


def _check(config: DeleteFile, root: Path) -> tuple[Path, str]:
    path = resolve_path(root, config.path)
    kind = kind_of(path)
    if kind == "missing" and not config.missing_ok:
        raise NodeError("filesystem", f"There is nothing at {path}. If that is fine, set `missing-ok: true`.")
    if kind == "directory":
        refuse_protected(path, root)
        if not config.recursive and (not config.use_trash or is_full_folder(path)):
            raise NodeError("filesystem", f"{path} is a folder. To remove it and all in it, set `recursive: true`.")
    return path, "file" if kind == "special" else kind


def _delete(config: DeleteFile, root: Path) -> Steps[Json]:
    path, kind = _check(config, root)
    trash_path = None
    if kind == "missing":
        disposition = "missing"
    elif config.use_trash:
        name = os.fsencode(path.name)[:_NAME_KEPT].decode(errors="ignore")
        trash_path = private_folder("trash") / f"{name}-{os.urandom(16).hex()}"
        yield from move(path, trash_path, overwrite=False)
        disposition = "trashed"
    else:
        if kind == "directory":
            yield SLOW
        remove(path)
        disposition = "deleted"
    return {
        "path": str(path),
        "path_kind": kind,
        "disposition": disposition,
        "trash_path": str(trash_path) if trash_path else None,
    }


def preflight(check: Preflight) -> Iterator[NodeError]:
    def test(**fields: Json) -> None:
        _check(DeleteFile(**fields), check.root)

    return foresee(check, test, path=None, use_trash=True, recursive=False, missing_ok=False)
