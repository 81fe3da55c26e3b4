"""Choosing files by glob. Unlike the usual walkers, this one is sorted, and fails on a folder that it can't read."""

import errno
import glob
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rattish_runtime.outcomes import NodeError


class Selection:
    """Which relative paths a glob takes, less those that `exclude` leaves out, folders with all that is in them."""

    def __init__(self, pattern: str, exclude: tuple[str, ...] = ()) -> None:
        patterns = _alternatives(pattern)
        folders = [parts[:end] for parts in patterns for end in range(1, len(parts) + (parts[-1] == "**"))]
        self._files = _compile(patterns)
        self._folders = _compile(folders)
        # `**` doesn't follow links, which could lead round in a circle.
        self._links = _compile(parts for parts in folders if "**" not in parts)
        self._excluded = _compile(parts for text in exclude for parts in _alternatives(text))

    def takes(self, relative: str) -> bool:
        relative = unicodedata.normalize("NFC", relative)
        return bool(self._files.match(relative)) and not self._excluded.match(relative)

    def enters(self, relative: str, is_link: bool = False) -> bool:
        relative = unicodedata.normalize("NFC", relative)
        if self._excluded.match(relative) or self._excluded.match(relative + "/"):
            return False
        return bool((self._links if is_link else self._folders).match(relative))

    def walk(self, root: str, *, folders: bool = False) -> Iterator[str | None]:
        """The files taken, or the folders, sorted part by part. `None` comes now and then, so a caller can stop."""
        pending = [""]  # a stack, in which a folder that is to be read ends with a slash
        while pending:
            folder = pending.pop()
            if folder and not folder.endswith("/"):
                yield folder
                continue
            found = []
            with os.scandir(os.path.join(root, folder)) as entries:
                for count, entry in enumerate(entries):
                    relative = folder + entry.name
                    if entry.is_symlink() and _leads_nowhere(entry):
                        continue
                    if entry.is_dir():
                        if self.enters(relative, entry.is_symlink()):
                            found.append(relative + "/")
                        if folders and self.takes(relative) and not self._excluded.match(relative + "/"):
                            found.append(relative)
                    elif not folders and self.takes(relative) and entry.is_file():
                        found.append(relative)
                    if not count % 512:
                        yield None
            found.sort(key=lambda relative: relative.removesuffix("/"), reverse=True)
            pending += found


def _leads_nowhere(link: os.DirEntry[str]) -> bool:
    try:
        link.stat()
    except OSError as error:
        return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
    return False


@lru_cache(maxsize=64)
def selection(pattern: str, exclude: tuple[str, ...] = ()) -> Selection:
    return Selection(pattern, exclude)


def _alternatives(pattern: str) -> list[list[str]]:
    """The parts of each pattern that the braces stand for."""
    texts = [pattern]
    if "{" in pattern:
        import bracex

        try:
            texts = bracex.expand(pattern, keep_escapes=True)
        except bracex.ExpansionLimitException:
            raise NodeError("configuration", f"The glob {pattern!r} has over 1,000 alternatives.") from None
    if any(text.startswith("/") or ".." in text.split("/") for text in texts):
        raise NodeError("configuration", f"The glob {pattern!r} leaves its folder. Name that folder in the path.")
    split = (unicodedata.normalize("NFC", text).split("/") for text in texts)
    return [[part for part in parts if part not in ("", ".")] or ["."] for parts in split]


def _compile(patterns: Iterable[list[str]]) -> re.Pattern[str]:
    expressions = {glob.translate("/".join(parts), recursive=True, include_hidden=True) for parts in patterns}
    return re.compile("|".join(sorted(expressions)) or "(?!)")
