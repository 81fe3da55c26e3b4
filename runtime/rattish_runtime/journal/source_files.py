"""The files that loops have read as tables or lines, and whether it was the run or the user that changed one since.

The user's change is taken up. After the run's own, the recorded rows stand: else a workflow that rewrites its table,
or uses one name for many, would do its work twice. The time of a change mostly tells whose it was.
Where it doesn't, and the answer matters, the user is asked.
"""

import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal

from rattish_compiler.graph import Node
from rattish_compiler.terms import references
from rattish_runtime.job import resolve_path
from rattish_runtime.journal.codec import decode, decode_as, encode
from rattish_runtime.journal.entries import FileState, Reading, Shelf
from rattish_runtime.journal.keys import all_paths, path_of, starting
from rattish_runtime.outcomes import NodeError
from rattish_runtime.secrets import leaves

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

type Author = Literal["run", "user", "probably user", "unclear"]

_WORD: Final = re.compile(r"""'([^']+)'|"([^"]+)"|([^\s'"|;&<>()=]+)""")


def state_of(root: Path, written: str) -> FileState | None:
    """None unless it is a regular file."""
    with suppress(OSError, NodeError):
        status = resolve_path(root, written).stat()
        if stat.S_ISREG(status.st_mode):
            return FileState(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


def files_named(root: Path, command: str) -> list[FileState]:
    states = (state_of(root, "".join(word)) for word in _WORD.findall(command))
    return [state for state in states if state]


def is_changed_after_work(shelf: Shelf, states: Iterable[FileState]) -> bool:
    """An earlier change may be the run's own, as to the list of what is done in `grep -vxFf done.txt all.txt`."""
    query = "SELECT max(ended) FROM past JOIN records USING (stamp) WHERE past.key BETWEEN ? AND ?"
    return any(state.changed / 1e9 > (shelf.database.value(query, starting(f"{shelf.loop}[")) or 0) for state in states)


def changed_files(journal: Journal) -> Iterator[tuple[Shelf, Reading, str, FileState | None]]:
    """The readings whose file is no longer as it was, each with the file's path as written, and its state now."""
    query = "SELECT loop, reading FROM readings WHERE loop > ? ORDER BY loop LIMIT 500"
    loop = ""
    while rows := list(journal.database.rows(query, (loop,))):
        for loop, stored in rows:
            reading = decode_as(stored, Reading)
            if reading.file:
                written = journal.codec.unpack(reading.origin.encode())["path"]
                if (state := state_of(journal.root, written)) != reading.file:
                    yield Shelf(journal, loop), reading, written, state


def changed_since_the_end(journal: Journal) -> str | None:
    """A file that was changed after the last runner had ended, as the workflow names it."""
    changed = changed_files(journal)
    return next((name for _, old, name, state in changed if state and state.changed != old.changed_in_run), None)


def note_changes(journal: Journal) -> None:
    """As a runner ends. Any later change is then known to be the user's."""
    with journal.database.transaction():
        for shelf, reading, _, state in changed_files(journal):
            if state:
                reading.changed_in_run = state.changed
                shelf.set_reading(reading)
        journal.database.set_fact("files noted", True)


class Witness:
    """Made as a resume is planned, before any record is dropped."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._database = database = journal.database
        self._was_killed = not database.fact("files noted")
        self._last_record = database.value("SELECT ended FROM records ORDER BY stamp DESC") or 0
        self._namers: dict[tuple[str, str], list[str]] = {}

    def author(self, loop: str, node: Node, reading: Reading, written: str, state: FileState) -> Author:
        query = "SELECT status, ended FROM past JOIN records USING (stamp) WHERE past.key = ?"
        status, ended = self._database.row(query, (loop,)) or (None, 0.0)
        moment = state.changed / 1e9
        if state.changed == reading.changed_in_run or (self._was_killed and moment <= self._last_record):
            # Whoever made it, a run that went on unbroken wouldn't have seen this change.
            is_over = status and (status == "success" or moment > ended)
            is_runs = reading.is_kept or is_over or self._could_write(loop, node, reading, written, status)
            return "run" if is_runs else "probably user"
        if not (self._was_killed or reading.changed_in_run):
            return "user"
        # After the last record of a killed run, or on top of a change that came during the run.
        is_twice_changed = reading.changed_in_run and status == "success"
        is_unclear = reading.is_kept or is_twice_changed or self._could_write(loop, node, reading, written, status)
        return "unclear" if is_unclear else "probably user"

    def _could_write(self, loop: str, node: Node, reading: Reading, written: str, status: str | None) -> bool:
        path = path_of(loop)
        if (path, written) not in self._namers:
            self._namers[path, written] = list(self._nodes_naming(written, node, reading))
        return any(
            status == "success" or f"{other}/".startswith(self._suspects(path)) for other in self._namers[path, written]
        )

    def _suspects(self, path: str) -> str:
        """What can run while a loop is unfinished lies in the outermost loop or child around it."""
        return path.partition("/")[0] + "/"

    def _nodes_naming(self, written: str, reader: Node, reading: Reading) -> Iterator[str]:
        """The paths of the nodes that mention the file, or what its path is made from, and could have run since."""
        name = Path(written).name
        parts = {read.text for read in references(reader.config["path"])}
        finished = "SELECT max(stamp) <= ? FROM records WHERE path = ?"
        for path, node in all_paths(self._journal.graph):
            if node.loop or node.type in ("value", "read-file"):
                continue
            is_naming = (
                any(_mentions(str(leaf), name) for leaf in leaves(decode(encode([node.config, node.locals]))))
                or any(read.text in parts for term in node.terms() for read in references(term))
                or any(_mentions(_script_text(file), name) for (file,) in self._scripts_of(path))
            )
            if is_naming and ("/" in path or not self._database.value(finished, (reading.since, path))):
                yield path

    def _scripts_of(self, path: str) -> list[tuple[str]]:
        return list(self._database.rows("SELECT file FROM scripts WHERE path = ?", (path,)))


def _mentions(text: str, name: str) -> bool:
    """Not as a part of another name, such as `new-rows.csv` or `rows.csv.log`."""
    return bool(re.search(rf"(?<!\w)(?<!\w[-.]){re.escape(name)}(?![-.]?\w)", text))


def _script_text(script: str) -> str:
    with suppress(OSError):
        return Path(script).read_text(errors="replace")
    return ""
