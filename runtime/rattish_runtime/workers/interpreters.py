"""Which Python runs a function."""

import os
import sys
from pathlib import Path

from rattish_runtime.files.foresight import RESOURCE_MISSING
from rattish_runtime.job import resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.launcher import find_program


def choose_interpreter(given: str | None, root: Path) -> str:
    """Raises `NodeError` if the one that is given isn't there."""
    if given is None:
        environments = [os.environ.get("VIRTUAL_ENV"), _active_conda(), root / ".venv", root / "venv"]
        interpreters = (Path(folder, "bin", "python") for folder in environments if folder)
        return next((str(path.absolute()) for path in interpreters if path.is_file()), sys.executable)
    if "/" not in given and (found := find_program(given, None)):
        return found
    path = resolve_path(root, given)
    if found := find_program(str(path / "bin" / "python" if path.is_dir() else path), None):
        return found
    message = f"`python: {given}` is not a program on the PATH, an interpreter's path, or a virtual environment."
    raise NodeError("configuration", message, RESOURCE_MISSING)


def _active_conda() -> str | None:
    """Conda activates `base` in every shell, which says nothing about this project."""
    return os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
