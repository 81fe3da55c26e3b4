"""Reading a source again on a resume, and laying its items out anew."""

import asyncio
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import batched, chain, zip_longest
from typing import TYPE_CHECKING, Final, Literal

from rattish_compiler.graph import Node
from rattish_runtime.items import Feed, Gap, Listing, Row, Stream
from rattish_runtime.journal.codec import encode
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.entries import Entry, Reading, Shelf, in_chunks
from rattish_runtime.journal.feeds import LiveFeed, StoredFeed, StreamedFeed
from rattish_runtime.journal.matching import Matcher
from rattish_runtime.journal.mending import Mending, SourceKind
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.steps import Steps, take_turns

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

_ROWS_PER_TURN: Final = 256  # between chances for other work, and for Ctrl-C
# Seconds that a stream has to give its next known row.
_AFTER_KNOWN_ROW: Final = 30.0
_AFTER_NEW_ROW: Final = 3.0


class Rereading:
    has_changed = False  # whether the loop has other items now, or the same in another order

    def __init__(
        self, journal: Journal, shelf: Shelf, reading: Reading, node: Node, batch: int | None, *, is_stdin: bool
    ) -> None:
        self._is_stdin = is_stdin
        self._journal = journal
        self._shelf = shelf
        self._reading = reading
        self._rebatched = reading.batch != batch
        self._batch = batch
        self._mending = Mending(journal, shelf, node)

    async def recorded(self) -> Feed:
        """The rows as they were, without a look at the source."""
        if not self._reading.is_whole:
            raise Refusal(
                f"`{self._shelf.loop}` reads standard input, and the run stopped before its end. "
                f"Pipe the lines in again: ... | rattish resume {self._journal.run_id}"
            )
        if self._rebatched:
            await take_turns(self._compare(self._stored_rows))
        return (StreamedFeed if self._is_stdin else StoredFeed)(self._shelf, self._reading)

    async def listing(self, source: Listing) -> Feed:
        if self._is_stdin and not len(source):
            return await self.recorded()
        await take_turns(self.compare(source))
        return StoredFeed(self._shelf, self._reading)

    def _stored_rows(self) -> Iterable[Row]:
        return chain.from_iterable(entry.rows for entry in self._shelf.listing(self._reading))

    def compare(self, source: Listing) -> Steps[None]:
        """Put a finite source's rows on the shelf, matched with those that are there."""
        return self._compare(lambda: self._shelf.sealed(source))

    def _compare(self, rows: Callable[[], Iterable[Row]]) -> Steps[None]:
        reading = self._reading
        if reading.is_whole and not self._rebatched and (yield from _are_equal(self._stored_rows(), rows())):
            self._shelf.set_reading(reading)
            return

        with ExitStack() as exits:
            matcher = yield from self._matcher_with(exits, rows)
            yield from self._store(matcher, "listing", ended=True)

    def foresee(self, source: Listing) -> Steps[Literal["nothing", "more work", "lost work"]]:
        """What `compare` would come to. The journal stays as it is."""
        if (yield from _are_equal(self._stored_rows(), self._shelf.sealed(source))):
            return "nothing"
        with ExitStack() as exits:
            matcher = yield from self._matcher_with(exits, lambda: self._shelf.sealed(source))
            return "lost work" if (yield from self._mending.loses_work(matcher)) else "more work"

    def _matcher_with(self, exits: ExitStack, rows: Callable[[], Iterable[Row]]) -> Steps[Matcher]:
        ignored = self._mending.ignored_columns(next(iter(self._stored_rows()), {}), next(iter(rows()), {}))
        matcher = yield from self._matcher(exits, ignored, streamed=False)
        for some in batched(rows(), _ROWS_PER_TURN, strict=False):
            matcher.add_new(some)
            yield None
        return matcher

    async def stream(self, source: Stream, kind: SourceKind) -> Feed:
        with ExitStack() as exits:
            exits.callback(source.close)
            matcher = await take_turns(self._matcher(exits, set(), streamed=True))
            try:
                ended = await self._read_ahead(source, matcher)
            except NodeError as error:
                # Rows that never came aren't gone, and the batches that lack them mustn't be broken up.
                if self._batch:
                    raise
                await take_turns(self._store(matcher, kind, ended=False))
                return StreamedFeed(self._shelf, self._reading, error)
            if ended and self._is_stdin and not matcher.has_new():
                return await self.recorded()
            stamp = await take_turns(self._store(matcher, kind, ended=ended))
            if ended:
                return StreamedFeed(self._shelf, self._reading)
            matcher.expect_latecomers()
            exits.pop_all()
        return LiveFeed(self._shelf, self._reading, source, matcher, stamp)

    def _matcher(self, exits: ExitStack, ignored: set[str], *, streamed: bool) -> Steps[Matcher]:
        self._reading.batch = self._batch
        matcher = Matcher(Database.scratch(self._journal.folder), self._reading, self._journal.header.mark, ignored)
        exits.callback(matcher.close)
        for some in batched(self._shelf.entries(), _ROWS_PER_TURN, strict=False):
            matcher.add_old(some)
            yield None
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
            if matcher.see(*self._shelf.sealed([row])):
                deadline = clock() + _AFTER_KNOWN_ROW
            else:
                deadline = min(deadline, clock() + _AFTER_NEW_ROW)
            if matcher.unseen % _ROWS_PER_TURN == 0:
                await asyncio.sleep(0)
        return False

    def _store(self, matcher: Matcher, kind: SourceKind, *, ended: bool) -> Steps[int]:
        """Settle what has changed, and replace the shelf's entries. Gives the stamp of the changes."""
        journal, shelf, reading = self._journal, self._shelf, self._reading
        gone = yield from self._mending.settle(matcher, kind, batch=self._batch, rebatched=self._rebatched, ended=ended)
        reading.total, reading.is_whole = 0, ended
        self.has_changed = bool(gone)
        stamp = journal.new_stamp()

        def counted() -> Iterator[Entry]:
            for entry in matcher.layout(stamp):
                reading.total += 1
                self.has_changed |= entry.stamp == stamp
                yield entry

        # Laid out aside, since the journal's transaction can't stay open while others take their turns.
        for chunk in in_chunks(chain(counted(), matcher.leftovers())):
            matcher.put_aside(chunk)
            yield None
        with journal.database.transaction():
            shelf.clear()
            for chunk in matcher.chunks_aside():
                shelf.append(chunk)
            shelf.set_reading(reading)
            self._mending.retire(gone)
        return stamp


def _are_equal(old: Iterable[Row], new: Iterable[Row]) -> Steps[bool]:
    """Compared as JSON, in which `1` isn't `true`."""
    for before, after in zip_longest(*(batched(rows, _ROWS_PER_TURN, strict=False) for rows in (old, new))):
        if encode(before) != encode(after):
            return False
        yield None
    return True
