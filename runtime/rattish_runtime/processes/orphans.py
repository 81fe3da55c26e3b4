"""Ends the commands and workers that outlived a killed runner, so that none runs beside its own repeat."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from rattish_runtime.outcomes import Refusal
from rattish_runtime.processes.roster import ACTIVATION_VARIABLE, WORKER_VARIABLE, Entry, abandoned_rosters

if TYPE_CHECKING:
    from rattish_runtime.processes.ending import Census

# The system reports the moment of a start only to about a second.
_START_TOLERANCE = 2.0


def end_orphans(folder: Path) -> int:
    """End what dead runners of the run in `folder` were still waiting for, and return how many commands that was.

    A live runner's processes are left alone, and so is a server that a finished node started on purpose.
    Blocks until they are gone. Raises `Refusal` if one can't be ended.
    """
    rosters = dict(abandoned_rosters(folder))
    entries = [entry for listed in rosters.values() for entry in listed]
    count = _end(entries) if entries else 0
    for path in rosters:
        path.unlink(missing_ok=True)
    return count


def _end(entries: list[Entry]) -> int:
    from rattish_runtime.processes.ending import PAUSE, Census, Ending

    census = Census()
    sessions = {session for entry in entries for session in _sessions(entry, census)} - {os.getsid(0)}
    ending = Ending(sessions)
    while not ending.is_over(Census()):
        time.sleep(PAUSE)
    if ending.remaining:
        ids = ", ".join(map(str, ending.remaining))
        message = (
            f"A command of the interrupted run is still running, and can't be ended (process {ids}). End it first."
        )
        raise Refusal(message, "RATTISH_RUNTIME_COMMAND_FAILED")
    return len(sessions)


def _sessions(entry: Entry, census: Census) -> set[int]:
    """An id alone proves nothing, as it may have been given to another process since."""
    if not entry.session:
        return {session for pid, session in census.session_of.items() if _carries(pid, entry.marker)}
    members = census.living(entry.session)
    if members and (_is_leader(entry) or any(_carries(pid, entry.marker) for pid in members)):
        return {entry.session}
    return set()


def _is_leader(entry: Entry) -> bool:
    import psutil

    try:
        return abs(psutil.Process(entry.session).create_time() - entry.started) < _START_TOLERANCE
    except psutil.Error:
        return False


def _carries(pid: int, marker: str) -> bool:
    import psutil

    try:
        environment = psutil.Process(pid).environ()
    except psutil.Error, OSError:
        return False
    return marker in (environment.get(ACTIVATION_VARIABLE), environment.get(WORKER_VARIABLE))
