"""Places in a text.

Invariant: an offset counts code points in the text exactly as given, so a byte-order mark is one and CRLF is two.
"""

import re
from bisect import bisect_right

from msgspec import Struct

BYTE_ORDER_MARK = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")


class Span(Struct, frozen=True, order=True, gc=False):
    """The text from `start` up to, but not including, `end`."""

    start: int
    end: int

    def touches(self, offset: int) -> bool:
        """Whether a cursor at `offset` is inside the span or at either end."""
        return self.start <= offset <= self.end


def line_end_of(text: str) -> str:
    """The line end that a text uses, going by its first line."""
    return first[0] if (first := LINE_END.search(text)) else "\n"


class LineIndex:
    """Converts between offsets and lines and columns, all counted from 0. Only LF, CRLF and CR end a line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = [0, *(match.end() for match in LINE_END.finditer(text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset."""
        offset = max(0, min(offset, len(self.text)))
        line = bisect_right(self.starts, offset) - 1
        return line, offset - self.starts[line]

    def offset(self, line: int, column: int) -> int:
        """The offset of a line and column. Past the end of the line, or of the text, it is that end."""
        span = self.line_span(line)
        return min(span.start + column, span.end)

    def line_span(self, line: int) -> Span:
        """Where a line is, without its line end."""
        if line >= len(self.starts):
            return Span(len(self.text), len(self.text))
        start = self.starts[line]
        if line + 1 == len(self.starts):
            return Span(start, len(self.text))
        following = self.starts[line + 1]
        return Span(start, following - (2 if self.text.endswith("\r\n", start, following) else 1))

    def line_text(self, line: int) -> str:
        """A line, without its line end."""
        span = self.line_span(line)
        return self.text[span.start : span.end]
