"""Rows that may not be data. They stay items, since dropping one would be a guess, but the summary names them."""

import re
from collections.abc import Iterable, Iterator

from rattish_compiler.table_header import is_figure
from rattish_compiler.table_rows import PADDING, NumberedRow

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma):?", re.IGNORECASE)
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
    short, repeated, spaced = Places(unit), Places(unit), Places(unit)
    top: list[NumberedRow] = []
    row: NumberedRow = (0, [])
    for row in rows:
        line, cells = row
        if len(cells) < len(names):
            short.add(line)
        elif cells[-1] == names[-1] and _is_header(cells, names):
            repeated.add(line)
        if cells != [cell.strip(PADDING) for cell in cells]:
            spaced.add(line)
        if len(top) < 2:
            top.append(row)
        yield row

    if len(names) == 1 and re.search("[,;|]", names[0]):
        notices.append("It was read as one column. If it has several, name the separator in a first line: `sep=;`.")
    if short.count:
        notices.append(f"Fewer cells than the header has in {short}; the rest are null.")
    if spaced.count:
        notices.append(f"A cell starts or ends with a space in {spaced}. Text keeps those; `trim` removes them.")
    if repeated.count:
        notices.append(f"The header comes again in {repeated}, taken as data.")
    elif len(top) == 2 and _are_units(top[0][1], top[1][1]):
        notices.append(f"What looks like a row of units, in {unit} {top[0][0]}, was taken as data.")
    if _TOTAL.fullmatch(next(filter(None, map(str.strip, row[1])), "")):
        notices.append(f"What looks like a row of totals, in {unit} {row[0]}, was taken as data.")


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Files that were joined bring their byte-order marks along, which also hide a first quote."""
    return [cells[0].removeprefix("\ufeff").strip('"'), *cells[1:]] == names


def _are_units(first: list[str], second: list[str]) -> bool:
    """Words, each of them above a figure."""
    filled = [(above, below) for above, below in zip(first, second, strict=False) if above]
    return bool(filled) and all(is_figure(below) and not is_figure(above) for above, below in filled)
