"""Planning a resume: deciding which records no longer stand, and dropping them in one transaction.

Only what is itself to be repeated is dropped, with the loops and `workflow` nodes around it. Whatever follows is then
younger than its cause no more, and the scheduler repeats it (see `History`).
"""

from collections import Counter, defaultdict
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.graph import Graph
from rattish_runtime.journal import edits
from rattish_runtime.journal.codec import decode_as, encode
from rattish_runtime.journal.consent import decide
from rattish_runtime.journal.failures import doom_failures
from rattish_runtime.journal.followers import Followers
from rattish_runtime.journal.keys import all_paths, container_of, locate, node_at, path_of, split_item, within
from rattish_runtime.journal.mended_files import notice_mended_files
from rattish_runtime.journal.previewing import match_edited_lists, take_up_changes
from rattish_runtime.journal.remakes import found_in_place, note_remakes
from rattish_runtime.journal.scripts import digest_of
from rattish_runtime.outcomes import Refusal

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal


class Plan(Struct, frozen=True):
    """Nodes are named by their paths, and counted by their recorded runs."""

    retried: dict[str, int]
    redone: dict[str, int]
    following: list[str]  # finished, but after something that is repeated
    gone: list[str]  # finished, but no longer in the workflow
    finally_ran: list[str]
    guarded: list[str]  # after repeated work, but with a `creates` path that this run didn't make

    def sentences(self) -> list[str]:
        def runs(counts: dict[str, int]) -> str:
            return ", ".join(f"{path} ({counted(count, 'run')})" for path, count in counts.items())

        listed = {
            "Retrying what failed": runs(self.retried),
            "Repeating": runs(self.redone),
            "These follow repeated work, so they run again": ", ".join(self.following),
            "These are no longer in the workflow, so their finished work isn't used": ", ".join(self.gone),
        }
        stale = [
            f"{path} stays skipped where its `creates` path was there before, though that may now be out of date. "
            f"--redo {path} makes it again."
            for path in self.guarded
        ]
        return (
            [f"{lead}: {names}." for lead, names in listed.items() if names]
            + stale
            + [
                f"The `finally` node {path} has run before, and may have undone the set-up. --redo NODE repeats a node."
                for path in self.finally_ran
            ]
        )


def plan_resume(journal: Journal) -> Plan:
    """Leaves `temp.past`, the index of the records that stand."""
    planner, wishes = _Planner(journal), journal.wishes
    named = [found for name in wishes.redo for found in planner.find(name.lower())]
    edited = planner.edited()
    # A node that only failed has nothing to keep, and one that --redo names is decided.
    doubtful = {
        path: reach
        for path, reach in edited.items()
        if planner.finished(path, reach) and not any(f"{path}/".startswith(f"{name}/") for name in named)
    }
    changes = [
        f"{path} was edited after {counted(planner.finished(path, reach), 'finished run')}"
        + (" inside it." if reach == "deep" else ".")
        for path, reach in doubtful.items()
    ]
    choices = decide(changes, wishes, journal.dialogue.ask)
    repeated = {path: doubtful[path] for path, choice in zip(doubtful, choices, strict=True) if choice == "redo"}
    return planner.drop(repeated | dict.fromkeys(named, "deep"), named, set(edited))


