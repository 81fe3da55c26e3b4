"""Regular expressions: Python's, but with a time limit, which `re` doesn't offer and `regex` does."""

import re
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING

from rattish_compiler.expressions.text import Refusal

if TYPE_CHECKING:
    import regex

TIME_LIMIT_SECONDS = 2
_TOO_SLOW = f"the pattern {{}} was given up after {TIME_LIMIT_SECONDS} seconds on {{}}"


def pattern_problem(pattern: str) -> str | None:
    """Why this is no regular expression."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return str(error)
    return None


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> regex.Pattern[str]:
    import regex

    try:
        return regex.compile(pattern)
    except regex.error, OverflowError, RecursionError:
        raise Refusal("{} is not a regular expression", pattern) from None


def is_found(text: str, pattern: str) -> bool:
    try:
        return _compiled(pattern).search(text, timeout=TIME_LIMIT_SECONDS) is not None
    except TimeoutError:
        raise Refusal(_TOO_SLOW, pattern, text) from None


def all_found(text: str, pattern: str) -> list[str]:
    compiled = _compiled(pattern)
    group = min(compiled.groups, 1)
    try:
        return [match[group] or "" for match in compiled.finditer(text, timeout=TIME_LIMIT_SECONDS)]
    except TimeoutError:
        raise Refusal(_TOO_SLOW, pattern, text) from None
