"""Which recorded failures a resume retries.

A failure is carried outwards, one loop or `workflow` node at a time, until something answers for it: `allow-fail`, or
a loop that tolerates its item. What reaches the top is retried. The work is done in tables, so memory stays flat.
"""

from collections.abc import Set
from functools import cache, partial

from rattish_compiler.graph import Graph
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.keys import container_of, node_at, path_of, scope_of, scopes_around


def is_sequence_at(graph: Graph, path: str) -> bool:
    """Whether it is a loop whose items build on each other, so that an old one can't be tried again by itself."""
    node = node_at(graph, path)
    return bool(node and node.loop and (node.loop.state or node.loop.source == "infinite"))


def past_status(database: Database, key: str) -> str | None:
    """Of the record that `temp.past` has under this key."""
    query = "SELECT status FROM past JOIN records USING (stamp) WHERE past.key = ?"
    status: str | None = database.value(query, (key,))
    return status


def doom_failures(database: Database, graph: Graph, *, retry_tolerated: bool, mended: Set[str]) -> None:
    """Add them to `temp.doomed`. The tolerated failures of `mended` paths are retried too."""

    @cache
    def allows_failure(path: str) -> bool:
        node = node_at(graph, path)
        return bool(node and node.allow_fail)

    is_sequence = cache(partial(is_sequence_at, graph))

    def was_routed(key: str) -> bool:
        return allows_failure(path_of(key)) and past_status(database, key) == "routed"

    database.define("allows_failure", 1, allows_failure)
    database.define("wanted", 1, lambda path: retry_tolerated or path in mended)
    database.define("scope_of", 1, scope_of)
    database.define("container_of", 1, container_of)
    database.script("""
        CREATE TEMP TABLE blame (key, wanted, scope, container, depth);
        INSERT INTO blame SELECT key, wanted(path), scope_of(key), container_of(key), 0 FROM records
            WHERE status = 'failure' OR status = 'routed' AND NOT allows_failure(path);
        -- An item can fail with no node at fault, as in `collect`.
        INSERT INTO blame SELECT loop || '[' || number || ']/', wanted(''), loop || '[' || number || ']', loop, 0
            FROM items WHERE status = 'failure';
        UPDATE blame SET depth = length(key) - length(replace(key, '/', ''));
        CREATE INDEX temp.blame_by_container ON blame (depth, container);
    """)
    while depth := database.value("SELECT max(depth) FROM blame"):
        container = database.value("SELECT container FROM blame WHERE depth = ?", (depth,))
        here = {"depth": depth, "container": container, "scope": scope_of(container), "outer": container_of(container)}
        in_container = "depth = :depth AND container = :container"
        items = database.value(f"SELECT count(DISTINCT scope) FROM blame WHERE {in_container}", here)
        tolerate = database.value("SELECT tolerate FROM loops WHERE key = ?", (container,)) or 0
        if past_status(database, container) == "success" or tolerate == "all":
            tolerate = items

        if was_routed(container):
            database.run(f"DELETE FROM blame WHERE {in_container}", here)
        elif is_sequence(path_of(container)):
            earliest = f"""SELECT DISTINCT scope FROM blame WHERE {in_container}
                ORDER BY CAST(substr(scope, length(container) + 2) AS INTEGER) LIMIT {min(tolerate, items)}"""
            database.run(f"DELETE FROM blame WHERE {in_container} AND scope IN ({earliest})", here)
        elif items <= tolerate:
            outer = map(container_of, [container, *scopes_around(container)])
            if not any(is_sequence(path_of(key)) or was_routed(key) for key in outer):
                wanted = f"SELECT key, 'retry' FROM blame WHERE {in_container} AND wanted"
                database.run(f"INSERT OR IGNORE INTO doomed {wanted}", here)
            database.run(f"DELETE FROM blame WHERE {in_container}", here)
        database.run(
            f"UPDATE blame SET depth = depth - 1, scope = :scope, container = :outer WHERE {in_container}", here
        )
    database.script("INSERT OR IGNORE INTO doomed SELECT key, 'retry' FROM blame; DROP TABLE blame")
