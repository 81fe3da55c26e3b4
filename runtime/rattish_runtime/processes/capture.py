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
            if text:
                self._keep(text, used)
                if self.write:
                    self.write(self._channel, text)

    def _keep(self, text: str, size: int) -> None:
        pass


class Capture(Relay):
    """Past its limit, in bytes, only the beginning and the end are kept."""

    def __init__(self, channel: Channel, write: Callable[[Channel, str], None] | None) -> None:
        super().__init__(channel, write)
        self._room = STDOUT_LIMIT if channel == "stdout" else STDERR_LIMIT
        self._pieces: list[str] = []
        self.truncated = False

    def _keep(self, text: str, size: int) -> None:
        if self.truncated:
            self._pieces[-1] = (self._pieces[-1] + text)[-_EXCERPT:]
            return
        self._pieces.append(text)
        self._room -= size
        if self._room < 0:
            whole = "".join(self._pieces)
            self._pieces = [whole[:_EXCERPT], whole[-_EXCERPT:]]
            self.truncated = True

    @property
    def text(self) -> str:
        if not self.truncated:
            return "".join(self._pieces)
        # Cut at line ends, since a secret that is cut in two would no longer be masked.
        beginning, end = self._pieces
        return beginning[: beginning.rfind("\n") + 1] + "[…]\n" + end.partition("\n")[2]
