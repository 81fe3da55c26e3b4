"""What the workbook reader doesn't tell, from a sheet's own XML.

The reader takes memory for every cell between the first and the last filled one, so a sheet that is nearly all gaps
is refused before it begins. The size that a sheet declares is no guide: some programs always write `A1`.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from string import digits
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from rattish_compiler.text_lines import DataError

_HARMLESS_SPAN = 10_000_000  # cells, of 32 bytes each
_LARGEST_SPAN = 100_000_000  # the reader's own limit
_CELLS_PER_FILLED = 100
_COLUMN = re.compile(rb' r="([A-Z]+)')
_ROW = re.compile(rb'row r="(\d{1,9})')


def refuse_stray_cells(archive: ZipFile, sheet: str) -> None:
    if _is_plainly_small(_pieces(archive, sheet)):
        return
    span = _Span()
    parser = ParserCreate()
    parser.StartElementHandler = span.note
    for piece in _pieces(archive, sheet):
        parser.Parse(piece)
        if span.filled * _CELLS_PER_FILLED >= _LARGEST_SPAN:
            return
    if span.cells() > max(_HARMLESS_SPAN, span.filled * _CELLS_PER_FILLED):
        from xlsxwriter.utility import xl_col_to_name

        raise DataError(
            f"the sheet reaches to column {xl_col_to_name(max(span.columns) - 1)} and row {max(span.rows)}, but only "
            f"{span.filled:,} of those {span.cells():,} cells are filled. Look there for a stray cell, or save the "
            "table as .csv."
        )


def is_uncalculated(archive: ZipFile, sheet: str) -> bool:
    """A library that writes formulas can't give their results, and asks whoever opens the workbook to."""
    asks = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    return asks and any(b"</f>" in piece for piece in _pieces(archive, sheet))


def _pieces(archive: ZipFile, sheet: str) -> Iterator[bytes]:
    """The sheet's XML, cut only before a tag."""
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {each.get("name"): id for each in sheets for key, id in each.items() if key.endswith("}id")}
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    with archive.open(str(PurePosixPath("/xl", targets[ids[sheet]])).removeprefix("/")) as xml:
        rest = b""
        while more := xml.read(2**20):
            whole, opening, unfinished = more.rpartition(b"<")
            yield rest + (whole if opening else more)
            rest = opening + unfinished if opening else b""
        yield rest


def _is_plainly_small(pieces: Iterator[bytes]) -> bool:
    """Far quicker than parsing, for a sheet that names its rows and cells in the usual way."""
    columns, last_row = set[bytes](), 0
    for piece in pieces:
        columns.update(_COLUMN.findall(piece))
        last_row = max(last_row, max(map(int, _ROW.findall(piece)), default=0))
    width = max((_column_number(letters.decode()) for letters in columns), default=0)
    return 0 < width * last_row <= _HARMLESS_SPAN


class _Span:
    """Where the filled cells are. A row or a cell that doesn't say where it is follows the one before."""

    def __init__(self) -> None:
        self.filled = 0
        self.columns: set[int] = set()
        self.rows: set[int] = set()
        self._row = self._column = 0

    def note(self, tag: str, attributes: dict[str, str]) -> None:
        place = attributes.get("r", "")
        letters = place.rstrip(digits)
        number = int(place[len(letters) :][:10] or 0)
        match tag.rpartition(":")[2]:
            case "row":
                self._row, self._column = number or self._row + 1, 0
            case "c":
                self._row, self._column = number or self._row, _column_number(letters[:4]) or self._column + 1
            case "v" | "is":
                self.filled += 1
                self.columns.add(self._column)
                self.rows.add(self._row)

    def cells(self) -> int:
        if not self.filled:
            return 0
        return (max(self.columns) - min(self.columns) + 1) * (max(self.rows) - min(self.rows) + 1)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))
