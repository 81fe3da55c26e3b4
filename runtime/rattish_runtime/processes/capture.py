"""Keeps a process's output, in bounded memory, and passes it on as it comes."""

from codecs import utf_8_decode
from collections.abc import Callable

from rattish_runtime.job import Channel

STDOUT_LIMIT = 64 << 20
STDERR_LIMIT = 1 << 20
_EXCERPT = 64 << 10


class Relay:
    """Decodes a stream, whose pieces may end inside a character."""

    def __init__(self, channel: Channel, write: Callable[[Channel, str], None] | None) -> None:
        self.write = write
        self._channel = channel
        self._undecoded = b""

    def __call__(self, data: bytes) -> None:
        pending = self._undecoded + data
        if pending:
            text, used = utf_8_decode(pending, "replace", not data)
            self._undecoded = pending[used:]
            if text and self.write:
                self.write(self._channel, text)


class Capture(Relay):
    """Past its limit only the beginning and the end are kept."""

    def __init__(self, channel: Channel, write: Callable[[Channel, str], None] | None) -> None:
        super().__init__(channel, write)
        self._limit = STDOUT_LIMIT if channel == "stdout" else STDERR_LIMIT
        self._kept = bytearray()
        self.truncated = False

    def __call__(self, data: bytes) -> None:
        self._kept += data
        if self.truncated or len(self._kept) > self._limit:
            self.truncated = True
            del self._kept[_EXCERPT:-_EXCERPT]
        super().__call__(data)

    @property
    def text(self) -> str:
        kept = self._kept
        if self.truncated:
            # Cut at line ends, since a secret that is cut in two would no longer be masked.
            beginning = kept[: kept.rfind(b"\n", 0, _EXCERPT) + 1]
            kept = beginning + "[…]\n".encode() + kept[_EXCERPT:].partition(b"\n")[2]
        return kept.decode("utf-8", "replace")
