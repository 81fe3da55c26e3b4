"""What has been typed, kept in a file that only the user can read."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory, History


def own_file(name: str) -> Path:
    """Raises `OSError` or `Refusal`."""
    from rattish_runtime.home import private_folder

    path = private_folder("repl") / name
    path.touch(mode=0o600)
    return path


class GuardedHistory(History):
    """The arrow keys recall all of this session. The file gets only what `keep` is given."""

    def load_history_strings(self) -> Iterable[str]:
        from rattish_runtime.outcomes import Refusal

        try:
            return list(FileHistory(own_file("history")).load_history_strings())
        except OSError, Refusal:
            return []

    def store_string(self, string: str) -> None:
        pass

    def keep(self, text: str) -> None:
        from rattish_runtime.outcomes import Refusal

        with suppress(OSError, Refusal, UnicodeError):
            FileHistory(own_file("history")).store_string(text)
