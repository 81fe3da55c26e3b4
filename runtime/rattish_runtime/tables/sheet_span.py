"""Refusing a sheet that is nearly all gaps, before the reader takes memory for each of its empty cells."""

import re
from pathlib import PurePosixPath
from typing import IO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from rattish_compiler.text_lines import DataError

_HARMLESS_SPAN = 10_000_000  # cells, of 32 bytes each
_CELLS_PER_FILLED = 100
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^<>]* )?r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)><(?!/)')


def refuse_stray_cells(archive: ZipFile, sheet: str) -> None:
    with archive.open(_part_of(archive, sheet)) as xml:
        # A dimension that is small settles it. A big one may only be formatting.
        declared = _DIMENSION.search(xml.read(4096))
        if declared and _column_number(declared[1]) * int(declared[2]) <= _HARMLESS_SPAN:
            return
        xml.seek(0)
        filled, columns, rows = _filled_cells(xml)
    if not filled:
        return
    left, right = min(columns, key=_column_number), max(columns, key=_column_number)
    span = (_column_number(right) - _column_number(left) + 1) * (max(rows) - min(rows) + 1)
    if span > max(_HARMLESS_SPAN, filled * _CELLS_PER_FILLED):
        raise DataError(
            f"the sheet reaches to column {right.decode()} and row {max(rows)}, but only {filled:,} of those "
            f"{span:,} cells are filled. Look there for a stray cell, or save the table as .csv."
        )


def _part_of(archive: ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {each.get("name"): id for each in sheets for key, id in each.items() if key.endswith("}id")}
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    return str(PurePosixPath("/xl", targets[ids[sheet]])).removeprefix("/")


def _filled_cells(xml: IO[bytes]) -> tuple[int, set[bytes], set[int]]:
    """How many there are, and their columns and rows. One on the edge of a piece is missed, which does no harm."""
    count, columns, rows = 0, set[bytes](), set[int]()
    while piece := xml.read(2**20):
        if cells := _FILLED_CELL.findall(piece):
            count += len(cells)
            columns.update(column for column, _ in cells)
            rows.update((int(cells[0][1]), int(cells[-1][1])))
    return count, columns, rows


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
