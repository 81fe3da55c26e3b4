"""A resume's remarks and questions, on standard error."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from getpass import getpass

from rattish.report.wording import harmless
from rattish_runtime.job import Site
from rattish_runtime.journal.consent import Choice, Dialogue

_ANSWERS: dict[str, Choice | None] = {"k": "keep", "keep": "keep", "r": "redo", "redo": "redo", "s": None, "stop": None}
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False, "s": None, "stop": None}


class TerminalDialogue(Dialogue):
    """Asks only if a person is there."""

    site: Site | None = None  # once the run is under way, its display must make room

    def tell(self, text: str) -> None:
        with self._room(), suppress(BrokenPipeError):
            print(harmless(text), file=sys.stderr, flush=True)

    def ask(self, change: str) -> Choice | None:
        return self._choose(change, "[k]eep the finished work, [r]edo it, or [s]top? ", _ANSWERS)

    def confirm(self, question: str) -> bool | None:
        return self._choose(question, "[y]es, [n]o, or [s]top? ", _YES_OR_NO)

    def _choose[T](self, question: str, prompt: str, answers: dict[str, T]) -> T | None:
        def choose() -> T:
            print(harmless(question), file=sys.stderr)
            while True:
                print(prompt, end="", file=sys.stderr, flush=True)
                answer = (sys.stdin.readline() or "stop").strip().lower()
                if answer in answers:
                    return answers[answer]

        return self._inquire(choose)

    def password(self, name: str) -> str | None:
        return self._inquire(lambda: getpass(f"The input {name}: "))

    def _inquire[T](self, question: Callable[[], T]) -> T | None:
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            with self._room(), suppress(EOFError, KeyboardInterrupt), _interruptible():
                return question()
            print(file=sys.stderr)
        return None

    def _room(self) -> AbstractContextManager[object]:
        return self.site.make_room() if self.site else nullcontext()


@contextmanager
def _interruptible() -> Iterator[None]:
    """The event loop waits with the question, so it can't hear Ctrl-C."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
