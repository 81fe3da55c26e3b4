"""A loop's own fields: what it reads when it opens, and after each iteration."""

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler import types
from rattish_compiler.contracts.fields import FieldSpec
from rattish_compiler.contracts.flow import LoopResult
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes.references import BINDING_TYPE_MISMATCH, UNRESOLVED_REFERENCE
from rattish_compiler.diagnostics.model import Related
from rattish_compiler.diagnostics.wording import listing
from rattish_compiler.expressions.rates import parse_rate
from rattish_compiler.lowering.bindings import Bound, lower_binding, lower_bindings, mismatch, read_binding
from rattish_compiler.lowering.blocks import exclusive, is_null, read_names, unknown_name
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.reuse import View
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.sources import lower_source
from rattish_compiler.lowering.values import constant, lower_field, type_for
from rattish_compiler.symbols import Symbol
from rattish_compiler.terms import Constant, Term
from rattish_grammar import expression_tree as tree
from rattish_grammar.tree import Field, Kind, Scalar

_SETTINGS = ("parallel", "tolerate", "delay", "max-iterations", "max-duration")
_SOURCE_SETTINGS = ("max-concurrency", "fail-fast", "batch")


class Opening(Struct):
    item: types.Type
    settings: dict[str, Term]
    state: dict[str, Bound]
    knows_state: bool


class Iteration(Struct):
    notes: Notes
    collect: dict[str, Bound]
    update: dict[str, Bound]
    while_: Term | None
    until: Term | None
    knows_collect: bool


def open_loop(draft: Draft, site: Site) -> tuple[Opening, dict[str, Term]]:
    """What a loop reads when it opens, and the fields of its source."""
    block, notes = draft.block, site.notes
    config, item = lower_source(draft, draft.source, site) if draft.source else ({}, types.ANY)
    site = replace(site, takes_secrets=False)
    written = {
        name: lower_setting(block.fields[name], draft.specs[name], site) for name in _SETTINGS if name in block.fields
    }
    settings = {name: term for name, term in written.items() if term}
    settings |= {name: config.pop(name) for name in _SOURCE_SETTINGS if name in config}

    names = read_names(block.value("state"), notes, "state", codes.DUPLICATE_FIELD)
    state = lower_bindings(names, site)
    outer = site.view.ask(site.view.world.states, draft.id, site.moment) if state else {}
    for name, bound in state.items():
        if name in outer:
            message = f"The loop `{outer[name].loop}` around this one already has a state named `{name}`."
            notes.report(codes.DUPLICATE_IDENTIFIER.at(bound.name_span, message))
    _check_overlap(draft, settings, bool(state), notes)
    return Opening(item, settings, state, not draft.may_hide("state") and not names.is_broken), config


def _check_overlap(draft: Draft, settings: dict[str, Term], has_state: bool, notes: Notes) -> None:
    fields = draft.block.fields | (draft.source.block.fields if draft.source else {})
    given = [name for name in ("parallel", "max-concurrency") if name in settings]
    if len(given) == 2:
        notes.report(exclusive(fields["parallel"].name, fields["max-concurrency"].name))
    elif given and has_state and constant(settings[given[0]]) != 1:
        notes.report(
            codes.INVALID_FIELD_VALUE.at(
                fields[given[0]].value.span,
                "A loop with `state` takes one item at a time, since each reads what the last one left.",
                hint=f"Remove `{given[0]}`, or gather the results with `collect` in place of `state`.",
                related=[Related(fields["state"].name.span, "the state is declared here")],
            )
        )


def lower_setting(field: Field, spec: FieldSpec, site: Site) -> Term | None:
    """A field that takes a value of its own shape, or an expression that gives one."""
    value = field.value
    if is_null(value) and spec.shape.nullable:
        return None
    if isinstance(value, Scalar):
        if spec.shape.form == "rate" and parse_rate(value.text) is not None:
            return Constant(value.text)
        if value.kind is Kind.QUOTED and value.text.startswith("{{") and value.text.endswith("}}"):
            checked = site.template(value, "text")
            return _fitting(Bound(checked.term, checked.type, field.name.span, value.span), spec, site)
        is_misspelt_rate = spec.shape.form == "rate" and value.raw[:1].isdigit()
        if value.kind in (Kind.BARE, Kind.REFERENCE) and not is_misspelt_rate:
            expression = read_binding(value, site)
            if not isinstance(expression, tree.Literal):
                checked = site.expression(expression)
                return _fitting(Bound(checked.term, checked.type, field.name.span, value.span), spec, site)
    return lower_field(field, spec, site.notes, site)


