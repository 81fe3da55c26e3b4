"""The shapes in which items travel from a source to its loop.

A source gives a `Listing` or a `Stream` of rows. Numbering and batching make that a `Feed`, which the loop pulls from.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from enum import Enum
from typing import Protocol

from msgspec import Struct

from rattish_compiler.values import Json

type Row = dict[str, Json]  # an item's own fields, without the `index` that numbering adds


class Gap(Enum):
    END = "there are no more"
    WAIT = "none has arrived yet"


class Listing(Protocol):
    """A finite source, already validated. It can be read again and again, in flat memory."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Row]: ...


class Stream(Protocol):
    """A source whose rows arrive over time, or never end."""

    def take(self, wake: Callable[[], None]) -> Row | Gap:
        """After `WAIT`, calls `wake` once when it is worth asking again. Raises `NodeError` if the source failed."""

    def close(self) -> None: ...


class Item(Struct, frozen=True, gc=False):
    index: int  # names the item in the journal, so it is the same after a resume
    value: Row  # what the body reads as `node.LOOP.output`


class Feed(Protocol):
    total: int | None
    # The journal's stamp of the latest change to the order or content of the items taken so far, else 0.
    # State flows from item to item, so in a loop with state no older record can be reused from there on.
    stamp: int

    def take(self, wake: Callable[[], None]) -> Item | Gap:
        """As `Stream.take`."""

    def close(self) -> None: ...


async def pulled(feed: Feed, most: float) -> AsyncGenerator[Item]:
    """The first items of a feed, for a preview. It is closed afterwards."""
    arrived = asyncio.Event()
    try:
        while most > 0 and (taken := feed.take(arrived.set)) is not Gap.END:
            if taken is Gap.WAIT:
                await arrived.wait()
                arrived.clear()
            else:
                most -= 1
                yield taken
    finally:
        feed.close()
