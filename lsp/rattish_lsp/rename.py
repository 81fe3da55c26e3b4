"""Renaming. Invariant: a rename either keeps what the workflow does, or is refused with the reason."""

import re
from collections import Counter
from collections.abc import Iterator

from rattish_compiler.analysis import Analysis, analyse
from rattish_compiler.fixes import apply_fixes
from rattish_compiler.project import Reader
from rattish_compiler.symbols import Occurrence, SymbolKey
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import Span
from rattish_grammar.spelling import is_identifier
from rattish_lsp.names import declaration_of, name_at, spans_of, unquoted
from rattish_lsp.rename_locals import Refused, rename_outside_placeholders
from rattish_lsp.testfiles import checked_tests, subject_at, uses_in


def renamable(analysis: Analysis, offset: int) -> Occurrence:
    """The name at the cursor."""
    named = name_at(analysis, offset)
    if named is None:
        raise Refused("Only nodes, inputs, outputs, locals, state and collected names can be renamed.")
    if (subject := subject_at(analysis, offset)) is not analysis and subject.path:
        raise Refused(f"Rename it in `{subject.path.name}`, which also changes the tests.")
    if declaration_of(analysis, named.key) is None:
        raise Refused(f"`{named.key[2]}` isn't declared.")
    return named


def rename(analysis: Analysis, key: SymbolKey, new_name: str, read: Reader) -> list[Edit]:
    """The edits to the analysed text."""
    if not is_identifier(new_name):
        raise Refused("A name is a letter, then letters and digits, with single hyphens between words.")
    kind, owner, old = key
    new_key = kind, owner, new_name.lower()
    spans = spans_of(analysis, key)
    edits = [Edit(span, new_name) for span in spans]
    if new_key == key:
        return edits
    if declaration_of(analysis, new_key):
        raise Refused(f"The name `{new_name}` is taken.")
    if kind == "local":
        edits += rename_outside_placeholders(analysis, owner, old, new_key[2], read)

    renamed = analyse(apply_fixes(analysis.text, [Fix("", tuple(edits))]), analysis.path, read=read)
    gained = _error_codes(renamed) - _error_codes(analysis)
    if error := next((each for each in renamed.diagnostics if each.code in gained), None):
        raise Refused(f"With this name there would be an error: {error.message}")
    if len(spans_of(renamed, new_key)) != len(spans):
        raise Refused(f"`{new_name}` already means something else where `{old}` can be read.")
    return sorted(edits, key=lambda edit: edit.span)


def rename_in_tests(tests: Analysis, workflow: Analysis, key: SymbolKey, new_name: str) -> list[Edit]:
    """The edits where a test file uses a name of the workflow."""
    about_it = [test for test in checked_tests(tests) if test.workflow and test.workflow.path == workflow.path]
    spans = {unquoted(tests.text, use.span) for test in about_it for use in uses_in(test) if use.key == key}
    return [Edit(span, new_name) for span in sorted(spans)]


def rename_in_caller(caller: Analysis, child: Analysis, key: SymbolKey, new_name: str) -> list[Edit]:
    """The edits where another workflow gives the child's input, or reads its output."""
    kind, _, old = key
    calls = [link.span.start for link in caller.model.links if link.path == child.path]
    nodes = [id for id, node in caller.model.nodes.items() if any(map(node.span.touches, calls))]
    if kind == "output":
        return [Edit(span, new_name) for node in nodes for span in _member_uses(caller, node, old)]
    if kind != "input":
        return []
    if new_name.lower() != old and any(new_name.lower() in caller.model.locals(node) for node in nodes):
        raise Refused(f"`{caller.path}` already binds `{new_name}` where it calls this workflow.")
    return [Edit(span, new_name) for node in nodes for span in spans_of(caller, ("local", node, old))]


def _member_uses(analysis: Analysis, node: str, member: str) -> Iterator[Span]:
    reference = re.compile(rf'node\.{node}\.output(?:\.|\[\s*\\?"){member}[\\"\s\]]*', re.IGNORECASE)
    for typed in analysis.model.typed:
        if reference.fullmatch(analysis.text, typed.span.start, typed.span.end):
            yield unquoted(analysis.text, typed.name)


def _error_codes(analysis: Analysis) -> Counter[str]:
    return Counter(each.code for each in analysis.diagnostics if each.severity == "error")
