"""Where a name is declared and used, and which file a value points to."""

from pathlib import Path

from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_compiler.project import Project, read_file
from rattish_compiler.symbols import Occurrence, Symbol
from rattish_grammar.spans import LineIndex, Span
from rattish_lsp.cursor import locate
from rattish_lsp.origins import Origin, origin_of
from rattish_lsp.slots import slot_at
from rattish_lsp.testfiles import checked_tests, uses_in


class Destination(Struct, frozen=True):
    """A span in the same text, or a line, counted from 0, of another file."""

    span: Span | None = None
    file: Path | None = None
    line: int = 0


def all_names(analysis: Analysis) -> list[Occurrence | Symbol]:
    in_tests = (use for test in checked_tests(analysis) for use in uses_in(test))
    return [*analysis.model.occurrences, *in_tests, *analysis.model.symbols]


def name_at(analysis: Analysis, offset: int) -> Occurrence | None:
    """The use or declaration of a name that the cursor touches."""
    for named in all_names(analysis):
        if named.span.touches(offset):
            return Occurrence(unquoted(analysis.text, named.span), named.key)
    return None


def unwritten_nodes(analysis: Analysis) -> list[Occurrence]:
    """The uses of nodes that the file doesn't declare."""
    model = analysis.model
    return [use for use in model.occurrences if use.key[0] == "node" and use.key[2] not in model.nodes]


def mentions(analysis: Analysis, origin: Origin) -> list[Occurrence]:
    """Every place in a file where the name stands, without any quotes around it."""
    spelt_alike = (each for each in all_names(analysis) if each.key[2] == origin.key[2])
    found = (each for each in spelt_alike if origin_of(analysis, each).is_same(origin))
    return sorted(
        {Occurrence(unquoted(analysis.text, each.span), each.key) for each in found}, key=lambda each: each.span
    )


def spans_at_home(origin: Origin, *, with_declaration: bool = True) -> list[Span]:
    """The same in the file that declares it."""
    model, text = origin.model, origin.text
    named = [*model.occurrences, *(model.symbols if with_declaration else ())]
    return sorted({unquoted(text, each.span) for each in named if each.key == origin.key})


def unquoted(text: str, span: Span) -> Span:
    """Inside a quoted string, the quotes around a key are themselves escaped."""
    spelling = text[span.start : span.end]
    start = span.end - len(spelling.lstrip('\\"'))
    return Span(start, start + len(spelling.strip('\\"')))


def definition(analysis: Analysis, lines: LineIndex, offset: int) -> Destination | None:
    if named := name_at(analysis, offset):
        origin = origin_of(analysis, named)
        symbol = origin.symbol
        if symbol and not origin.is_in(analysis):
            return Destination(file=origin.path, line=LineIndex(origin.text).position(symbol.span.start)[0])
        return Destination(symbol.span) if symbol else None
    if link := next((link for link in analysis.model.links if link.span.touches(offset)), None):
        return Destination(file=link.path, line=max(link.line - 1, 0))
    # The compiler doesn't look at scripts and the like, since a run may make them.
    cursor = locate(lines, offset)
    if cursor and cursor.in_value and slot_at(cursor).shape.place == "path":
        return Destination(file=Project(analysis.folder, read_file).locate(cursor.value.strip('"')))
    return None
