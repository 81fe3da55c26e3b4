"""Finding the separator and the header of a table from its first lines, for the compiler and the runtime alike."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest

from msgspec import Struct

from rattish_compiler.table_rows import NumberedRow, whole_rows
from rattish_compiler.text_lines import DataError, LineDecoder
from rattish_compiler.types import column_key

SAMPLE_BYTES = 256 * 1024
SAMPLE_ROWS = 1000
SEPARATORS = ",;\t|"
# Any separator, as the reader and spreadsheets have to guess which one it is.
NEEDS_QUOTES = re.compile(rf'[{SEPARATORS}"\r\n]|\A[\s\ufeff]|\s\Z|\Asep=', re.IGNORECASE)

_SEPARATOR_LINE = re.compile(r'sep=([^\w"\r\n])\1*\s*', re.IGNORECASE)
_FIGURE = re.compile(r"[-+]?\d[\d.,:/-]*")


class Layout(Struct, frozen=True):
    separator: str
    header: NumberedRow | None  # none: the sample has no whole row
    declared: bool = False  # by Excel's `sep=` in the first line


def column_names(data: bytes, name: str, needed: Sequence[str] = (), encoding: str = "utf-8") -> list[str] | None:
    """The columns of the table whose first `SAMPLE_BYTES` are `data`, or `None` if they can't be told from that."""
    if not name.lower().endswith((".csv", ".tsv")):
        return None
    try:
        decoder = LineDecoder(encoding)
        lines = list(decoder.feed(data))
        if len(data) < SAMPLE_BYTES:
            lines += decoder.feed(b"")
        header = find_layout(lines[:SAMPLE_ROWS], name, needed).header
    except DataError:
        return None
    return [cell.strip() for cell in header[1] if cell.strip()] if header else None


def find_header(rows: Sequence[NumberedRow], needed: Sequence[str]) -> NumberedRow | None:
    """The first row that has all the needed names, else the first with as many filled cells as most rows have."""
    if not rows:
        return None
    if named := _first_with_names(rows, needed):
        return named
    counts = [_filled(cells) for _, cells in rows]
    median = sorted(counts)[(len(counts) - 1) // 2]
    repeats, commonest = max((repeats, count) for count, repeats in Counter(counts).items())
    usual = max(median, commonest) if repeats > 1 else median
    position = next(position for position, count in enumerate(counts) if count >= usual)
    # Figures under a row of words are data under a header that lacks a name, which the reader will report.
    if position and not any(map(is_figure, rows[position - 1][1])):
        figures = sum(map(is_figure, rows[position][1]))
        if figures == counts[position] or (figures and counts[position - 1] > 1):
            position -= 1
    return rows[position]


def find_layout(lines: Sequence[str], name: str, needed: Sequence[str], optional: Sequence[str] = ()) -> Layout:
    """The separator under which `lines` look most like a table with the needed columns."""
    if lines and (declaration := _SEPARATOR_LINE.fullmatch(lines[0])):
        rows = [row for row in whole_rows(lines, declaration[1]) if row[0] > 1]
        return Layout(declaration[1], find_header(rows, needed), declared=True)

    usual = "\t" if name.lower().endswith(".tsv") else ","
    text = "".join(lines)
    ranked = []
    for separator in SEPARATORS:
        if separator == usual or separator in text:
            rows = whole_rows(lines, separator)
            header = find_header(rows, needed)
            named = bool(header and _first_with_names([header], needed))
            fit = _fit(rows, header) if header else (0, 0, 0)
            # One column is the usual separator's to claim, and only the needed names can overrule a `.tsv`.
            if separator == usual or (fit[0] and (named or usual == ",")):
                ranked.append(((named, separator == usual == "\t", *fit), Layout(separator, header)))
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    (score, best), *others = ranked
    if others and others[0][0] == score:
        first, second = best.separator, others[0][1].separator
        raise DataError(
            f"the cells could be separated by {first!r} or by {second!r}. Say which in a first line, such as `sep=;`."
        )
    plain = next((layout for (named, *_), layout in others if layout.separator == usual and named == score[0]), None)
    return plain if plain and _is_one_column(lines, plain, best, optional) else best


def _is_one_column(lines: Sequence[str], plain: Layout, split: Layout, optional: Sequence[str]) -> bool:
    """A name above cells like `a;b` looks like a title above a header. What is under it may tell them apart."""
    assert split.header is not None
    line, names = split.header
    rows = whole_rows(lines, split.separator)
    is_set_apart = not any(number == line - 1 and len(cells) == 1 for number, cells in rows)
    if not plain.header or is_set_apart or any(len(cells) > 1 for _, cells in whole_rows(lines, plain.separator)):
        return False
    for layout in (plain, split):
        if layout.header and any(_first_with_names([layout.header], [name]) for name in optional):
            return layout is plain

    body = [cells for number, cells in rows if number > line]
    if not any(map(is_figure, names)) and any(map(are_figures, islice(zip_longest(*body, fillvalue=""), len(names)))):
        return False
    # Lists come in any length, and their members come up again.
    uneven = [cells for cells in body if len(cells) != len(names)]
    overflows = len(uneven) >= len(body) / 2 and any(any(cells[len(names) :]) for cells in uneven)
    if overflows or (uneven and not set(filter(None, names)).isdisjoint(chain.from_iterable(body))):
        return True
    raise DataError(
        f"this could be the name of the only column, whose cells hold {split.separator!r}, or a title above the "
        "header. Name a column under `columns`, or put a blank line under the title.",
        line - 1,
    )


def _fit(rows: Sequence[NumberedRow], header: NumberedRow) -> tuple[int, int, int]:
    """Higher is better: the rows of several cells that fit under the header, few stray quotes, many columns."""
    line, names = header
    table = [cells for number, cells in rows if number >= line]
    fitting = sum(len(cells) > 1 and not any(cells[len(names) :]) for cells in table) if len(names) > 1 else 0
    return fitting, -sum("".join(cells).count('"') for _, cells in rows), _filled(names)


def _first_with_names(rows: Sequence[NumberedRow], needed: Sequence[str]) -> NumberedRow | None:
    keys = set(map(column_key, needed))
    return next((row for row in rows if keys.issubset(map(column_key, row[1]))), None) if keys else None


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell.strip()) is not None


def are_figures(column: Iterable[str]) -> bool:
    """Whether all the filled cells are, and there are some."""
    return set(map(is_figure, filter(None, column))) == {True}
