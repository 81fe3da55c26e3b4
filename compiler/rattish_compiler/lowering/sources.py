"""A loop's source: its fields, and the type of its items."""

from msgspec.structs import replace

from rattish_compiler import types
from rattish_compiler.contracts.fields import FieldSpec
from rattish_compiler.diagnostics.codes.declarations import INVALID_FIELD_VALUE
from rattish_compiler.diagnostics.codes.references import BINDING_TYPE_MISMATCH
from rattish_compiler.lowering.bindings import read_binding
from rattish_compiler.lowering.drafts import Draft, SourceDraft
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.values import ANYTHING, Lowering, constant, lower_field, map_of
from rattish_compiler.symbols import FileLink
from rattish_compiler.terms import Constant, Template, Term
from rattish_grammar.tree import Field, Kind, List, Map, Scalar, plain

_CELLS = {
    "string": types.STRING,
    "date": types.STRING,
    "integer": types.INTEGER,
    "number": types.NUMBER,
    "boolean": types.BOOLEAN,
}


def lower_source(draft: Draft, source: SourceDraft, site: Site) -> tuple[dict[str, Term], types.Type]:
    """The source's fields, those that all sources share included, and the type of an item."""
    config: dict[str, Term] = {}
    members = dict(types.from_annotation(source.contract.output).members)
    for name, field in source.block.fields.items():
        spec = source.specs[name]
        field_site = site if name == "command" else replace(site, takes_secrets=False)
        if name == "type":
            continue
        if name == "items":
            config[name], member = _list(field, spec, field_site)
            members["item"] = replace(members["item"], type=member)
        elif name == "axes" and isinstance(field.value, Map) and field.value.fields:
            config[name] = _axes(field.value, spec, field_site, members)
        elif (term := lower_field(field, spec, site.notes, field_site)) and term != Constant(None):
            config[name] = term

    if not source.block.may_have("include-content") or config.get("include-content") == Constant(False):
        members.pop("file_content", None)
    elif content := members.get("file_content"):
        members["file_content"] = replace(content, required=source.contract.name == "directory")
    is_open = source.contract.name == "trigger-events" or (source.contract.name == "matrix" and "axes" not in config)
    is_open |= isinstance(axes := source.block.value("axes"), Map) and axes.broken
    item = types.object_of(members, rest=types.ANY if is_open or source.block.is_broken else None)
    if source.contract.name == "tabular":
        item = _row(draft.id, source, config, members, site)
    if source.block.value("batch"):
        if source.contract.name == "infinite":
            message = "An `infinite` source has no items to put in batches."
            site.notes.report(INVALID_FIELD_VALUE.at(source.block.fields["batch"].name.span, message))
        items = types.Member(types.list_of(item), about="The items of this batch.")
        item = types.object_of({"index": members["index"], "items": items})
    return config, types.ANY if "batch" in source.block.misspelt else item


def _list(field: Field, spec: FieldSpec, site: Site) -> tuple[Term, types.Type]:
    """A list or an expression that gives one, and the type of its members."""
    value = field.value
    if isinstance(value, Scalar) and value.kind is Kind.QUOTED and "{{" in value.text:
        checked = site.template(value, "text")
    elif isinstance(value, List) and "{{" in str(plain(value)):
        term = Lowering(spec.name, site.notes, site).value(value, ANYTHING)
        return term or Constant([]), types.ANY
    else:
        checked = site.expression(read_binding(value, site))
    if not types.fits(checked.type, types.list_of(types.ANY)):
        hint = 'Write a JSON list, as in `["a", "b"]`.' if isinstance(checked.term, Constant) else None
        if checked.type.kind == "string" and hint is None:
            hint = "To take text line by line, write `lines(…)`."
        message = f"`{field.name.text}` must be a list, but this is {checked.type}."
        site.notes.report(BINDING_TYPE_MISMATCH.at(value.span, message, hint=hint))
    listed = checked.type.option("list")
    member = listed.item if listed and listed.item not in (None, types.NEVER) else None
    return checked.term, (member and types.widen(member, member)) or types.ANY


def _axes(axes: Map, spec: FieldSpec, site: Site, members: dict[str, types.Member]) -> Term:
    terms = {}
    for name, field in Lowering(spec.name, site.notes, spec=spec).entries(axes, spec.shape):
        if name in members:
            site.notes.report(INVALID_FIELD_VALUE.at(field.name.span, f"Every item has its own `{name}` already."))
        terms[name], member = _list(field, spec, site)
        members[name] = types.Member(member, about="This combination's value.")
    return map_of(terms)


def _row(
    loop: str, source: SourceDraft, config: dict[str, Term], own: dict[str, types.Member], site: Site
) -> types.Type:
    match config.get("path"):
        case Constant(str(ending)) | Template(parts=[*_, str(ending)]):
            is_text = ending.lower().endswith((".csv", ".tsv", ".xlsx"))
        case _:
            is_text = False
    declared: dict[str, str] = constant(config.get("columns"), {})
    header = None
    if path := constant(config.get("path")):
        world = site.view.world
        site.notes.links.append(FileLink(source.block.fields["path"].value.span, site.view.ask(world.locate, path)))
        header = site.view.ask(world.table_header, path, tuple(declared), constant(config.get("encoding"), "utf-8"))

    cells = {types.column_key(name): (name, types.STRING) for name in header or ()}
    cells |= {
        types.column_key(name): (name, types.union(_CELLS[kind], types.EMPTY_CELL)) for name, kind in declared.items()
    }
    members = own | {name: types.Member(type_, about="A column of the table.") for name, type_ in cells.values()}
    is_typed = is_text and ("columns" in config or not source.block.may_have("columns"))
    if not is_typed and header:
        members, header = own, None
    return types.object_of(members, rest=types.STRING if is_typed else types.ANY, table=types.Table(loop, bool(header)))
