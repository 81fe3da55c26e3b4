"""Whether a failed attempt is tried again, and after how long."""

from collections.abc import Callable

from rattish_compiler.graph import Retry
from rattish_runtime.outcomes import Failure

_TRANSIENT_STATUSES = (408, 429)


def may_pass_next_time(error: Failure) -> bool:
    """The rule for a node with no `retry-if`."""
    status = error.details.get("status")
    is_our_mistake = isinstance(status, int) and 400 <= status < 500 and status not in _TRANSIENT_STATUSES
    return error.kind != "configuration" and not is_our_mistake


def wait_before_retry(retry: Retry, attempt: int, error: Failure, random: Callable[[], float]) -> float:
    """`attempt` is the one that failed, from 0."""
    try:
        wait = retry.delay * retry.backoff**attempt
    except OverflowError:
        wait = 1e18
    if retry.max_delay is not None:
        wait = min(wait, retry.max_delay)
    if retry.backoff > 1:
        wait *= 0.5 + random() / 2
    return max(wait, float(error.details.get("retry_after_ms") or 0) / 1000)
