"""Rows under the header that are there for a reader, not as data: the header again, units, and totals.

A word alone never decides it, since a firm may be called Total and a size `m`: the rows around must bear it out.
The writer asks the same question, and marks such a row so that it comes back.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise, takewhile

from msgspec import Struct

from rattish_compiler.table_header import are_figures, is_figure
from rattish_compiler.table_rows import NumberedRow
from rattish_runtime.tables.tally import Tally, is_amount

_TOTALS = frozenset(
    f"{word}{colon}"
    for words in (
        ("total", "totals", "subtotal", "sub-total", "sum", "totale", "totaal", "totalt", "suma", "somme", "razem"),
        ("summe", "gesamt", "gesamtsumme", "zwischensumme", "итого", "合计", "合計"),
    )
    for word in words
    for colon in ("", ":")
)
_LONGEST_LABEL = 80
_UNIT = re.compile(
    r"[$€£¥%‰]|°[CF]?|USD|EUR|GBP|CHF|JPY|pcs|ppm|rpm|mph|bar|psi|deg|min|h|days|years|lbs?|oz|ft"
    r"|[nµμumcdhkMG]?(m[23²³]?|g|s|l|L|V|A|Wh?|Hz|Pa|N|J|K|B|mol)(/\w{1,3})?"
)
_CODE = re.compile(r"[^a-z]*\d[^a-z]*")  # `A12`, `(100)` or `<0.1`, but not `m2` or `mg/100g`
_FRACTION = re.compile(r"[-+]?\d+[.,]\d+")
_NO_VALUE = re.compile(
    r"[-–—?.]*|#?n/?a|#\S+[!?]|\\n|nan|[-+]?inf|null|nil|none|tb[acd]|unknown|missing|blank|empty|not set",
    re.IGNORECASE,
)
_ROWS_UNDER_UNITS = 20


class Extra(Struct, frozen=True):
    what: str
    is_certain: bool


def marking_extras(
    read: Callable[[], Iterator[NumberedRow]], names: list[str]
) -> Iterator[tuple[int, list[str], Extra | None]]:
    """Each row, with what it is if it may not be data. A table with totals is read twice, so others add nothing up."""
    top = [[cell[:_LONGEST_LABEL] for cell in cells] for _, cells in islice(read(), 1 + _ROWS_UNDER_UNITS)]
    units = _as_units(top)
    # A row may well have the cells of a header of one name, or of figures such as `0,1`.
    is_header_telling = len(names) > 1 and not are_figures(names)

    def as_heading(cells: list[str]) -> Extra | None:
        if cells[-1] == names[-1] and is_header_telling and _is_header(cells, names):
            return Extra("the header again", is_certain=True)
        return units if units and cells == top[0] else None

    def data_above(line: int) -> Iterator[list[str]]:
        return (cells for _, cells in takewhile(lambda row: row[0] < line, read()) if not as_heading(cells))

    tally = None
    for row, following in pairwise(chain(read(), [None])):
        assert row is not None
        line, cells = row
        extra = as_heading(cells)
        if not extra and (label := _total_label(cells, is_last=following is None)) is not None:
            tally = tally or Tally(cells, data_above(line))
            if extra := _as_totals(cells, label, tally):
                tally.start_group()
        if tally and not extra:
            tally.add(cells)
        yield line, cells, extra


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Files that were joined bring their byte-order marks along, which also hide a first quote."""
    return [cells[0].removeprefix("\ufeff").strip('"'), *cells[1:]] == names


def _bare(cell: str) -> str:
    return cell.strip().strip("()[]")


def _has_value(cell: str) -> bool:
    return not _NO_VALUE.fullmatch(_bare(cell))


def _as_units(top: list[list[str]]) -> Extra | None:
    """The first row may be one of units if all that it has are words, each above a column of figures."""
    first, *others = top or [[]]
    words: dict[int, str] = {}  # by place
    is_labelled = has_gap = has_fractions = False
    for place, cell in enumerate(first):
        below = [cells[place] for cells in others if place < len(cells) and _has_value(cells[place])]
        if not _has_value(cell):
            has_gap |= len(below) == len(others)
        elif not place and cell.strip(" :").lower() in ("unit", "units"):
            is_labelled = True
        elif are_figures(below) and not is_amount(cell) and not is_figure(cell):
            words[place] = cell.strip()
            has_fractions |= any(map(_FRACTION.fullmatch, below))
        else:
            return None
    if all(map(_CODE.fullmatch, words.values())) or len(first) == 1:
        return None
    # Above whole numbers, a letter is as likely a size or a grade.
    may_be_codes = not has_fractions and all(len(word) == 1 and word.isalpha() for word in words.values())
    if is_labelled or (not may_be_codes and all(_UNIT.fullmatch(_bare(word)) for word in words.values())):
        return Extra("a row of units", is_certain=True)
    is_only_a_name = list(words) == [0]
    is_odd = has_gap or len(set(words.values())) > 1
    return Extra("a row of units", is_certain=False) if is_odd and not is_only_a_name else None


def _total_label(cells: list[str], is_last: bool) -> list[str] | None:
    """The words that head a row which may hold totals. The last row needn't have any."""
    label = (cells[0] or next(filter(None, cells), ""))[:_LONGEST_LABEL].lower().split()
    if _TOTALS.isdisjoint(label):
        return [] if is_last and not cells[0] and not _words(cells) else None
    return label if (_says_only_total(label) or _words(cells) == 1) and any(map(is_amount, cells)) else None


def is_called_total(cells: list[str]) -> bool:
    return _says_only_total(_total_label(cells, is_last=False) or [])


def _says_only_total(label: list[str]) -> bool:
    return [word in _TOTALS for word in label if word not in ("grand", "sub", ":")] == [True]


def _words(cells: list[str]) -> int:
    return sum(_has_value(cell) and not is_amount(cell) for cell in cells)


def _as_totals(cells: list[str], label: list[str], tally: Tally) -> Extra | None:
    fit, has_gap = tally.fit(cells), tally.finds_gap(cells)
    if not _says_only_total(label):
        return Extra("a row of totals", is_certain=False) if fit == "sum" and has_gap else None
    has_only_figures = _words(cells) == 1
    if fit == "sum" or (fit and has_gap):
        return Extra("a row of totals", is_certain=has_only_figures)
    if has_only_figures and (has_gap or fit == "partly"):
        return Extra("a row of totals that don't add up", is_certain=False)
    return None
