"""Opening a loop's source through the journal, for the first time or again."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import batched
from typing import TYPE_CHECKING, Any, Final

from msgspec import to_builtins

from rattish_compiler.graph import Node
from rattish_runtime.items import Feed, Listing, Row, Stream
from rattish_runtime.journal.codec import decode, printable
from rattish_runtime.journal.entries import Entry, Reading, Shelf, in_chunks
from rattish_runtime.journal.feeds import LiveFeed, StoredFeed, first_entry
from rattish_runtime.journal.source_files import files_named, is_changed_after_work, state_of
from rattish_runtime.sources.feeds import is_stream, numbered
from rattish_runtime.sources.opening import matrix_rows

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

type Opener = Callable[[], Awaitable[Listing | Stream]]

_WITHOUT_CONTENT: Final = ("count", "infinite")
_READ_ONCE: Final = ("directory", "trigger-events")  # the body may have moved the files


async def open_feed(
    journal: Journal, key: str, node: Node, *, cause: int, config: Any, open_source: Opener, batch: int | None
) -> Feed:
    """`cause` is the stamp of what led to the loop, and `config` holds the source's fields."""
    assert node.loop
    kind = node.loop.source
    if kind in _WITHOUT_CONTENT:
        return numbered(await open_source(), batch)
    path = config.path if kind == "tabular" or (kind == "lines" and config.path != "-") else None
    origin = journal.codec.pack(to_builtins(config)).decode() if path or kind in (*_READ_ONCE, "matrix") else ""
    file = state_of(journal.root, path) if path else None
    named_files = []
    if kind == "lines" and config.command:
        origin = printable(config.command.shown(journal.codec.secrets.mask))
        named_files = files_named(journal.root, origin)
    shelf = Shelf(journal, key)
    reading = shelf.reading() if journal.resumed else None
    if reading and reading.since < cause:
        # What led here was repeated, so nothing inside stands.
        journal.forget(key, node)
        reading = None

    if reading is None:
        reading = Reading(journal.stamp, origin, batch, is_implied=kind == "matrix", file=file, named_files=named_files)
        source = await open_source()
        if is_stream(source):
            return _tap(shelf, reading, source)
        if reading.is_implied:
            shelf.set_reading(reading)
            return numbered(source, batch)
        await _spool(shelf, reading, shelf.sealed(source))
        return StoredFeed(shelf, reading)

    if reading.is_implied:
        if (reading.origin, reading.batch) == (origin, batch):
            return numbered(await open_source(), batch)
        axes = decode(reading.origin.encode())["axes"]
        reading.is_implied = False
        await _spool(shelf, reading, matrix_rows(axes))

    from rattish_runtime.journal.rereading import Rereading

    is_stdin = kind == "lines" and config.path == "-" and not shelf.is_empty()
    again = Rereading(journal, shelf, reading, node, batch, is_stdin=is_stdin)
    is_gone = reading.file is not None and file is None
    if ((kind in _READ_ONCE or reading.is_kept or is_gone) and reading.origin == origin) or (is_stdin and os.isatty(0)):
        if is_gone:
            name = journal.codec.secrets.mask(str(path))
            journal.dialogue.tell(f"{name} is no longer there, so {key} goes on with the rows that it had read.")
        return await again.recorded()
    changed = (state for state in named_files if state not in reading.named_files)
    is_edited = reading.origin != origin or is_changed_after_work(shelf, changed)
    reading.origin, reading.file, reading.named_files = origin, file, named_files
    reading.changed_in_run, reading.is_kept = 0, False
    source = await open_source()
    if not is_stream(source):
        return await again.listing(source)
    if config.command:
        return await again.stream(source, "edited command" if is_edited else "unedited command")
    return await again.stream(source, "pipe")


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
    reading.is_whole = True
    shelf.set_reading(reading)
