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


def unreadable(file: Path, error: OSError) -> str:
    """Why a workflow can't be read. If it isn't there, the message names those that are."""
    message = f"Can't read {shown_path(file)}: {error.strerror}."
    if not isinstance(error, FileNotFoundError):
        return message
    from difflib import get_close_matches

    from rattish_compiler.analysis import is_test_file

    names = [each.name for each in file.parent.glob("*.rattish") if each != file and not is_test_file(each)]
    near = [shown_path(file.with_name(name)) for name in get_close_matches(file.name, names, cutoff=0)]
    return f"{message} Did you mean {' or '.join(near)}?" if near else f"{message} `rattish init` starts a workflow."


def shown_path(path: Path) -> str:
    """From the current folder, if the path lies under it."""
    absolute, here = Path(os.path.abspath(path)), Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)
