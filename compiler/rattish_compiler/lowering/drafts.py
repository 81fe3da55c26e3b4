"""The first pass: what can be said of a node without looking at any other."""

from functools import cache
from typing import Any

from msgspec import Struct

from rattish_compiler.contracts.catalog import NODE_TYPES, SOURCE_TYPES
from rattish_compiler.contracts.declare import Config, Contract
from rattish_compiler.contracts.fields import FieldSpec, fields_of
from rattish_compiler.contracts.flow import NodeFields, SourceFields
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes import flow as flow_codes
from rattish_compiler.diagnostics.wording import listing
from rattish_compiler.flow.outline import Link, Mention, Step
from rattish_compiler.lowering.blocks import (
    Block,
    check_presence,
    read_block,
    read_identifier,
    read_names,
    repeated,
    unknown_name,
)
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.values import literal_fields
from rattish_grammar.expression_tree import Route
from rattish_grammar.expressions import parse_route
from rattish_grammar.spans import Span
from rattish_grammar.tree import Broken, Declaration, Field, Kind, List, Map, Name, Scalar, Value

_SETTINGS = frozenset(
    {"start", "finish", "allow-fail", "timeout", "idle-timeout", "max-runs", "max-concurrency", "on-limit"}
    | {"retry-count", "retry-delay", "retry-backoff", "retry-max-delay"}
)
_OTHER_TYPE_WORDS = dict.fromkeys(["for", "foreach", "for-each", "while", "map"], "loop")
_OTHER_TYPE_WORDS |= dict.fromkeys(["sh", "shell", "run", "cmd"], "bash")
_ROUTES = ["to", "then"]
_SHAPING = frozenset({"to", "then", "needs", "start", "allow-fail"})


class SourceDraft(Struct):
    contract: Contract
    specs: dict[str, FieldSpec]
    block: Block


class Draft(Struct, eq=False):
    """A node's fields, sorted out. Its spans hold for the text that it was first read in: see `reuse.py`."""

    id: str
    declaration: Declaration
    text: str
    contract: Contract | None
    specs: dict[str, FieldSpec]
    block: Block
    locals: Block
    settings: dict[str, Any]  # the literal ones among the fields of every node
    routes: dict[str, list[Route]]  # under `to` and `then`
    source: SourceDraft | None
    step: Step
    is_whole: bool  # no mistake has hidden anything that shapes the graph
    notes: Notes
    remembered: dict[Any, Any] = {}

    @property
    def type(self) -> str:
        return self.contract.name if self.contract else ""

    @property
    def state_fields(self) -> dict[str, Field]:
        state = self.block.value("state") if self.step.is_loop else None
        return {field.name.text.lower(): field for field in reversed(state.fields)} if isinstance(state, Map) else {}

    @property
    def lacks_a_route(self) -> bool:
        """Whether a route is written, but so that its target can't be read."""
        for name, routes in self.routes.items():
            value = self.block.fields[name].value
            if len(routes) < (len(value.items) if isinstance(value, List) else 1):
                return True
        return False

    def may_hide(self, name: str) -> bool:
        """Whether a field only seems absent or incomplete, because of a mistake that has been reported."""
        field = self.block.fields.get(name)
        if field is None:
            return self.block.may_have(name)
        return isinstance(field.value, Broken) or (isinstance(field.value, Map) and field.value.broken)

    def plain_text(self, name: str) -> Scalar | None:
        """A field's value, if it is text that names something as it stands."""
        value = self.block.value(name)
        if isinstance(value, Scalar) and value.kind in (Kind.BARE, Kind.QUOTED, Kind.REFERENCE):
            return value if value.text and "{{" not in value.text and "\0" not in value.text else None
        return None

    def spelling(self, span: Span) -> str:
        start = self.declaration.span.start
        return self.text[span.start - start : span.end - start]


@cache
def _specs(own: type[Config] | None, shared: type[Config]) -> dict[str, FieldSpec]:
    return (fields_of(own) if own else {}) | fields_of(shared)


