"""Splitting separated text into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator

from rattish_compiler.text_lines import LONGEST_LINE, DataError

type NumberedRow = tuple[int, list[str]]  # the line on which it starts, and its cells

PADDING = " \t\N{NO-BREAK SPACE}"

# By the start of the `csv` module's own message. Its only other complaint is about a closing quote.
_CAUSES = {
    "unexpected end": "a cell opens a quote that is never closed",
    "field larger": f"a cell runs on past {LONGEST_LINE:,} characters",
}


def is_padded(line: str, separator: str) -> bool:
    """Whether a cell of this line has spaces around it, outside any quotes."""
    cells = re.sub(r'"[^"]*"?', "quoted", line).rstrip("\r\n").split(separator)
    return any(cell != cell.strip(PADDING) for cell in cells)


def split_rows(lines: Iterable[str], separator: str, padded: bool) -> Iterator[NumberedRow]:
    """The rows that aren't blank. Cells are as written, unless they are `padded`."""
    last_line = ""

    def remembered(lines: Iterable[str]) -> Iterator[str]:
        nonlocal last_line
        for last_line in lines:  # noqa: UP028
            yield last_line

    if padded:
        # `csv` can skip spaces before a quoted cell, but not after it.
        after_quote = re.compile(rf'" +(?={re.escape(separator)}|\r?$)')
        lines = (after_quote.sub('"', line) for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    reader = csv.reader(remembered(lines), delimiter=separator, skipinitialspace=padded, strict=True)
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) or _is_meant(cells, last_line, separator):
                yield number, [cell.strip(PADDING) for cell in cells] if padded else cells
            number = reader.line_num + 1
    except csv.Error as error:
        causes = (cause for start, cause in _CAUSES.items() if str(error).startswith(start))
        cause = next(causes, "a quoted cell has text after its closing quote, if only a space")
        raise DataError(f'{cause}. Put the whole cell in quotes, and write a quote inside it as "".', number) from None


def _is_meant(blanks: list[str], line: str, separator: str) -> bool:
    """A writer keeps a row of blanks by quoting them: `" ",,` or `"",,`."""
    return '"' in line if any(blanks) else line.rstrip().rstrip(separator) == '""'
