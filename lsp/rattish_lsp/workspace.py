"""The files that the server knows. An open buffer stands in for its file, for every analysis that reads it.

Invariant: an analysis is current only while its text, and the stamp of every file that it read, are unchanged.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from rattish_compiler.analysis import TEST_SUFFIX, Analysis, Cache, analyse, decode
from rattish_compiler.project import MOST_BYTES, files_under, read_file
from rattish_grammar.tree import Document

type Stamp = str | tuple[int, ...] | None
"""A buffer's text, what `stat` says of a file, or None if there is neither."""


class Source:
    """One text. `uri` is the client's name for it, and is only ever handed back."""

    def __init__(self, uri: str, path: Path | None, text: str, version: int | None = None) -> None:
        self.uri, self.path, self.text, self.version = uri, path, text, version
        self.cache = Cache()
        self.analysis: Analysis | None = None
        self.stamps: dict[Path, Stamp] = {}

    @property
    def document(self) -> Document:
        """The syntax tree, for when that is all that is needed."""
        if self.analysis and self.analysis.text == self.text:
            return self.analysis.document
        return self.cache.parser.parse(self.text)


class Workspace:
    def __init__(self) -> None:
        self.open: dict[str, Source] = {}
        self._buffers: dict[str, Source] = {}
        self._saved: dict[Path, tuple[Stamp, Source]] = {}

    def add(self, source: Source) -> None:
        self.open[source.uri] = source
        if source.path:
            self._buffers[_identity(source.path)] = source

    def remove(self, uri: str) -> None:
        source = self.open.pop(uri, None)
        self._buffers = {identity: each for identity, each in self._buffers.items() if each is not source}

    def buffer(self, path: Path) -> Source | None:
        return self._buffers.get(_identity(path))

    def read(self, path: Path, most: int) -> bytes:
        source = self.buffer(path)
        return source.text.encode() if source else read_file(path, most)

    def is_current(self, source: Source) -> bool:
        return (
            source.analysis is not None
            and source.analysis.text == source.text
            and all(self._stamp(path) == stamp for path, stamp in source.stamps.items())
        )

    def analyse(self, source: Source) -> Analysis:
        """The current analysis, which is made if there is none."""
        if source.analysis and self.is_current(source):
            return source.analysis

        def read(path: Path, most: int) -> bytes:
            # Stamped first, so that a change during the read shows as a change.
            stamps.setdefault(path, self._stamp(path))
            return self.read(path, most)

        stamps: dict[Path, Stamp] = {}
        source.analysis = analyse(source.text, source.path, read=read, cache=source.cache)
        source.stamps = stamps
        return source.analysis

    def everything(self, folders: Iterable[Path], also: Iterable[Path] = ()) -> list[Source]:
        """The open files, then the other workflows under these folders."""
        saved, self._saved = self._saved, {}
        paths = [*(path for folder in folders for path in files_under(folder)), *also]
        for path in {_identity(path): path for path in reversed(paths) if not self.buffer(path)}.values():
            stamp = self._stamp(path)
            try:
                known = saved.get(path)
                self._saved[path] = known if known and known[0] == stamp else (stamp, _load(path))
            except OSError:
                continue
        return [*self.open.values(), *(source for _, source in self._saved.values())]

    def referring_to(self, path: Path | None, folders: Iterable[Path]) -> list[Source]:
        """The other files that may call or test this one, also by way of a caller."""
        if path is None or "\0" in str(path):
            return []
        # Its neighbours count even where the client has opened no folder.
        sources = self.everything(folders, path.parent.glob("*.rattish"))
        others = [each for each in sources if not each.path or _identity(each.path) != _identity(path)]
        found, waiting = [], [path]
        while waiting:
            used = waiting.pop()
            # A test file needn't name the workflow beside it.
            users = [each for each in others if used.name in each.text or each.path == used.with_suffix(TEST_SUFFIX)]
            others = [each for each in others if each not in users]
            found += users
            waiting += [each.path for each in users if each.path]
        return found

    def _stamp(self, path: Path) -> Stamp:
        if source := self.buffer(path):
            return source.text
        try:
            status = path.stat()
        except OSError, ValueError:
            return None
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _identity(path: Path) -> str:
    """One name for a file, whatever links or letter case lead to it."""
    return str(path) if "\0" in str(path) else os.path.normcase(os.path.realpath(path))


def _load(path: Path) -> Source:
    # Editors count positions in a closed file from after its byte-order mark.
    return Source(path.as_uri(), path, decode(read_file(path, MOST_BYTES))[0].removeprefix("\ufeff"))
