"""What the editor adds to the text: colours by meaning, and the types of bindings."""

from collections.abc import Iterator

from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_grammar.spans import LineIndex, Span
from rattish_grammar.tree import Field, Map
from rattish_lsp.names import all_names
from rattish_lsp.outline import outline
from rattish_lsp.testfiles import typed_in

# Names that editors' themes know.
TOKEN_KINDS = ("keyword", "comment", "property", "function", "parameter", "variable")
_SYMBOL_TOKENS = {"node": "function", "input": "parameter"}


class Hint(Struct, frozen=True):
    offset: int
    text: str


def tokens(analysis: Analysis) -> list[tuple[Span, str]]:
    """In order, each on one line, and never overlapping. Strings are left to the editor's own grammar."""
    kinds = dict(_syntax(analysis))
    kinds |= {
        typed.name: "function" if typed.function else "property"
        for typed in typed_in(analysis)
        if typed.function or typed.member
    }
    kinds |= {named.span: _SYMBOL_TOKENS.get(named.key[0], "variable") for named in all_names(analysis)}
    found, reach = [], 0
    for span in sorted(kinds):
        if reach <= span.start < span.end:
            found.append((span, kinds[span]))
            reach = span.end
    return found


def hints(analysis: Analysis, lines: LineIndex, within: Span) -> Iterator[Hint]:
    """The type of each binding, after its value or, if that is on further lines, after its name's colon."""
    types = {symbol.span: symbol.type for symbol in analysis.model.symbols if symbol.kind != "input"}
    for heading in outline(analysis.document):
        for binding in heading.children:
            type_ = types.get(binding.name_span)
            line_end = lines.line_span(lines.position(binding.span.start)[0]).end
            offset = min(binding.span.end, line_end)
            if type_ and type_.kind != "any" and within.touches(offset):
                yield Hint(offset, f": {type_}")


def _syntax(analysis: Analysis) -> Iterator[tuple[Span, str]]:
    document = analysis.document
    if document.version:
        yield document.version.keyword.span, "keyword"
    yield from ((comment.span, "comment") for comment in document.comments)
    for declaration in document.declarations:
        yield declaration.keyword.span, "keyword"
        yield from _keys(declaration.fields)


def _keys(fields: tuple[Field, ...]) -> Iterator[tuple[Span, str]]:
    for field in fields:
        yield field.name.span, "property"
        if isinstance(field.value, Map) and not field.value.json:
            yield from _keys(field.value.fields)