class _Planner:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.database = database = journal.database
        self.graph = graph = journal.graph
        self.old = decode_as(database.fact("graph"), Graph)
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        for path, status, count in database.rows("SELECT path, status, count(*) FROM records GROUP BY 1, 2"):
            self.counts[path][status] = count
        self.scripts = [
            (path, file, now)
            for path, file, then in database.rows("SELECT * FROM scripts")
            if (now := digest_of(Path(file))) not in (then, "")
        ]
        self.finally_ran = [path for path in self.counts if _is_finally(graph, path)]
        if (name := graph.workflow.finally_) and database.fact("finally began") and name not in self.finally_ran:
            self.finally_ran.append(name)

    def find(self, name: str) -> list[str]:
        """The paths that `--redo` means, or the key itself."""
        if name != path_of(name):
            if not self.database.value(f"SELECT 1 FROM records WHERE {within(name)}", {"name": name}):
                raise Refusal(f"--redo {name}: the run has no record of that.")
            return [name]
        places = dict(all_paths(self.graph))
        paths = [path for path, node in places.items() if name in (path, node.id)]
        if not paths:
            near = get_close_matches(name, {node.id for node in places.values()}, n=1)
            raise Refusal(f"--redo {name}: the workflow has no such node." + (f" Is it {near[0]}?" if near else ""))
        return [path for path in paths if places[path] is self.graph.workflow.nodes.get(name)] or paths

    def edited(self) -> dict[str, edits.Reach]:
        found: dict[str, edits.Reach] = {path: "own" for path, _, _ in self.scripts if node_at(self.graph, path)}
        if self.old != self.graph:
            for path, _ in all_paths(self.graph):
                if reach := edits.edit_of(path, self.old, self.graph):
                    found[path] = reach
        return found

    def finished(self, path: str, reach: edits.Reach) -> int:
        """How many runs that an edit bears on have led the workflow onwards."""
        if path == self.graph.workflow.finally_:
            return 0
        paths = [other for other in self.counts if f"{other}/".startswith(f"{path}/")] if reach == "deep" else [path]
        return sum(counts["success"] + counts["routed"] for other in paths if (counts := self.counts.get(other)))

    def drop(self, repeated: dict[str, edits.Reach], named: list[str], edited: set[str]) -> Plan:
        database = self.database
        database.define("path_of", 1, path_of)
        database.define("container_of", 1, container_of)
        database.script("""
            CREATE TEMP TABLE past (key PRIMARY KEY, stamp INTEGER) WITHOUT ROWID;
            INSERT OR REPLACE INTO past SELECT key, stamp FROM records ORDER BY key, stamp;
            CREATE TEMP TABLE doomed (key PRIMARY KEY, why) WITHOUT ROWID;
        """)
        for name, reach in repeated.items():
            self._doom(name, reach)
        for path in edited:
            if edits.skips_differently(path, self.old, self.graph):
                skips = "SELECT key, 'redo' FROM records WHERE path = ? AND status = 'skipped'"
                database.run(f"INSERT OR IGNORE INTO doomed {skips}", (path,))
        doom_failures(database, self.graph, retry_tolerated=self.journal.wishes.retry_failed, mended=edited)
        match_edited_lists(self.journal, self.old)
        for loop in take_up_changes(self.journal, self.old):
            database.run("INSERT OR IGNORE INTO doomed VALUES (?, 'around')", (loop,))

        followers = Followers(database, self.graph)
        self._doom_containers()
        while followers.doom_dependent_loops():
            self._doom_containers()
        notice_mended_files(self.journal)
        added = [path for path, _ in all_paths(self.graph) if not node_at(self.old, path)]
        redone, following = self._doomed("redo"), followers.finished(added, set(self.counts))
        wholly = [name for name, reach in repeated.items() if reach == "deep"]
        note_remakes(database, self.graph, wholly=wholly, named=named)
        guarded = found_in_place(database, self.graph, [*redone, *following])
        plan = Plan(
            self._doomed("retry"),
            redone,
            [path for path in following if path not in guarded or self.counts[path]["success"]],
            [path for path, counts in self.counts.items() if counts["success"] and not node_at(self.graph, path)],
            [path for path in self.finally_ran if self._will_be_entered(path)],
            guarded,
        )
        self._commit()
        return plan

    def _doom(self, name: str, reach: edits.Reach) -> None:
        """By path, or by key."""
        column = "path" if name == path_of(name) else "key"
        self.database.run(f"INSERT OR IGNORE INTO doomed SELECT key, 'redo' FROM records WHERE {column} = ?", (name,))
        if reach == "own":
            return
        inner = f"SELECT key, 'redo' FROM records WHERE {within(name)}"
        self.database.run(f"INSERT OR IGNORE INTO doomed {inner}", {"name": name})
        for table in ("readings", "chunks", "items", "clocks"):
            self.database.run(f"DELETE FROM {table} WHERE {within(name, 'loop', 'path_of(loop)')}", {"name": name})

    def _doom_containers(self) -> None:
        outer = "SELECT DISTINCT container_of(key), 'around' FROM doomed WHERE instr(key, '/')"
        while self.database.run(f"INSERT OR IGNORE INTO doomed {outer}").rowcount:
            pass

    def _doomed(self, why: str) -> dict[str, int]:
        """A loop or child isn't named beside the nodes in it."""
        query = """SELECT path, count(*) FROM doomed JOIN past USING (key) JOIN records USING (stamp)
            WHERE why = ? GROUP BY path ORDER BY min(stamp)"""
        counts: dict[str, int] = dict(self.database.rows(query, (why,)))
        containers = {path for (path,) in self.database.rows("SELECT DISTINCT path_of(container_of(key)) FROM doomed")}
        return {path: count for path, count in counts.items() if path not in containers}

    def _will_be_entered(self, path: str) -> bool:
        """Whether the workflow that this `finally` belongs to runs again."""
        query = """SELECT 1 FROM records WHERE path = ? AND (container_of(key) IN (SELECT key FROM doomed)
            OR container_of(key) NOT IN (SELECT key FROM past))"""
        return "/" not in path or bool(self.database.value(query, (path,)))

    def _commit(self) -> None:
        database = self.database
        reopened = "SELECT DISTINCT scope_of(key) FROM doomed WHERE scope_of(key) LIKE '%]'"
        database.many(
            """UPDATE items SET status = iif(status IN ('failure', 'retry'), 'retry', 'pending'), failure = NULL
                WHERE loop = ? AND number = ?""",
            (split_item(key) for (key,) in database.rows(reopened)),
        )
        database.script("""
            DELETE FROM records WHERE stamp IN (SELECT stamp FROM doomed JOIN past USING (key));
            DELETE FROM past WHERE key IN (SELECT key FROM doomed);
            DELETE FROM facts WHERE name IN ('status', 'verdict', 'ended', 'running', 'files noted');
            DELETE FROM doomed;
        """)
        database.many("REPLACE INTO scripts VALUES (?, ?, ?)", self.scripts)
        database.set_fact("graph", encode(self.graph))


def _is_finally(graph: Graph, path: str) -> bool:
    found = locate(graph, path)
    return bool(found and found[0].finally_ == found[1].id)
