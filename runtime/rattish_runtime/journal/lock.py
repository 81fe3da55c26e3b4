"""One runner a run. The kernel holds the lock, so it ends with its process, however that ends."""

import fcntl
import os
import time
from pathlib import Path
from typing import Final

from rattish_runtime.outcomes import Refusal

_FILE_NAME: Final = "lock"
_PATIENCE: Final = 20  # tries, since whoever only looks at the lock holds it for an instant


class Lock:
    def __init__(self, folder: Path) -> None:
        self._file = os.open(folder / _FILE_NAME, os.O_RDWR | os.O_CREAT, 0o600)
        for _ in range(_PATIENCE):
            if _try_lock(self._file, fcntl.LOCK_EX):
                return
            time.sleep(0.01)
        self.release()
        raise Refusal(
            f"Run {folder.name} is still going, in another process. Watch it with: rattish logs {folder.name} --follow",
            "RATTISH_RUN_LOCKED",
        )

    def release(self) -> None:
        os.close(self._file)


def is_locked(folder: Path) -> bool:
    try:
        with (folder / _FILE_NAME).open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _try_lock(file: int, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
