"""When each node was at work, in a fixed number of columns, so that its size doesn't grow with the run."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Final

from msgspec import Struct, field

from rattish_runtime.journal.view import NodeCounts, RunView

COLUMNS: Final = 400


class Lane(Struct):
    path: str
    load: list[float] = field(default_factory=lambda: [0.0] * COLUMNS)  # how many of its runs overlapped, on average
    failures: set[int] = set()  # the columns in which one failed


class Timeline(Struct, frozen=True):
    seconds: float
    lanes: list[Lane]
    resumes: list[float]  # the columns at which the run went on after a stop


def timeline_of(view: RunView, nodes: list[NodeCounts]) -> Timeline:
    """The time between a stop and a resume is left out."""
    sittings = view.sittings()
    starts = [start for start, _ in sittings]
    offsets = list(accumulate((end - start for start, end in sittings), initial=0.0))
    seconds = max(offsets[-1], 1e-3)
    scale = COLUMNS / seconds

    def column(moment: float) -> float:
        sitting = max(bisect_right(starts, moment) - 1, 0)
        return min(max((offsets[sitting] + moment - starts[sitting]) * scale, 0.0), COLUMNS - 1e-6)

    lanes = {node.path: Lane(node.path) for node in nodes}
    for path, status, started, ended in view.spans():
        if lane := lanes.get(path):
            for number, share in _shares(column(started), column(ended)):
                lane.load[number] += share
            if status in ("failure", "routed"):
                lane.failures.add(int(column(ended)))
    worked = [lane for lane in lanes.values() if any(lane.load) or lane.failures]
    return Timeline(seconds, worked, [offset * scale for offset in offsets[1:-1]])


def _shares(start: float, end: float) -> Iterator[tuple[int, float]]:
    for number in range(int(start), int(end) + 1):
        yield number, max(min(end, number + 1) - max(start, number), 1e-9)
