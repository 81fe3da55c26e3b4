"""An attempt that the scheduler has handed out, and who answers it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from rattish_compiler.values import EvaluationError, Json
from rattish_runtime.items import Feed, Listing, Stream
from rattish_runtime.job import Channel, Site
from rattish_runtime.outcomes import Failure, NodeError, Refusal, failure, misconfigured
from rattish_runtime.scheduler.calls import ENTER
from rattish_runtime.scheduler.core import activation_id
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import StreamMasker

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal


class Attempt:
    """The `Job` that a handler sees."""

    def __init__(self, run: NodeRun, site: Site) -> None:
        self.run = run
        self.site = site
        self.node = run.node
        self.key = run.key
        self.config: Any = run.config
        self.locals: Mapping[str, Json] = run.locals
        self.events: Sequence[Json] = run.lineage.workflow.events
        self.attempt = run.attempt
        self.fallbacks = run.fallbacks
        self.last_error = run.last_error
        self._maskers: dict[Channel, StreamMasker] = {}

    @property
    def activation_id(self) -> str:
        return activation_id(self.site.run_id, self.key)

    @property
    def is_alone(self) -> bool:
        return self.run.scheduler.awaits_only_one()

    def write(self, channel: Channel, text: str) -> None:
        run = self.run
        if run.deadlines:
            run.deadlines.note_progress()
        if self.site.secrets:
            if channel not in self._maskers:
                self._maskers[channel] = self.site.secrets.stream()
            text = self._maskers[channel].feed(text)
        if text:
            run.scheduler.observer.output(run, channel, text)

    def flush(self) -> None:
        """Pass on what was held back because it could have been the start of a secret."""
        for channel, masker in self._maskers.items():
            if text := masker.flush():
                self.run.scheduler.observer.output(self.run, channel, text)

    def notice(self, text: str) -> None:
        self.run.scheduler.observer.notice(self.run, text)

    def spend(self, tokens: int | None, cost_usd: float | None) -> None:
        self.run.lineage.workflow.spend(self.run, tokens, cost_usd)
        self.run.scheduler.nudge()


class Answerer(Protocol):
    """Running, testing with mocks and running on a cluster differ only in this."""

    def __call__(self, attempt: Attempt, /) -> Awaitable[Json]:
        """The node's output; for a loop its `Feed`; for a `workflow` node also `ENTER`. Or it raises `NodeError`."""


def handler_module(node_type: str) -> str:
    return "rattish_runtime.handlers." + node_type.replace("-", "_")


@cache
def handler(node_type: str) -> Callable[[Any, Any], Awaitable[Json]]:
    run: Callable[[Any, Any], Awaitable[Json]] = import_module(handler_module(node_type)).run
    return run


class Handlers:
    """Answers by doing the work, on this machine."""

    def __init__(self, journal: Journal | None = None) -> None:
        self._journal = journal

    def __call__(self, attempt: Attempt, /) -> Awaitable[Json]:
        if isinstance(attempt.run, LoopRun):
            return self._feed(attempt, attempt.run)
        if attempt.node.type == "workflow":
            return _enter()
        return handler(attempt.node.type)(attempt.config, attempt)

    async def _feed(self, attempt: Attempt, loop: LoopRun) -> Feed:
        from rattish_runtime.sources.feeds import numbered
        from rattish_runtime.sources.opening import open_source

        async def open_it() -> Listing | Stream:
            return await open_source(attempt.config, attempt)

        if self._journal is None:
            return numbered(await open_it(), loop.settings.batch)
        return await self._journal.feed(loop, open_it, loop.settings.batch)


async def _enter() -> Json:
    return ENTER


def as_failure(error: Exception) -> Failure:
    """What an exception from a handler means to the workflow."""
    match error:
        case NodeError():
            return error.failure
        case OSError(strerror=str(reason), filename=name):
            return failure("filesystem", f"{name}: {reason}." if name else f"{reason}.")
        case OSError() | UnicodeError():
            return failure("filesystem", f"{error}.")
        case EvaluationError():
            return misconfigured(error)
        case Refusal():
            return failure("configuration", str(error), error.code)
    return failure("internal", f"This is a fault in Rattish. {type(error).__name__}: {error}")
