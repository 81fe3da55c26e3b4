"""Writing rows as a table that our reader gets back, and in which a spreadsheet finds no formula."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, starmap
from pathlib import Path

import msgspec

from rattish_compiler.expressions.text import as_text
from rattish_compiler.table_header import NEEDS_QUOTES
from rattish_compiler.table_rows import NumberedRow, quoted
from rattish_compiler.text_lines import DataError
from rattish_compiler.types import column_key
from rattish_compiler.values import Json
from rattish_runtime.items import Row
from rattish_runtime.steps import SLOW, Steps
from rattish_runtime.tables.extra_rows import marking_extras
from rattish_runtime.tables.formats import ALL_DATA

_FORMULA = re.compile(r"\s*[-+=@]")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_SHEET_DIGITS = 15


def write_table(path: Path, form: str, rows: Sequence[Row], columns: list[str] | None) -> Steps[list[str]]:
    """Returns the names of the columns."""
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    picked = _pick(keys, columns, rows)
    names = list(picked)

    def records() -> Iterator[list[Json]]:
        return ([row.get(key) for key in picked.values()] for row in rows)

    if form == "jsonl":
        if columns is not None:
            rows = [{name: row[key] for name, key in picked.items() if key in row} for row in rows]
        yield from _write_lines(path, (msgspec.json.encode(row) + b"\n" for row in rows))
    elif rows and not names:
        raise DataError("the rows have no fields, so there are no columns to write.")
    elif any(not name.strip() for name in names) or len(set(map(str.strip, names))) < len(names):
        raise DataError(f"each column needs a name of its own, and these are {', '.join(map(repr, names))}.")
    elif form == "xlsx":
        yield SLOW
        yield from _write_workbook(path, names, records(), len(rows))
    else:
        separator = "," if form == "csv" else "\t"
        yield from _write_lines(path, _separated_lines(names, records, separator) if names else ())
    return names


def blank_rows(rows: Sequence[Row], columns: list[str]) -> int:
    keys = set(map(column_key, columns))

    def is_filled(key: str, value: Json) -> bool:
        return value is not None and (type(value) is not str or bool(value.strip())) and column_key(key) in keys

    return sum(not any(starmap(is_filled, row.items())) for row in rows)


def _pick(keys: list[str], columns: list[str] | None, rows: Sequence[Row]) -> dict[str, str]:
    """For each column to write, the key that holds it."""
    if columns is None:
        return {key: key for key in keys}
    loosely = {column_key(key): key for key in keys}
    picked = {name: name if name in keys else loosely.get(column_key(name), name) for name in columns}
    from difflib import get_close_matches

    # A field that happens to be in no row is an empty column, but one that resembles a field left out is a slip.
    unused = [key for key in keys if key not in picked.values()]
    for name, key in picked.items():
        if rows and key not in keys and (near := get_close_matches(name, unused, n=1, cutoff=0.75)):
            raise DataError(f"no row has the column {name!r}. Did you mean {near[0]!r}?")
    return picked


def _write_lines(path: Path, lines: Iterable[bytes]) -> Steps[None]:
    with path.open("wb") as file:
        for some in batched(lines, 256, strict=False):
            file.writelines(some)
            yield None


def _separated_lines(names: list[str], records: Callable[[], Iterator[list[Json]]], separator: str) -> Iterator[bytes]:
    def rows() -> Iterator[NumberedRow]:
        return enumerate(list(map(_text, record)) for record in records())

    header = list(map(_text, names))
    yield _separated_line(header, separator, may_be_skipped=False)
    for _, texts, extra in marking_extras(rows, [name.strip() for name in header]):
        yield _separated_line(texts, separator, may_be_skipped=bool(extra) or not any(texts))


def _separated_line(texts: list[str], separator: str, may_be_skipped: bool) -> bytes:
    cells = [quoted(text) if NEEDS_QUOTES.search(text) else text for text in texts]
    if may_be_skipped:
        cells[0] = quoted(texts[0])  # which tells the reader that the row is meant
    return (separator.join(cells) + "\n").encode()


def _text(value: Json) -> str:
    text = "" if value is None else as_text(value)
    return "'" + text if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def _write_workbook(path: Path, names: list[str], records: Iterable[list[Json]], length: int) -> Steps[None]:
    from tempfile import TemporaryDirectory
    from zipfile import ZipFile

    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxWriterException

    if length >= _SHEET_ROWS or len(names) > _SHEET_COLUMNS:
        raise DataError(f"a sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write a .csv.")
    try:
        with (
            TemporaryDirectory() as scratch,
            Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
        ):
            sheet = book.add_worksheet()
            for row, values in enumerate(chain([names], records)):
                for column, value in enumerate(values):
                    if isinstance(value, bool):
                        sheet.write_boolean(row, column, value)
                    elif isinstance(value, int | float) and _fits_a_sheet(value):
                        sheet.write_number(row, column, _EveryDigit(value))
                    elif value is not None:
                        if len(text := as_text(value)) > _CELL_CHARACTERS:
                            cause = f"a cell holds at most {_CELL_CHARACTERS:,} characters, and {names[column]!r} has"
                            raise DataError(f"{cause} {len(text):,}. Write a .csv or a .jsonl.", row + 1)
                        sheet.write_string(row, column, text)
                yield None
    except XlsxWriterException as error:
        raise DataError(f"the workbook can't be written: {error}.") from None
    with ZipFile(path, "a") as archive:
        archive.comment = ALL_DATA


class _EveryDigit(float):
    """XlsxWriter formats a number to 16 digits, and some need 17 to come back the same."""

    def __format__(self, specification: str) -> str:
        return repr(self).removesuffix(".0")


def _fits_a_sheet(number: float) -> bool:
    """A spreadsheet would round a long id, so that is written as text."""
    return abs(number) < 10**_SHEET_DIGITS or isinstance(number, float)
