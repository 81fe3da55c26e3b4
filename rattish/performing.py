"""Carrying out a run in a terminal or a pipe, for `run`, `resume` and `serve`."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Literal

from rattish.display.blame import Blame
from rattish.display.events import EventStream, json_line, report
from rattish.display.grouping import GroupedOutput
from rattish.display.progress import Progress
from rattish.display.screen import Screen
from rattish.display.summary import Summary
from rattish.report.printing import plain_refusals
from rattish.report.wording import harmless
from rattish_compiler.expressions.text import as_text
from rattish_runtime.outcomes import Failure, Refusal, Verdict
from rattish_runtime.processes.spawning import withhold_inherited_descriptors
from rattish_runtime.running import Delegate, Run
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.secrets import Secrets

type Format = Literal["text", "json", "jsonl"]

_STATUS = {"pass": 0, "trial": 0, "fail": 1, "interrupted": 130}
_CLOSED_PIPE = 141
_LONGEST_OUTPUT = 2000


@contextmanager
def refusals(format: Format = "text") -> Iterator[None]:
    """As `plain_refusals`, and a program that asked for JSON gets the refusal as a run's verdict."""
    with plain_refusals():
        try:
            yield
        except Refusal as refusal:
            if format != "text":
                verdict = Verdict("fail", error=Failure("configuration", refusal.code, str(refusal)))
                event = {"event": "run-finished"} if format == "jsonl" else {}
                sys.stdout.buffer.write(json_line(event | report(None, verdict, Secrets())).encode())
            raise


class _Outputs(Observer):
    """Shows the workflow's outputs to a person. A program reads them whole with `--format json`."""

    def __init__(self, screen: Screen, secrets: Secrets) -> None:
        self._screen = screen
        self._secrets = secrets

    def run_finished(self, verdict: Verdict) -> None:
        for name, value in verdict.outputs.items():
            text = harmless(as_text(self._secrets.mask_json(value))).rstrip("\n")
            if len(text) > _LONGEST_OUTPUT:
                text = f"{text[:_LONGEST_OUTPUT]}… (whole with --format json)"
            self._screen.say(f"{self._screen.paint(name, 'bold')} = {text}")


def watchers(
    screen: Screen,
    secrets: Secrets,
    run_id: str | None,
    now: Callable[[], float] = monotonic,
    blame: Blame | None = None,
) -> list[Observer]:
    """What a person sees of a run."""
    progress, summary = Progress(screen, secrets, blame), Summary(screen, secrets, run_id, now)
    return [GroupedOutput(screen.write), progress, _Outputs(screen, secrets), summary]


def perform(run: Run, format: Format, limit: int | None = None, cluster: str | None = None) -> int:
    """Returns the exit status."""
    withhold_inherited_descriptors()
    return asyncio.run(_perform(run, format, limit, cluster))


async def _perform(run: Run, format: Format, limit: int | None, cluster: str | None) -> int:
    screen, secrets = Screen(), run.site.secrets
    run.site.make_room = screen.lent
    observers: list[Observer]
    if format == "text":
        observers = watchers(screen, secrets, run.id)
    elif format == "json":
        observers = [Progress(screen, secrets), Summary(screen, secrets, run.id)]
    else:
        events = EventStream(screen, secrets, run.id)
        events.emit("run-started", run=run.id, workflow=run.graph.workflow.name)
        observers = [events, Summary(screen, secrets, run.id)]
    verdict = await run.execute(observers, limit=limit, delegate=_delegate(cluster))
    if format == "json":
        with suppress(Refusal):
            screen.write("stdout", json_line(report(run.id, verdict, secrets)))
    return _CLOSED_PIPE if screen.is_closed else _STATUS[verdict.status]


def _delegate(cluster: str | None) -> Delegate | None:
    if cluster is None:
        return None
    from rattish_runtime.cluster.delegate import on_cluster

    return on_cluster(cluster)
