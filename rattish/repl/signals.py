"""What signals do, for the length of a block."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ENDING = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def handling(handler: Callable[[int], object], *numbers: int) -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so."""
    earlier = {each: signal.getsignal(each) for each in numbers if signal.getsignal(each) is not signal.SIG_IGN}
    for each in earlier:
        signal.signal(each, lambda number, _: handler(number))
    try:
        yield
    finally:
        for each, restored in earlier.items():
            signal.signal(each, restored)


def leave(number: int) -> None:
    raise SystemExit(128 + number)


def interrupt(_: int) -> None:
    raise KeyboardInterrupt
