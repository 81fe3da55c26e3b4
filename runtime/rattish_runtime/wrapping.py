"""Text with its wrapped base64 joined up again, so that a secret is found wherever a line break cuts it."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import Final

LOOKBACK: Final = 16  # a line counts as wrapped if it ends in so many characters of base64

# As it is, or escaped for JSON, with the next line's indentation. At the end of a stream's piece it may be cut short.
_GAP: Final = r"((?:\r?\n|(?:\\r)?\\n)[ \t]*|(?:\r|\\r?|\\r\\)\Z)"
_FULL_LINE: Final = f"[A-Za-z0-9+/]{{{LOOKBACK}}}"
_BREAK: Final = re.compile(rf"(?=[\r\n\\])(?<={_FULL_LINE}){_GAP}")
# These two begin with the rare character, which makes a search many times quicker.
_MAY_BREAK: Final = re.compile(rf"[\r\n\\](?<={_FULL_LINE}[\r\n\\])")
_GAP_IN_JSON: Final = re.compile(rf"\\(?<={_FULL_LINE}\\)\\?[rn](?:\\\\?[rn])*(?: |\\t)*".encode())

lines_and_gaps = re.compile(_GAP).split


def without_gaps(data: bytes) -> bytes:
    """Encoded JSON, for a quick search that may find too much."""
    return _GAP_IN_JSON.sub(b"", data)


class Unwrapped:
    """False if nothing was wrapped."""

    def __init__(self, text: str) -> None:
        parts = _BREAK.split(text) if _MAY_BREAK.search(text) else [text]
        self.text = "".join(parts[::2])
        self._joints = list(accumulate(map(len, parts[:-1:2])))
        self._removed = [0, *accumulate(map(len, parts[1::2]))]

    def __bool__(self) -> bool:
        return bool(self._joints)

    def original_place(self, place: int) -> int:
        return place + self._removed[bisect_right(self._joints, place)]
