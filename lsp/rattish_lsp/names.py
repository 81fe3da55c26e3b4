"""Where a name is declared and used, and which file a value points to."""

from pathlib import Path

from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_compiler.project import Project, read_file
from rattish_compiler.symbols import Occurrence, Symbol, SymbolKey
from rattish_grammar.spans import LineIndex, Span
from rattish_lsp.cursor import locate
from rattish_lsp.slots import slot_at
from rattish_lsp.testfiles import checked_tests, subject_at, uses_in


class Destination(Struct, frozen=True):
    """A span in the same text, or a line, counted from 0, of another file."""

    span: Span | None = None
    file: Path | None = None
    line: int = 0


def all_names(analysis: Analysis) -> list[Occurrence | Symbol]:
    return [*_uses(analysis), *analysis.model.symbols]


def _uses(analysis: Analysis) -> list[Occurrence]:
    return [*analysis.model.occurrences, *(use for test in checked_tests(analysis) for use in uses_in(test))]


def name_at(analysis: Analysis, offset: int) -> Occurrence | None:
    """The use or declaration of a name that the cursor touches."""
    for named in all_names(analysis):
        if named.span.touches(offset):
            return Occurrence(unquoted(analysis.text, named.span), named.key)
    return None


def declaration_of(analysis: Analysis, key: SymbolKey) -> Symbol | None:
    return next((symbol for symbol in analysis.model.symbols if symbol.key == key), None)


def spans_of(analysis: Analysis, key: SymbolKey, *, with_declaration: bool = True) -> list[Span]:
    """Every place where the name stands, without any quotes around it."""
    named = all_names(analysis) if with_declaration else _uses(analysis)
    return sorted({unquoted(analysis.text, each.span) for each in named if each.key == key})


def unquoted(text: str, span: Span) -> Span:
    """Inside a quoted string, the quotes around a key are themselves escaped."""
    spelling = text[span.start : span.end]
    start = span.end - len(spelling.lstrip('\\"'))
    return Span(start, start + len(spelling.strip('\\"')))


def definition(analysis: Analysis, lines: LineIndex, offset: int) -> Destination | None:
    if named := name_at(analysis, offset):
        subject = subject_at(analysis, offset)
        symbol = declaration_of(subject, named.key)
        if symbol and subject is not analysis:
            return Destination(file=subject.path, line=LineIndex(subject.text).position(symbol.span.start)[0])
        return Destination(symbol.span) if symbol else None
    if link := next((link for link in analysis.model.links if link.span.touches(offset)), None):
        return Destination(file=link.path, line=max(link.line - 1, 0))
    # The compiler doesn't look at scripts and the like, since a run may make them.
    cursor = locate(lines, offset)
    if cursor and cursor.in_value and slot_at(cursor, cursor.path).shape.place == "path":
        return Destination(file=Project(analysis.folder, read_file).locate(cursor.value.strip('"')))
    return None
