"""Numbering and batching: from a source's rows to the items that a loop takes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from typing import TypeIs

from rattish_runtime.items import Feed, Gap, Item, Listing, Row, Stream
from rattish_runtime.outcomes import NodeError


def numbered(source: Listing | Stream, batch: int | None) -> Feed:
    if is_stream(source):
        return BatchedFeed(StreamFeed(source), batch) if batch else StreamFeed(source)
    items = (item_at(index, row) for index, row in enumerate(source))
    if batch:
        batches = (batch_at(index, members) for index, members in enumerate(batched(items, batch, strict=False)))
        return FiniteFeed(batches, -(-len(source) // batch))
    return FiniteFeed(items, len(source))


def is_stream(source: Listing | Stream) -> TypeIs[Stream]:
    return hasattr(source, "take")


def item_at(index: int, row: Row) -> Item:
    """A row's own `index` wins over its position."""
    return Item(index, {"index": index, **row})


def batch_at(index: int, members: Iterable[Item]) -> Item:
    return Item(index, {"index": index, "items": [member.value for member in members]})


class FiniteFeed:
    def __init__(self, items: Iterator[Item], total: int) -> None:
        self.total: int | None = total
        self.stamp = 0
        self._items = items

    def take(self, wake: Callable[[], None]) -> Item | Gap:
        return next(self._items, Gap.END)

    def close(self) -> None:
        self._items = iter(())  # the spool goes with its last reader


class StreamFeed:
    def __init__(self, stream: Stream) -> None:
        self.total: int | None = None
        self.stamp = 0
        self._stream = stream
        self._taken = 0

    def take(self, wake: Callable[[], None]) -> Item | Gap:
        row = self._stream.take(wake)
        if isinstance(row, Gap):
            return row
        self._taken += 1
        return item_at(self._taken - 1, row)

    def close(self) -> None:
        self._stream.close()


class BatchedFeed:
    """A batch waits until it is full or the source ends, so its members never depend on timing."""

    def __init__(self, feed: Feed, size: int) -> None:
        self.total: int | None = None
        self.stamp = 0
        self._feed = feed
        self._size = size
        self._members: list[Item] = []
        self._taken = 0
        self._ending: Gap | NodeError | None = None

    def take(self, wake: Callable[[], None]) -> Item | Gap:
        while self._ending is None and len(self._members) < self._size:
            try:
                member = self._feed.take(wake)
            except NodeError as error:
                self._ending = error  # what arrived before it is still handed on
                break
            if member is Gap.WAIT:
                return member
            if member is Gap.END:
                self._ending = member
            else:
                self._members.append(member)
        if self._members:
            members, self._members = self._members, []
            self._taken += 1
            return batch_at(self._taken - 1, members)
        if isinstance(self._ending, NodeError):
            raise self._ending
        return Gap.END

    def close(self) -> None:
        self._feed.close()
