"""Drives the scheduler by hand, on a fake clock, with made-up work."""

import asyncio
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

from rattish_runtime.outcomes import Failure, failure
from rattish_runtime.scheduler.calls import ENTER
from rattish_runtime.scheduler.core import Scheduler, Setting
from rattish_runtime.sources.feeds import numbered
from rattish_runtime.sources.opening import open_source


@dataclass
class Work:
    """What an attempt does: how long it takes, and how it ends."""

    seconds: float = 1
    text: str = ""
    error: Failure | None = None
    output: object = None


def fails(seconds=1, kind="command", **details):
    return Work(seconds, error=failure(kind, "It went wrong.", **details))


@dataclass
class Simulation:
    """`work(run)` decides each attempt of a node that would do something."""

    graph: object
    work: object = lambda run: Work()
    setting: dict = field(default_factory=dict)
    now: float = 0
    starts: list = field(default_factory=list)  # of (time, key)
    cancelled: list = field(default_factory=list)
    running: dict = field(default_factory=dict)

    def run(self, interrupt_at=()):
        setting = Setting(**{"now": lambda: self.now, "random": lambda: 1.0, **self.setting})
        self.scheduler = scheduler = Scheduler(self.graph, setting)
        self._ends, self._order = [], count()
        for moment in interrupt_at:
            heappush(self._ends, (moment, next(self._order), None, None))
        scheduler.start()
        for _ in range(200_000):
            while scheduler.orders:
                self._obey(*scheduler.orders.popleft())
            if scheduler.step():
                continue
            if scheduler.verdict:
                assert not self.running
                self.verdict = scheduler.verdict
                return self
            self._pass_time()
        raise AssertionError("the run doesn't end")

    @property
    def keys(self):
        return [key for _, key in self.starts]

    @property
    def times(self):
        return [round(time, 6) for time, _ in self.starts]

    def _obey(self, order, run):
        if order == "cancel":
            if self.running.pop(run, None):
                self.cancelled.append(run.key)
                self.scheduler.fail(run, failure("cancelled", "It was cancelled."))
        elif run.node.loop:
            self.scheduler.succeed(run, numbered(asyncio.run(open_source(run.config, run)), run.settings.batch))
        elif run.node.child:
            self.scheduler.succeed(run, ENTER)
        elif run.node.type == "value":
            self.scheduler.succeed(run, dict(run.locals))
        elif run.node.type == "break":
            self.scheduler.succeed(run, {"loop": run.config.loop, "message": run.config.message})
        else:
            self.starts.append((self.now, run.key))
            self.running[run] = work = self.work(run) or Work()
            heappush(self._ends, (self.now + work.seconds, next(self._order), run, work))

    def _pass_time(self):
        timer = self.scheduler.timers.next_moment()
        assert self._ends or timer is not None, "the run is stuck"
        if not self._ends or (timer is not None and timer < self._ends[0][0]):
            self.now = timer
            return
        self.now, _, run, work = heappop(self._ends)
        if run is None:
            self.scheduler.interrupt()
        elif self.running.get(run) is work:
            del self.running[run]
            if work.error:
                self.scheduler.fail(run, work.error)
            else:
                self.scheduler.succeed(run, work.output or {"text": work.text, "stdout": work.text})
