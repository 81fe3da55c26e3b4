"""Renaming. Invariant: a rename either keeps what the workflow does, or is refused with the reason."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rattish_compiler.analysis import Analysis, analyse
from rattish_compiler.contracts.catalog import NODE_TYPES
from rattish_compiler.fixes import apply_fixes
from rattish_compiler.project import Project, Reader
from rattish_compiler.shell.variables import find_reading, variable_name
from rattish_compiler.symbols import Occurrence, SymbolKey
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import Span
from rattish_grammar.spelling import is_identifier
from rattish_grammar.tree import Scalar
from rattish_lsp.names import declaration_of, name_at, spans_of, unquoted
from rattish_lsp.slots import own_fields

CALLERS = {"workflow": "an input of the child workflow", "python-function": "a parameter of the Python function"}


class Refused(Exception):
    """The message tells the author why."""


def renamable(analysis: Analysis, offset: int) -> Occurrence:
    """The name at the cursor."""
    named = name_at(analysis, offset)
    if named is None:
        raise Refused("Only nodes, inputs, outputs, locals, state and collected names can be renamed.")
    if declaration_of(analysis, named.key) is None:
        raise Refused(f"`{named.key[2]}` isn't declared.")
    return named


def rename(analysis: Analysis, key: SymbolKey, new_name: str, read: Reader) -> list[Span]:
    """The places in the analysed text where the new name goes."""
    if not is_identifier(new_name):
        raise Refused("A name is a letter, then letters and digits, with single hyphens between words.")
    kind, owner, old = key
    new_key = kind, owner, new_name.lower()
    spans = spans_of(analysis, key)
    if new_key == key:
        return spans
    if declaration_of(analysis, new_key):
        raise Refused(f"The name `{new_name}` is taken.")
    if kind == "local":
        _check_local(analysis, owner, (old, new_key[2]), read)

    edits = tuple(Edit(span, new_name) for span in spans)
    renamed = analyse(apply_fixes(analysis.text, [Fix("", edits)]), analysis.path, read=read)
    gained = _error_codes(renamed) - _error_codes(analysis)
    if error := next((each for each in renamed.diagnostics if each.code in gained), None):
        raise Refused(f"With this name there would be an error: {error.message}")
    if len(spans_of(renamed, new_key)) != len(spans):
        raise Refused(f"`{new_name}` already means something else where `{old}` can be read.")
    return spans


def rename_in_caller(caller: Analysis, child: Analysis, key: SymbolKey, new_name: str) -> list[Span]:
    """The places in another workflow that give the child's input, or read its output."""
    kind, _, old = key
    calls = [link.span.start for link in caller.model.links if link.path == child.path]
    nodes = [id for id, node in caller.model.nodes.items() if any(map(node.span.touches, calls))]
    if kind == "output":
        return [span for node in nodes for span in _member_uses(caller, node, old)]
    if kind != "input":
        return []
    if new_name.lower() != old and any(new_name.lower() in caller.model.locals(node) for node in nodes):
        raise Refused(f"`{caller.path}` already binds `{new_name}` where it calls this workflow.")
    return [span for node in nodes for span in spans_of(caller, ("local", node, old))]


def _member_uses(analysis: Analysis, node: str, member: str) -> Iterator[Span]:
    reference = re.compile(rf'node\.{node}\.output(?:\.|\[\s*\\?"){member}[\\"\s\]]*', re.IGNORECASE)
    for typed in analysis.model.typed:
        if reference.fullmatch(analysis.text, typed.span.start, typed.span.end):
            yield unquoted(analysis.text, typed.name)


def _error_codes(analysis: Analysis) -> Counter[str]:
    return Counter(each.code for each in analysis.diagnostics if each.severity == "error")


def _check_local(analysis: Analysis, node: str, names: Iterable[str], read: Reader) -> None:
    """A local's name can matter where no placeholder shows it. That holds for the new name as for the old."""
    node_type = analysis.model.node_type(node)
    if node_type in CALLERS:
        raise Refused(f"This name is {CALLERS[node_type]}. Rename it there.")
    fields = own_fields(NODE_TYPES.get(node_type))
    declaration = analysis.model.nodes[node]
    texts = {field.name.key: field.value.text for field in declaration.fields if isinstance(field.value, Scalar)}
    files = dict(_files(analysis, texts, read))
    for name in names:
        if name in fields and fields[name].port:
            raise Refused(f"`{name}` is a port of a `{node_type}` node, so the name has a meaning of its own.")
        for where, text in ({"The command": texts.get("command", "")} | files).items():
            if find_reading(text, name):
                raise Refused(f"{where} reads the variable `{variable_name(name)}`, which this would change.")
        for where, text in files.items():
            if re.search(rf"\{{\{{\s*{name}(?![\w-])", text, re.IGNORECASE):
                raise Refused(f"{where} has the placeholder `{name}`, which this would change.")


def _files(analysis: Analysis, texts: dict[str, str], read: Reader) -> Iterator[tuple[str, str]]:
    """The script or prompt that a node names, with its text."""
    project = Project(analysis.folder, read)
    for field in texts.keys() & {"script-path", "template-path", "prompt-path"}:
        try:
            yield f"`{texts[field]}`", project.read(project.locate(texts[field])).decode(errors="replace")
        except OSError:
            continue
