"""The feeds of a journalled loop. Each item is stored before any of its work is recorded."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rattish_runtime.items import Gap, Item, Row, Stream
from rattish_runtime.journal.entries import Entry, Reading, Shelf, in_chunks
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.feeds import batch_at, item_at, numbered

if TYPE_CHECKING:
    from rattish_runtime.journal.matching import Matcher


def _item(entry: Entry, batch: int | None) -> Item:
    if batch:
        return batch_at(entry.index, map(item_at, entry.numbers, entry.rows, strict=True))
    return item_at(entry.index, entry.rows[0])


class StoredFeed:
    """The listing on a shelf. If its source broke off there, `error` follows it."""

    def __init__(self, shelf: Shelf, reading: Reading, error: NodeError | None = None) -> None:
        self.total: int | None = reading.total
        self.stamp = 0
        self._shelf = shelf
        self._batch = reading.batch
        self._entries: Iterator[Entry] = shelf.listing(reading, unsealed=True)
        self._error = error

    def take(self, wake: Callable[[], None]) -> Item | Gap:
        entry = next(self._entries, None)
        if entry is not None:
            return self._hand_out(entry)
        if self._error:
            raise self._error
        return Gap.END

    def _hand_out(self, entry: Entry) -> Item:
        if entry.stamp > self.stamp:
            self.stamp = entry.stamp
        return _item(entry, self._batch)

    def close(self) -> None:
        self._entries = iter(())


class StreamedFeed(StoredFeed):
    """A stream's lines. The first step of an item may take its line away, so a later resume must know it was begun.

    At the first reading that needs no note, as a line is stored only when it is taken.
    """

    def _hand_out(self, entry: Entry) -> Item:
        if entry.stamp:
            self._shelf.note_begun(entry.index)
        return super()._hand_out(entry)


class _Tap:
    """A stream that keeps the rows which have passed, and leaves out those that have their place already."""

    def __init__(self, stream: Stream, is_placed: Callable[[Row], bool] | None) -> None:
        self._is_placed = is_placed
        self.rows: list[Row] = []
        self._take = stream.take
        self.close = stream.close

    def take(self, wake: Callable[[], None]) -> Row | Gap:
        row = self._take(wake)
        while self._is_placed and not isinstance(row, Gap) and self._is_placed(row):
            row = self._take(wake)
        if not isinstance(row, Gap):
            self.rows.append(row)
        return row


class LiveFeed(StreamedFeed):
    """What a resume read ahead, if anything, and then the rest of a stream, stored as it is taken."""

    def __init__(
        self, shelf: Shelf, reading: Reading, stream: Stream, matcher: Matcher | None = None, stamp: int = 0
    ) -> None:
        super().__init__(shelf, reading)
        self.total = None
        self._reading = reading
        self._tap = _Tap(stream, (lambda row: matcher.was_retained(*shelf.sealed([row]))) if matcher else None)
        self._rest = numbered(self._tap, reading.batch)
        self._matcher = matcher
        self._new_stamp = stamp

    def take(self, wake: Callable[[], None]) -> Item | Gap:
        item = super().take(wake)
        if item is not Gap.END:
            return item
        item = self._rest.take(wake)
        if item is Gap.END:
            self._reading.is_whole = True
            self._shelf.set_reading(self._reading)
        if isinstance(item, Gap):
            return item
        rows, self._tap.rows = self._tap.rows, []
        sealed = list(self._shelf.sealed(rows))
        if self._matcher:
            entry = self._matcher.late_entry(sealed, self._new_stamp)
        else:
            entry = first_entry(item.index, sealed, self._batch)
        for chunk in in_chunks([entry]):
            self._shelf.append(chunk)
        self._reading.total += 1
        entry.rows = rows
        return self._hand_out(entry)

    def close(self) -> None:
        super().close()
        self._rest.close()
        if self._matcher:
            self._matcher.close()


def first_entry(index: int, rows: list[Row], batch: int | None) -> Entry:
    """At the first reading, items and rows are numbered by their positions."""
    first = index * (batch or 1)
    return Entry(index, [*range(first, first + len(rows))] if batch else [index], rows, index - 1)
