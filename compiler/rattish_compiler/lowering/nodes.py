"""What a node reads as it starts and as it ends, lowered to terms."""

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler import graph, types
from rattish_compiler.contracts.fields import FieldSpec, fields_of
from rattish_compiler.diagnostics.codes import references as codes
from rattish_compiler.lowering.bindings import Bound, lower_bindings, mismatch
from rattish_compiler.lowering.blocks import exclusive
from rattish_compiler.lowering.calls import check_child, check_function
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.loops import Opening, lower_setting, open_loop
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.reuse import View
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.values import constant, lower_field, type_for
from rattish_compiler.rules.node_types import check_node_type
from rattish_compiler.rules.routes import check_routes
from rattish_compiler.symbols import Symbol
from rattish_compiler.terms import Constant, MapOf, Reference, Template, Term, references
from rattish_grammar.expression_tree import Route
from rattish_grammar.tree import Field

_PROMPTS = {("agent", "prompt"), ("prompt-file", "template")}
_TAKE_ANY_DEFAULT = frozenset(
    {"bash-command", "shell-script", "python-script", "agent", "common-llm-task", "prompt-file"}
    | {"value", "python-function", "workflow"}
)


class Start(Struct):
    notes: Notes
    locals: dict[str, Bound] = {}
    config: dict[str, Term] = {}
    condition: Term | None = None
    creates: Term | None = None
    rate: Term | None = None
    child: str | None = None
    opening: Opening | None = None
    output: types.Type = types.ANY  # of a `value` node


class End(Struct):
    notes: Notes
    routes: dict[str, tuple[graph.Route, ...]]  # under `to` and `then`
    retry_condition: Term | None


def lower_start(draft: Draft, view: View) -> Start:
    notes, block = Notes(), draft.block
    start = Start(notes)
    site = Site(view, notes, draft.id, "start", knows_locals=not draft.locals.is_broken)
    if "if" in block.fields and (condition := site.condition_in(block.value("if"))):
        start.condition = condition
        site.guarded_inputs = {reference.name for reference in references(condition) if reference.root == "input"}

    runs_command = draft.source is not None and "command" in draft.source.block.fields
    site.takes_secrets = runs_command or draft.type not in ("value", "loop")
    if draft.locals.fields:
        start.locals = lower_bindings(draft.locals, site)
        site.locals = {name: bound.type for name, bound in start.locals.items()}
        notes.symbols += [
            Symbol("local", draft.id, name, bound.name_span, bound.type) for name, bound in start.locals.items()
        ]
    if "creates" in block.fields:
        start.creates = _given(lower_field(block.fields["creates"], draft.specs["creates"], notes, site))
    if "rate" in block.fields:
        start.rate = lower_setting(block.fields["rate"], draft.specs["rate"], site)

    if draft.step.is_loop:
        start.opening, start.config = open_loop(draft, site)
    elif draft.contract:
        start.config = _config(draft, fields_of(draft.contract.config), start.locals, site)
    if draft.type == "workflow":
        start.child = check_child(draft, start.config, start.locals, site)
    elif draft.type == "value" and not draft.locals.is_broken:
        members = {name: types.Member(type_, declared=("local", draft.id, name)) for name, type_ in site.locals.items()}
        start.output = types.object_of(members)
    elif draft.type == "python-function":
        check_function(draft, start.locals, site)
    check_node_type(draft, start.config, site)
    return start


def _given(term: Term | None) -> Term | None:
    return None if isinstance(term, Constant) and term.value is None else term


def _config(draft: Draft, specs: dict[str, FieldSpec], locals_: dict[str, Bound], site: Site) -> dict[str, Term]:
    config: dict[str, Term] = {}
    for name, field in draft.block.fields.items():
        spec = specs.get(name)
        if spec and spec.shape.form not in ("schema", "node") and (term := _given(_field(draft, field, spec, site))):
            config[name] = term
    if draft.step.breaks:
        config["loop"] = Constant(draft.step.breaks.id)
    if draft.type == "prompt-file" and "template" in config:
        config["template"] = _with_variables(config["template"], config.get("variables"), locals_)
    for name, bound in locals_.items():
        if (spec := specs.get(name)) and spec.port:
            _feed_port(draft, spec, bound, config, site.notes)
        elif bound.odd_default and draft.type not in _TAKE_ANY_DEFAULT:
            site.notes.report(bound.odd_default)
    config.pop("output-schema-path", None)
    return config


def _field(draft: Draft, field: Field, spec: FieldSpec, site: Site) -> Term | None:
    if (draft.type, spec.name) in _PROMPTS:
        site = replace(site, template_code=codes.PROMPT_TEMPLATE_INVALID)
        if variables := draft.block.value("variables"):
            names = [entry.name.key.lower() for entry in getattr(variables, "fields", ())]
            site.locals = dict.fromkeys(names, types.STRING) | dict(site.locals)
            site.knows_locals &= bool(names)
        site.knows_locals &= "variables" not in draft.block.misspelt
    elif spec.shape.place == "shell" and (shell := draft.plain_text("shell")) and shell.text.lower() == "powershell":
        spec = replace(spec, shape=replace(spec.shape, place="text"))
    return lower_field(field, spec, site.notes, site)


def _with_variables(template: Term, variables: Term | None, locals_: dict[str, Bound]) -> Term:
    """A template with a `prompt-file`'s variables put in. A local of the same name wins."""
    if isinstance(variables, MapOf):
        entries = variables.entries
    else:
        entries = {name: Constant(value) for name, value in constant(variables, {}).items()}
    known = {name.lower(): term for name, term in entries.items() if name.lower() not in locals_}

    def filled(part: Term) -> Term:
        return known.get(part.name, part) if isinstance(part, Reference) and part.root == "local" else part

    if isinstance(template, Template):
        return replace(
            template, parts=tuple(part if isinstance(part, str) else filled(part) for part in template.parts)
        )
    return filled(template)


def _feed_port(draft: Draft, spec: FieldSpec, bound: Bound, config: dict[str, Term], notes: Notes) -> None:
    name = spec.name
    if problem := mismatch(bound, type_for(spec.shape), f"the port `{name}`"):
        notes.report(problem)
    written = config.get(name)
    is_the_local = isinstance(written, Reference) and (written.root, written.name, written.selectors) == (
        "local",
        name,
        (),
    )
    if written and not is_the_local:
        message = f"This field is ignored, because the local `{name}` takes its place."
        hint = "To use both, give the local another name."
        notes.report(codes.FIELD_REPLACED_BY_PORT.at(draft.block.fields[name].name.span, message, hint=hint))
    config[name] = Reference(name, "local", name)
    for other in draft.specs.values():
        if other.name == spec.excludes and other.port and other.name in draft.locals.fields:
            notes.report(exclusive(draft.locals.fields[name].name, draft.locals.fields[other.name].name))
        elif other.name == spec.excludes or other.excludes == name:
            config.pop(other.name, None)


def lower_end(draft: Draft, view: View) -> End:
    notes = Notes()

    def route(written: Route, field: str) -> graph.Route:
        if written.condition is None:
            return graph.Route(written.target.key, otherwise=written.otherwise)
        site = Site(view, notes, draft.id, "item" if draft.step.is_loop and field == "to" else "end")
        return graph.Route(
            written.target.key, site.condition(written.condition), text=draft.spelling(written.condition.span)
        )

    routes = {field: tuple([route(each, field) for each in written]) for field, written in draft.routes.items()}
    check_routes(draft, notes)
    retry_if = draft.block.value("retry-if")
    return End(notes, routes, Site(view, notes, draft.id, "retry").condition_in(retry_if))
