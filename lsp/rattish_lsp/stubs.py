"""The quick fix that starts a node which a route already names. It mends nothing yet, so `check` doesn't offer it."""

from rattish_compiler.analysis import Analysis
from rattish_grammar.problems import Fix, replacement
from rattish_grammar.spans import LINE_END, Span, line_end_of
from rattish_grammar.spelling import is_identifier
from rattish_lsp.names import unwritten_nodes


def node_stubs(analysis: Analysis, error: Span) -> list[Fix]:
    """The new node goes after the one that names it."""
    text = analysis.text
    fixes = []
    for use in unwritten_nodes(analysis):
        name = text[use.span.start : use.span.end]
        if use.span == error and is_identifier(name):
            owner = next(each for each in analysis.document.declarations if each.span.touches(error.start))
            after = found.start() if (found := LINE_END.search(text, owner.span.end)) else len(text)
            stub = line_end_of(text).join(["", "", f"Node {name}:", "  type: "])
            fixes.append(replacement(f"Add the node `{name}`", Span(after, after), stub))
    return fixes
