"""How far the loops have got: live bars on a terminal, and a plain line now and then anywhere else."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from rattish.display.blame import Blame
from rattish.display.naming import cause_of, name_of, place_of
from rattish.display.screen import Screen
from rattish.report.wording import duration
from rattish_runtime.outcomes import Failure, Outcome, Refusal, Verdict
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import Secrets

_LIVE_PAUSE = 0.2
_PLAIN_PAUSE = 10.0
_MOST_BARS = 12


class Gauge(Struct):
    """One line of progress."""

    label: str
    figures: str
    doing: str
    done: int = 0
    total: int | None = None


class _Pace(Struct):
    """When a loop began real work, and how many items it had passed by then. What a resume reuses doesn't count."""

    since: float
    reused: int = 0


def expected(loop: LoopRun) -> int | None:
    limit = loop.settings.max_iterations
    if loop.feed.total is None:
        return int(limit) if loop.loop.source == "infinite" and limit < float("inf") else None
    return int(min(loop.feed.total - loop.passed_over, limit))


def _now() -> float:
    """The event loop's time, which a debugger holds still at a stop."""
    return asyncio.get_running_loop().time()


class Progress(Observer):
    def __init__(self, screen: Screen, secrets: Secrets, blame: Blame | None = None) -> None:
        self._screen = screen
        self._secrets = secrets
        self._loops: dict[LoopRun, _Pace] = {}
        self._outside_loops: dict[NodeRun, float] = {}
        self._blame = blame or Blame()
        self._tick: asyncio.TimerHandle | None = None

    def attempt_started(self, run: NodeRun) -> None:
        if self._tick is None:
            self._wait()
        if run.lineage is run.scheduler.top.lineage:
            self._outside_loops.setdefault(run, _now())

    def loop_opened(self, loop: LoopRun) -> None:
        self._outside_loops.pop(loop, None)
        self._loops[loop] = _Pace(_now())

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        self._outside_loops.pop(run, None)
        if isinstance(run, LoopRun):
            self._loops.pop(run, None)
        error = self._blame.of_node(run, outcome)
        if run.recalled:
            if isinstance(run.lineage, Iteration):
                self._loops[run.lineage.loop] = _Pace(_now(), run.lineage.loop.finished + 1)
        elif error and (run.node.allow_fail or any(run.enclosing())):
            verb = "failed, as it may" if run.node.allow_fail else "failed"
            self._report(run, self._screen.paint(verb, "yellow" if run.node.allow_fail else "red"), error)

    def item_finished(self, item: Iteration) -> None:
        if error := self._blame.of_item(item):
            self._report(item, self._screen.paint("failed", "red"), error)

    def retrying(self, run: NodeRun, error: Failure, wait: float) -> None:
        self._report(run, self._screen.paint(f"will be tried again in {duration(wait)}", "yellow"), error)

    def run_finished(self, verdict: Verdict) -> None:
        if self._tick is not None:
            self._tick.cancel()
        self._screen.clear_foot()

    def _report(self, subject: NodeRun | Iteration, verb: str, error: Failure) -> None:
        self._screen.say(f"{place_of(subject, self._secrets)} {verb}: {cause_of(error, self._secrets)}")

    def _wait(self) -> None:
        self._tick = asyncio.get_running_loop().call_later(
            _LIVE_PAUSE if self._screen.is_live else _PLAIN_PAUSE, self._show
        )

    def _show(self) -> None:
        self._wait()
        gauges = list(self._gauges())
        # A closed pipe ends the run when its output is next written. Progress alone is no reason to.
        with suppress(Refusal):
            if self._screen.is_live:
                from rattish.display.bars import draw

                self._screen.draw_foot(draw(gauges, has_colour=self._screen.has_colour))
            else:
                for gauge in gauges:
                    self._screen.say(f"{gauge.label}: {gauge.figures}")

    def _gauges(self) -> Iterator[Gauge]:
        now = _now()
        for loop, pace in list(self._loops.items())[:_MOST_BARS]:
            total = expected(loop)
            figures = [f"{loop.finished:,}/{total:,} done" if total is not None else f"{loop.finished:,} done"]
            if loop.failed:
                figures.append(f"{loop.failed:,} failed")
            figures.append(f"{len(loop.open_items):,} running")
            if loop.finished > pace.reused and now > pace.since:
                rate = (loop.finished - pace.reused) / (now - pace.since)
                figures.append(f"{rate:,.{0 if rate >= 100 else 1}f}/s" if rate >= 1 else f"{duration(1 / rate)} each")
                if total is not None:
                    figures.append(f"{duration(max(1, (total - loop.finished) / rate))} left")
            oldest = next(iter(loop.open_items), None)
            doing = name_of(oldest, self._secrets) if oldest else ""
            yield Gauge(loop.key, ", ".join(figures), doing, loop.finished, total)
        for run, since in list(self._outside_loops.items())[:_MOST_BARS]:
            yield Gauge(run.key, f"running for {duration(now - since)}", "")
