"""Renaming. Invariant: a rename either keeps what the workflow does, or is refused with the reason."""

import re
from collections import Counter

from rattish_compiler.analysis import Analysis, Cache, analyse
from rattish_compiler.fixes import apply_fixes
from rattish_compiler.project import Reader
from rattish_compiler.symbols import Occurrence, SymbolKey
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spelling import is_identifier
from rattish_lsp.names import mentions, name_at, spans_at_home
from rattish_lsp.origins import Origin, origin_of
from rattish_lsp.rename_locals import Refused, rename_outside_placeholders
from rattish_lsp.testfiles import checked_tests


def renamable(analysis: Analysis, offset: int) -> Occurrence:
    """The name at the cursor."""
    named = name_at(analysis, offset)
    if named is None:
        raise Refused("Only nodes, inputs, outputs, locals, state and collected names can be renamed.")
    origin = origin_of(analysis, named)
    if origin.path and not origin.is_in(analysis):
        raise Refused(f"Rename it in `{origin.path.name}`, which also changes this file.")
    if origin.symbol is None:
        raise Refused(f"`{named.key[2]}` isn't declared.")
    return named


def rename(analysis: Analysis, key: SymbolKey, new_name: str, read: Reader, cache: Cache | None = None) -> list[Edit]:
    """The edits to the analysed text. With its `cache`, only what they change is analysed again."""
    if not is_identifier(new_name):
        raise Refused("A name is a letter, then letters and digits, with single hyphens between words.")
    kind, owner, old = key
    new_key = kind, owner, new_name.lower()
    spans = spans_at_home(Origin(analysis, None, key))
    edits = [Edit(span, new_name) for span in spans]
    if new_key == key:
        return edits
    if Origin(analysis, None, new_key).symbol:
        raise Refused(f"The name `{new_name}` is taken.")
    if kind == "local":
        edits += rename_outside_placeholders(analysis, owner, old, new_key[2], read)

    renamed = analyse(apply_fixes(analysis.text, [Fix("", tuple(edits))]), analysis.path, read=read, cache=cache)
    gained = _error_codes(renamed) - _error_codes(analysis)
    if error := next((each for each in renamed.diagnostics if each.code in gained), None):
        raise Refused(f"With this name there would be an error: {error.message}")
    if len(spans_at_home(Origin(renamed, None, new_key))) != len(spans):
        raise Refused(f"`{new_name}` already means something else where `{old}` can be read.")
    return sorted(edits, key=lambda edit: edit.span)


def rename_in_other(other: Analysis, home: Analysis, key: SymbolKey, new_name: str) -> list[Edit]:
    """The edits to a file that calls or tests the workflow `home`."""
    found = mentions(other, Origin(home, None, key))
    if key[0] == "input" and new_name.lower() != key[2]:
        calls = (each.key[1] for each in found if each.key[0] == "local" and each.key[1] in other.model.nodes)
        if any(new_name.lower() in other.model.locals(call) for call in calls):
            raise Refused(f"`{_name(other)}` already binds `{new_name}` where it calls this workflow.")
    broken = _hiding_uses(other, home, key)
    if broken and re.search(rf"(?<![\w-]){re.escape(key[2])}(?![\w-])", other.text, re.IGNORECASE):
        raise Refused(f"`{_name(other)}` may use this name, which is known only once `{_name(broken)}` has no errors.")
    return [Edit(each.span, new_name) for each in found]


def _hiding_uses(other: Analysis, home: Analysis, key: SymbolKey) -> Analysis | None:
    """A workflow with errors gives its callers no outputs, and its tests aren't read."""
    if key[0] == "output" and not home.ok and home.path in other.child_paths.values():
        return home
    tested = (test.workflow for test in checked_tests(other) if test.workflow and not test.workflow.ok)
    return next((each for each in tested if home.path in (each.path, *each.child_paths.values())), None)


def _name(analysis: Analysis) -> str:
    return analysis.path.name if analysis.path else "An unsaved file"


def _error_codes(analysis: Analysis) -> Counter[str]:
    return Counter(each.code for each in analysis.diagnostics if each.severity == "error")
