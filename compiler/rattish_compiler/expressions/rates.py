"""Rates, such as `10/s`."""

import re

from rattish_grammar.durations import parse_duration

_RATE = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,15})?)\s*/\s*(\w+)\s*")


def parse_rate(text: str) -> float | None:
    """The seconds from one start to the next, or None if this is no rate. The period is a unit or a duration."""
    match = _RATE.fullmatch(text)
    if match is None:
        return None
    count, period = float(match[1]), parse_duration(f"1{match[2]}" if match[2].isalpha() else match[2])
    return period / count if count and period else None
