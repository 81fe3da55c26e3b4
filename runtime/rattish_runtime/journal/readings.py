"""Opening a loop's source through the journal, for the first time or again."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import batched, chain, islice, product, zip_longest
from typing import TYPE_CHECKING, Any, Final

from msgspec import to_builtins

from rattish_compiler.graph import Node
from rattish_runtime.items import Feed, Gap, Listing, Row, Stream
from rattish_runtime.journal.codec import decode, encode
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.entries import Entry, Reading, Shelf, in_chunks
from rattish_runtime.journal.feeds import LiveFeed, StoredFeed, first_entry
from rattish_runtime.journal.matching import Matcher
from rattish_runtime.journal.mending import Mending
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.feeds import is_stream, numbered

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

type Opener = Callable[[], Awaitable[Listing | Stream]]

_WITHOUT_CONTENT: Final = ("count", "infinite")
_READ_ONCE: Final = ("directory", "trigger-events")  # the body may have moved the files
_ROWS_PER_TURN: Final = 256  # between chances for other work, and for Ctrl-C
# Seconds that a stream has to give its next known row.
_AFTER_KNOWN_ROW: Final = 30.0
_AFTER_NEW_ROW: Final = 3.0


async def open_feed(
    journal: Journal, key: str, node: Node, *, cause: int, config: Any, open_source: Opener, batch: int | None
) -> Feed:
    """`cause` is the stamp of what led to the loop, and `config` holds the source's fields."""
    assert node.loop
    kind = node.loop.source
    if kind in _WITHOUT_CONTENT:
        return numbered(await open_source(), batch)
    origin = journal.codec.pack(to_builtins(config)).decode() if kind in (*_READ_ONCE, "matrix") else ""
    shelf = Shelf(journal.database, journal.codec, key)
    reading = shelf.reading() if journal.resumed else None
    if reading and reading.since < cause:
        # What led here was repeated, so nothing inside stands.
        journal.forget(key, node)
        reading = None

    if reading is None:
        reading = Reading(journal.stamp, origin, batch, is_implied=kind == "matrix")
        source = await open_source()
        if is_stream(source):
            return _tap(shelf, reading, source)
        if reading.is_implied:
            shelf.set_reading(reading)
            return numbered(source, batch)
        await _spool(shelf, reading, _sealed(shelf, source))
        return StoredFeed(shelf, reading)

    is_as_before = (reading.origin, reading.batch) == (origin, batch)
    if reading.is_implied:
        if is_as_before:
            return numbered(await open_source(), batch)
        axes = decode(reading.origin.encode())["axes"]
        reading.is_implied = False
        await _spool(shelf, reading, (dict(zip(axes, cells, strict=True)) for cells in product(*axes.values())))
    again = _Rereading(journal, shelf, reading, node, batch)
    if kind in _READ_ONCE and reading.origin == origin:
        return StoredFeed(shelf, reading) if is_as_before else await again.listing(_StoredRows(shelf, reading))
    reading.origin = origin
    source = await open_source()
    return await (again.stream(source) if is_stream(source) else again.listing(source))


def _tap(shelf: Shelf, reading: Reading, stream: Stream) -> Feed:
    with ExitStack() as on_error:
        on_error.callback(stream.close)
        shelf.clear()
        shelf.set_reading(reading)
        on_error.pop_all()
    return LiveFeed(shelf, reading, stream)


async def _spool(shelf: Shelf, reading: Reading, rows: Iterable[Row]) -> None:
    def entries() -> Iterator[Entry]:
        for index, group in enumerate(batched(rows, reading.batch or 1, strict=False)):
            reading.total = index + 1
            yield first_entry(index, list(group), reading.batch)

    shelf.clear()
    for number, chunk in enumerate(in_chunks(entries())):
        shelf.append(chunk)
        if number:
            await asyncio.sleep(0)
    # Written last, so that a listing which was cut off is never taken for whole.
    shelf.set_reading(reading)


def _sealed(shelf: Shelf, rows: Iterable[Row]) -> Iterable[Row]:
    return map(shelf.codec.seal, rows) if shelf.codec.secrets else rows


class _StoredRows:
    """The rows of the current listing, still sealed."""

    def __init__(self, shelf: Shelf, reading: Reading) -> None:
        self._shelf = shelf
        self._total = reading.total

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(entry.rows for entry in islice(self._shelf.entries(), self._total))


