import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Final, Literal

from rattish_compiler.contracts.network import OpenResource, OpenResourceOutput
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.reading import require_file, require_folder
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.network.desktop import OPENER, launch
from rattish_runtime.outcomes import NodeError

type Kind = Literal["file", "folder", "url", "app"]

_WEB: Final = re.compile(r"https?://|mailto:", re.IGNORECASE)
_CONTROL: Final = re.compile(r"[\0-\x1f\x7f]")


def preflight(check: Preflight) -> Iterator[NodeError]:
    def test(target: str, resource_type: Kind | Literal["auto"]) -> None:
        _resolve(check.root, target, resource_type)

    return foresee(check, test, target=None, resource_type="auto")


async def run(config: OpenResource, job: Job) -> OpenResourceOutput:
    target, kind = _resolve(job.site.root, config.target, config.resource_type)
    command = [target, *config.args] if kind == "app" else [OPENER, target]
    status, said = await launch(job, command)
    if status:
        raise NodeError("command", said or f"{command[0]} ended with status {status}.", exit_code=status)
    return {"target": target, "resource_type": kind}


def _resolve(root: Path, target: str, kind: Kind | Literal["auto"]) -> tuple[str, Kind]:
    target = target.strip()
    if not target or _CONTROL.search(target):
        raise NodeError("configuration", f"The target {target!r} is blank or holds a control character.")
    if kind == "app":
        program = str(resolve_path(root, target)) if "/" in target else target
        if not shutil.which(program):
            raise NodeError("filesystem", f"The program {program} isn't installed, or can't be run.")
        return program, kind

    if kind == "url" or (kind == "auto" and ("://" in target or _WEB.match(target))):
        if not _WEB.match(target):
            raise NodeError("configuration", f"{target} isn't opened: only http, https and mailto addresses are.")
        kind = "url"
    else:
        # Being absolute, it can't be taken for an option.
        path = resolve_path(root, target)
        if kind == "auto":
            kind = "folder" if path.is_dir() else "file"
        (require_folder if kind == "folder" else require_file)(path)
        target = str(path)
    if not shutil.which(OPENER):
        raise NodeError("configuration", f"Opening {target} needs {OPENER}. Install it (xdg-utils).")
    return target, kind
