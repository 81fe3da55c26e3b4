"""Things to do at a later time."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count


class Timer:
    __slots__ = ("_timers", "action", "is_pause")

    def __init__(self, timers: Timers, action: Callable[[], None], is_pause: bool) -> None:
        self._timers = timers
        self.action: Callable[[], None] | None = action
        self.is_pause = is_pause

    def cancel(self) -> None:
        if self.action is not None:
            self.action = None
            self._timers.forget(self)


class Timers:
    """A pause leads to more work; a deadline only ends some. A run with nothing but deadlines ahead is idle."""

    def __init__(self) -> None:
        self.pauses = 0
        self.active = 0
        self._heap: list[tuple[float, int, Timer]] = []
        self._order = count()

    def at(self, moment: float, action: Callable[[], None], *, is_pause: bool = False) -> Timer:
        timer = Timer(self, action, is_pause)
        heappush(self._heap, (moment, next(self._order), timer))
        self.active += 1
        self.pauses += is_pause
        return timer

    def forget(self, timer: Timer) -> None:
        self.active -= 1
        self.pauses -= timer.is_pause
        # Or a million items with an hour's timeout would leave a million dead entries.
        if len(self._heap) > 2 * self.active + 64:
            self._heap = [entry for entry in self._heap if entry[2].action]
            heapify(self._heap)

    def next_moment(self) -> float | None:
        while self._heap and self._heap[0][2].action is None:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def fire_one(self, now: float) -> bool:
        moment = self.next_moment()
        if moment is None or moment > now:
            return False
        timer = heappop(self._heap)[2]
        action = timer.action
        assert action is not None
        timer.cancel()
        action()
        return True
