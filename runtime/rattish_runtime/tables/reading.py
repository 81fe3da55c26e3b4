"""Reading a table once, checking all of it, into compact records that become rows when they are needed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from rattish_compiler.contracts.sources import TabularSource
from rattish_compiler.table_header import SAMPLE_BYTES, SAMPLE_ROWS, find_header, find_layout
from rattish_compiler.table_rows import NumberedRow, QuotedRow, is_padded, split_rows
from rattish_compiler.text_lines import DataError
from rattish_compiler.values import Json
from rattish_runtime.files.reading import read_lines
from rattish_runtime.items import Row
from rattish_runtime.steps import SLOW
from rattish_runtime.tables.columns import TypedColumn, decimal_mark
from rattish_runtime.tables.extra_rows import Extra, marking_extras
from rattish_runtime.tables.formats import table_format
from rattish_runtime.tables.header import Header, find_column
from rattish_runtime.tables.json_lines import json_objects
from rattish_runtime.tables.oddities import Places, noting_oddities

_FENCE = "```"
_LONGEST_SAMPLED = 4 * SAMPLE_BYTES
_SMALL_WORKBOOK = 32 * 1024  # bytes


class TableReader:
    """Exhaust `records`, which raises `DataError`, before using `row` or `notices`."""

    def __init__(self, path: Path, config: TabularSource, needed: Sequence[str], optional: Sequence[str]) -> None:
        self.notices: list[str] = []
        self._path = path
        self._format = table_format(path)
        self._unit = "row" if self._format == "xlsx" else "line"
        self._config = config
        self._needed = needed
        self._optional = optional
        self._is_all_data = False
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
        def records() -> Iterator[tuple[int, Row]]:
            return json_objects(read_lines(self._path, self._config.encoding))

        first = islice(records(), SAMPLE_ROWS if self._config.columns else 0)
        mark = decimal_mark((value for _, record in first for value in record.values()), None) or "."  # JSON's own
        for line, record in records():
            for wanted, kind in self._config.columns.items():
                if name := wanted if wanted in record else find_column(wanted, record, line):
                    if name not in self._typed:
                        self._typed[name] = TypedColumn(name, kind, None, mark)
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
        self._is_all_data = sheet.is_all_data
        header = find_header(list(islice(sheet.rows(), SAMPLE_ROWS)), self._needed)
        yield from self._cell_records(sheet.rows, header, None, others)

    def _separated_records(self) -> Iterator[Json]:
        sample = self._sample()
        if sample and sample[0].startswith(_FENCE) and sample[-1].strip() == _FENCE:
            sample[0] = sample[-1] = "\n"  # pasted from a chat or a README
        layout = find_layout(sample, self._path.name, self._needed, self._optional)
        if layout.declared:
            sample[0] = "\n"
        separator, header = layout.separator, layout.header
        if padded := bool(header and is_padded(sample, separator, header[0])):
            self.notices.append("The table is laid out with spaces, so those around all cells were dropped.")

        def rows() -> Iterator[NumberedRow]:
            lines = read_lines(self._path, self._config.encoding)
            # The sample's lines may have been blanked, and its last one cut.
            start = (line if sampled != "\n" else sampled for sampled, line in zip(sample, lines, strict=False))
            return split_rows(chain(start, lines), separator, padded)

        yield from self._cell_records(rows, header, separator)

    def _sample(self) -> list[str]:
        sample, size = [], 0
        for line in read_lines(self._path, self._config.encoding):
            sample.append(line[:_LONGEST_SAMPLED])
            size += len(line)
            if size >= SAMPLE_BYTES or len(sample) == SAMPLE_ROWS:
                break
        return sample

    def _cell_records(
        self,
        read: Callable[[], Iterator[NumberedRow]],
        found: NumberedRow | None,
        separator: str | None,
        advice: str = "",
    ) -> Iterator[list[Json]]:
        header = self._read_header(read(), found[0] if found else 0)
        if header is None:
            self.notices.append("The table is empty.")
            return
        header.check(self._needed, advice)
        self._names = header.names
        first = islice(read(), SAMPLE_ROWS if self._config.columns else 0)
        mark = decimal_mark((cell for line, cells in first if line > header.line for cell in cells), separator)
        for wanted, kind in self._config.columns.items():
            if name := find_column(wanted, header.names, header.line):
                self._typed[name] = TypedColumn(name, kind, separator, mark)
        typed = [(header.names.index(name), column) for name, column in self._typed.items()]
        for line, texts in noting_oddities(self._data_rows(read, header), header.names, self._unit, self.notices):
            cells: list[Json] = texts.copy() if typed or type(texts) is QuotedRow else texts
            for place, column in typed:
                if place < len(cells):
                    cells[place] = column.admit(cells[place], line)
            if separator is None:
                # The spool takes plain strings only.
                cells = [str(cell) if isinstance(cell, str) else cell for cell in cells]
            yield cells

    def _data_rows(self, read: Callable[[], Iterator[NumberedRow]], header: Header) -> Iterator[NumberedRow]:
        def named() -> Iterator[NumberedRow]:
            return ((line, header.named_cells(line, cells)) for line, cells in read() if line > header.line)

        skipped: defaultdict[str, Places] = defaultdict(lambda: Places(self._unit))
        for line, cells, extra in marking_extras(named, header.written):
            if extra is None or self._is_all_data or (type(cells) is QuotedRow and not header.quotes_all):
                yield line, cells
            elif extra.is_certain:
                skipped[extra.what].add(line)
            else:
                raise DataError(self._doubt(extra), line)
        self.notices += [f"Skipped {places}: {what}." for what, places in skipped.items()]

    def _doubt(self, extra: Extra) -> str:
        keep = "fill in its blanks or reword it"
        if self._format != "xlsx":
            keep = "put its first cell in quotes, and not the header's"
        return f"this could be data, or {extra.what}. Delete it or, if it is data, {keep}."

    def _read_header(self, rows: Iterator[NumberedRow], header_line: int) -> Header | None:
        skipped = Places(self._unit)
        for line, cells in rows:
            if line >= header_line:
                if skipped.count:
                    self.notices.append(f"Skipped {skipped}, above the header.")
                return Header(line, cells)
            skipped.add(line)
        return None
