"""What a path on the command line stands for."""

import os
from collections.abc import Iterable
from pathlib import Path

from rattish_compiler.project import files_under


def workflow_file(path: Path) -> Path:
    """A folder stands for its `workflow.rattish`."""
    return path / "workflow.rattish" if os.path.isdir(path) else path


def workflow_files(paths: Iterable[Path], suffix: str = ".rattish") -> list[Path]:
    """Each file as it is given, and for a folder every file under it with this ending."""
    found: dict[str, Path] = {}
    for path in paths:
        for file in files_under(path, suffix) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.abspath(file), file)
    return list(found.values())


def shown_path(path: Path) -> str:
    """From the current folder, if the path lies under it."""
    absolute, here = Path(os.path.abspath(path)), Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)
