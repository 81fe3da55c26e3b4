"""The ways in which people write numbers, dates and truth. Each reader raises `ValueError` for what isn't its way."""

import datetime
import math
import re
from decimal import Decimal
from functools import lru_cache


class StoredNumber(str):
    """The text of what a workbook or JSON holds as a number, so that its point is a decimal point."""

    __slots__ = ()


def _number_pattern(point: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands}'’ \u00a0\u202f\u2009])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    whole, fraction = rf"(?P<whole>\d*|{grouped})", rf"(?:[{point}](?P<fraction>\d*))?"
    return re.compile(rf"(?P<sign>[-+−]?)(?=[{point}]?\d){whole}{fraction}(?P<exponent>[eE][-+]?\d{{1,3}})?")


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_EXACT_IN_A_FLOAT = 2**53
_SHORTENED_BY_SPREADSHEETS = 10**11


def _decimal(text: str, point: str) -> tuple[Decimal, bool]:
    """The value, and whether it was written with an exponent."""
    found = _NUMBERS["." if isinstance(text, StoredNumber) else point].fullmatch(text)
    if not found:
        raise ValueError
    sign, whole, mark, fraction, exponent = found.groups("")
    digits = whole.replace(mark, "") if mark else whole
    return Decimal(f"{sign.replace('−', '-')}{digits or 0}.{fraction}{exponent}"), bool(exponent)


def read_number(text: str, point: str) -> int | float:
    if text.isdecimal():
        return int(text)
    value, has_exponent = _decimal(text, point)
    if not math.isfinite(rounded := float(value)):
        raise ValueError("It is too large.")
    whole = value == value.to_integral_value()
    return int(value) if whole and not (has_exponent and abs(value) > _EXACT_IN_A_FLOAT) else rounded


def read_integer(text: str, point: str) -> int:
    if text.isdecimal():
        return int(text)
    value, has_exponent = _decimal(text, point)
    if value != value.to_integral_value() or not math.isfinite(value):
        raise ValueError
    if has_exponent and abs(value) >= _SHORTENED_BY_SPREADSHEETS and len(value.as_tuple().digits) <= value.adjusted():
        raise ValueError("A spreadsheet has cut off its last digits. Export the column as text.")
    return int(value)


_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)


def read_boolean(text: str) -> bool:
    if (truth := _TRUTHS.get(text.lower())) is None:
        raise ValueError("Write true or false, yes or no, 1 or 0.")
    return truth


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})"
    r"(?:(?:t|,? +)(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)


@lru_cache(maxsize=4096)
def read_date(text: str, day_first: bool) -> str:
    """ISO 8601 text, with the time if there is one."""
    if len(text) == 8 and text.isdecimal():
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    found = _DATE.fullmatch(" ".join(text.lower().split()))
    if not found:
        raise ValueError("Write it as 2026-03-14.")
    first, second, third, hour, rest, half, zone = found.groups("")
    if len(first) == 4 and first.isdecimal():
        year, month, day = first, second, third
    elif len(third) != 4:
        raise ValueError("Write the year with four digits.")
    elif second.isalpha() or (day_first and not first.isalpha()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    try:
        date = datetime.date(int(year), _month(month), int(day))
        if not hour:
            return date.isoformat()
        hours = int(hour) % 12 + 12 * (half == "pm") if half and int(hour) <= 12 else int(hour)
        time = datetime.time.fromisoformat(f"{hours:02}{rest}{'Z' if zone.isalpha() else zone}")
    except ValueError:
        raise ValueError("There is no such day or time.") from None
    return datetime.datetime.combine(date, time).isoformat()


def _month(text: str) -> int:
    if text.isdecimal():
        return int(text)
    return [name.startswith(text) for name in _MONTHS].index(True) + 1
