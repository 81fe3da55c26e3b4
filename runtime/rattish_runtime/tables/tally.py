"""Adding up a table's columns, to tell whether a row holds the totals of those above it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from math import isclose
from typing import Literal

from rattish_runtime.tables.spellings import read_number

_AROUND_AMOUNTS = " \N{NO-BREAK SPACE}$€£¥%"
_DECIMALS = {point: re.compile(rf"(?<=[{point}])\d+") for point in ".,"}


def _amounts(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that can read it."""
    if cell.isdecimal():
        return dict.fromkeys(_DECIMALS, float(cell))
    amounts = {}
    for point in _DECIMALS:
        with suppress(ValueError, OverflowError):
            amounts[point] = float(read_number(cell.strip(_AROUND_AMOUNTS), point))
    return amounts


def is_amount(cell: str) -> bool:
    return bool(_amounts(cell))


class _Sums:
    def __init__(self) -> None:
        self.rows = 0
        self.by_column: dict[tuple[int, str], float] = {}  # by place and decimal mark

    def make(self, amount: float, column: tuple[int, str], cells: list[str]) -> bool:
        """As far as the rounding of the amount's cell lets that be seen."""
        place, point = column
        decimals = _DECIMALS[point].search(cells[place])
        rounding = self.rows**0.5 * 10 ** -len(decimals[0]) if decimals else 0
        return amount != 0 and isclose(amount, self.by_column.get(column, 0), abs_tol=rounding)


class Tally:
    """The sums of all rows so far and of those since the last totals, in the columns where `like` has amounts."""

    def __init__(self, like: list[str], rows: Iterable[list[str]]) -> None:
        self._places = [place for place, cell in enumerate(like) if is_amount(cell)]
        self._never_blank = list(range(len(like)))
        self._all, self._group = _Sums(), _Sums()
        for cells in rows:
            self.add(cells)

    def add(self, cells: list[str]) -> None:
        self._never_blank = [place for place in self._never_blank if place < len(cells) and cells[place].strip()]
        amounts = self._amounts(cells)
        for sums in (self._all, self._group):
            sums.rows += 1
            for column, amount in amounts.items():
                sums.by_column[column] = sums.by_column.get(column, 0) + amount

    def start_group(self) -> None:
        self._group = _Sums()

    def fit(self, cells: list[str]) -> Literal["sum", "partly", "copy"] | None:
        """How the row's figures relate to those above it.

        One that adds up is enough, as others may be means or rates. But with only two rows above, that may be chance.
        """
        amounts = self._amounts(cells)
        figures = {place for (place, _), amount in amounts.items() if amount}
        for sums in (self._all, self._group):
            if fitting := {column[0] for column, amount in amounts.items() if sums.make(amount, column, cells)}:
                return "copy" if sums.rows == 1 else "sum" if sums.rows > 2 or fitting == figures else "partly"
        return None

    def finds_gap(self, cells: list[str]) -> bool:
        """Whether the row is blank where every row above it is filled."""
        return self._all.rows > 0 and any(
            not cell.strip() and place in self._never_blank for place, cell in enumerate(cells)
        )

    def _amounts(self, cells: list[str]) -> dict[tuple[int, str], float]:
        return {
            (place, point): amount
            for place in self._places
            if place < len(cells)
            for point, amount in _amounts(cells[place]).items()
        }
