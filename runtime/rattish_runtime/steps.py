"""Blocking work that may turn out short or long. Short work pays for no thread, and long work can be stopped."""

import asyncio
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Final, cast

# A generator that yields wherever it may be stopped, and returns its result. Stopping runs its `finally` blocks.
type Steps[T] = Generator[bool | None, None, T]

SLOW: Final = True  # yielded before a step that is known to take long
SMALL_FILE: Final = 2**20  # bytes that can be read or written without holding up other work
_INLINE_SECONDS = 0.005


async def run_steps[T](steps: Steps[T]) -> T:
    """Begin on the event loop, and move to a thread if the work goes on."""
    deadline = time.monotonic() + _INLINE_SECONDS
    try:
        while next(steps) is not SLOW and time.monotonic() < deadline:
            pass
    except StopIteration as end:
        return cast("T", end.value)

    stop = threading.Event()
    rest = asyncio.get_running_loop().run_in_executor(None, _finish, steps, stop)
    try:
        return cast("T", await asyncio.shield(rest))
    except asyncio.CancelledError:
        stop.set()
        with suppress(Exception):
            await rest  # so that its clean-up is over before a retry begins
        raise


async def take_turns[T](steps: Steps[T]) -> T:
    """For work that must stay on the event loop's thread. Other tasks, and signals, are heard between its steps."""
    with closing(steps):
        try:
            while True:
                next(steps)
                await asyncio.sleep(0)
        except StopIteration as end:
            return cast("T", end.value)


def finish[T](steps: Steps[T]) -> T:
    """Where no other work is waiting."""
    return cast("T", _finish(steps, threading.Event()))


def _finish[T](steps: Steps[T], stop: threading.Event) -> T | None:
    with closing(steps):
        try:
            while not stop.is_set():
                next(steps)
        except StopIteration as end:
            return cast("T", end.value)
    return None
