"""The rows of an `.xlsx` sheet, as text."""

import datetime
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rattish_compiler.table_rows import NumberedRow
from rattish_compiler.text_lines import DataError
from rattish_compiler.types import column_key
from rattish_runtime.tables.formats import ALL_DATA
from rattish_runtime.tables.sheet_xml import is_uncalculated, refuse_stray_cells
from rattish_runtime.tables.spellings import StoredNumber

LARGEST_WORKBOOK = 2**30  # bytes, unpacked
_INSTEAD = "A sheet is held in memory, so save a table of this size as .csv."


class Sheet:
    """The sheet called `name`, or the first that isn't hidden."""

    def __init__(self, path: Path, name: str | None) -> None:
        self.is_uncalculated = self.is_all_data = False
        try:
            with CalamineWorkbook.from_path(_within_limit(path)) as book:
                sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
                visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
                names = [sheet.name for sheet in sheets]
                matching = [each for each in names if column_key(each) == column_key(name)] if name else visible
                if not matching:
                    wanted = f"sheet called {name!r}" if name else "visible sheet"
                    raise DataError(f"there is no {wanted}. The sheets are {', '.join(map(repr, names))}.")
                self.name = name if name in matching else matching[0]
                self.passed_over = [] if name else visible[1:]
                # The reader has the last word on an archive that is laid out in some other way.
                with suppress(KeyError, ParseError, ExpatError), ZipFile(path) as archive:
                    refuse_stray_cells(archive, self.name)
                    self.is_uncalculated = is_uncalculated(archive, self.name)
                    self.is_all_data = archive.comment == ALL_DATA
                self._sheet = book.get_sheet_by_name(self.name, load_merged_cells=False)
        except PasswordError:
            raise DataError("the workbook has a password. Save a copy without one.") from None
        except (CalamineError, BadZipFile, zlib.error) as error:
            if "Cell limit exceeded" in str(error):
                raise DataError(
                    f"the sheet spans over 100,000,000 cells. Look for a stray cell far from the table. {_INSTEAD}"
                ) from None
            raise DataError(f"this is not a readable workbook ({error}). Save it again as .xlsx.") from None

    def rows(self) -> Iterator[NumberedRow]:
        """The rows that aren't blank, numbered as the spreadsheet shows them."""
        if self._sheet.start is None:
            return
        margin = [""] * self._sheet.start[1]
        stored: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        for number, values in enumerate(stored, 1):
            cells = [value if type(value) is str else _text(value) for value in values]
            if any(map(str.strip, cells)):
                yield number, margin + cells


def _within_limit(path: Path) -> Path:
    # What isn't an archive is left to the reader, which knows a workbook with a password.
    with suppress(BadZipFile), ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        if size > LARGEST_WORKBOOK:
            raise DataError(f"unpacked, it has {size:,} bytes, and the limit is {LARGEST_WORKBOOK:,}. {_INSTEAD}")
        # This unpacks no more than each part declares, where the reader would go on.
        if part := archive.testzip():
            raise DataError(f"the workbook is damaged: {part} is not what its archive says. Save it again.")
    return path


def _text(value: object) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case int() | float():
            return StoredNumber(format(Decimal(repr(value)), "f").removesuffix(".0"))
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return value.value
        case _:
            return str(value)
