"""What the editor says about the text at the cursor: hover, and the signature of the call being typed."""

import re
from itertools import islice

import msgspec
from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.fields import FieldSpec
from rattish_compiler.expressions.declare import Function
from rattish_compiler.expressions.functions import FUNCTIONS
from rattish_compiler.symbols import Symbol
from rattish_compiler.types import Type
from rattish_compiler.values import ABSENT
from rattish_grammar.spans import LineIndex, Span
from rattish_lsp.completion.expressions import PARTS
from rattish_lsp.completion.fields import summary
from rattish_lsp.cursor import locate
from rattish_lsp.names import name_at
from rattish_lsp.origins import Origin, origin_of
from rattish_lsp.slots import expression_at, slot_at
from rattish_lsp.testfiles import typed_in
from rattish_lsp.typed_expression import read_typing

MOST_MEMBERS = 20
ROLES = {
    "input": "An input of the workflow.",
    "output": "An output of the workflow.",
    "local": "A local of `{owner}`, read when it starts.",
    "state": "State that `{owner}` carries from item to item.",
    "collected": "Collected by `{owner}`, a value for each item.",
}


class Hover(Struct, frozen=True):
    """`code` is shown as it is, and may hold the author's text. `about` is Markdown."""

    span: Span
    code: str
    about: str


class Signature(Struct, frozen=True):
    function: Function
    parameter: int


def hover(analysis: Analysis, lines: LineIndex, offset: int) -> Hover | None:
    if (named := name_at(analysis, offset)) and (symbol := (origin := origin_of(analysis, named)).symbol):
        return _symbol(origin, symbol, named.span)
    if typed := next((each for each in typed_in(analysis) if each.name.touches(offset)), None):
        name = analysis.text[typed.name.start : typed.name.end]
        if function := FUNCTIONS.get(typed.function or ""):
            return Hover(typed.name, function.signature, function.about)
        about = _as_text(typed.member.about) if typed.member else PARTS.get(name.lower(), "")
        return Hover(typed.name, _declared(name, typed.type), about)
    return _contract(lines, offset)


def signature(lines: LineIndex, offset: int) -> Signature | None:
    """The innermost call that is open at the cursor."""
    cursor = locate(lines, offset)
    expression = expression_at(cursor, slot_at(cursor)) if cursor else None
    typing = read_typing(expression or "")
    if function := FUNCTIONS.get(typing.call or ""):
        return Signature(function, typing.argument % len(function.parameters) if function.repeats else typing.argument)
    return None


def _symbol(origin: Origin, symbol: Symbol, span: Span) -> Hover:
    if symbol.kind == "node":
        contract = NODE_TYPES.get(origin.model.node_type(symbol.name))
        output = _declared("output", origin.model.output_type(symbol.name))
        heading = f"Node {symbol.name}: {contract.name if contract else '?'}"
        return Hover(span, f"{heading}\n{output}", summary(contract) if contract else "")
    code = _declared(symbol.name, symbol.type) if symbol.type else symbol.name
    return Hover(span, code + _input_default(origin.text, symbol), ROLES[symbol.kind].format(owner=symbol.owner))


def _input_default(text: str, symbol: Symbol) -> str:
    cursor = locate(LineIndex(text), symbol.span.end + 1) if symbol.kind == "input" else None
    default = cursor and cursor.entries.get(("inputs", symbol.name, "default"))
    return f"\ndefault: {default}" if default else ""


def _declared(name: str, type_: Type) -> str:
    """An object's members each get a line."""
    if not type_.members:
        return f"{name}: {type_}"
    members = [f"  {key}: {member.type}" for key, member in islice(type_.members.items(), MOST_MEMBERS)]
    return "\n".join([f"{name}:", *members, *["  …"] * (len(type_.members) > MOST_MEMBERS)])


def _as_text(sentence: str) -> str:
    """A schema's description is the author's text: it must not become a link, an image or HTML."""
    return re.sub(r"(`[^`]*`)|[\\\[\]<>]", lambda match: match[1] or f"\\{match[0]}", sentence)


def _contract(lines: LineIndex, offset: int) -> Hover | None:
    """A field's name, or a node or source type."""
    cursor = locate(lines, offset)
    if cursor is None or cursor.kind is None:
        return None
    word = re.match(r"[\w-]*", cursor.typed + cursor.rest)
    if word is None or len(word[0]) < len(cursor.typed):
        return None
    start = offset - len(cursor.typed)
    span, name, slot = Span(start, start + len(word[0])), word[0].lower(), slot_at(cursor)
    if not cursor.in_value:
        return _field(span, slot.fields[name]) if name in slot.fields else None
    contract = {"node-type": NODE_TYPES, "source-type": SOURCE_TYPES}.get(slot.shape.form, {}).get(name)
    return Hover(span, name, summary(contract)) if contract else None


def _field(span: Span, spec: FieldSpec) -> Hover:
    code = f"{spec.name}: {spec.shape}".replace("`", "")
    if spec.required:
        code += "\nrequired"
    elif spec.default is not ABSENT and spec.default not in (None, [], {}):
        is_duration = spec.shape.form == "duration"
        code += f"\ndefault: {f'{spec.default:g}s' if is_duration else msgspec.json.encode(spec.default).decode()}"
    return Hover(span, code, spec.about)
