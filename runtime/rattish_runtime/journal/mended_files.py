"""The files of a `directory` loop that were changed after their items failed.

The listing stands, but an item that starts over must see its file as it is now, and one that doesn't must say so.
"""

from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Final

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.text_lines import DataError
from rattish_runtime.files.reading import read_text
from rattish_runtime.items import Row
from rattish_runtime.journal.codec import printable
from rattish_runtime.journal.entries import Entry, Shelf
from rattish_runtime.journal.keys import node_at, path_of, starting
from rattish_runtime.journal.source_files import state_of
from rattish_runtime.outcomes import NodeError
from rattish_runtime.sources.directory import size_of

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

_MOST_NAMED: Final = 5


def notice_mended_files(journal: Journal) -> None:
    """Reads `temp.past` and `temp.doomed`, which holds the loops around what is repeated."""
    inspector = _Inspector(journal)
    for (loop,) in list(journal.database.rows("SELECT loop FROM readings WHERE loop IN (SELECT key FROM doomed)")):
        if (node := node_at(journal.graph, path_of(loop))) and node.loop and node.loop.source == "directory":
            Shelf(journal, loop).revise(partial(inspector.renew, loop))
    for sentence in inspector.warnings[:_MOST_NAMED]:
        journal.dialogue.tell(sentence)
    if (others := len(inspector.warnings) - _MOST_NAMED) > 0:
        journal.dialogue.tell(f"The same goes for {counted(others, 'other file')}.")


class _Inspector:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.warnings: list[str] = []

    def renew(self, loop: str, entry: Entry) -> bool:
        """True if the entry was changed."""
        journal, item = self._journal, f"{loop}[{entry.index}]"
        bounds = starting(item + "/")
        if not journal.database.value("SELECT 1 FROM doomed WHERE key BETWEEN ? AND ?", bounds):
            return False
        query = """SELECT path, ended, status, why FROM past JOIN records USING (stamp)
            LEFT JOIN doomed ON doomed.key = past.key WHERE past.key BETWEEN ? AND ? ORDER BY stamp"""
        records = list(journal.database.rows(query, bounds))
        # What came after a repeated step is repeated too.
        before = list(takewhile(lambda record: record[3] != "redo", records))
        standing = {
            path.rpartition("/")[2]: ended for path, ended, status, why in before if status == "success" and not why
        }
        since = max(standing.values() or [ended for _, ended, *_ in before], default=0)
        rows = journal.codec.unseal(entry.rows)
        changed = [
            row for row in rows if (state := state_of(journal.root, row["path"])) and state.changed > since * 1e9
        ]
        if changed and standing:
            name = printable(journal.codec.secrets.mask(changed[0]["relative_path"]))
            self.warnings.append(
                f"{name} has changed since {', '.join(standing)} finished, and that work stands. "
                f"To repeat it: rattish resume {journal.run_id} --redo '{item}'"
            )
        elif changed:
            for row in changed:
                _read_again(row)
            entry.rows = list(journal.traces.sealed(rows))
        return bool(changed and not standing)


def _read_again(row: Row) -> None:
    with suppress(OSError, NodeError, DataError):
        if "file_content" in row:
            row["file_content"] = read_text(Path(row["path"]))
        row["size"] = size_of(row["path"])