def draft_node(declaration: Declaration, text: str) -> Draft:
    notes = Notes()
    name = declaration.name or declaration.keyword
    contract = _contract(declaration, name, notes)
    # A loop whose type is misspelt still has a body.
    is_loop = contract.name == "loop" if contract else _written(declaration.fields, "source") is not None
    config = contract.config if contract else NODE_TYPES["loop"].config if is_loop else None
    specs = _specs(config, NodeFields)
    owner = _called(contract, "node") if contract else None
    strays = _source_fields_outside(declaration.fields, specs, notes) if is_loop else set()
    own = [field for field in declaration.fields if field.name.key not in strays] if strays else declaration.fields
    block = read_block(own, specs, notes, owner, is_broken=declaration.broken)
    block.misspelt.update(["source"] if strays else [])
    locals_ = read_names(block.value("with"), notes, "with", codes.DUPLICATE_FIELD)
    locals_.is_broken |= "with" not in block.fields and block.may_have("with")
    if contract and owner and contract.name != "break":
        bound = specs if locals_.is_broken else locals_.fields
        check_presence(block, fields_of(contract.config), notes, owner, name.span, bound)

    settings = literal_fields(block, specs, notes, _SETTINGS)
    mistakes = len(notes.diagnostics)
    routes = {field: _routes(block, field, notes) for field in _ROUTES if field in block.fields}
    needs = _needs(block, notes) if "needs" in block.fields else ()
    breaks = _break_target(block, name, notes) if contract and contract.name == "break" else None
    is_whole = (
        len(notes.diagnostics) == mistakes
        and not block.is_broken
        and block.misspelt.isdisjoint(_SHAPING)
        and not any(isinstance(block.fields[field].value, Broken) for field in _SHAPING & block.fields.keys())
        and all(flag in settings or flag not in block.fields for flag in ("start", "allow-fail"))
        and (contract is not None or not (is_loop or _written(declaration.fields, "loop")))
        and (breaks is not None or contract is None or contract.name != "break")
    )
    source = _source(block.fields["source"], notes, strays) if is_loop and "source" in block.fields else None

    step = Step(
        name.key,
        name.span,
        to=_links(routes.get("to", ())),
        then=_links(routes.get("then", ())),
        needs=needs,
        start=block.fields["start"].span if settings.get("start") else None,
        breaks=breaks,
        may_fail=settings.get("allow-fail", False),
        may_skip=bool(block.value("if") or block.value("creates")),
        has_max_runs=block.may_set("max-runs"),
        has_timeout=block.may_set("timeout"),
        is_loop=is_loop,
        is_infinite=source is not None and source.contract.name == "infinite",
        has_loop_limit=is_loop and (block.may_set("max-iterations") or block.may_set("max-duration")),
        has_loop_condition=is_loop and (block.may_set("while") or block.may_set("until")),
    )
    return Draft(
        name.key, declaration, text, contract, specs, block, locals_, settings, routes, source, step, is_whole, notes
    )


def _source_fields_outside(fields: tuple[Field, ...], specs: dict[str, FieldSpec], notes: Notes) -> set[str]:
    """Report the fields of a source that are written on the loop itself, and give their names."""
    strays: set[str] = set()
    if (source := _written(fields, "source")) and isinstance(source.value, Broken):
        return strays
    for name in (field.name for field in fields if field.name.key not in specs):
        if any(name.key in _specs(kind.config, SourceFields) for kind in SOURCE_TYPES.values()):
            strays.add(name.key)
            message = f"`{name.key}` is a field of the loop's source, not of the loop."
            notes.report(codes.UNKNOWN_FIELD.at(name.span, message, hint="Indent it under `source`."))
    return strays


def _called(contract: Contract, noun: str) -> str:
    return f"{'An' if contract.name.startswith((*'aeiou', 'http', 'mcp')) else 'A'} `{contract.name}` {noun}"


def _written(fields: tuple[Field, ...], name: str) -> Field | None:
    return next((field for field in fields if field.name.text.lower() == name), None)


def _contract(declaration: Declaration, name: Name, notes: Notes) -> Contract | None:
    field = _written(declaration.fields, "type")
    if field is None:
        if not declaration.broken and declaration.fields:
            hint = "Add one, such as `type: bash-command`."
            notes.report(codes.MISSING_FIELD.at(name.span, f"`{name.text}` has no `type`.", hint=hint))
        return None
    written = read_identifier(field.value, notes, "a node type")
    if written and written.key not in NODE_TYPES:
        stem = _OTHER_TYPE_WORDS.get(written.key, written.key)
        known = [type_ for type_ in NODE_TYPES if {stem, written.key} & {*type_.split("-")}]
        hint = (
            f"Did you mean {listing(known, 'or')}?"
            if known
            else f"The types are {listing(sorted(NODE_TYPES), most=40)}."
        )
        message = f"There is no node type `{written.text}`."
        notes.report(unknown_name(codes.UNKNOWN_NODE_TYPE, written, message, NODE_TYPES, hint))
    return NODE_TYPES.get(written.key) if written else None


