"""Typed columns. All of a column is written in one way, so each cell rules out the ways that can't read it."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

import msgspec

from rattish_compiler.contracts.sources import ColumnType
from rattish_compiler.text_lines import DataError
from rattish_compiler.values import Json
from rattish_runtime.tables.spellings import StoredNumber, read_boolean, read_date, read_integer, read_number

_POINT, _COMMA = "with a decimal point", "with a decimal comma"
_HAS_DECIMAL_COMMA = re.compile(r"[-+]?\d[\d. ]*,\d\d?")
_HAS_DECIMAL_POINT = re.compile(r"[-+]?(0\.\d+|\d[\d,]*\.(\d\d?|\d{4,}))")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")

type DecimalMark = Literal[".", ","] | None


def decimal_mark(cells: Iterable[Json], separator: str | None) -> DecimalMark:
    """What a table's text shows of its custom. With `2,5` go `1.234` for 1234, and the day first in `03.04.2026`."""
    texts = [cell.strip() for cell in cells if type(cell) is str and len(cell) < 40]
    if separator == ";" or any(map(_HAS_DECIMAL_COMMA.fullmatch, texts)):
        return ","
    # Beside `31.01.2026`, a `1.2` is as likely the number of a section.
    return "." if any(map(_HAS_DECIMAL_POINT.fullmatch, texts)) and not any(map(_DOTTED_DATE.match, texts)) else None


def _ways(kind: ColumnType, separator: str | None) -> dict[str, Callable[[str], Json]]:
    """The usual way comes first."""
    match kind:
        case "string":
            return {"": str}
        case "boolean":
            return {"": read_boolean}
        case "date":
            return {
                "with the day first": partial(read_date, day_first=True),
                "with the month first": partial(read_date, day_first=False),
            }
        case "integer" if separator == ",":
            return {_POINT: partial(read_integer, point=".")}
        case "integer" | "number":
            read = read_integer if kind == "integer" else read_number
            return {_POINT: partial(read, point="."), _COMMA: partial(read, point=",")}


class TypedColumn:
    """`admit` every cell, `settle` the column, and then `value` turns what `admit` gave into the cell's value."""

    def __init__(self, name: str, kind: ColumnType, separator: str | None, mark: DecimalMark) -> None:
        self._name = name
        self._mark = mark
        self._assumption = ""
        self._kind = kind
        self._separator = separator
        self._ways = _ways(kind, separator)
        self._ruled_out: list[tuple[Callable[[str], Json], str]] = []  # each with the cell that did it
        self._doubt: DataError | None = None

    def admit(self, cell: Json, line: int) -> Json:
        """The cell's value or, while that is open, an object with its value in each way."""
        text = self._text(cell, line)
        if not text:
            return None
        values, failure = {}, ValueError()
        for way, read in self._ways.items():
            try:
                values[way] = read(text)
            except ValueError as error:
                failure = error
        if not values:
            raise self._unreadable(text, line, str(failure))
        if len(values) < len(self._ways):
            self._narrow(values, text, line)
        first, *others = values.values()
        if not others or others[0] == first:
            return first
        if self._doubt is None and self._is_doubtful(text):
            readings = " or ".join(f"{value} {way}" for way, value in values.items())
            cause = f"{text!r} in column {self._name!r} is ambiguous: {readings}, and no other cell settles it."
            self._doubt = DataError(f"{cause} {self._advice(text)}", line)
        elif not self._assumption and self._separator != ",":
            self._assumption = f"Column {self._name!r} was read {next(iter(values))}, so {text!r} is {first}."
        return values

    def settle(self) -> list[str]:
        """Returns a notice if it took custom to settle the column."""
        if len(self._ways) == 1:
            return []
        if self._doubt:
            raise self._doubt
        return [self._assumption] if self._assumption else []

    def value(self, admitted: Json) -> Json:
        return admitted[next(iter(self._ways))] if type(admitted) is dict else admitted

    def _text(self, cell: Json, line: int) -> str | None:
        if cell is None or isinstance(cell, StoredNumber):
            return cell
        if isinstance(cell, str):
            return cell if self._kind == "string" else cell.strip()
        text = msgspec.json.encode(cell).decode()
        if isinstance(cell, list | dict):
            raise self._unreadable(text, line, "")
        return StoredNumber(text)

    def _narrow(self, values: dict[str, Json], text: str, line: int) -> None:
        if self._separator == "," and list(values) == [_COMMA]:
            raise self._unreadable(text, line, "A decimal comma is read only where commas don't separate the cells.")
        for way in self._ways.keys() - values.keys():
            self._ruled_out.append((self._ways.pop(way), f"{text!r} in line {line}"))

    def _advice(self, text: str) -> str:
        if self._kind == "date":
            return "Write the dates as 2026-03-14."
        if self._kind == "integer":
            return "Save it without thousands marks."
        if "," in text:
            return "Save it without thousands marks, or with another count of decimals."
        return "Save it without thousands marks or, if that is a decimal point, use `number()` in place of `columns`."

    def _is_doubtful(self, text: str) -> bool:
        """Custom settles `03.04.2026` in a table that writes decimal commas, and `1.234` in one that writes points."""
        if self._kind == "date":
            return not (self._mark == "," and "." in text[:3])
        return "," in text or (self._separator != "," and (self._mark != "." or self._kind == "integer"))

    def _unreadable(self, text: str, line: int, reason: str) -> DataError:
        for read, witness in self._ruled_out:
            try:
                read(text)
            except ValueError:
                continue
            reason = f"It is written in another way than {witness}."
        shown = text if len(text) <= 60 else text[:60] + "…"
        article = "an" if self._kind == "integer" else "a"
        return DataError(f"{shown!r} in column {self._name!r} is not {article} {self._kind}. {reason}".rstrip(), line)
