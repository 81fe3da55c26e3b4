"""Splitting separated text into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from rattish_compiler.text_lines import LONGEST_LINE, DataError

type NumberedRow = tuple[int, list[str]]  # the line on which it starts, and its cells

PADDING = " \t\N{NO-BREAK SPACE}"
MOST_CELLS = 1_000_000  # in a row

_QUOTED = re.compile(r'"[^"]*"?')

# By the start of the `csv` module's own message. Its only other complaint is about a closing quote.
_CAUSES = {
    "unexpected end": "a cell opens a quote that is never closed",
    "field larger": f"a cell runs on past {LONGEST_LINE:,} characters",
}


class QuotedRow(list[str]):
    """The cells of a row whose first cell is in quotes."""

    __slots__ = ()


def is_padded(lines: Sequence[str], separator: str, header_line: int) -> bool:
    """Whether spaces around cells are only layout: the header has some, every row has, or a quoted cell has."""
    padding = [
        [cell.strip(PADDING) for cell in _outline(lines[line - 1]).split(separator) if cell != cell.strip(PADDING)]
        for line, _ in whole_rows(lines, separator)
        if line >= header_line
    ]
    header, *rows = padding
    return bool(header) or (len(rows) > 1 and all(rows)) or any('"' in cells for cells in rows)


def _outline(line: str) -> str:
    """The line without its end, and with one quote for each quoted text."""
    return _QUOTED.sub('"', line).rstrip("\r\n")


def whole_rows(lines: Sequence[str], separator: str) -> list[NumberedRow]:
    """The rows in a sample of a file, which may end inside a quote. A real fault is met when the file is read."""
    rows: list[NumberedRow] = []
    with suppress(DataError):
        rows.extend(split_rows(lines, separator, padded=True))
    return rows


def split_rows(lines: Iterable[str], separator: str, padded: bool) -> Iterator[NumberedRow]:
    """The rows that aren't blank. Cells are as written, but for the spaces outside quotes if they are `padded`."""
    first_line = last_line = ""  # of the row that is being read
    number = 1

    def remembered(lines: Iterable[str]) -> Iterator[str]:
        nonlocal first_line, last_line
        for last_line in lines:
            if not first_line:
                first_line = last_line
                if len(first_line) > MOST_CELLS and _outline(first_line).count(separator) >= MOST_CELLS:
                    raise DataError(f"a row may have at most {MOST_CELLS:,} cells.", number)
            yield last_line

    def unpadded(cell: str) -> str:
        bare = cell.strip(PADDING)
        is_quoted = bare != cell and ("\n" in cell or quoted(cell) in first_line or quoted(cell) in last_line)
        return cell if is_quoted else bare

    if padded:
        # `csv` can skip spaces before a quoted cell, but not after it.
        after_quote = re.compile(rf'" +(?={re.escape(separator)}|\r?$)')
        lines = (after_quote.sub('"', line) for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    reader = csv.reader(remembered(lines), delimiter=separator, skipinitialspace=padded, strict=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)) or _is_meant(cells, last_line, separator):
                texts = list(map(unpadded, cells)) if padded else cells
                yield number, QuotedRow(texts) if first_line[0] == '"' else texts
            first_line, number = "", reader.line_num + 1
    except csv.Error as error:
        causes = (cause for start, cause in _CAUSES.items() if str(error).startswith(start))
        cause = next(causes, "a quoted cell has text after its closing quote, if only a space")
        raise DataError(f'{cause}. Put the whole cell in quotes, and write a quote inside it as "".', number) from None


def _is_meant(blanks: list[str], line: str, separator: str) -> bool:
    """A writer keeps a row of blanks by quoting them: `" ",,` or `"",,`."""
    return '"' in line if any(blanks) else line.rstrip().rstrip(separator) == '""'


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
