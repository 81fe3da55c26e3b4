"""A run for programs to read: one JSON object at the end, or one event a line."""

from time import time

from rattish.display.screen import Screen
from rattish_compiler.values import Json
from rattish_runtime.job import Channel
from rattish_runtime.journal.codec import encode
from rattish_runtime.outcomes import Failure, Outcome, Verdict
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import Secrets


def json_line(value: Json) -> str:
    return encode(value).decode() + "\n"


def _error(error: Failure | None, secrets: Secrets) -> Json:
    if error is None:
        return None
    return error.as_json() | {"message": secrets.mask(error.message), "details": secrets.mask_json(error.details)}


def report(run_id: str | None, verdict: Verdict, secrets: Secrets) -> dict[str, Json]:
    error = verdict.error
    if verdict.status == "interrupted":
        error = Failure("cancelled", "RATTISH_INTERRUPTED", "The run was interrupted.")
    return {
        "run": run_id,
        "outcome": "pass" if verdict.status in ("pass", "trial") else "fail",
        "outputs": {name: secrets.mask_json(value) for name, value in verdict.outputs.items()},
        "error": _error(error, secrets),
    }


class EventStream(Observer):
    def __init__(self, screen: Screen, secrets: Secrets, run_id: str) -> None:
        self._screen = screen
        self._secrets = secrets
        self._run_id = run_id

    def emit(self, event: str, **facts: Json) -> None:
        self._screen.write("stdout", json_line({"event": event, "time": round(time(), 3), **facts}))

    def attempt_started(self, run: NodeRun) -> None:
        self.emit("node-started", key=run.key, node=run.node.id, attempt=run.attempt)

    def output(self, run: NodeRun, channel: Channel, text: str) -> None:
        self.emit("output", key=run.key, node=run.node.id, channel=channel, text=text)

    def retrying(self, run: NodeRun, error: Failure, wait: float) -> None:
        self.emit("retrying", key=run.key, node=run.node.id, error=_error(error, self._secrets), wait=wait)

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        status, error = (outcome.status, _error(outcome.error, self._secrets)) if outcome else ("cancelled", None)
        self.emit("node-finished", key=run.key, node=run.node.id, status=status, error=error, reused=run.recalled)

    def loop_opened(self, loop: LoopRun) -> None:
        self.emit("loop-opened", key=loop.key, loop=loop.node.id, total=loop.feed.total)

    def item_finished(self, item: Iteration) -> None:
        self.emit(
            "item-finished",
            key=item.key.removesuffix("/"),
            loop=item.loop.node.id,
            index=item.item.index,
            item=self._secrets.mask_json(item.item.value),
            status=item.status,
            collected=self._secrets.mask_json(item.collected or {}),
            error=_error(item.failure, self._secrets),
        )

    def notice(self, run: NodeRun | None, text: str) -> None:
        self.emit("notice", key=run and run.key, text=self._secrets.mask(text))

    def run_finished(self, verdict: Verdict) -> None:
        self.emit("run-finished", **report(self._run_id, verdict, self._secrets))