def _entries(field: Field, notes: Notes) -> tuple[Value, ...]:
    value = field.value
    if isinstance(value, List) and value.json:
        message = f"`{field.name.key}` takes no JSON list."
        hint = "Put each entry on a `- ` line of its own, below the field."
        notes.report(codes.INVALID_FIELD_VALUE.at(value.span, message, hint=hint))
        return ()
    return value.items if isinstance(value, List) else (value,)


def _routes(block: Block, name: str, notes: Notes) -> list[Route]:
    parsed = (notes.parsed(parse_route(value)) for value in _entries(block.fields[name], notes))
    return [route for route in parsed if route]


def _links(routes: list[Route] | tuple[()]) -> tuple[Link, ...]:
    return tuple(Link(route.target.key, route.target.span, route.condition, route.otherwise) for route in routes)


def _needs(block: Block, notes: Notes) -> tuple[Mention, ...]:
    needs: dict[str, Mention] = {}
    for value in _entries(block.fields["needs"], notes):
        if name := read_identifier(value, notes, "a node's name"):
            if name.key in needs:
                notes.report(repeated(flow_codes.DUPLICATE_REQUIREMENT, name, needs[name.key].span))
            needs.setdefault(name.key, Mention(name.key, name.span))
    return tuple(needs.values())


def _break_target(block: Block, node: Name, notes: Notes) -> Mention | None:
    value = block.value("loop")
    if isinstance(value, Scalar):
        return Mention(value.text.lower(), value.span)
    if not isinstance(value, Broken) and ("loop" in block.fields or not block.may_have("loop")):
        message = f"`{node.text}` doesn't say which loop it breaks."
        hint = "Give it `loop:` and the loop's name."
        notes.report(flow_codes.INVALID_BREAK_TARGET.at(value.span if value else node.span, message, hint=hint))
    return None


def _source(field: Field, notes: Notes, strays: set[str]) -> SourceDraft | None:
    value = field.value
    if not isinstance(value, Map):
        if not isinstance(value, Broken):
            hint = "Write its `type` and other fields on indented lines below it."
            notes.report(codes.INVALID_FIELD_VALUE.at(value.span, "`source` must be a map.", hint=hint))
        return None
    contract = _source_contract(field.name, value, notes)
    if contract is None:
        return None
    specs = _specs(contract.config, SourceFields)
    own = []
    for entry in value.fields:
        key = entry.name.text.lower().replace("_", "-")
        others = (
            [] if key in specs else [name for name, other in SOURCE_TYPES.items() if key in fields_of(other.config)]
        )
        if others:
            message = f"`{key}` belongs to a {listing(others, 'or')} source, and this one is `{contract.name}`."
            notes.report(codes.INVALID_FIELD_VALUE.at(entry.name.span, message))
        elif key not in specs and key in _specs(NODE_TYPES["loop"].config, NodeFields):
            message = f"`{key}` is a field of the loop, not of its source."
            notes.report(codes.UNKNOWN_FIELD.at(entry.name.span, message, hint="Indent it as `source` itself is."))
        else:
            own.append(entry)
    owner = _called(contract, "source")
    block = read_block(own, specs, notes, owner, is_broken=value.broken, is_nested=True)
    block.misspelt |= strays
    check_presence(block, specs, notes, owner, field.name.span)
    if contract.name == "lines" and not (block.may_have("path") or block.may_have("command")):
        notes.report(codes.MISSING_FIELD.at(field.name.span, f"{owner} needs `path` or `command`."))
    return SourceDraft(contract, specs, block)


def _source_contract(name: Name, source: Map, notes: Notes) -> Contract | None:
    field = _written(source.fields, "type")
    hint = f"The types are {listing(SOURCE_TYPES)}."
    if field is None:
        if not source.broken:
            notes.report(codes.MISSING_FIELD.at(name.span, "This source has no `type`.", hint=hint))
        return None
    value = field.value
    if isinstance(value, Scalar) and value.text.lower() in SOURCE_TYPES:
        return SOURCE_TYPES[value.text.lower()]
    if not isinstance(value, Broken):
        written = Name(value.text if isinstance(value, Scalar) else "", value.span, source.json)
        if written.key in ("csv", "tsv", "jsonl", "xlsx", "excel", "table"):
            hint = "A table of any format is `tabular`."
        notes.report(unknown_name(codes.INVALID_FIELD_VALUE, written, "This is no source type.", SOURCE_TYPES, hint))
    return None
