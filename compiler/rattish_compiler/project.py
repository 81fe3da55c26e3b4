"""The files around a workflow. The compiler reads nothing but through the reader that it is handed."""

import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path

from rattish_grammar.limits import MAX_SOURCE_CHARACTERS

type Reader = Callable[[Path, int], bytes]
"""Gives a file's bytes, and may stop after the given number of them. Raises `OSError`."""

# One more than the longest source can take, so that a longer file is never mistaken for a whole one.
MOST_BYTES = 4 * MAX_SOURCE_CHARACTERS + 4
_SKIPPED = frozenset({"node_modules", "__pycache__", "site-packages"})


def read_file(path: Path, most: int) -> bytes:
    """The reader for files on disk. It refuses a pipe or a device, whose content belongs to the run."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    with path.open("rb") as file:
        return file.read(min(most, os.fstat(file.fileno()).st_size))


def files_under(folder: Path, suffix: str = ".rattish") -> list[Path]:
    """Every file with this ending, outside hidden folders and installed packages."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED]
        files += [Path(parent, name) for name in names if name.lower().endswith(suffix) and not name.startswith(".")]
    return sorted(files)


class Project:
    """The folder of the top workflow, where all relative paths start."""

    def __init__(self, folder: Path, read: Reader) -> None:
        self.folder = folder
        self._read = read
        self._contents: dict[tuple[Path, int], bytes | OSError] = {}

    @property
    def dependencies(self) -> frozenset[Path]:
        """Every file that was asked for, whether or not it was there."""
        return frozenset(path for path, _ in self._contents)

    def locate(self, written: str) -> Path:
        return Path(os.path.normpath(self.folder / os.path.expanduser(written)))

    def read(self, path: Path, most: int = MOST_BYTES) -> bytes:
        if (path, most) not in self._contents:
            try:
                self._contents[path, most] = self._read(path, most)
            except OSError as error:
                self._contents[path, most] = error
            except ValueError:
                self._contents[path, most] = OSError(errno.EINVAL, "No file can have this name")
        content = self._contents[path, most]
        if isinstance(content, OSError):
            raise content
        return content

    def schema_text(self, written: str) -> str:
        """A schema file, which must lie inside the project."""
        from rattish_compiler.schemas import OutsideProject

        path = self.locate(written)
        if "\0" not in written and not path.resolve().is_relative_to(self.folder.resolve()):
            raise OutsideProject(written)
        content = self.read(path)
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise OSError(errno.EILSEQ, "It is not UTF-8 text") from None
