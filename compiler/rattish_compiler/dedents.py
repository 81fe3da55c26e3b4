"""Finds the line that lacks one level of indentation, where that one slip has caused several messages.

Such a line leaves one field empty, is a stranger among others, and may take the lines below with it. The parser can't
tell which line is at fault, since it knows no fields. So each suspect is indented, and the file is checked again.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from rattish_compiler.diagnostics.codes import declarations, syntax
from rattish_compiler.diagnostics.model import Diagnostic, has_errors
from rattish_grammar.indentation import STEP
from rattish_grammar.problems import replacement
from rattish_grammar.spans import LineIndex, Span
from rattish_grammar.values import indentation_width

_MOST_TRIED = 8
_SIGNS = {
    code.name
    for code in (
        *(syntax.EXPECTED_TOKEN, syntax.INVALID_INDENTATION, syntax.INVALID_TOKEN, syntax.UNEXPECTED_DECLARATION),
        *(declarations.UNKNOWN_FIELD, declarations.DUPLICATE_FIELD, declarations.INVALID_FIELD_VALUE),
    )
}


def merge_dedents(found: list[Diagnostic], text: str, check: Callable[[str], list[Diagnostic]]) -> list[Diagnostic]:
    """Of the messages that indenting one line would end, keep one. `check` gives the messages of any text."""
    if len(found) < 2:
        return found
    lines = LineIndex(text)
    suspects = dict.fromkeys(line for each in found if _is_sign(each) for line in _suspects(each, lines))
    known = {_identity(each, lines) for each in found}
    merged = []
    for line in list(suspects)[:_MOST_TRIED]:
        if len(found) < 2:
            break
        start = lines.starts[line]
        mended = LineIndex(text[:start] + " " * STEP + text[start:])
        left = {_identity(each, mended) for each in check(mended.text)}
        ended = [each for each in found if _identity(each, lines) not in left]
        if len(ended) > 1 and has_errors(ended) and left <= known:
            found = [each for each in found if _identity(each, lines) in left]
            merged.append(_one_for(ended, line, lines))
    return found + merged


def _is_sign(diagnostic: Diagnostic) -> bool:
    """A trial costs as much as a keystroke's check, so a field that is just misspelt gets none."""
    return diagnostic.code in _SIGNS and not (diagnostic.code == declarations.UNKNOWN_FIELD.name and diagnostic.fixes)


def _identity(diagnostic: Diagnostic, lines: LineIndex) -> tuple[str, int]:
    return diagnostic.code, lines.position(diagnostic.span.start)[0]


def _suspects(diagnostic: Diagnostic, lines: LineIndex) -> Iterator[int]:
    """The message's own line and its neighbours, if they could belong to what is above them."""
    own = lines.position(diagnostic.span.start)[0]
    for line in own, _neighbour(own, -1, lines), _neighbour(own, 1, lines):
        if line is not None and (above := _neighbour(line, -1, lines)) is not None:
            opens = lines.line_text(above).partition(" #")[0].rstrip().endswith((":", "|", "-"))
            if _width(line, lines) + STEP <= _width(above, lines) + STEP * opens:
                yield line


def _neighbour(line: int, step: int, lines: LineIndex) -> int | None:
    others = range(line + step, len(lines.starts) if step > 0 else -1, step)
    return next((other for other in others if lines.line_text(other).strip()[:1] not in ("", "#")), None)


def _width(line: int, lines: LineIndex) -> int:
    text = lines.line_text(line)
    return indentation_width(text.removesuffix(text.lstrip()))


def _one_for(ended: list[Diagnostic], line: int, lines: LineIndex) -> Diagnostic:
    """The first syntax error is the one that Rattish 1 reports, so its code stays."""
    cause = min(ended, key=lambda each: (each.code not in _SIGNS, each.phase == "semantic", each.span.start))
    whole, text = lines.line_span(line), lines.line_text(line)
    return replace(
        cause,
        severity="error",
        span=Span(whole.end - len(text.lstrip()), whole.start + len(text.rstrip())),
        message="This line belongs to what is above it, so it needs two more spaces of indentation.",
        hint=None,
        fixes=(replacement("Indent it", Span(whole.start, whole.start), " " * STEP),),
        related=(),
    )
