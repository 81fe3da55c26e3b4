"""Names bound to values: a node's `with`, and a loop's `state`, `update` and `collect`."""

from msgspec import Struct

from rattish_compiler import types
from rattish_compiler.contracts.fields import fields_of
from rattish_compiler.contracts.flow import BindingFields
from rattish_compiler.diagnostics.codes.declarations import INVALID_FIELD_VALUE, MISSING_FIELD
from rattish_compiler.diagnostics.codes.references import BINDING_TYPE_MISMATCH, WRONG_REFERENCE_KIND
from rattish_compiler.diagnostics.codes.syntax import BINDING_LITERAL_LOOKS_LIKE_REFERENCE, EXPECTED_TOKEN
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.scope import Checked
from rattish_compiler.lowering.blocks import Block, unknown_name
from rattish_compiler.lowering.habits import kept_quotes, meant_as_reference, placeholders_inside
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.values import literal
from rattish_compiler.terms import Apply, Constant, Term, references
from rattish_grammar import expression_tree as tree
from rattish_grammar.expressions import parse_binding, parse_expression
from rattish_grammar.spans import Span
from rattish_grammar.tree import Kind, List, Map, Scalar, Value

_DEEPEST_TYPE = 24
_LARGEST_TYPE = 2000


class Bound(Struct, frozen=True):
    term: Term
    type: types.Type
    name_span: Span
    value_span: Span
    may_be_absent: bool = False
    odd_default: Diagnostic | None = None  # the error, if its `default` has to be of the source's kind


def lower_bindings(block: Block, site: Site) -> dict[str, Bound]:
    return {name: lower_binding(field.value, site, field.name.span) for name, field in block.fields.items()}


def lower_binding(value: Value, site: Site, name_span: Span) -> Bound:
    if isinstance(value, Map) and not value.json:
        expression, default = _long_form(value, site, name_span)
    else:
        expression, default = read_binding(value, site), None
    checked = site.expression(expression, default)
    is_test = checked.type == types.BOOLEAN and isinstance(checked.term, Apply)
    if is_test and any(reference.root == "secret" for reference in references(checked.term)):
        site.notes.report(WRONG_REFERENCE_KIND.at(expression.span, "A secret can't be part of a condition."))
    is_default_lost = default is not None and default.written is value
    type_ = checked.type if _is_modest(checked.type) and not is_default_lost else types.ANY
    return Bound(
        checked.term, type_, name_span, value.span, bool(checked.absent), _odd_default(expression, default, checked)
    )


def _odd_default(source: tree.Expression, default: tree.Literal | None, checked: Checked) -> Diagnostic | None:
    if default is None or default.value is None or not isinstance(source, tree.Reference) or not checked.typed:
        return None
    # Rattish 1 knows no types for an item's members, so it takes any default for them.
    if any(reference.part == "item" for reference in references(checked.term)):
        return None
    source_type, default_type = checked.typed[-1].type, types.type_of(default.value)
    if checked.diagnostics or types.overlap(source_type, default_type):
        return None
    message = f"This default is {default_type}, but what it stands in for is {source_type}."
    return BINDING_TYPE_MISMATCH.at(default.span, message, hint="If both kinds are meant, bind `default(…, …)`.")


def _is_modest(type_: types.Type) -> bool:
    """Each node of a chain may wrap the last one's type, even twice over. A type that outgrows this becomes `any`."""
    level, size = [type_], 0
    for _ in range(_DEEPEST_TYPE):
        size += len(level)
        if not level or size > _LARGEST_TYPE:
            break
        level = [
            inner
            for outer in level
            for inner in (outer.item, *outer.options, *(member.type for member in outer.members.values()))
            if inner
        ]
    return not level


def read_binding(value: Value, site: Site) -> tree.Expression:
    for placeholder in placeholders_inside(value):
        site.notes.report(placeholder)
    if isinstance(value, List) and not value.json:
        return _literal_list(value, site)
    if isinstance(value, Scalar) and (warning := kept_quotes(value) or meant_as_reference(value, site.view)):
        site.notes.report(warning)
        return tree.Literal(value.text, value, value.span)
    if not (isinstance(value, Scalar) and "state" in value.raw.lower()):
        return site.notes.parsed(parse_binding(value, state=False))
    view = site.view
    states = view.ask(view.world.states, site.node, site.moment)
    is_unsure = view.ask(view.world.may_hide_state, site.node)
    if states or is_unsure:
        return site.notes.parsed(parse_binding(value, state=True))
    parsed = parse_binding(value, state=False)
    root, _, name = value.raw.lower().partition(".")
    loop = view.ask(view.world.state_owner, name) if root == "state" and value.kind is Kind.BARE else None
    if loop and not parsed.problems:
        message = f"This is read as text, since it is not under `{loop}`, whose state it seems to name."
        hint = f"After the loop, the last value is `node.{loop}.result.{name}`."
        site.notes.report(BINDING_LITERAL_LOOKS_LIKE_REFERENCE.at(value.span, message, hint=hint))
    return site.notes.parsed(parsed)


def _literal_list(value: List, site: Site) -> tree.Expression:
    for item in value.items:
        if isinstance(item, Scalar) and isinstance(parse_binding(item).value, tree.Reference | tree.Call):
            message = "A list written with `- ` lines holds literals only."
            hint = f"To make a list of values, write `list({item.raw}, …)`. To keep this as text, quote it."
            site.notes.report(INVALID_FIELD_VALUE.at(item.span, message, hint=hint))
            return tree.Invalid(value.span)
    written = literal(value, "list", site.notes)
    return tree.Literal(written.value, value, value.span) if written else tree.Invalid(value.span)


def _long_form(value: Map, site: Site, name_span: Span) -> tuple[tree.Expression, tree.Literal | None]:
    notes = site.notes
    specs = fields_of(BindingFields)
    written: dict[str, list[Value]] = {name: [] for name in specs}
    is_broken = value.broken
    for field in value.fields:
        if field.name.key in specs:
            written[field.name.key].append(field.value)
        elif not is_broken:
            is_broken = True
            message = f"A binding has `from` and `default` below it, and no `{field.name.text}`."
            hint = 'To bind an object, write it as JSON: `{"name": "value"}`.'
            notes.report(unknown_name(EXPECTED_TOKEN, field.name, message, specs, hint))
    if len(written["from"]) != 1 or len(written["default"]) > 1:
        if not is_broken:
            notes.report(MISSING_FIELD.at(name_span, "This binding needs one `from`, and at most one `default`."))
        return tree.Invalid(value.span), None
    expression = notes.parsed(parse_expression(written["from"][0]))
    if not written["default"]:
        return expression, tree.Literal(None, value, value.span) if is_broken else None
    [fallback] = written["default"]
    default = literal(fallback, "default", notes)
    if default is None:
        return tree.Invalid(value.span), None
    return expression, tree.Literal(default.value, fallback, fallback.span)


def mismatch(bound: Bound, wanted: types.Type, destination: str) -> Diagnostic | None:
    """The error if a value doesn't fit where it is bound."""
    reason = types.misfit(bound.type, wanted)
    if reason is None:
        return None
    hint = None
    if wanted.option("string") == types.STRING and not isinstance(bound.term, Constant):
        hint = "To make text of it, write `string(…)`."
    elif bound.type.kind == "string" and wanted.kind in ("integer", "number"):
        hint = f"To read text as a number, write `{wanted.kind}(…)`."
    return BINDING_TYPE_MISMATCH.at(bound.value_span, f"This value doesn't fit {destination}: {reason}.", hint=hint)
