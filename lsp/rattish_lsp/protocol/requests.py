"""Each request about a document: positions in, a feature's plain values, the protocol's types out."""

import re
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_compiler.picture.model import picture_of
from rattish_compiler.picture.svg import to_svg
from rattish_grammar.formatter import format_source
from rattish_grammar.spans import Span
from rattish_lsp import decorations, explaining, names, outline, rename
from rattish_lsp.origins import origin_of
from rattish_lsp.protocol import diagnostics
from rattish_lsp.protocol.positions import Positions
from rattish_lsp.protocol.session import Session
from rattish_lsp.workspace import Source

SYMBOL_KINDS = {
    "workflow": types.SymbolKind.Module,
    # The extension finds a node of the graph by this kind.
    "node": types.SymbolKind.Function,
    "test": types.SymbolKind.Method,
    "input": types.SymbolKind.Property,
    "output": types.SymbolKind.Property,
}


class Asked(Struct, frozen=True):
    """The document that a request is about."""

    session: Session
    source: Source
    analysis: Analysis
    positions: Positions

    def location(self, span: Span) -> types.Location:
        return types.Location(self.source.uri, self.positions.range(span))


type Handler = Callable[[Asked, Any], object]
HANDLERS: dict[str, tuple[Handler, object]] = {}


def answers[H: Handler](method: str, options: object = None) -> Callable[[H], H]:
    def register(handler: H) -> H:
        HANDLERS[method] = handler, options
        return handler

    return register


@answers(types.TEXT_DOCUMENT_HOVER)
def hover(asked: Asked, params: types.HoverParams) -> types.Hover | None:
    found = explaining.hover(asked.analysis, asked.positions.lines, asked.positions.offset(params.position))
    if found is None:
        return None
    # Longer than any run of backticks in the author's text, so that none of it can leave the block.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", found.code))])
    markdown = f"{fence}rattish\n{found.code}\n{fence}\n{found.about}"
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown), asked.positions.range(found.span))


