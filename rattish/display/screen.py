"""Standard output and error, with a few lines at the foot of a terminal that are redrawn in place."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rattish_runtime.job import Channel
from rattish_runtime.outcomes import Refusal

_COLOURS = {"red": "31", "green": "32", "yellow": "33", "dim": "2", "bold": "1"}
_MOST_HELD = 1 << 20  # characters; a question may wait for days


class Screen:
    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("CI")
        self.has_colour = self.is_live and not os.environ.get("NO_COLOR")
        self.is_closed = False  # whoever was reading has gone
        self._on_terminal = {"stdout": sys.stdout.isatty(), "stderr": True}
        self._foot: list[str] = []
        self._is_mid_line = False
        self._is_lent = False
        self._held: list[tuple[Channel, str]] = []
        self._room = 0  # for more of it

    def paint(self, text: str, colour: str) -> str:
        return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if self.has_colour else text

    def write(self, channel: Channel, text: str) -> None:
        """Raises `Refusal`, once, if the reader has gone."""
        if not self._on_terminal[channel] or not text:
            self._send(channel, text)
            return
        self._is_mid_line = not text.endswith("\n")
        if self._room > 0:
            self._held.append((channel, text))
            self._room -= len(text)
            if self._room <= 0:
                self._release()
            return
        foot = self._foot
        self.clear_foot()
        self._send(channel, text)
        if foot:
            self.draw_foot(foot)

    def say(self, line: str) -> None:
        """A line of our own."""
        self.write("stderr", f"\n{line}\n" if self._is_mid_line else f"{line}\n")

    def draw_foot(self, lines: list[str]) -> None:
        """Each line must be narrower than the terminal."""
        if not self._is_mid_line and not self._is_lent:
            self._send("stderr", self._erasure() + "".join(f"{line}\n" for line in lines))
            self._foot = lines

    def clear_foot(self) -> None:
        if self._foot:
            self._send("stderr", self._erasure())
            self._foot = []

    @contextmanager
    def lent(self) -> Iterator[None]:
        """While a question is being asked, nothing is drawn, and output waits so as not to bury it."""
        self.clear_foot()
        if self._is_mid_line:
            self.write("stderr", "\n")
        self._is_lent, self._room = True, _MOST_HELD
        try:
            yield
        finally:
            self._is_lent = False
            self._release()

    def _release(self) -> None:
        held, self._held, self._room = self._held, [], 0
        for channel, text in held:
            self._send(channel, text)

    def _erasure(self) -> str:
        return f"\x1b[{len(self._foot)}F\x1b[J" if self._foot else ""

    def _send(self, channel: Channel, text: str) -> None:
        if self.is_closed:
            return
        stream = sys.stdout if channel == "stdout" else sys.stderr
        try:
            stream.buffer.write(text.encode(errors="replace"))
            stream.buffer.flush()
        except OSError as error:
            # Python flushes again at exit, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            self.is_closed = isinstance(error, BrokenPipeError)
            raise Refusal(f"Can't write to {channel}: {error.strerror}.", "RATTISH_OUTPUT_CLOSED") from None
