"""The compiler's diagnostics and fixes, in the protocol's terms."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types

from rattish_compiler.analysis import Analysis
from rattish_compiler.diagnostics.model import Diagnostic, Related
from rattish_compiler.fixes import safe_fixes
from rattish_grammar.problems import Fix
from rattish_grammar.spans import Span
from rattish_lsp.stubs import node_stubs
from rattish_lsp.testfiles import links_in

if TYPE_CHECKING:
    from rattish_lsp.protocol.session import Session

SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


def convert(diagnostic: Diagnostic, analysis: Analysis, uri: str, session: Session) -> types.Diagnostic:
    """An error in a child or a tested workflow is shown on the call, and points to its own place."""
    span, related = diagnostic.span, diagnostic.related
    message = " ".join([diagnostic.message, *diagnostic.suggestions])
    if child := diagnostic.file:
        span, message = _call_of(child, analysis), f"In `{child.name}`: {message}"
        related = (Related(diagnostic.span, "the error is here"), *related)

    def information(note: Related) -> types.DiagnosticRelatedInformation:
        file = note.file or diagnostic.file
        range = session.positions(analysis.text_of(file)).range(note.span)
        return types.DiagnosticRelatedInformation(
            types.Location(session.uri_of(file) if file else uri, range), note.message
        )

    return types.Diagnostic(
        session.positions(analysis.text).range(span),
        message,
        severity=SEVERITIES[diagnostic.severity],
        code=diagnostic.code,
        source="rattish",
        related_information=[information(note) for note in related] or None,
    )


def fault(error: Exception) -> types.Diagnostic:
    start = types.Position(0, 0)
    message = f"This file couldn't be checked, because of a fault in Rattish: {error!r}"
    return types.Diagnostic(types.Range(start, start), message, types.DiagnosticSeverity.Error, source="rattish")


def actions(analysis: Analysis, within: Span, uri: str, session: Session) -> Iterator[types.CodeAction]:
    """A quick fix for each fix in the span, and one action that applies all the safe ones in the file."""
    positions = session.positions(analysis.text)

    def edit(fixes: Iterable[Fix]) -> types.WorkspaceEdit:
        edits = [types.TextEdit(positions.range(each.span), each.text) for fix in fixes for each in fix.edits]
        return types.WorkspaceEdit(changes={uri: edits})

    for diagnostic in analysis.diagnostics:
        if diagnostic.file is None and diagnostic.span.start <= within.end and within.start <= diagnostic.span.end:
            for fix in (*diagnostic.fixes, *node_stubs(analysis, diagnostic.span)):
                shown = [convert(diagnostic, analysis, uri, session)]
                yield types.CodeAction(fix.title, types.CodeActionKind.QuickFix, shown, fix.safe, edit=edit([fix]))
    if safe := safe_fixes(analysis.diagnostics):
        yield types.CodeAction("Apply all safe fixes", types.CodeActionKind.SourceFixAll, edit=edit(safe))


def _call_of(child: Path, analysis: Analysis) -> Span:
    """The value that names the child or, failing that, the one whose file names it."""
    calls = [link for link in links_in(analysis) if link.path.suffix.lower() in (".rattish", ".rad")]
    calls.sort(key=lambda link: (link.path != child, child.name not in analysis.text_of(link.path)))
    return calls[0].span if calls else Span(0, 0)
