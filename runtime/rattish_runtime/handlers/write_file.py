"""`write-file`."""

from collections.abc import Iterator

from rattish_compiler.contracts.files import WriteFile
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.writing import check_writable, write_text
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import run_steps


async def run(config: WriteFile, job: Job) -> Json:
    path = resolve_path(job.site.root, config.path)
    text = config.content if config.stdin is None else config.stdin
    existed, size = await run_steps(
        write_text(
            path,
            text,
            config.encoding,
            overwrite=config.overwrite,
            create_dirs=config.create_dirs,
            append=config.append,
        )
    )
    action = "created" if not existed else "appended" if config.append else "replaced"
    return {"path": str(path), "action": action, "bytes_written": size, "characters_written": len(text)}


def preflight(check: Preflight) -> Iterator[NodeError]:
    def test(path: str, overwrite: bool, append: bool, create_dirs: bool) -> None:
        check_writable(resolve_path(check.root, path), overwrite or append, create_dirs)

    return foresee(check, test, path=None, overwrite=True, append=False, create_dirs=True)