@answers(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(trigger_characters=["(", ","]))
def signature_help(asked: Asked, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    found = explaining.signature(asked.positions.lines, asked.positions.offset(params.position))
    if found is None:
        return None
    function = found.function
    parameters = [types.ParameterInformation(name, str(type_)) for name, type_ in function.parameters.items()]
    signature = types.SignatureInformation(function.signature, function.about.replace("`", ""), parameters)
    return types.SignatureHelp([signature], active_signature=0, active_parameter=found.parameter)


@answers(types.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(asked: Asked, params: types.InlayHintParams) -> list[types.InlayHint]:
    positions = asked.positions
    return [
        types.InlayHint(positions.position(hint.offset), hint.text, types.InlayHintKind.Type, padding_left=True)
        for hint in decorations.hints(asked.analysis, positions.lines, positions.span(params.range))
    ]


@answers(types.TEXT_DOCUMENT_DEFINITION)
def definition(asked: Asked, params: types.DefinitionParams) -> types.Location | None:
    found = names.definition(asked.analysis, asked.positions.lines, asked.positions.offset(params.position))
    if found and found.span:
        return asked.location(found.span)
    if found and found.file and (asked.session.files.buffer(found.file) or found.file.is_file()):
        start = types.Position(found.line, 0)
        return types.Location(asked.session.uri_of(found.file), types.Range(start, start))
    return None


@answers(types.TEXT_DOCUMENT_REFERENCES)
def references(asked: Asked, params: types.ReferenceParams) -> list[types.Location] | None:
    named = names.name_at(asked.analysis, asked.positions.offset(params.position))
    if named is None:
        return None
    session, origin = asked.session, origin_of(asked.analysis, named)
    uri = session.uri_of(origin.path) if origin.path and not origin.is_in(asked.analysis) else asked.source.uri
    spans = names.spans_at_home(origin, with_declaration=params.context.include_declaration)
    found = [types.Location(uri, session.positions(origin.text).range(span)) for span in spans]
    for other in session.files.referring_to(origin.path, session.folders):
        uses = names.mentions(session.files.analyse(other), origin)
        found += [types.Location(other.uri, session.positions(other.text).range(use.span)) for use in uses]
    return found


@answers(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def highlights(asked: Asked, params: types.DocumentHighlightParams) -> list[types.DocumentHighlight] | None:
    named = names.name_at(asked.analysis, asked.positions.offset(params.position))
    if named is None:
        return None
    found = names.mentions(asked.analysis, origin_of(asked.analysis, named))
    return [types.DocumentHighlight(asked.positions.range(each.span)) for each in found]


@answers(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(asked: Asked, params: types.PrepareRenameParams) -> types.Range:
    return asked.positions.range(rename.renamable(asked.analysis, asked.positions.offset(params.position)).span)


@answers(types.TEXT_DOCUMENT_RENAME)
def rename_everywhere(asked: Asked, params: types.RenameParams) -> types.WorkspaceEdit:
    session, analysis, name = asked.session, asked.analysis, params.new_name.strip()
    key = rename.renamable(analysis, asked.positions.offset(params.position)).key
    edits = {asked.source: rename.rename(analysis, key, name, session.files.read, asked.source.cache)}
    for other in session.files.referring_to(asked.source.path, session.folders):
        edits[other] = rename.rename_in_other(session.files.analyse(other), analysis, key, name)
    changes = {
        source.uri: [types.TextEdit(session.positions(source.text).range(edit.span), edit.text) for edit in own]
        for source, own in edits.items()
        if own
    }
    return types.WorkspaceEdit(changes=changes)


@answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def document_symbols(asked: Asked, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    def symbol(heading: outline.Heading) -> types.DocumentSymbol:
        return types.DocumentSymbol(
            name=heading.name,
            kind=SYMBOL_KINDS.get(heading.kind, types.SymbolKind.Variable),
            range=asked.positions.range(heading.span),
            selection_range=asked.positions.range(heading.name_span),
            detail=heading.detail or None,
            children=[symbol(child) for child in heading.children] or None,
        )

    return [symbol(heading) for heading in outline.outline(asked.analysis.document)]


@answers(types.TEXT_DOCUMENT_FOLDING_RANGE)
def folding(asked: Asked, params: types.FoldingRangeParams) -> list[types.FoldingRange]:
    folds = outline.folds(asked.analysis.document, asked.positions.lines)
    return [types.FoldingRange(fold.first_line, fold.last_line, kind=fold.kind) for fold in folds]


@answers(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(decorations.TOKEN_KINDS, []))
def semantic_tokens(asked: Asked, params: types.SemanticTokensParams) -> types.SemanticTokens:
    """Five numbers a token, its place counted from the token before."""
    numbers: list[int] = []
    last_line = last_column = 0
    for span, kind in decorations.tokens(asked.analysis):
        line, column = asked.positions.line_and_column(span.start)
        length = asked.positions.length(asked.analysis.text[span.start : span.end])
        step = column - last_column if line == last_line else column
        numbers += (line - last_line, step, length, decorations.TOKEN_KINDS.index(kind), 0)
        last_line, last_column = line, column
    return types.SemanticTokens(numbers)


@answers(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions([types.CodeActionKind.QuickFix, types.CodeActionKind.SourceFixAll]),
)
def code_actions(asked: Asked, params: types.CodeActionParams) -> list[types.CodeAction]:
    found = diagnostics.actions(asked.analysis, asked.positions.span(params.range), asked.source.uri, asked.session)
    wanted = tuple(params.context.only or [""])
    return [action for action in found if action.kind and action.kind.startswith(wanted)]


@answers(types.TEXT_DOCUMENT_FORMATTING)
def formatting(asked: Asked, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    text = asked.analysis.text
    formatted = format_source(text).value
    return [] if formatted == text else [types.TextEdit(asked.positions.range(Span(0, len(text))), formatted)]


@answers("rattish/graph")
def graph(asked: Asked, params: object) -> dict[str, str | None]:
    """Our own request, for the extension's preview."""
    compiled = asked.analysis.graph
    return {"svg": to_svg(picture_of(compiled.workflow)) if compiled else None}
