"""Simulated time."""

import asyncio
from typing import Any

from rattish_runtime.clock import Clock
from rattish_runtime.scheduler.core import Scheduler


class StillClock(Clock):
    """Moves only by jumps, so a test with no real work goes the same way however busy the machine is."""

    _moment = 0.0

    def now(self) -> float:
        return self._moment

    def wait_for(self, moment: float, *, is_idle: bool) -> float:
        if is_idle:
            self._moment = max(self._moment, moment)
        return max(0.0, moment - self._moment)


class Pause(asyncio.Future[None]):
    """Ends after some simulated time. Meanwhile its attempt counts as no work under way, so the clock may jump."""

    def __init__(self, scheduler: Scheduler, seconds: float) -> None:
        super().__init__()
        self._scheduler = scheduler
        self._timer = scheduler.timers.at(scheduler.now() + seconds, self._end, is_pause=True)
        scheduler.awaited -= 1

    def _end(self) -> None:
        self._scheduler.awaited += 1
        self.set_result(None)

    def cancel(self, msg: Any = None) -> bool:
        # At once, or the clock would jump again before the cancelled attempt has reported.
        if not self.done():
            self._timer.cancel()
            self._scheduler.awaited += 1
        return super().cancel(msg)
