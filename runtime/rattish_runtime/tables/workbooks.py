"""The rows of an `.xlsx` sheet, as text."""

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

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
from rattish_runtime.tables.spellings import StoredNumber


class Sheet:
    """The sheet called `name`, or the first that isn't hidden."""

    def __init__(self, path: Path, name: str | None) -> None:
        try:
            with CalamineWorkbook.from_path(path) as book:
                sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
                visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
                names = [sheet.name for sheet in sheets]
                matching = [each for each in names if column_key(each) == column_key(name)] if name else visible
                if not matching:
                    wanted = f"sheet called {name!r}" if name else "visible sheet"
                    raise DataError(f"there is no {wanted}. The sheets are {', '.join(map(repr, names))}.")
                self.name = name if name in matching else matching[0]
                self.passed_over = [] if name else visible[1:]
                self._sheet = book.get_sheet_by_name(self.name, load_merged_cells=False)
        except PasswordError:
            raise DataError("the workbook has a password. Save a copy without one.") from None
        except CalamineError as error:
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
