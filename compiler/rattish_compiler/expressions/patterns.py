"""Regular expressions: Python's, but with a time limit, which `re` doesn't offer and `regex` does."""

import re
import warnings
from functools import lru_cache
from typing import TYPE_CHECKING

from rattish_compiler.expressions.text import Refusal

if TYPE_CHECKING:
    import regex

TIME_LIMIT_SECONDS = 2
MAX_PATTERN_SIZE = 100_000

_TOO_SLOW = f"the pattern {{}} was given up after {TIME_LIMIT_SECONDS} seconds on {{}}"
# A counted repeat, an escape, a set of characters, or any one character.
_TOKEN = re.compile(r"\{(?=[0-9,])([0-9]*),?[0-9]*\}|\\N\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^]\\])*\]|.", re.DOTALL)


def pattern_problem(pattern: str) -> str | None:
    """Why this can't be used as a regular expression."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        return str(error)
    if _size(pattern) > MAX_PATTERN_SIZE:
        return f"with its repeats written out, it is longer than {MAX_PATTERN_SIZE:,}"
    return None


def _size(pattern: str) -> int:
    """`regex` writes out each counted repeat, which takes memory before its time limit starts."""
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            groups[-1] += last * max(int(token[1]) - 1, 0)
        elif token[0] == "(":
            groups.append(0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> regex.Pattern[str]:
    import regex

    if pattern_problem(pattern) is None:
        try:
            # To `regex`, `{e}` asks for a fuzzy match. To `re` it is text.
            return regex.compile(_TOKEN.sub(lambda token: r"\{" if token[0] == "{" else token[0], pattern))
        except regex.error, RecursionError:
            pass
    raise Refusal("{} is not a regular expression that can be used", pattern)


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
