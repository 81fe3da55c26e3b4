"""Lengths of time: `5s`, `1h30m`, or ISO 8601's `PT1M`."""

import re

_MILLISECONDS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_COMPOUND = re.compile(
    r"(?:(?P<d>[0-9]{1,15})d)?(?:(?P<h>[0-9]{1,15})h)?(?:(?P<m>[0-9]{1,15})m)?"
    r"(?:(?P<s>[0-9]{1,15})s)?(?:(?P<ms>[0-9]{1,15})ms)?",
    re.IGNORECASE | re.ASCII,
)
# Years and months are left out, as they have no fixed length.
_ISO_8601 = re.compile(
    r"P(?:(?P<w>[0-9]{1,15})W)?(?:(?P<d>[0-9]{1,15})D)?"
    r"(?:T(?=[0-9])(?:(?P<h>[0-9]{1,15})H)?(?:(?P<m>[0-9]{1,15})M)?(?:(?P<s>[0-9]{1,15}(?:[.,][0-9]{1,9})?)S)?)?",
    re.IGNORECASE | re.ASCII,
)


def parse_duration(text: str) -> float | None:
    """The length in seconds, or None if the text is no duration. A duration is longer than zero."""
    match = _COMPOUND.fullmatch(text) or _ISO_8601.fullmatch(text)
    if match is None:
        return None
    counts = {unit: float(count.replace(",", ".")) for unit, count in match.groupdict().items() if count}
    return sum(count * _MILLISECONDS[unit] for unit, count in counts.items()) / 1000 or None
