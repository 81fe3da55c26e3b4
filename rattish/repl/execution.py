"""A run that goes on until it stops or ends, and can then be taken further.

Invariant: between two calls neither the run's event loop nor its clock moves, so no time limit runs out at a stop.
"""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any

from rattish.repl.debugger import Debugger
from rattish.repl.signals import ENDING, handling, leave
from rattish_runtime.clock import Clock
from rattish_runtime.driver import Driver
from rattish_runtime.outcomes import Verdict


class _ClockedLoop(asyncio.SelectorEventLoop):
    """For the limits that handlers keep themselves, such as an HTTP client's."""

    def __init__(self, clock: Clock) -> None:
        self._run_clock = clock
        super().__init__()

    def time(self) -> float:
        return self._run_clock.now()


class Execution:
    """`work` is the run, on `clock`, and `driver` finds its driver while it has one."""

    def __init__(
        self,
        debugger: Debugger,
        work: Coroutine[Any, Any, Verdict],
        clock: Clock,
        driver: Callable[[], Driver | None],
    ) -> None:
        self.debugger = debugger
        self._driver = driver
        self._clock = clock
        self._runner = asyncio.Runner(loop_factory=lambda: _ClockedLoop(self._clock))
        self._loop = self._runner.get_loop()
        self._standstill = ExitStack()
        self._task = self._loop.create_task(work)
        self._task.add_done_callback(lambda _: self._loop.stop())
        debugger.on_stop = self._loop.stop

    def begin(self) -> Verdict | None:
        """Like the others, returns None at a stop."""
        return self._advance(lambda: None)

    def resume(self, *, is_stepping: bool) -> Verdict | None:
        return self._advance(lambda: self.debugger.resume(is_stepping=is_stepping))

    def cancel(self) -> Verdict | None:
        """`finally` still runs."""
        scheduler = self.debugger.scheduler
        # A run that is failing already has only that left to do, and should end as failed.
        is_ending = scheduler is not None and scheduler.top.lineage.is_cancelled
        return self._advance(self.debugger.detach if is_ending else self._interrupt)

    def _interrupt(self) -> None:
        if driver := self._driver():
            driver.interrupt()
        self.debugger.detach()

    def _awaits_cancelled_work(self) -> bool:
        """What a failure has cancelled must not go on for as long as the stop lasts."""
        driver = self._driver()
        attempts = driver.cancelled_attempts() if driver else []
        for attempt in attempts:
            attempt.add_done_callback(lambda _: self._loop.stop())
        return bool(attempts)

    def _advance(self, first: Callable[[], None]) -> Verdict | None:
        received: list[int] = []

        def on_signal(number: int) -> None:
            received.append(number)
            self._loop.call_soon_threadsafe(self._interrupt)

        def take_a_turn() -> None:
            first()
            if self.debugger.stops:
                self._loop.stop()

        self._standstill.close()
        with handling(on_signal, signal.SIGINT, *ENDING):
            self._loop.call_soon(take_a_turn)
            self._loop.run_forever()
            # An interruption may have come in the very turn of a stop.
            while not self._task.done() and (not self.debugger.stops or self._awaits_cancelled_work()):
                self._loop.run_forever()
            if self._task.done():
                self.debugger.stops.clear()
                self._runner.close()
            else:
                assert self.debugger.scheduler is not None
                self.debugger.scheduler.observer.run_paused()
                self._standstill.enter_context(self._clock.stopped())
        for number in set(received).intersection(ENDING):
            leave(number)
        return self._task.result() if self._task.done() else None

    @property
    def is_over(self) -> bool:
        return self._task.done()
