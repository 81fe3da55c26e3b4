"""Diagnostics as people read them: the message, the source with the mistake underlined, and what to do."""

import os
import re
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, TextIO

from rattish.paths import shown_path
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_grammar.spans import BYTE_ORDER_MARK, LineIndex, Span

if TYPE_CHECKING:
    from rattish_compiler.analysis import Analysis

_COLOURS = {"error": "1;31", "warning": "1;33", "info": "1;36", "frame": "34", "help": "1;32", "strong": "1"}
_WIDEST_LINE = 160
_CONTEXT = 40


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def report(analysis: Analysis, diagnostics: Iterable[Diagnostic] | None = None, stream: TextIO | None = None) -> None:
    """Print an analysis's diagnostics, or some of them, by default to standard error."""
    stream = stream or sys.stderr
    colour = wants_colour(stream)
    for diagnostic in analysis.diagnostics if diagnostics is None else diagnostics:
        path = diagnostic.file or analysis.path
        shown = render(diagnostic, analysis.text_of(diagnostic.file), shown_path(path) if path else "", colour=colour)
        encoding = stream.encoding or "utf-8"
        print(shown.encode(encoding, "backslashreplace").decode(encoding), end="\n\n", file=stream)


@lru_cache(maxsize=4)
def line_index(text: str) -> LineIndex:
    return LineIndex(text)


def place(text: str, offset: int) -> tuple[int, int]:
    """The line and column, from 1, as an editor counts them: without a byte-order mark."""
    line, column = line_index(text).position(offset)
    return line + 1, max(1, column + 1 - (line == 0 and text.startswith(BYTE_ORDER_MARK)))


def render(diagnostic: Diagnostic, text: str, name: str = "", *, colour: bool = False) -> str:
    """One diagnostic, without a final line end. `text` is what its spans are in, and `name` that text's file."""

    def paint(words: str, style: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{words}\x1b[0m" if colour else words

    lines = line_index(text)
    marks = [(each.span, "-", each.message, "frame") for each in diagnostic.related if each.file is None]
    marks.append((diagnostic.span, "^", "", diagnostic.severity))
    marks.sort(key=lambda mark: mark[0])
    margin = " " * len(str(place(text, marks[-1][0].start)[0]))
    bar = paint(f"{margin} |", "frame")

    line, column = place(text, diagnostic.span.start)
    heading = paint(f"{diagnostic.severity}[{diagnostic.code}]", diagnostic.severity)
    shown = [f"{heading}: {paint(_printable(diagnostic.message), 'strong')}"]
    shown += [f"{margin}{paint('-->', 'frame')} {_printable(name)}:{line}:{column}"] * bool(name)
    shown.append(bar)
    previous = None
    for span, sign, label, style in marks:
        number = lines.position(span.start)[0]
        before, marked, after = _excerpt(lines, span)
        if previous is not None and number > previous[0] + 1:
            shown.append(paint(f"{margin} :", "frame"))
        if previous != (number, source := f"{before}{marked}{after}".rstrip()):
            shown.append(f"{paint(f'{number + 1:>{len(margin)}} |', 'frame')} {source}".rstrip())
        underline = f"{sign * max(1, _width(marked))} {_printable(label)}".rstrip()
        shown.append(f"{bar} {' ' * _width(before)}{paint(underline, style)}")
        previous = number, source
    shown += [f"{margin} = {paint('help', 'help')}: {_printable(sentence)}" for sentence in diagnostic.suggestions]
    return "\n".join(shown)


def _excerpt(lines: LineIndex, span: Span) -> tuple[str, str, str]:
    """The first line of a span: what is before it, in it and after it. A long line is cut to the part around it."""
    line = lines.line_span(lines.position(span.start)[0])
    start, end = min(span.start, line.end), min(span.end, line.end, span.start + _WIDEST_LINE)
    first, last = line.start, line.end
    if last - first > _WIDEST_LINE:
        first, last = max(first, start - _CONTEXT), min(last, end + _CONTEXT)
    before = "..." * (first > line.start) + lines.text[first:start]
    after = lines.text[end:last] + "..." * (last < line.end)
    return _printable(before.removeprefix(BYTE_ORDER_MARK)), _printable(lines.text[start:end]), _printable(after)


# What a terminal would obey, or what would reorder or break the line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\t", "  "))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return int(wcswidth(text))
