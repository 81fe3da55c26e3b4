"""Between offsets and the protocol's positions. Nothing else knows which units a client counts columns in."""

from lsprotocol import types

from rattish_grammar.spans import LineIndex, Span

# The codec of each position encoding, and the bytes in one of its units.
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    """Converts for one text. pygls's own conversion also ends lines at U+2028, which the protocol doesn't."""

    def __init__(self, text: str, encoding: str) -> None:
        self.lines = LineIndex(text)
        self._is_ascii = text.isascii()
        self._codec, self._unit = CODECS[encoding]

    def offset(self, position: types.Position) -> int:
        """A position past the end of its line is that end, and one inside a character is that character's start."""
        line = self.lines.line_text(position.line)
        column = min(position.character, len(line))
        while (excess := self.length(line[:column]) - position.character) > 0:
            # No character is longer than four units.
            column -= max(excess // 4, 1)
        return self.lines.offset(position.line, column)

    def span(self, range: types.Range) -> Span:
        return Span(self.offset(range.start), self.offset(range.end))

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line, column = self.lines.position(offset)
        if self._is_ascii:
            return line, column
        start = self.lines.starts[line]
        return line, self.length(self.lines.text[start : start + column])

    def position(self, offset: int) -> types.Position:
        return types.Position(*self.line_and_column(offset))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.start), self.position(span.end))

    def length(self, text: str) -> int:
        return len(text.encode(self._codec)) // self._unit
