"""A table's header: its names, and the checks that it and the rows under it must pass."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rattish_compiler.table_header import NEEDS_QUOTES
from rattish_compiler.table_rows import QuotedRow
from rattish_compiler.text_lines import DataError
from rattish_compiler.types import column_key


def find_column(wanted: str, names: Iterable[str], line: int) -> str | None:
    """The name that is `wanted`, exactly or but for case and outer spaces."""
    key = column_key(wanted)
    matching = [name for name in names if column_key(name) == key]
    if wanted in matching:
        return wanted
    if len(matching) > 1:
        raise DataError(f"{wanted!r} could be column {matching[0]!r} or {matching[1]!r}. Spell it as one does.", line)
    return matching[0] if matching else None


class Header:
    def __init__(self, line: int, cells: Sequence[str]) -> None:
        self.line = line
        self.quotes_all = type(cells) is QuotedRow and not NEEDS_QUOTES.search(cells[0])
        names = [cell.strip() for cell in cells]
        self.written = [name for name in names if name]
        # A column wins over an item's position whatever its case, so it takes the position's spelling.
        if own_index := find_column("index", names, line):
            names[names.index(own_index)] = "index"
        self._places = [place for place, name in enumerate(names) if name]
        self.names = [name for name in names if name]
        self._has_gaps = self._places != list(range(len(self.names)))

    def check(self, needed: Sequence[str], advice: str = "") -> None:
        missing = [name for name in dict.fromkeys(needed) if find_column(name, self.names, self.line) is None]
        if missing:
            columns = ", ".join(map(repr, self.names[:30])) + (", …" if len(self.names) > 30 else "")
            causes = ", ".join(f"no column {name!r}{self._near(name)}" for name in missing)
            raise DataError(f"there is {causes}. The columns are {columns}. {advice}".rstrip(), self.line)
        for name, count in Counter(self.names).items():
            if count > 1:
                raise DataError(f"{count} columns are called {name!r}. Give each a name of its own.", self.line)

    def _near(self, name: str) -> str:
        from difflib import get_close_matches

        by_key = {column_key(each): each for each in self.names}
        near = get_close_matches(column_key(name), by_key, n=3)
        return f" (did you mean {' or '.join(repr(by_key[key]) for key in near)}?)" if near else ""

    def named_cells(self, line: int, cells: list[str]) -> list[str]:
        """The cells that stand under a name. Any other must be blank."""
        if not self._has_gaps and len(cells) <= len(self.names):
            return cells
        named = set(self._places)
        for place, cell in enumerate(cells):
            if place not in named and cell.strip():
                raise DataError(
                    f"cell {place + 1} holds {cell[:60]!r}, but the header (at {self.line}) has no name for that "
                    "column. Name the column or, if a cell has the separator in it, put that cell in quotes.",
                    line,
                )
        # A row that ends before the first name is a row of nulls, but keeps one cell, as all rows do.
        return type(cells)([cells[place] for place in self._places if place < len(cells)] or [""])
