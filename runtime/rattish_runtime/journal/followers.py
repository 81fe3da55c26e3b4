"""The finished work that comes after what a resume repeats. Reads `temp.past` and `temp.doomed`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from rattish_compiler.graph import Graph
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.keys import all_paths, container_of, node_at, path_of, scope_of, starting
from rattish_runtime.scheduler.plans import spread

_LAST = "char(1114111)"


class Followers:
    def __init__(self, database: Database, graph: Graph) -> None:
        self._database = database
        self._graph = graph
        self._next: dict[str, set[str]] = defaultdict(set)  # at the same level
        self._loops_needing: dict[str, set[str]] = defaultdict(set)  # further in
        self._order: dict[str, int] = {}
        for path, node in all_paths(graph):
            self._order[path] = len(self._order)
            level = path.removesuffix(node.id)
            self._next[path].update(level + route.target for route in node.onward)
            for name in node.needs:
                self._add_need(path, name)

    def _add_need(self, path: str, name: str) -> None:
        holder = path
        while holder:
            needed = f"{level}/{name}" if (level := scope_of(holder)) else name
            if needed != holder and node_at(self._graph, needed):
                self._next[needed].add(holder)
                if holder != path:
                    self._loops_needing[needed].add(scope_of(path))
                return
            holder = "" if needed == holder else level

    def _after(self, path: str) -> set[str]:
        return spread(self._next[path], self._next.__getitem__)

    def _doomed_paths(self) -> list[str]:
        query = "SELECT DISTINCT path FROM doomed JOIN past USING (key) JOIN records USING (stamp)"
        return [path for (path,) in self._database.rows(query)]

    def doom_dependent_loops(self) -> bool:
        """A finished loop must be entered again if a node in its body needs one that is repeated."""
        if not self._loops_needing:
            return False
        statement = f"""INSERT OR IGNORE INTO doomed SELECT past.key, 'around'
            FROM (SELECT DISTINCT ltrim(scope_of(key) || '/', '/') AS level FROM doomed WHERE path_of(key) = ?)
            JOIN past ON past.key BETWEEN level AND level || {_LAST} WHERE path_of(past.key) = ?"""
        doomed = 0
        for path in self._doomed_paths():
            for needed in {path} | self._after(path):
                for loop in self._loops_needing.get(needed, ()):
                    doomed += self._database.run(statement, (path, loop)).rowcount
        return doomed > 0

    def finished(self, added: list[str], recorded: set[str]) -> list[str]:
        """The paths whose records are about to be outdated, also by the nodes that an edit `added`."""
        found = {follower for path in added for follower in self._after(path)} & recorded
        found.update(self._later_in_state_loops())
        self._database.script("""
            CREATE TEMP TABLE causes AS SELECT path, ltrim(scope_of(doomed.key) || '/', '/') AS level, stamp
                FROM doomed JOIN past USING (key) JOIN records USING (stamp) WHERE status != 'failure';
            CREATE INDEX temp.causes_by_path ON causes (path);
        """)
        # The follower's own run, its later runs on a cycle, or what lies inside it.
        query = f"""SELECT 1 FROM causes
            JOIN (SELECT '' AS low, '$' AS high UNION SELECT '/', '0' UNION SELECT '[', '[' || {_LAST})
            CROSS JOIN past ON past.key >= level || :id || low AND past.key < level || :id || high
            WHERE path = :path AND past.stamp > causes.stamp AND past.key NOT IN (SELECT key FROM doomed)"""
        standing = self._standing_paths()
        for (path,) in list(self._database.rows("SELECT DISTINCT path FROM causes")):
            if standing <= found:
                break
            for follower in (self._after(path) & standing) - found:
                if self._database.value(query, {"path": path, "id": follower.rpartition("/")[2]}):
                    found.add(follower)
        self._database.run("DROP TABLE causes")
        return sorted(found & self._order.keys(), key=self._order.__getitem__)

    def _standing_paths(self) -> set[str]:
        """Those with a record that isn't doomed, or with one inside them."""
        query = """SELECT DISTINCT path FROM past JOIN records USING (stamp)
            WHERE past.key NOT IN (SELECT key FROM doomed)"""
        return {
            outer for (path,) in self._database.rows(query) for outer in accumulate(path.split("/"), "{}/{}".format)
        }

    def _later_in_state_loops(self) -> Iterator[str]:
        """State flows from item to item, so all the items after a repeated one follow it."""
        earliest = """SELECT container_of(key), min(stamp) FROM doomed JOIN past USING (key)
            WHERE instr(key, '/') GROUP BY 1"""
        later = """SELECT DISTINCT path FROM past JOIN records USING (stamp)
            WHERE past.key BETWEEN ? AND ? AND stamp > ? AND past.key NOT IN (SELECT key FROM doomed)"""
        for key, stamp in self._database.rows(earliest):
            if (node := node_at(self._graph, loop := path_of(key))) and node.loop and node.loop.state:
                paths = self._database.rows(later, (*starting(key + "["), stamp))
                yield from (path for (path,) in paths if container_of(path) == loop)
