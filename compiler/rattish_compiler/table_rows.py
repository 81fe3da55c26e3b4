"""Splitting separated text into rows of cells.

Spaces around a bare cell are padding, and those inside quotes are content. The `csv` module can't tell the two
apart, and either refuses a space after a closing quote or lets an unclosed quote swallow the file.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from rattish_compiler.text_lines import LONGEST_LINE, DataError

type NumberedRow = tuple[int, list[str]]  # the line on which it starts, and its cells

_INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'
_CLOSES_QUOTE = re.compile(_INSIDE_QUOTES + '"')
_QUOTE_ADVICE = 'Close the quote, and write a quote inside a quoted cell as "".'


def split_rows(lines: Iterable[str], separator: str) -> Iterator[NumberedRow]:
    """The rows that aren't blank."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if '"' in line:
            cells = _split_quoted(line, number, numbered, separator)
            # `"",,` is how a writer says that a row of empty cells is meant.
            if any(cells) or line.rstrip().rstrip(separator) == '""':
                yield number, cells
        elif any(cells := [cell.strip() for cell in line.split(separator)]):
            yield number, cells


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    padding = rf"[^\S{mark}]*+"
    # A bare cell may begin with a quotation, as in `"Yes" she said`, unless that hides a separator.
    bare = rf'(?:"[^"{mark}\r\n]*+"(?!")|(?!"))[^{mark}]*+'
    return re.compile(rf'{padding}(?:"({_INSIDE_QUOTES})"{padding}|({bare}))({mark}|\Z)|(.+)', re.DOTALL)


def _split_quoted(text: str, number: int, more: Iterator[tuple[int, str]], separator: str) -> list[str]:
    cells = []
    while True:
        for quoted, bare, mark, unread in _cell_pattern(separator).findall(text):
            if unread:
                text = _complete_quote(unread.lstrip(), number, more)
                break
            cells.append(quoted.replace('""', '"') or bare.strip())
            if not mark:
                return cells


def _complete_quote(opened: str, number: int, more: Iterator[tuple[int, str]]) -> str:
    """Add lines to a cell that opens a quote, up to the one that closes it."""
    if _CLOSES_QUOTE.match(opened, 1):
        raise DataError(f"a quoted cell has text after its closing quote. {_QUOTE_ADVICE}", number)
    lines, length = [opened], len(opened)
    for _, line in more:
        lines.append(line)
        if _CLOSES_QUOTE.match(line):
            return "".join(lines)
        if (length := length + len(line)) > LONGEST_LINE:
            raise DataError(f"a quoted cell runs on past {LONGEST_LINE:,} characters. {_QUOTE_ADVICE}", number)
    raise DataError(f"a cell opens a quote that is never closed. {_QUOTE_ADVICE}", number)
