"""Rows that are data, but perhaps not as they were meant. The summary names them."""

import re
from collections.abc import Iterable, Iterator

from rattish_compiler.table_rows import PADDING, NumberedRow
from rattish_runtime.tables.extra_rows import is_called_total

_LISTED = 10


class Places:
    """Line numbers for a notice: the first few, and how many more."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._first: list[int] = []
        self.count = 0

    def add(self, line: int) -> None:
        self.count += 1
        if self.count <= _LISTED:
            self._first.append(line)

    def __str__(self) -> str:
        more = f" and {self.count - _LISTED:,} more" if self.count > _LISTED else ""
        return f"{self._unit}{'s' * (self.count > 1)} {', '.join(map(str, self._first))}{more}"


def noting_oddities(
    rows: Iterable[NumberedRow], names: list[str], unit: str, notices: list[str]
) -> Iterator[NumberedRow]:
    """Passes the rows on, and adds to `notices` after the last."""
    short, spaced = Places(unit), Places(unit)
    row: NumberedRow = (0, [""])
    for row in rows:
        line, cells = row
        if len(cells) < len(names):
            short.add(line)
        if cells != [cell.strip(PADDING) for cell in cells]:
            spaced.add(line)
        yield row

    if len(names) == 1 and re.search("[,;|]", names[0]):
        notices.append("It was read as one column. If it has several, name the separator in a first line: `sep=;`.")
    if short.count:
        notices.append(f"Fewer cells than the header has in {short}; the rest are null.")
    if spaced.count:
        notices.append(f"A cell starts or ends with a space in {spaced}. Text keeps those; `trim` removes them.")
    if is_called_total(row[1]):
        notices.append(f"The last row, in {unit} {row[0]}, is called a total, but was taken as data.")
