"""Matching a source that is read again with what was read before, by content.

A matched row keeps its index, and so its records. Equal rows are matched one to one. A batch stands only if all its
rows are still there; the rows left over make new batches. All lives in a scratch database, so memory stays flat.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from hashlib import blake2b
from itertools import batched, groupby
from operator import itemgetter
from typing import Final

from msgspec import Struct

from rattish_runtime.items import Row
from rattish_runtime.journal.codec import decode, encode
from rattish_runtime.journal.database import Database
from rattish_runtime.journal.entries import Entry, Reading
from rattish_runtime.secrets import Secrets
from rattish_runtime.steps import Steps

_PAIRS_PER_TURN: Final = 2000
_CANDIDATES: Final = 50  # new rows, on either side of a missing row's place, that might be its mended self

_TABLES: Final = """
PRAGMA journal_mode = OFF;
CREATE TABLE entry (item INTEGER PRIMARY KEY, first, size, previous, stamp, retired, kept DEFAULT 0);
CREATE TABLE old (place INTEGER PRIMARY KEY, item INTEGER, number, digest, row, seen DEFAULT 0);
-- A row that stays though the source has lost it has a negative position, and goes `after` another.
CREATE TABLE new (position INTEGER PRIMARY KEY, digest, row, after);
CREATE TABLE pair (position INTEGER PRIMARY KEY, place INTEGER);
CREATE TABLE aside (chunk);
"""


class Loss(Struct, frozen=True):
    """An item of which some rows, or all, are no longer there."""

    index: int
    retired: bool
    stamp: int
    size: int
    missing: dict[int, Row]  # by place


class Mend(Struct, frozen=True):
    place: int
    before: Row
    position: int
    after: Row


class Matcher:
    def __init__(self, scratch: Database, reading: Reading, mark: str, ignored: Set[str]) -> None:
        self._mark = mark
        self._scratch = scratch
        self._reading = reading
        self._ignored = ignored
        self._places = 0
        self.unseen = 0
        self.previous = -1
        scratch.script(_TABLES)

    def close(self) -> None:
        self._scratch.close()

    def _digest(self, row: Row) -> bytes:
        cells = sorted(cell for cell in row.items() if cell[0] not in self._ignored)
        return blake2b(Secrets.timeless(encode(cells), self._mark), digest_size=16).digest()

    def add_old(self, entries: Iterable[Entry]) -> None:
        heads, rows = [], []
        for entry in entries:
            heads.append((entry.index, self._places, len(entry.rows), entry.previous, entry.stamp, entry.retired))
            for number, row in zip(entry.numbers, entry.rows, strict=True):
                rows.append((self._places, entry.index, number, self._digest(row), encode(row)))
                self._places += 1
        with self._scratch.transaction():
            self._scratch.many("REPLACE INTO entry VALUES (?, ?, ?, ?, ?, ?, 0)", heads)
            self._scratch.many("INSERT INTO old VALUES (?, ?, ?, ?, ?, 0)", rows)

    def end_old(self, *, streamed: bool) -> None:
        scratch, reading = self._scratch, self._reading
        # A stream adds an entry again when it comes late, and the last one holds.
        scratch.run("DELETE FROM old WHERE place < (SELECT first FROM entry WHERE item = old.item)")
        if streamed:
            scratch.run("CREATE INDEX old_by_digest ON old (digest, seen)")
        self.unseen, last_index, last_number = scratch.row(
            "SELECT count(*), ifnull(max(item), -1), ifnull(max(number), -1) FROM old"
        )
        reading.next_index = max(reading.next_index, last_index + 1)
        reading.next_number = max(reading.next_number, last_number + 1)

    def add_new(self, rows: Iterable[Row]) -> None:
        with self._scratch.transaction():
            self._scratch.many(
                "INSERT INTO new VALUES (NULL, ?, ?, NULL)", ((self._digest(row), encode(row)) for row in rows)
            )

    def see(self, row: Row) -> bool:
        """Add one row of a stream. True if the last reading had it too."""
        self.add_new([row])
        unseen = "SELECT place FROM old WHERE digest = ? AND seen = 0 LIMIT 1"
        known = self._scratch.run(f"UPDATE old SET seen = 1 WHERE place = ({unseen})", (self._digest(row),)).rowcount
        self.unseen -= known
        return known > 0

    def match(self, progress: Callable[[int], int]) -> Steps[None]:
        """`progress` ranks an item by how far it got. Of equal rows, it is the least advanced that has gone."""

        def pairs() -> Iterator[tuple[int, int]]:
            rows = """SELECT digest, place, item FROM old UNION ALL SELECT digest, position, NULL FROM new
                ORDER BY 1, 2"""
            for _, equal in groupby(self._scratch.rows(rows), itemgetter(0)):
                items: dict[int, int] = {}
                positions = []
                for _, number, item in equal:
                    if item is None:
                        positions.append(number)
                    else:
                        items[number] = item
                places = list(items)
                if 0 < len(positions) < len(places):
                    places = sorted(sorted(places, key=lambda place: -progress(items[place]))[: len(positions)])
                yield from zip(positions, places, strict=False)

        with self._scratch.transaction():
            # Pairs come in the order of their digests. Sorting them once is quicker than placing each.
            self._scratch.run("CREATE TABLE found (position, place)")
            for some in batched(pairs(), _PAIRS_PER_TURN, strict=False):
                self._scratch.many("INSERT INTO found VALUES (?, ?)", some)
                yield None
            for statement in (
                "INSERT INTO pair SELECT * FROM found ORDER BY position",
                "CREATE INDEX pair_by_place ON pair (place)",
                """UPDATE entry SET kept = 1
                    WHERE size = (SELECT count(*) FROM pair WHERE place BETWEEN first AND first + size - 1)""",
                "CREATE TABLE fresh (position INTEGER PRIMARY KEY)",
                "INSERT INTO fresh SELECT position FROM new WHERE position NOT IN (SELECT position FROM pair)",
            ):
                self._scratch.run(statement)
                yield None

    def put_aside(self, chunk: bytes) -> None:
        self._scratch.run("INSERT INTO aside VALUES (?)", (chunk,))

    def chunks_aside(self) -> Iterator[bytes]:
        return (chunk for (chunk,) in self._scratch.rows("SELECT chunk FROM aside ORDER BY rowid"))

    def has_new(self) -> bool:
        return bool(self._scratch.value("SELECT 1 FROM new"))

    def count_fresh(self) -> int:
        return int(self._scratch.value("SELECT count(*) FROM fresh"))

    def losses(self) -> Iterator[Loss]:
        query = """SELECT entry.item, retired, stamp, size, place, row
            FROM entry CROSS JOIN old ON place BETWEEN first AND first + size - 1
            WHERE NOT kept AND place NOT IN (SELECT place FROM pair) ORDER BY entry.item"""
        for (index, retired, stamp, size), rows in groupby(self._scratch.rows(query), itemgetter(0, 1, 2, 3)):
            yield Loss(index, bool(retired), stamp, size, {place: decode(row) for *_, place, row in rows})

    def find_mend(self, place: int, before: Row) -> Mend | None:
        """The new row that a missing one has most likely become: one much like it, or the one in its place."""
        scratch = self._scratch
        last_before = "SELECT place, position FROM pair WHERE place < ? ORDER BY place DESC"
        anchor_place, anchor = scratch.row(last_before, (place,)) or (-1, 0)
        gap_end = scratch.value("SELECT min(position) FROM pair WHERE position > ?", (anchor,)) or float("inf")
        expected = anchor + place - anchor_place
        near = "SELECT * FROM (SELECT position, row FROM fresh JOIN new USING (position) WHERE position {} LIMIT ?2)"
        query = f"{near.format('>= ?1 ORDER BY position')} UNION ALL {near.format('< ?1 ORDER BY position DESC')}"
        ranked = []
        for position, stored in scratch.rows(query, (expected, _CANDIDATES)):
            after = decode(stored)
            shared = sum(name in after and after[name] == cell for name, cell in before.items())
            if anchor < position < gap_end or 0 < len(before) <= 2 * shared:
                ranked.append((shared, -abs(position - expected), position, after))
        if not ranked:
            return None
        *_, position, after = max(ranked)
        scratch.run("DELETE FROM fresh WHERE position = ?", (position,))
        return Mend(place, before, position, after)

    def keep(self, index: int, mends: Iterable[Mend]) -> None:
        """The item stands, with these rows in the places of the missing ones."""
        self._scratch.many("INSERT INTO pair VALUES (?, ?)", [(mend.position, mend.place) for mend in mends])
        self._scratch.run("UPDATE entry SET kept = 1 WHERE item = ?", (index,))

    def standing(self) -> Iterator[int]:
        return (index for (index,) in self._scratch.rows("SELECT item FROM entry WHERE kept"))

    def retain(self, indexes: Iterable[int]) -> None:
        """These items stand with their old rows, each after the row that it used to follow."""
        scratch = self._scratch
        with scratch.transaction():
            scratch.many("UPDATE entry SET kept = 1 WHERE item = ?", zip(indexes))
            scratch.run(
                """INSERT INTO new SELECT place - ?, digest, row,
                    ifnull((SELECT position FROM pair WHERE pair.place < old.place ORDER BY pair.place DESC), 0)
                FROM old JOIN entry USING (item) WHERE kept AND place NOT IN (SELECT place FROM pair)""",
                (self._places,),
            )
            scratch.run("INSERT INTO pair SELECT position, position + ? FROM new WHERE position < 0", (self._places,))

    def was_retained(self, row: Row) -> bool:
        """Whether a row that a stream gives after the matching has its place already."""
        statement = """UPDATE old SET seen = 1 WHERE place = (SELECT place FROM old
            CROSS JOIN new ON position = place - ? WHERE old.digest = ? AND seen = 0)"""
        return self._scratch.run(statement, (self._places, self._digest(row))).rowcount > 0

    def dissolve(self, should: Callable[[int, int], bool]) -> None:
        """Give up the batches for whose index and size `should` holds, so that their rows are batched anew."""
        self._scratch.define("should", 2, should)
        self._scratch.run("UPDATE entry SET kept = 0 WHERE kept AND should(item, size)")

    def layout(self, stamp: int) -> Iterator[Entry]:
        """The items in the new order. A batch that stands goes where its first row now is."""
        rows = """SELECT new.row, number, kept, entry.item, first, size, previous, stamp
            FROM new LEFT JOIN pair USING (position) LEFT JOIN old USING (place) LEFT JOIN entry USING (item)
            ORDER BY ifnull(after, position), after NOT NULL, position"""
        members = """SELECT number, new.row FROM pair JOIN new USING (position) JOIN old USING (place)
            WHERE place BETWEEN ? AND ? ORDER BY place"""
        self._scratch.run("CREATE TABLE placed (item INTEGER PRIMARY KEY)")
        for kept, run in groupby(self._scratch.rows(rows), lambda row: bool(row[2])):
            if not kept:
                for loose in batched(run, self._reading.batch or 1, strict=False):
                    yield self.new_entry([(number, decode(row)) for row, number, *_ in loose], stamp)
                continue
            for row, number, _, item, first, size, previous, old_stamp in run:
                found = [(number, row)]
                if size > 1:
                    if not self._scratch.run("INSERT OR IGNORE INTO placed VALUES (?)", (item,)).rowcount:
                        continue
                    found = list(self._scratch.rows(members, (first, first + size - 1)))
                numbers, stored = zip(*found, strict=True)
                yield self._placed(Entry(item, list(numbers), list(map(decode, stored)), previous, old_stamp), stamp)

    def leftovers(self) -> Iterator[Entry]:
        """The items of which nothing was matched."""
        query = """SELECT entry.item, previous, stamp, number, row
            FROM entry CROSS JOIN old ON place BETWEEN first AND first + size - 1 WHERE NOT kept
            AND NOT EXISTS (SELECT 1 FROM pair WHERE place BETWEEN first AND first + size - 1)
            ORDER BY entry.item, place"""
        for (index, previous, stamp), group in groupby(self._scratch.rows(query), itemgetter(0, 1, 2)):
            *_, numbers, rows = zip(*group, strict=True)
            yield Entry(index, list(numbers), list(map(decode, rows)), previous, stamp, retired=True)

    def expect_latecomers(self) -> None:
        self._scratch.run("CREATE TABLE late (digest, item, numbers, previous, stamp, PRIMARY KEY (digest, item))")
        self._scratch.many(
            "INSERT INTO late VALUES (?, ?, ?, ?, ?)",
            (
                (
                    b"".join(map(self._digest, entry.rows)),
                    entry.index,
                    encode(entry.numbers),
                    entry.previous,
                    entry.stamp,
                )
                for entry in self.leftovers()
            ),
        )

    def late_entry(self, rows: list[Row], stamp: int) -> Entry:
        """The item for rows that a stream gave after the matching."""
        digest = b"".join(map(self._digest, rows))
        found = self._scratch.row("SELECT item, numbers, previous, stamp FROM late WHERE digest = ?", (digest,))
        if found is None:
            return self.new_entry([(None, row) for row in rows], stamp)
        self._scratch.run("DELETE FROM late WHERE digest = ? AND item = ?", (digest, found[0]))
        return self._placed(Entry(found[0], decode(found[1]), rows, *found[2:]), stamp)

    def new_entry(self, rows: list[tuple[int | None, Row]], stamp: int) -> Entry:
        reading = self._reading
        numbers = []
        for number, _ in rows:
            numbers.append(reading.next_number if number is None else number)
            reading.next_number += number is None
        reading.next_index += 1
        return self._placed(Entry(reading.next_index - 1, numbers, [row for _, row in rows], -1, stamp), stamp)

    def _placed(self, entry: Entry, stamp: int) -> Entry:
        if entry.previous != self.previous:
            entry.previous, entry.stamp = self.previous, stamp
        self.previous = entry.index
        return entry
