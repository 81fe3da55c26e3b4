"""The time that limits and pauses are measured in."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic


class Clock:
    """Real time, unless it `skips_waits`: then it jumps ahead whenever no work is under way."""

    def __init__(self, *, skips_waits: bool = False) -> None:
        self._skips_waits = skips_waits
        self._offset = -monotonic()
        self._stopped_at: float | None = None

    def now(self) -> float:
        return monotonic() + self._offset if self._stopped_at is None else self._stopped_at

    def wait_for(self, moment: float, *, is_idle: bool) -> float:
        """The real seconds to wait until `moment`."""
        remaining = max(0.0, moment - self.now())
        if self._skips_waits and is_idle:
            self._offset += remaining
            return 0.0
        return remaining

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """No time passes in this block, as at a breakpoint."""
        self._stopped_at = moment = self.now()
        try:
            yield
        finally:
            self._offset, self._stopped_at = moment - monotonic(), None
