"""Opening a loop's source. Those that read anything are imported when they are used."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from rattish_compiler.values import Json
from rattish_runtime.items import Gap, Listing, Row, Stream
from rattish_runtime.job import Job
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.listings import Computed


class Endless:
    def take(self, wake: Callable[[], None]) -> Row | Gap:
        return {}

    def close(self) -> None:
        pass


async def open_source(config: Any, job: Job) -> Listing | Stream:
    """`config` is an instance of the source's contract."""
    assert job.node.loop is not None
    match job.node.loop.source:
        case "count":
            return Computed(_countable(config.count), lambda: ({} for _ in range(config.count)))
        case "infinite":
            return Endless()
        case "list":
            return Computed(len(config.items), lambda: ({"item": member} for member in config.items))
        case "matrix":
            axes = config.axes
            return Computed(_countable(math.prod(map(len, axes.values()))), lambda: matrix_rows(axes))
        case "lines":
            from rattish_runtime.sources.lines import open_lines

            return await open_lines(config, job)
        case "directory":
            from rattish_runtime.sources.directory import open_directory

            return await open_directory(config, job)
        case "tabular":
            from rattish_runtime.sources.tabular import open_tabular

            return await open_tabular(config, job)
        case "trigger-events":
            from rattish_runtime.sources.events import open_events

            return await open_events(config, job)
        case unknown:
            raise NodeError("configuration", f"There is no source of type {unknown!r}.")


def matrix_rows(axes: Mapping[str, Iterable[Json]]) -> Iterator[Row]:
    return (dict(zip(axes, combination, strict=True)) for combination in product(*axes.values()))


def _countable(length: int) -> int:
    if length > sys.maxsize:
        raise NodeError("configuration", f"A loop can count to {sys.maxsize:,}. For more, use an `infinite` source.")
    return length
