"""Feeds the scheduler from an asyncio loop: each order becomes a task, and each task's end a completion.

Invariant: no task outlives `Driver.run`. Tasks start eagerly and report from their last line, which spares
an item several turns of the event loop.
"""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from rattish_compiler.bounds import excess
from rattish_compiler.expressions.text import mask
from rattish_runtime.attempts import Answerer, Attempt, as_failure
from rattish_runtime.clock import Clock
from rattish_runtime.job import Site
from rattish_runtime.outcomes import Refusal, Verdict, cancelled, failure
from rattish_runtime.scheduler.core import Scheduler
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun

# Between two looks at signals and pipes, when nodes finish without ever waiting.
_SECONDS_PER_TURN = 0.02
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STOPPED_STATUSES = tuple(128 + each for each in STOP_SIGNALS)
_SECONDS_TO_HEAR = 0.1


class Audience(Observer):
    """Several observers as one. One that raises `Refusal`, as at a full disk, ends the run in good order."""

    def __init__(self, observers: Sequence[Observer]) -> None:
        self.on_refusal: Callable[[Refusal], None] = lambda refusal: None
        for name, default in vars(Observer).items():
            if callable(default) and not name.startswith("_"):
                listeners = [getattr(each, name) for each in observers if getattr(type(each), name) is not default]
                if listeners:
                    setattr(self, name, self._telling(listeners))

    def _telling(self, listeners: list[Callable[..., None]]) -> Callable[..., None]:
        def tell(*facts: Any) -> None:
            for listener in listeners:
                try:
                    listener(*facts)
                except Refusal as refusal:
                    self.on_refusal(refusal)

        return tell


class Driver:
    def __init__(self, scheduler: Scheduler, site: Site, answerer: Answerer, clock: Clock) -> None:
        self.scheduler = scheduler
        self._site, self._answerer, self._clock = site, answerer, clock
        self._loop = asyncio.get_running_loop()
        self._done: asyncio.Future[Verdict] = self._loop.create_future()
        self._tasks: dict[NodeRun, asyncio.Task[None]] = {}
        self._is_pumping = False
        self._is_nudged = False
        self._alarm: tuple[float, asyncio.TimerHandle] | None = None
        scheduler.nudge = self._nudge
        if isinstance(scheduler.observer, Audience):
            scheduler.observer.on_refusal = self._refuse

    async def run(self, nodes: list[str] | None = None) -> Verdict:
        """Cancelling this is like Ctrl-C, and takes as long as the clean-up does."""
        cancellation = None
        try:
            with mask.set(self._site.secrets.mask):
                self.scheduler.start(nodes)
                self._pump()
                while not self._done.done():
                    try:
                        await asyncio.wait([self._done])
                    except asyncio.CancelledError as error:
                        cancellation = error
                        self.interrupt()
            verdict = self._done.result()
        finally:
            await self._wind_up()
        self.scheduler.observer.run_finished(verdict)
        if cancellation:
            raise cancellation
        return verdict

    def interrupt(self) -> None:
        self._outside_a_step(self.scheduler.interrupt)

    def cancelled_attempts(self) -> list[asyncio.Task[None]]:
        """Those that have been told to end, and haven't yet."""
        return [task for task in self._tasks.values() if task.cancelling()]

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Only the main thread receives signals. One that is ignored, as under `nohup`, stays so."""
        is_main = threading.current_thread() is threading.main_thread()
        earlier = {each: signal.getsignal(each) for each in STOP_SIGNALS if is_main}
        earlier = {each: handler for each, handler in earlier.items() if handler not in (signal.SIG_IGN, None)}
        for each in earlier:
            self._loop.add_signal_handler(each, self.interrupt)
        try:
            yield
        finally:
            for each, handler in earlier.items():
                self._loop.remove_signal_handler(each)
                signal.signal(each, handler)

    def _refuse(self, refusal: Refusal) -> None:
        self._outside_a_step(lambda: self.scheduler.refuse(refusal))

    def _outside_a_step(self, action: Callable[[], None]) -> None:
        self.scheduler.next(action)
        self._nudge()

    def _nudge(self) -> None:
        if not self._is_nudged:
            self._is_nudged = True
            self._loop.call_soon(self._pump_when_nudged)

    def _pump_when_nudged(self) -> None:
        self._is_nudged = False
        self._pump()

    def _pump(self) -> None:
        if self._is_pumping or self._done.done():
            return
        scheduler, orders = self.scheduler, self.scheduler.orders
        self._is_pumping = True
        try:
            turn_ends = monotonic() + _SECONDS_PER_TURN
            while monotonic() < turn_ends:
                while orders:
                    self._obey(*orders.popleft())
                if not scheduler.step():
                    break
            else:
                self._nudge()
                return
            if scheduler.verdict is not None:
                self._done.set_result(scheduler.verdict)
            elif scheduler.timers.active:
                self._set_alarm()
        except Exception as error:
            self._break_down(error)
        finally:
            self._is_pumping = False

    def _obey(self, order: str, run: NodeRun) -> None:
        if order == "start":
            self.scheduler.observer.attempt_started(run)
            task = asyncio.Task(self._attempt(run), loop=self._loop, eager_start=True)
            if not task.done():
                self._tasks[run] = task
        elif (running := self._tasks.get(run)) and not running.cancelling():
            running.cancel()

    async def _attempt(self, run: NodeRun) -> None:
        attempt = Attempt(run, self._site)
        answer = error = None
        try:
            answer = await self._answerer(attempt)
            if type(answer) in (dict, list) and (problem := excess(answer)):
                error = failure("output_validation", f"Its output {problem}.")
        except asyncio.CancelledError:
            error = cancelled()
        except Refusal as refusal:
            # Not the node's failure, so neither `allow-fail` nor a retry gets to see it.
            self.scheduler.refuse(refusal)
            error = as_failure(refusal)
        except Exception as raised:
            error = as_failure(raised)
            if error.details.get("exit_code") in _STOPPED_STATUSES:
                await self._hear_stop(run)
        self._tasks.pop(run, None)
        if self._done.done():
            return
        try:
            attempt.flush()
            if error is None:
                self.scheduler.succeed(run, answer)
            else:
                self.scheduler.fail(run, error)
        except Exception as fault:
            self._break_down(fault)
        self._pump()

    async def _hear_stop(self, run: NodeRun) -> None:
        """A shutdown hits the commands too, and Ctrl-C one that hasn't yet left our session.

        If such a signal is also meant for us, the attempt was cut off, and mustn't be recorded as having failed.
        """
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(_SECONDS_TO_HEAR)
        self._tasks.pop(run, None)
        self._pump()

    def _set_alarm(self) -> None:
        moment = self.scheduler.timers.next_moment()
        assert moment is not None
        wait = self._clock.wait_for(moment, is_idle=not self.scheduler.awaited)
        if self._alarm is not None:
            # An early alarm does no harm, and moving it for each item would cost more.
            if wait and self._alarm[0] <= moment:
                return
            self._alarm[1].cancel()
        self._alarm = moment, self._loop.call_later(wait, self._ring)

    def _ring(self) -> None:
        self._alarm = None
        self._pump()

    def _break_down(self, fault: Exception) -> None:
        if not self._done.done():
            self._done.set_exception(fault)

    async def _wind_up(self) -> None:
        if self._alarm is not None:
            self._alarm[1].cancel()
        if tasks := list(self._tasks.values()):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
