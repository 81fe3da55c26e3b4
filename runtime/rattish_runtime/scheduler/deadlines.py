"""A node's `timeout` and `idle-timeout`."""

from collections.abc import Callable

from rattish_compiler.graph import Node
from rattish_runtime.outcomes import Failure, failure
from rattish_runtime.scheduler.timers import Timer, Timers


class Deadlines:
    """They run from the moment this is made."""

    def __init__(self, node: Node, timers: Timers, now: Callable[[], float], expire: Callable[[Failure], None]) -> None:
        self._node, self._timers, self._now, self._expire = node, timers, now, expire
        self._pending: dict[str, Timer] = {}
        self.start()

    def start(self) -> None:
        """Also afresh, after a `cancel`."""
        node, timers = self._node, self._timers
        self._progressed_at = self._now()
        if timeout := node.timeout:
            complaint = "took longer than its timeout of"
            self._pending["whole"] = timers.at(self._progressed_at + timeout, lambda: self._fail(complaint, timeout))
        if node.idle_timeout:
            self._watch(node.idle_timeout)

    def note_progress(self) -> None:
        """Cheap, since output can come very often: the timer is moved only when it rings."""
        self._progressed_at = self._now()

    def cancel(self) -> None:
        for timer in self._pending.values():
            timer.cancel()

    def _watch(self, limit: float) -> None:
        if self._progressed_at + limit > self._now():
            self._pending["idle"] = self._timers.at(self._progressed_at + limit, lambda: self._watch(limit))
        else:
            self._fail("made no progress for", limit)

    def _fail(self, complaint: str, seconds: float) -> None:
        message = f"`{self._node.id}` {complaint} {seconds:g} s."
        self._expire(failure("timeout", message, scope="node", timeout_ms=round(seconds * 1000)))
