"""The files that hold nodes' code. A change to one is an edit of its node."""

from hashlib import sha256
from pathlib import Path
from typing import Final

from rattish_runtime.job import resolve_path
from rattish_runtime.outcomes import NodeError

SCRIPT_FIELDS: Final = {"shell-script": "script_path", "python-script": "script_path", "python-function": "function"}


def script_file(node_type: str, written: str, root: Path) -> Path | None:
    """None for a module that is installed, rather than part of the project."""
    if node_type != "python-function":
        names = [written]
    elif (module := written.rpartition(":")[0]).endswith(".py"):
        names = [module]
    else:
        names = [f"{module.replace('.', '/')}{ending}" for ending in (".py", "/__init__.py")]
    try:
        return next((file for name in names if (file := resolve_path(root, name)).is_file()), None)
    except NodeError, OSError:
        return None


def digest_of(file: Path) -> str:
    """Empty if it can't be read. Line ends don't count, as an editor or git may change them unasked."""
    try:
        return sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return ""