class _Rereading:
    def __init__(self, journal: Journal, shelf: Shelf, reading: Reading, node: Node, batch: int | None) -> None:
        self._journal = journal
        self._shelf = shelf
        self._reading = reading
        self._rebatched = reading.batch != batch
        self._batch = batch
        self._mending = Mending(journal, shelf.loop, node)

    async def listing(self, source: Listing | _StoredRows) -> Feed:
        shelf, reading = self._shelf, self._reading
        stored = _StoredRows(shelf, reading)

        def rows() -> Iterable[Row]:
            return source if isinstance(source, _StoredRows) else _sealed(shelf, source)

        if reading.total and not self._rebatched and await _are_equal(stored, rows()):
            shelf.set_reading(reading)
            return StoredFeed(shelf, reading)

        ignored = self._mending.ignored_columns(next(iter(stored), {}), next(iter(rows()), {}))
        with ExitStack() as exits:
            matcher = await self._matcher(exits, ignored, streamed=False)
            for some in batched(rows(), _ROWS_PER_TURN, strict=False):
                matcher.add_new(some)
                await asyncio.sleep(0)
            self._store(matcher, ended=True)
        return StoredFeed(shelf, reading)

    async def stream(self, source: Stream) -> Feed:
        with ExitStack() as exits:
            exits.callback(source.close)
            matcher = await self._matcher(exits, set(), streamed=True)
            try:
                ended = await self._read_ahead(source, matcher)
            except NodeError as error:
                # Rows that never came aren't gone, and the batches that lack them mustn't be broken up.
                if self._batch:
                    raise
                self._store(matcher, ended=False)
                return StoredFeed(self._shelf, self._reading, error)
            stamp = self._store(matcher, ended=ended)
            if ended:
                return StoredFeed(self._shelf, self._reading)
            matcher.expect_latecomers()
            exits.pop_all()
        return LiveFeed(self._shelf, self._reading, source, matcher, stamp)

    async def _matcher(self, exits: ExitStack, ignored: set[str], *, streamed: bool) -> Matcher:
        self._reading.batch = self._batch
        matcher = Matcher(Database.scratch(self._journal.folder), self._reading, ignored)
        exits.callback(matcher.close)
        for some in batched(self._shelf.entries(), _ROWS_PER_TURN, strict=False):
            matcher.add_old(some)
            await asyncio.sleep(0)
        matcher.end_old(streamed=streamed)
        return matcher

    async def _read_ahead(self, source: Stream, matcher: Matcher) -> bool:
        """Read as far as last time, to learn which rows have changed. True if the stream ended.

        One that has gone on to other rows is given a moment to come back to the known ones.
        """
        clock = asyncio.get_running_loop().time
        arrived = asyncio.Event()
        deadline = math.inf
        while matcher.unseen and clock() < deadline:
            row = source.take(arrived.set)
            if row is Gap.END:
                return True
            if row is Gap.WAIT:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline if deadline < math.inf else None):
                        await arrived.wait()
                arrived.clear()
                continue
            if matcher.see(self._shelf.codec.seal(row)):
                deadline = clock() + _AFTER_KNOWN_ROW
            else:
                deadline = min(deadline, clock() + _AFTER_NEW_ROW)
            if matcher.unseen % _ROWS_PER_TURN == 0:
                await asyncio.sleep(0)
        return False

    def _store(self, matcher: Matcher, *, ended: bool) -> int:
        """Settle what has changed, and replace the shelf's entries. Gives the stamp of the changes."""
        journal, shelf, reading = self._journal, self._shelf, self._reading
        gone = self._mending.settle(matcher, batch=self._batch, rebatched=self._rebatched, ended=ended)
        reading.total = 0

        def counted(stamp: int) -> Iterator[Entry]:
            for entry in matcher.layout(stamp):
                reading.total += 1
                yield entry

        with journal.database.transaction():
            stamp = journal.new_stamp()
            shelf.clear()
            for chunk in in_chunks(chain(counted(stamp), matcher.leftovers())):
                shelf.append(chunk)
            shelf.set_reading(reading)
            self._mending.retire(gone)
        return stamp


async def _are_equal(old: Iterable[Row], new: Iterable[Row]) -> bool:
    """Compared as JSON, in which `1` isn't `true`."""
    for before, after in zip_longest(*(batched(rows, _ROWS_PER_TURN, strict=False) for rows in (old, new))):
        if encode(before) != encode(after):
            return False
        await asyncio.sleep(0)
    return True
