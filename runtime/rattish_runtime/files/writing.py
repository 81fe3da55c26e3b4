"""Writing a file: the rules that `write-file`, `prompt-file` and `write-table` share."""

import codecs
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rattish_compiler.atomic import replacing
from rattish_compiler.text_lines import text_encoding
from rattish_runtime.files.reading import naming
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import SLOW, SMALL_FILE, Steps

# Held from the last look at a destination to the rename, so that two items can't both find it free.
claiming = threading.Lock()


def kind_of(path: Path) -> str:
    """`file`, `directory`, `symlink`, `special` or `missing`. A link isn't followed."""
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return "missing"
    return {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}.get(stat.S_IFMT(mode), "special")


def already_there(path: Path) -> NodeError:
    return NodeError("filesystem", f"{path} exists already. To replace it, set `overwrite: true`.")


def check_folder_of(path: Path, create_dirs: bool) -> None:
    if not create_dirs and not path.parent.is_dir():
        raise NodeError("filesystem", f"There is no folder at {path.parent}. To make it, set `create-dirs: true`.")


def make_folder_of(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError, NotADirectoryError:
        obstacle = next(folder for folder in path.parents if os.path.lexists(folder))
        raise NodeError("filesystem", f"{path} can't be made, as {obstacle} is not a folder.") from None


def check_writable(path: Path, overwrite: bool, create_dirs: bool) -> bool:
    """Fail if a file may not be written at `path`. Returns whether one is there."""
    match kind_of(path):
        case "missing":
            check_folder_of(path, create_dirs)
            return False
        case "symlink":
            raise NodeError("configuration", f"{path} is a link. Name the file that it leads to, {path.resolve()}.")
        case "directory":
            raise NodeError("filesystem", f"{path} is a folder. Name a file in it.")
        case "special":
            raise NodeError("filesystem", f"{path} is a device or a pipe, not a file.")
    if not overwrite:
        raise already_there(path)
    return True


@contextmanager
def drafting(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a file to fill, which then becomes `path`."""
    make_folder_of(path)
    claimed = False
    try:
        with replacing(path) as draft:
            yield draft
            if not overwrite:
                claimed = claiming.acquire()
                if os.path.lexists(path):
                    raise already_there(path)
    except OSError as error:
        # The error names the draft, which means nothing to the user.
        raise NodeError("filesystem", f"{path} can't be written: {error.strerror or error}.") from None
    finally:
        if claimed:
            claiming.release()


def write_text(
    path: Path, text: str, encoding: str, *, overwrite: bool, create_dirs: bool, append: bool = False
) -> Steps[tuple[bool, int]]:
    """Returns whether the file was there before, and the number of bytes written."""
    if len(text) > SMALL_FILE and not append:  # appends stay on the event loop, where they can't interleave
        yield SLOW
    existed = check_writable(path, overwrite or append, create_dirs)
    data = _encode(path, text, encoding, continues=append and existed and path.stat().st_size > 0)
    if append:
        make_folder_of(path)
        with path.open("ab") as file:
            file.write(data)
    else:
        with drafting(path, overwrite) as draft:
            draft.write_bytes(data)
    return existed, len(data)


def _encode(path: Path, text: str, encoding: str, continues: bool) -> bytes:
    with naming(path):
        encoder = codecs.getincrementalencoder(text_encoding(encoding).name)()
    if continues:
        encoder.encode("")  # a byte-order mark belongs at the file's start only
    try:
        return encoder.encode(text, final=True)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise NodeError("filesystem", f"{path} can't be written: {encoding} has no {character!r}.") from None
