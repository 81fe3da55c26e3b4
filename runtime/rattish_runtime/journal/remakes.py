"""The runs that a `creates` path mustn't skip, because they are repeats.

Their keys are kept in `remakes`, as their records may be dropped before they have been repeated.
"""

from collections.abc import Iterable

from rattish_compiler.graph import Graph
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.keys import all_paths, within


def note_remakes(database: Database, graph: Graph, *, wholly: Iterable[str], named: Iterable[str]) -> None:
    """Reads `temp.doomed`. The paths and keys in `wholly` are repeated with all that is in them.

    What this run made, it may make again. What it found there is replaced only where `--redo` has `named` it.
    """
    for path, node in all_paths(graph):
        if not node.creates:
            continue
        note = "REPLACE INTO remakes SELECT key, '{}' FROM records WHERE path = :path AND {}".format
        database.run(note("anew", "status = 'success'"), {"path": path})
        if node.loop or node.child:
            database.run(note("within", "status = 'success' AND key IN (SELECT key FROM doomed)"), {"path": path})
            for name in wholly:
                database.run(note("anew", f"status = 'success' AND {within(name)}"), {"path": path, "name": name})
        for name in named:
            database.run(note("anew", within(name)), {"path": path, "name": name})


def found_in_place(database: Database, graph: Graph, paths: Iterable[str]) -> list[str]:
    """Those of the paths, and of the nodes inside them, that were skipped and whose `creates` may skip them again."""
    prefixes = tuple(f"{path}/" for path in paths)
    skipped = "SELECT 1 FROM records WHERE path = ? AND status = 'skipped' AND key NOT IN (SELECT key FROM remakes)"
    return [
        path
        for path, node in all_paths(graph)
        if node.creates and f"{path}/".startswith(prefixes) and database.value(skipped, (path,))
    ]
