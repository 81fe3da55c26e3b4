"""Reading a table once, checking all of it, into compact records that become rows when they are needed."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from rattish_compiler.contracts.sources import TabularSource
from rattish_compiler.table_header import SAMPLE_BYTES, SAMPLE_ROWS, find_header, find_layout
from rattish_compiler.table_rows import NumberedRow, is_padded, split_rows
from rattish_compiler.text_lines import DataError
from rattish_compiler.values import Json
from rattish_runtime.files.reading import read_lines
from rattish_runtime.items import Row
from rattish_runtime.steps import SLOW
from rattish_runtime.tables.columns import TypedColumn, writes_decimal_commas
from rattish_runtime.tables.formats import table_format
from rattish_runtime.tables.header import Header, find_column
from rattish_runtime.tables.json_lines import json_objects
from rattish_runtime.tables.oddities import Places, noting_oddities

_FENCE = "```"
_SMALL_WORKBOOK = 32 * 1024  # bytes


class TableReader:
    """Exhaust `records`, which raises `DataError`, before using `row` or `notices`."""

    def __init__(self, path: Path, config: TabularSource, needed: Sequence[str]) -> None:
        self.notices: list[str] = []
        self._path = path
        self._format = table_format(path)
        self._unit = "row" if self._format == "xlsx" else "line"
        self._config = config
        self._needed = needed
        self._names: list[str] = []
        self._typed: dict[str, TypedColumn] = {}  # by the name in the file
        if config.sheet is not None and self._format != "xlsx":
            raise DataError("only an .xlsx file has sheets. Leave out `sheet`.")

    def records(self) -> Iterator[Json]:
        match self._format:
            case "jsonl":
                yield from self._json_records()
            case "xlsx":
                if self._path.stat().st_size > _SMALL_WORKBOOK:
                    yield SLOW
                yield from self._sheet_records()
            case _:
                yield from self._separated_records()
        for column in self._typed.values():
            self.notices += column.settle()

    def row(self, record: Json) -> Row:
        row: Row = record if self._format == "jsonl" else dict(zip_longest(self._names, record))
        for name, column in self._typed.items():
            if name in row:
                row[name] = column.value(row[name])
        return row

    def _json_records(self) -> Iterator[Row]:
        for line, record in json_objects(read_lines(self._path, self._config.encoding)):
            for wanted, kind in self._config.columns.items():
                if name := wanted if wanted in record else find_column(wanted, record, line):
                    if name not in self._typed:
                        self._typed[name] = TypedColumn(name, kind, None, is_continental=False)
                    record[name] = self._typed[name].admit(record[name], line)
            yield record

    def _sheet_records(self) -> Iterator[Json]:
        from rattish_runtime.tables.workbooks import Sheet

        sheet = Sheet(self._path, self._config.sheet)
        others = ""
        if sheet.passed_over:
            others = f"Only sheet {sheet.name!r} was read; `sheet` picks {' or '.join(map(repr, sheet.passed_over))}."
            self.notices.append(others)
        if sheet.is_uncalculated:
            self.notices.append(
                "The workbook has formulas that no spreadsheet program has calculated, so their cells may be empty "
                "or 0. Open it in one, and save it."
            )
        rows = sheet.rows()
        sample = list(islice(rows, SAMPLE_ROWS))
        yield from self._cell_records(chain(sample, rows), find_header(sample, self._needed), None, others)

    def _separated_records(self) -> Iterator[Json]:
        lines = read_lines(self._path, self._config.encoding)
        sample, size = [], 0
        for line in lines:
            sample.append(line)
            size += len(line)
            if size >= SAMPLE_BYTES or len(sample) == SAMPLE_ROWS:
                break
        if sample and sample[0].startswith(_FENCE) and sample[-1].strip() == _FENCE:
            sample[0] = sample[-1] = "\n"  # pasted from a chat or a README
        layout = find_layout(sample, self._path.name, self._needed)
        if layout.declared:
            sample[0] = "\n"
        separator, header = layout.separator, layout.header
        if padded := bool(header and is_padded(sample[header[0] - 1], separator)):
            self.notices.append("The header has spaces around its names, so those around all cells were dropped.")
        yield from self._cell_records(split_rows(chain(sample, lines), separator, padded), header, separator)

    def _cell_records(
        self, rows: Iterator[NumberedRow], found: NumberedRow | None, separator: str | None, advice: str = ""
    ) -> Iterator[list[Json]]:
        header = self._read_header(rows, found[0] if found else 0)
        if header is None:
            self.notices.append("The table is empty.")
            return
        header.check(self._needed, advice)
        self._names = header.names
        first = list(islice(rows, SAMPLE_ROWS if self._config.columns else 0))
        is_continental = writes_decimal_commas(first, separator)
        for wanted, kind in self._config.columns.items():
            if name := find_column(wanted, header.names, header.line):
                self._typed[name] = TypedColumn(name, kind, separator, is_continental)
        typed = [(header.names.index(name), column) for name, column in self._typed.items()]
        named = ((line, header.named_cells(line, cells)) for line, cells in chain(first, rows))
        for line, texts in noting_oddities(named, header.names, self._unit, self.notices):
            cells: list[Json] = texts.copy() if typed else texts
            for place, column in typed:
                if place < len(cells):
                    cells[place] = column.admit(cells[place], line)
            if separator is None:
                # The spool takes plain strings only.
                cells = [str(cell) if isinstance(cell, str) else cell for cell in cells]
            yield cells

    def _read_header(self, rows: Iterator[NumberedRow], header_line: int) -> Header | None:
        skipped = Places(self._unit)
        for line, cells in rows:
            if line >= header_line:
                if skipped.count:
                    self.notices.append(f"Skipped {skipped}, above the header.")
                return Header(line, cells)
            skipped.add(line)
        return None
