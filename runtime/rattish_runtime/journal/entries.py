"""A loop's items as the journal keeps them: entries in source order, a few hundred to a chunk."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Final

import msgspec
from msgspec import Struct

from rattish_runtime.items import Row
from rattish_runtime.journal.codec import decode_as, encode

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

_CHUNK_BYTES: Final = 64 * 1024


class Entry(Struct, array_like=True, gc=False):
    """One item: a row, or a batch of them."""

    index: int
    numbers: list[int]  # of its rows
    rows: list[Row]
    previous: int  # the index of the item before it, or -1
    stamp: int = 0  # of the resume in which it appeared, or came to follow another item
    retired: bool = False  # the source no longer has it. It is kept in case it comes back


class FileState(Struct, array_like=True, frozen=True):
    size: int
    modified: int  # nanoseconds, like `changed`
    changed: int  # also by a rename, or by a copy that keeps `modified`


class Reading(Struct):
    """How a loop's source was last read."""

    since: int  # the latest stamp at the first reading
    origin: str  # the source's fields
    batch: int | None
    is_implied: bool = False  # `origin` gives the rows, so a vast matrix takes no room until it is changed
    total: int = 0  # of the entries in the listing. A stream's later ones are counted when it ends
    is_whole: bool = False  # the source was read to its end
    next_index: int = 0
    next_number: int = 0
    file: FileState | None = None  # of a table, or a file of lines, just before it was read
    named_files: list[FileState] = []  # that a command names, just before it ran
    changed_in_run: int = 0  # when, if the runner found the file changed as it ended
    is_kept: bool = False  # the run itself changed the file, so the recorded rows stand


_decode_entries = msgspec.json.Decoder(list[Entry]).decode


class Shelf:
    """The stored entries of one run of a loop. Their rows are sealed, unless `unsealed` gives them."""

    def __init__(self, journal: Journal, loop: str) -> None:
        self.database = journal.database
        self.codec = journal.codec
        self.sealed = journal.traces.sealed
        self.loop = loop
        self._chunks: int | None = None

    def reading(self) -> Reading | None:
        stored = self.database.value("SELECT reading FROM readings WHERE loop = ?", (self.loop,))
        return decode_as(stored, Reading) if stored else None

    def set_reading(self, reading: Reading) -> None:
        self.database.run("REPLACE INTO readings VALUES (?, ?)", (self.loop, encode(reading)))

    def clear(self) -> None:
        self.database.run("DELETE FROM chunks WHERE loop = ?", (self.loop,))
        self._chunks = 0

    def append(self, chunk: bytes) -> None:
        if self._chunks is None:
            self._chunks = self.database.value("SELECT count(*) FROM chunks WHERE loop = ?", (self.loop,))
        self.database.run("INSERT INTO chunks VALUES (?, ?, ?)", (self.loop, self._chunks, self._squeezed(chunk)))
        self._chunks += 1

    def note_begun(self, index: int) -> None:
        self.database.run("INSERT OR IGNORE INTO items VALUES (?, ?, '', 'pending', NULL)", (self.loop, index))

    def is_empty(self) -> bool:
        return not self.database.value("SELECT 1 FROM chunks WHERE loop = ?", (self.loop,))

    def listing(self, reading: Reading, *, unsealed: bool = False) -> Iterator[Entry]:
        return islice((entry for entry in self.entries(unsealed=unsealed) if not entry.retired), reading.total)

    def entries(self, *, unsealed: bool = False) -> Iterator[Entry]:
        for chunk, entries in self._read():
            if unsealed and self.codec.is_sealed(chunk):
                for entry in entries:
                    entry.rows = self.codec.unseal(entry.rows)
            yield from entries

    def revise(self, change: Callable[[Entry], bool]) -> None:
        """`change` is given each entry, and says whether it has altered it."""
        for number, (_, entries) in enumerate(self._read()):
            if sum(map(change, entries)):
                statement = "UPDATE chunks SET entries = ? WHERE loop = ? AND number = ?"
                self.database.run(statement, (self._squeezed(encode(entries)), self.loop, number))

    def _squeezed(self, chunk: bytes) -> bytes:
        """Every row repeats the names of its fields. References to secrets stay in sight, for a resume to find."""
        if len(chunk) < _CHUNK_BYTES or self.codec.is_sealed(chunk):
            return chunk
        from compression.zstd import compress

        return compress(chunk, 1)

    def _read(self) -> Iterator[tuple[bytes, list[Entry]]]:
        for number in count():
            chunk = self.database.value("SELECT entries FROM chunks WHERE loop = ? AND number = ?", (self.loop, number))
            if chunk is None:
                return
            if not chunk.startswith(b"["):
                from compression.zstd import decompress

                chunk = decompress(chunk)
            try:
                entries = _decode_entries(chunk)
            except msgspec.DecodeError:
                entries = decode_as(chunk, list[Entry])
            yield chunk, entries


def in_chunks(entries: Iterable[Entry]) -> Iterator[bytes]:
    pieces: list[bytes] = []
    size = 0
    for entry in entries:
        pieces.append(piece := encode(entry))
        size += len(piece)
        if size >= _CHUNK_BYTES:
            yield b"[%b]" % b",".join(pieces)
            pieces, size = [], 0
    if pieces:
        yield b"[%b]" % b",".join(pieces)
