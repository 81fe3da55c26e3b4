"""The runs that this user has: listing, finding and removing them."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from rattish_runtime.home import home
from rattish_runtime.journal.codec import decode_as
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.header import Header, is_run_id
from rattish_runtime.journal.lock import Lock, is_locked
from rattish_runtime.outcomes import Refusal

# `killed`: its runner ended without a word. `unreadable`: damaged, or of another format.
type Status = Literal["running", "pass", "fail", "interrupted", "trial", "killed", "unreadable"]


class RunInfo(Struct, frozen=True):
    id: str
    folder: Path
    status: Status
    started: float
    ended: float | None = None
    workflow: str = ""
    root: Path | None = None
    source: Path | None = None
    working_folder: Path | None = None

    @property
    def live(self) -> bool:
        return self.status == "running"

    def belongs_to(self, place: Path) -> bool:
        """Whether it ran this file, or ran in or from this folder."""
        return place in (self.source, self.root, self.working_folder)

    def size(self) -> int:
        return sum(status.st_size for status in self._files())

    def last_written(self) -> float:
        """For a run that was killed, and so has no end."""
        return max((status.st_mtime for status in self._files()), default=self.started)

    def _files(self) -> Iterator[os.stat_result]:
        for file in self.folder.rglob("*"):
            with suppress(FileNotFoundError):  # a live run's files come and go
                yield file.lstat()


def run_folder(run_id: str) -> Path:
    if not is_run_id(run_id):
        raise Refusal(f"{run_id!r} is not the id of a run. See them with: rattish runs")
    return home() / "runs" / run_id


def read_info(database: Database) -> RunInfo:
    folder = database.folder
    # The lock first: a runner gives its verdict before it lets go.
    live = is_locked(folder)
    header = decode_as(database.fact("header"), Header)
    return RunInfo(
        folder.name,
        folder,
        "running" if live else database.fact("status") or "killed",
        header.started,
        None if live else database.fact("ended"),
        header.workflow,
        Path(header.root),
        Path(header.source).resolve() if header.source else None,
        Path(header.working_folder),
    )


def list_runs() -> Iterator[RunInfo]:
    """Newest first."""
    return (info for run_id in _ids() if (info := _info(run_id)))


def find_run(name: str | None, suits: Callable[[RunInfo], bool] = lambda _: True) -> RunInfo:
    """The run with this id, or the start or end of it. Of a file or folder, the latest that `suits`, else the latest.

    No name means the current folder.
    """
    ids = _ids() if name else []
    if name and (name in ids or not os.path.exists(name)):
        matches = [name] if name in ids else [one for one in ids if one.startswith(name) or one.endswith(name)]
        if len(matches) > 1:
            raise Refusal(
                f"{len(matches)} runs fit {name!r}, such as {matches[0]} and {matches[1]}. Give more of the id."
            )
        if matches and (info := _info(matches[0])):
            return info
        raise Refusal(f"There is no run or file named {name!r}. See the runs with: rattish runs --all")

    place = Path(name or ".").resolve()
    latest = None
    for info in list_runs():
        if info.belongs_to(place):
            if suits(info):
                return info
            latest = latest or info
    if latest is None:
        raise Refusal(f"There is no run of {name or 'this folder'}. See the others with: rattish runs --all")
    return latest


def remove_run(info: RunInfo) -> None:
    """Refused while it runs."""
    try:
        lock = Lock(info.folder)
        try:
            shutil.rmtree(info.folder)
        finally:
            lock.release()
    except OSError as error:
        raise Refusal(f"Can't remove {info.folder}: {error.strerror}.", "RATTISH_JOURNAL_UNAVAILABLE") from error


def _ids() -> list[str]:
    folder = home() / "runs"
    try:
        return sorted(filter(is_run_id, os.listdir(folder)), reverse=True)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Refusal(f"Can't read {folder}: {error.strerror}.", "RATTISH_JOURNAL_UNAVAILABLE") from error


def _info(run_id: str) -> RunInfo | None:
    folder = run_folder(run_id)
    try:
        with closing(Database.open_to_look(folder)) as database:
            return read_info(database)
    except Refusal:
        try:
            return RunInfo(run_id, folder, "running" if is_locked(folder) else "unreadable", folder.stat().st_mtime)
        except OSError:
            return None  # pruned meanwhile, or a stray file