def _fitting(bound: Bound, spec: FieldSpec, site: Site) -> Term:
    if problem := mismatch(bound, type_for(spec.shape), f"`{spec.name}`"):
        site.notes.report(problem)
    return bound.term


def lower_iteration(draft: Draft, view: View) -> Iteration:
    notes, block = Notes(), draft.block
    site = Site(view, notes, draft.id, "iteration")
    states = view.ask(view.world.states, draft.id, site.moment)
    own = {name: reading.type for name, reading in states.items() if reading.loop == draft.id}
    declared = {name: field.name.span for name, field in draft.state_fields.items()}
    notes.symbols += [Symbol("state", draft.id, name, span, own.get(name)) for name, span in declared.items()]

    names = read_names(block.value("collect"), notes, "collect", codes.DUPLICATE_FIELD)
    collect = {name: _collected(field, site) for name, field in names.fields.items()}
    for name, bound in collect.items():
        notes.symbols.append(Symbol("collected", draft.id, name, bound.name_span, bound.type))
        if name in declared:
            message = f"`{name}` is both collected and a state, but the loop's `result` can hold only one of them."
            related = [Related(declared[name], "the state is declared here")]
            notes.report(codes.DUPLICATE_IDENTIFIER.at(bound.name_span, message, related=related))
    for name, span in [*declared.items(), *((name, bound.name_span) for name, bound in collect.items())]:
        if name in LoopResult.__required_keys__:
            notes.report(codes.DUPLICATE_IDENTIFIER.at(span, f"Every loop's `result` has its own `{name}` already."))

    updates = read_names(block.value("update"), notes, "update", codes.DUPLICATE_FIELD)
    update = lower_bindings(updates, site)
    for name, bound in update.items():
        if name in declared:
            notes.mention(bound.name_span, "state", name, draft.id)
            if name in own and types.widen(own[name], bound.type) is None:
                message = f"The state `{name}` is {own[name]}, and can't become {bound.type}."
                related = [Related(declared[name], "it gets its type here")]
                notes.report(BINDING_TYPE_MISMATCH.at(bound.value_span, message, related=related))
        elif not draft.may_hide("state"):
            message = f"This loop has no state named `{name}`."
            hint = f"Its state is {listing(declared)}." if declared else "Give it a first value under `state`."
            if name in states:
                hint = f"Only `{states[name].loop}`, which declares it, can update it."
            notes.report(unknown_name(UNRESOLVED_REFERENCE, updates.fields[name].name, message, declared, hint))

    while_ = replace(site, moment="while").condition_in(block.value("while"))
    until = site.condition_in(block.value("until"))
    return Iteration(notes, collect, update, while_, until, not draft.may_hide("collect") and not names.is_broken)


def _collected(field: Field, site: Site) -> Bound:
    bound = lower_binding(field.value, site, field.name.span)
    # Whether a branch was taken is known only in the run, so this null is one that fits everywhere.
    member = types.union(bound.type, types.EMPTY_CELL) if bound.may_be_absent else bound.type
    return replace(bound, type=types.list_of(member))


def result_type(loop: str, opening: Opening, iteration: Iteration, state: dict[str, types.Type]) -> types.Type:
    own = dict(types.from_annotation(LoopResult).members)
    failure = own["failures"].type.item
    assert failure
    item = replace(failure.members["item"], type=opening.item)
    own["failures"] = replace(own["failures"], type=types.list_of(types.object_of({**failure.members, "item": item})))
    members = {
        name: types.Member(bound.type, about="One value for each successful item.", declared=("collected", loop, name))
        for name, bound in iteration.collect.items()
    }
    members |= {
        name: types.Member(type_, about="The state's last value.", declared=("state", loop, name))
        for name, type_ in state.items()
    }
    return types.object_of(members | own, rest=None if opening.knows_state and iteration.knows_collect else types.ANY)
