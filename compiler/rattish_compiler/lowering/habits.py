"""What people bring from YAML and GitHub Actions that is valid here too, but means something else."""

import re
from collections.abc import Iterator

from rattish_compiler.diagnostics.codes.syntax import BINDING_LITERAL_LOOKS_LIKE_REFERENCE, FOREIGN_SYNTAX
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.lowering.reuse import View
from rattish_grammar.problems import replacement
from rattish_grammar.spelling import IDENTIFIER, SELECTOR, quote
from rattish_grammar.tree import Kind, List, Map, Scalar, Value

_IN_OTHER_QUOTES = re.compile(r"'([^']*)'|[\u201c\u201e]([^\u201c\u201d]*)[\u201c\u201d]|\u2018([^\u2019]*)\u2019")
_IN_BRACES = re.compile(rf"\$?\{{\{{ *((?:node|input|trigger|secret|state){SELECTOR}++) *\}}\}}", re.IGNORECASE)
_INPUT = re.compile(rf"inputs\.({IDENTIFIER})({SELECTOR}*+)")
_NODE = re.compile(rf"(?:(?:nodes|steps|needs|jobs)\.)?({IDENTIFIER})\.(output|status|error|result)s?({SELECTOR}*+)")
_SECRET = re.compile(r"secrets\.([A-Z][A-Z0-9_]*)")


def kept_quotes(value: Scalar) -> Diagnostic | None:
    """The warning for a value that stands wholly in single or typographic quotes."""
    match = _IN_OTHER_QUOTES.fullmatch(value.raw) if value.kind is Kind.BARE else None
    if match is None:
        return None
    fix = replacement("Use straight double quotes", value.span, quote(value.raw[1:-1]))
    message = 'Only `"` quotes a value, so these quotes are part of the text.'
    return FOREIGN_SYNTAX.at(value.span, message, fixes=[fix], hint=f"To keep them, write `{quote(value.raw)}`.")


def meant_as_reference(value: Scalar, view: View) -> Diagnostic | None:
    """The warning for a binding that is text, but is all but a reference."""
    meant = _meant_reference(value, view)
    if meant is None:
        return None
    fix = replacement(f"Did you mean `{meant}`?", value.span, meant)
    message = "This is no reference, so the node would get these very words."
    return BINDING_LITERAL_LOOKS_LIKE_REFERENCE.at(value.span, message, fixes=[fix])


def placeholders_inside(value: Value) -> Iterator[Diagnostic]:
    """The warnings for a binding's list or object whose strings name a reference in braces."""
    if not isinstance(value, List | Map):
        return
    for member in value.items if isinstance(value, List) else (field.value for field in value.fields):
        if not isinstance(member, Scalar):
            yield from placeholders_inside(member)
        elif match := _IN_BRACES.search(member.text):
            built = f'object("key", {match[1]}, …)' if isinstance(value, Map) else f"list({match[1]}, …)"
            message = "A binding's placeholders aren't filled in, so this would be handed on with its braces."
            yield BINDING_LITERAL_LOOKS_LIKE_REFERENCE.at(member.span, message, hint=f"Write `{built}`.")


def _meant_reference(value: Scalar, view: View) -> str | None:
    if match := _IN_BRACES.fullmatch(value.text):
        return match[1]
    if value.kind is not Kind.BARE:
        return None
    if match := _SECRET.fullmatch(value.raw):
        return f'secret["{match[1]}"]'
    if (match := _INPUT.fullmatch(value.raw)) and view.ask(view.world.has_input, match[1].lower()):
        return f"input.{match[1]}{match[2]}"
    if (match := _NODE.fullmatch(value.raw)) and view.ask(view.world.has_node, match[1].lower()):
        return f"node.{match[1]}.{match[2]}{match[3]}"
    return None
