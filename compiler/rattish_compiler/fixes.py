"""Applying the fixes that diagnostics come with."""

from collections.abc import Iterable

from msgspec.structs import replace

from rattish_compiler.diagnostics.model import Diagnostic
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import LINE_END


def with_line_ends(diagnostics: list[Diagnostic], text: str) -> list[Diagnostic]:
    """Fixes are written with LF. This gives them the line ends of the text that they are for."""
    first = LINE_END.search(text)
    if first is None or first[0] == "\n":
        return diagnostics

    def converted(fix: Fix) -> Fix:
        return replace(fix, edits=tuple(Edit(edit.span, LINE_END.sub(first[0], edit.text)) for edit in fix.edits))

    return [replace(each, fixes=tuple(map(converted, each.fixes))) for each in diagnostics]


def safe_fixes(diagnostics: Iterable[Diagnostic]) -> list[Fix]:
    """The safe fixes for the analysed text that don't touch each other. The rest may be safe in another round."""
    candidates = [fix for each in diagnostics if each.file is None for fix in each.fixes[:1] if fix.safe]
    chosen, reach = [], -1
    for fix in sorted(candidates, key=lambda fix: min(edit.span for edit in fix.edits)):
        if min(edit.span.start for edit in fix.edits) > reach:
            chosen.append(fix)
            reach = max(edit.span.end for edit in fix.edits)
    return chosen


def apply_fixes(text: str, fixes: Iterable[Fix]) -> str:
    """The fixes must not overlap."""
    pieces, done = [], 0
    for edit in sorted((edit for fix in fixes for edit in fix.edits), key=lambda edit: edit.span):
        pieces += [text[done : edit.span.start], edit.text]
        done = edit.span.end
    return "".join(pieces) + text[done:]
