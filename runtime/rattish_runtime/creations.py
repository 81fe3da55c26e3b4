"""The paths named by `creates`.

While one is being made, a marker in the user's state folder names the run that is making it. So what a killed
attempt left is known for what it is, in a new run too, and nothing of ours appears among the user's files.

Only a repeat puts something there: what it replaces waits beside the path, under a hidden name, until it has succeeded.
A marker never stands for that older file, so it is moved away before there is one, and back after it has gone.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from rattish_compiler.values import EvaluationError
from rattish_runtime.home import private_folder
from rattish_runtime.job import resolve_path
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.scheduler.ports import Creations


class MarkedCreations(Creations):
    def __init__(self, root: Path, run_folder: Path) -> None:
        self._root = root
        self._run_folder = run_folder
        self._claimed: dict[str, Path] = {}  # by the path as written
        self._making: set[Path] = set()

    @cached_property
    def _markers(self) -> Path:
        return private_folder("unfinished")

    def _marker(self, path: Path) -> Path:
        return self._markers / blake2b(os.fsencode(path), digest_size=16).hexdigest()

    def place(self, path: str) -> Path:
        with _preparing(path):
            return resolve_path(self._root, path)

    def claim(self, path: str, *, anew: bool = False) -> Literal["claimed", "exists", "busy"]:
        with _preparing(path):
            return self._claim(path, self.place(path), anew)

    def _claim(self, written: str, path: Path, anew: bool) -> Literal["claimed", "exists", "busy"]:
        if path in self._making:
            return "busy"
        marker = self._marker(path)
        if marker.is_symlink():
            if not self._has_ended(marker.readlink()):
                return "busy"
            _remove(path)
            marker.unlink(missing_ok=True)
        _bring_back(path)
        if os.path.lexists(path):
            if not anew:
                return "exists"
            _remove(_older(path))
            path.rename(_older(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # A link appears whole or not at all, and only one of two runs can make it.
            marker.symlink_to(self._run_folder)
        except FileExistsError:
            return "busy"
        self._claimed[written] = path
        self._making.add(path)
        return "claimed"

    def _has_ended(self, run_folder: Path) -> bool:
        """Whether that run is over. If so, its commands are ended too, as they may still be writing."""
        from rattish_runtime.journal.lock import is_locked
        from rattish_runtime.processes.orphans import end_orphans

        if run_folder == self._run_folder:
            return True
        if is_locked(run_folder):
            return False
        end_orphans(run_folder)
        return True

    def release(self, path: str, *, complete: bool) -> None:
        # If anything here fails the marker stays, and the path still doesn't count as done.
        with suppress(OSError, NodeError, Refusal):
            target = self._claimed.pop(path, None) or resolve_path(self._root, path)
            self._making.discard(target)
            marker = self._marker(target)
            if marker.readlink() == self._run_folder:
                if not complete:
                    _remove(target)
                elif os.path.lexists(target) and os.path.lexists(_older(target)):
                    _remove(_older(target))
                marker.unlink()
                _bring_back(target)


@contextmanager
def _preparing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EvaluationError(f"`creates` can't prepare {path}: {error.strerror}.") from None
    except (NodeError, Refusal) as error:
        raise EvaluationError(f"`creates` can't prepare its path. {error}") from None


def _older(path: Path) -> Path:
    return path.with_name(f".rattish-old-{path.name}")


def _bring_back(path: Path) -> None:
    if not os.path.lexists(path) and os.path.lexists(older := _older(path)):
        older.rename(path)


def _remove(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
