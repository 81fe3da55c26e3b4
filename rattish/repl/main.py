"""The two ways in: a terminal, and anything else."""

import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from rattish.repl.entries import entries
from rattish.repl.signals import ENDING, handling, leave

if TYPE_CHECKING:
    from rattish.repl.session import Session

# How long a script may dawdle after an empty line and still be in the middle of a block.
_GRACE = 0.05


def main(file: Path | None, inputs: list[str], env_file: Path | None) -> int:
    """Returns the exit status."""

    def start() -> Session:
        from rattish.repl.session import Session

        return Session(file, inputs, env_file)

    if sys.stdin is None:
        print("Standard input is closed, so there is nothing to read.", file=sys.stderr)
        return 2
    # Ctrl-C counts only inside an entry.
    with handling(leave, *ENDING), handling(lambda _: None, signal.SIGINT):
        if sys.stdin.isatty():
            from rattish.repl.terminal import Terminal

            Terminal(start).converse()
            return 0
        return _follow_script(start)


def _follow_script(start: Callable[[], Session]) -> int:
    from rattish.performing import refusals
    from rattish.repl.dispatch import carry_out, finish, greet

    with refusals():
        session = start()
    with closing(session):
        greet(session)
        for entry in entries(_lines()):
            carry_out(session, entry)
            if session.is_over:
                break
        finish(session)
    return int(session.has_failed)


def _lines() -> Iterator[str | None]:
    # Unbuffered, so that `select` tells the truth.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
        while line := stream.readline():
            yield from (each.decode("utf-8-sig", "surrogateescape") for each in line.splitlines())
            if not select.select([stream], [], [], 0 if line.strip() else _GRACE)[0]:
                yield None
