"""The `directory` source."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from rattish_compiler.contracts.sources import DirectorySource
from rattish_compiler.values import Json
from rattish_runtime.files.globs import selection
from rattish_runtime.files.reading import naming, read_text, require_folder
from rattish_runtime.items import Listing, Row
from rattish_runtime.job import Job, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.listings import Computed, Spool
from rattish_runtime.steps import run_steps


async def open_directory(config: DirectorySource, job: Job) -> Listing:
    folder = resolve_path(job.site.root, config.path)
    require_folder(folder)
    prefix = os.path.join(folder, "")
    files = await run_steps(Spool(job.site.folder).fill(_scan(prefix, config)))
    if not files:
        but = " and isn't excluded" if config.exclude else ""
        job.notice(f"No {'folder' if config.gives_folders else 'file'} in {config.path} matches {config.glob}{but}.")
    return Computed(len(files), lambda: (file_row(prefix, *file) for file in files))


def _scan(prefix: str, config: DirectorySource) -> Iterator[Json]:
    for relative in selection(config.glob, tuple(config.exclude)).walk(prefix, folders=config.gives_folders):
        if relative is None:
            yield None
            continue
        path = prefix + relative
        try:
            path.encode()
            size = size_of(path)
        except FileNotFoundError:
            continue  # gone since its folder was read
        except UnicodeEncodeError:
            shown = os.fsencode(path).decode(errors="backslashreplace")
            raise NodeError(
                "filesystem", f"The path {shown} isn't text in this locale. Rename it, or `exclude` it."
            ) from None
        if config.include_content:
            with naming(path):
                yield relative, size, read_text(Path(path))
        else:
            yield relative, size


def size_of(path: str) -> int:
    """0 for a folder, whose own size says nothing of what is in it."""
    status = os.stat(path)
    return 0 if stat.S_ISDIR(status.st_mode) else status.st_size


def file_row(prefix: str, relative: str, size: int, content: str | None = None) -> Row:
    path = prefix + relative
    directory, _, name = path.rpartition("/")
    stem, extension = os.path.splitext(name)
    row: Row = {
        "path": path,
        "name": name,
        "directory": directory or "/",
        "relative_path": relative,
        "stem": stem,
        "extension": extension,
        "size": size,
    }
    if content is not None:
        row["file_content"] = content
    return row
