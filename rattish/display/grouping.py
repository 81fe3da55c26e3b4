"""Commands' output, never mixed between items.

Every lineage has a floor, which one of its nodes or items holds at a time. The holder's output goes straight up.
The others' is kept until their turn, in a file once it is large. An item of a parallel loop asks for the floor only
when it has finished, so that a slow one holds nobody up.
"""

import pickle
from collections.abc import Callable, Iterator
from typing import IO

from rattish_runtime.job import Channel
from rattish_runtime.outcomes import Outcome
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun

type Speaker = NodeRun | Iteration
type Sink = Callable[[Channel, str], None]

_IN_MEMORY = 256 * 1024


class _Backlog:
    def __init__(self) -> None:
        self._pieces: list[tuple[Channel, str]] = []
        self._size = 0
        self._file: IO[bytes] | None = None
        self._spills = 0

    def add(self, channel: Channel, text: str) -> None:
        self._pieces.append((channel, text))
        self._size += len(text) + 100
        if self._size > _IN_MEMORY:
            from tempfile import TemporaryFile

            self._file = self._file or TemporaryFile()  # noqa: SIM115
            pickle.dump(self._pieces, self._file)
            self._pieces, self._size = [], 0
            self._spills += 1

    def drain(self) -> Iterator[tuple[Channel, str]]:
        if self._file is not None:
            with self._file as file:
                file.seek(0)
                for _ in range(self._spills):
                    yield from pickle.load(file)
        yield from self._pieces


class _Floor:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._holder: Speaker | None = None
        self._waiting: dict[Speaker, _Backlog] = {}
        self._finished: _Backlog | None = None

    def write(self, speaker: Speaker, channel: Channel, text: str) -> None:
        if self._holder is None and _speaks_live(speaker):
            self._holder = speaker
        if self._holder is speaker:
            self._sink(channel, text)
        else:
            if speaker not in self._waiting:
                self._waiting[speaker] = _Backlog()
            self._waiting[speaker].add(channel, text)

    def leave(self, speaker: Speaker) -> None:
        if backlog := self._waiting.pop(speaker, None):
            if self._holder is None:
                _pour(backlog, self._sink)
            else:
                self._finished = self._finished or _Backlog()
                _pour(backlog, self._finished.add)
        elif self._holder is speaker:
            finished, self._finished = self._finished, None
            if finished:
                _pour(finished, self._sink)
            self._holder = next(filter(_speaks_live, self._waiting), None)
            if self._holder:
                _pour(self._waiting.pop(self._holder), self._sink)

    def flush(self) -> None:
        for backlog in filter(None, [self._finished, *self._waiting.values()]):
            _pour(backlog, self._sink)
        self._finished, self._waiting = None, {}


def _speaks_live(speaker: Speaker) -> bool:
    return not isinstance(speaker, Iteration) or speaker.loop.settings.parallel == 1


def _pour(backlog: _Backlog, sink: Sink) -> None:
    for channel, text in backlog.drain():
        sink(channel, text)


def _item_around(speaker: Speaker) -> Iteration | None:
    lineage = (speaker.loop if isinstance(speaker, Iteration) else speaker).lineage
    while not isinstance(lineage, Iteration):
        if lineage.workflow.caller is None:
            return None
        lineage = lineage.workflow.caller.lineage
    return lineage


class GroupedOutput(Observer):
    def __init__(self, sink: Sink) -> None:
        self._floors: dict[Iteration | None, _Floor] = {None: _Floor(sink)}

    def _floor(self, item: Iteration | None) -> _Floor:
        if item is not None and item not in self._floors:
            above = self._floor(_item_around(item))
            self._floors[item] = _Floor(lambda channel, text: above.write(item, channel, text))
        return self._floors[item]

    def output(self, run: NodeRun, channel: Channel, text: str) -> None:
        self._floor(_item_around(run)).write(run, channel, text)

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        if floor := self._floors.get(_item_around(run)):
            floor.leave(run)

    def item_finished(self, item: Iteration) -> None:
        if self._floors.pop(item, None):
            self._floors[_item_around(item)].leave(item)

    def run_paused(self) -> None:
        # Inner floors are the younger ones, and pour into those above.
        for floor in reversed(self._floors.values()):
            floor.flush()
