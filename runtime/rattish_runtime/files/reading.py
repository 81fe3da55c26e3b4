"""Reading a user's file, with failures that name it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rattish_compiler.text_lines import DataError, LineDecoder, decode_chunks
from rattish_runtime.outcomes import Kind, NodeError

LARGEST_TEXT = 256 * 2**20  # bytes
CHUNK = 64 * 1024


def missing(path: Path, what: str) -> NodeError:
    """The failure for a path at which there is nothing, with a near name if the folder has one."""
    from difflib import get_close_matches

    try:
        near = get_close_matches(path.name, os.listdir(path.parent)[:5000], n=1, cutoff=0.8)
    except OSError:
        near = []
    if near == [path.name]:
        return NodeError("filesystem", f"{path} is a link to a {what} that doesn't exist.")
    return NodeError("filesystem", f"There is no {what} at {path}." + (f" Did you mean {near[0]}?" if near else ""))


def _status(path: Path, what: str) -> os.stat_result:
    try:
        return path.stat()
    except FileNotFoundError, NotADirectoryError:
        raise missing(path, what) from None


def require_file(path: Path) -> int:
    """Fail unless `path` is a regular file or a link to one. Returns its size."""
    status = _status(path, "file")
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
        raise NodeError("filesystem", f"{path} is {kind}, not a file.")
    return status.st_size


def require_folder(path: Path) -> None:
    if not stat.S_ISDIR(_status(path, "folder").st_mode):
        raise NodeError("filesystem", f"{path} is a file, not a folder.")


@contextmanager
def naming(name: str | Path, kind: Kind = "configuration") -> Iterator[None]:
    """Turn a fault in some content into the node's failure."""
    try:
        yield
    except DataError as error:
        raise NodeError(kind, error.describe(str(name))) from None


def read_text(path: Path, encoding: str = "utf-8", errors: str = "strict") -> str:
    """A file's text, with LF line ends. Raises `DataError` if it doesn't decode."""
    if (size := require_file(path)) > LARGEST_TEXT:
        raise NodeError(
            "configuration",
            f"{path} has {size:,} bytes, and at most {LARGEST_TEXT // 2**20} MiB are read as one value. "
            "Loop over its lines, or pass its path to a command.",
        )
    return decode_chunks(_chunks(path), encoding, errors)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(CHUNK):
            yield chunk


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """A file's lines with their ends, in flat memory. Raises `DataError`."""
    decoder = LineDecoder(encoding)
    for chunk in _chunks(path):
        yield from decoder.feed(chunk)
    yield from decoder.feed(b"")


def file_names(path: Path) -> dict[str, str]:
    return {
        "path": str(path),
        "file_name": path.name,
        "file_stem": path.stem,
        "file_extension": path.suffix,
        "directory": str(path.parent),
    }
