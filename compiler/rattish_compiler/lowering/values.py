"""A written value, held to the shape that its field declares. Nothing is converted: `3` is no text, `"3"` no number."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from rattish_compiler import types
from rattish_compiler.contracts.fields import FieldSpec, Shape, fields_of
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes.references import TEMPLATE_TYPE_MISMATCH
from rattish_compiler.diagnostics.codes.syntax import from_problem
from rattish_compiler.diagnostics.wording import listing, respellings
from rattish_compiler.lowering.blocks import Block, check_presence, is_null, read_block, repeated
from rattish_compiler.lowering.habits import kept_quotes
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.terms import Constant, ListOf, MapOf, Reference, Template, Term
from rattish_compiler.values import Json
from rattish_grammar.durations import parse_duration
from rattish_grammar.problems import Fix, replacement
from rattish_grammar.tree import Broken, Field, Kind, List, Map, Scalar, Value

if TYPE_CHECKING:
    from rattish_compiler.lowering.site import Site

# The maps whose keys mean something to another program, and so stay as they are written.
KEEP_CASE = frozenset({"env", "params", "headers", "json", "payload", "arguments", "columns"})
# What is written in these must be text, though a placeholder or a port may bring a number.
OF_TEXT = ("headers", "params")
ANYTHING = Shape("any", nullable=True)
_TEXT = (Kind.BARE, Kind.QUOTED, Kind.BLOCK, Kind.DURATION)
_KINDS = {"integer": (Kind.INTEGER,), "number": (Kind.INTEGER, Kind.NUMBER), "boolean": (Kind.BOOLEAN,), "text": _TEXT}
_LARGEST_NUMBER = 2**63 - 1
_NEVER_FILLED = ("enum", "duration", "rate", "schema")


def lower_field(field: Field, spec: FieldSpec, notes: Notes, site: Site | None = None) -> Term | None:
    """None after a mistake. Without a site, placeholders are ordinary text."""
    return Lowering(spec.name, notes, site, spec).value(field.value, spec.shape, is_whole=True)


def literal(value: Value, name: str, notes: Notes) -> Constant | None:
    """Any value as it is written, keys and braces included."""
    term = Lowering(name, notes).value(value, ANYTHING)
    return term if isinstance(term, Constant) else None


def literal_fields(block: Block, specs: dict[str, FieldSpec], notes: Notes, names: frozenset[str]) -> dict[str, Any]:
    """The values of those of `names` that are written, right and not null."""
    found = {}
    for name, field in block.fields.items():
        term = lower_field(field, specs[name], notes) if name in names else None
        if isinstance(term, Constant) and term.value is not None:
            found[name] = term.value
    return found


def map_of(entries: dict[str, Term]) -> Term:
    constants = {key: term.value for key, term in entries.items() if isinstance(term, Constant)}
    return Constant(constants) if len(constants) == len(entries) else MapOf(entries)


def constant(term: Term | None, otherwise: Json = None) -> Json:
    """A term's value, if it is known before the run."""
    return term.value if isinstance(term, Constant) else otherwise


@cache
def type_for(shape: Shape) -> types.Type:
    """The type of the values that may be computed for a field of this shape."""
    match shape.form:
        case "text" | "rate":
            type_ = types.STRING
        case "integer" | "number" | "boolean" as kind:
            type_ = types.Type(kind)
        case "enum":
            type_ = types.one_of(*shape.choices)
        case "duration":
            type_ = types.union(types.NUMBER, types.STRING)
        case "list":
            type_ = types.list_of(type_for(shape.member or ANYTHING))
        case "map" | "record":
            type_ = types.object_of({}, rest=type_for(shape.member or ANYTHING))
        case "either":
            type_ = types.union(*map(type_for, shape.options))
        case _:
            type_ = types.ANY
    return types.union(type_, types.NULL) if shape.nullable else type_


class Lowering(Struct):
    """The lowering of one field's value."""

    name: str
    notes: Notes
    site: Site | None = None
    spec: FieldSpec | None = None

    def value(self, value: Value, shape: Shape, *, is_whole: bool = False) -> Term | None:
        if isinstance(value, Broken):
            return None
        if isinstance(value, Scalar):
            if value.problem:
                self.notes.report(from_problem(value.problem))
                return None
            if shape.form in ("text", "any") and (warning := kept_quotes(value)):
                self.notes.report(warning)
            if value.kind in _TEXT and self.site and ("{{" in value.text or (shape.place == "shell" and value.text)):
                return self._template(value, shape, self.site, is_whole)
            if self.name in OF_TEXT and not is_whole and value.kind in (Kind.INTEGER, Kind.NUMBER, Kind.BOOLEAN):
                shape = Shape("text")
        chosen = next((option for option in shape.options or (shape,) if _accepts(option, value)), None)
        if is_null(value) and shape.nullable and chosen is None:
            return Constant(None)
        match value:
            case Scalar() if chosen:
                return self._scalar(value, chosen)
            case List() if chosen:
                return self._list(value, chosen)
            case Map() if chosen:
                return self._record(value, chosen) if chosen.record else self._map(value, chosen)
        self._refuse_kind(value, shape, is_whole)
        return None

    def _template(self, value: Scalar, shape: Shape, site: Site, is_whole: bool) -> Term | None:
        if shape.literal or shape.form in _NEVER_FILLED:
            self._refuse(value, f"`{self.name}` is fixed before the run, so it takes no placeholders.")
            return None
        checked = site.template(value, shape.place)
        term, wanted = checked.term, type_for(shape)
        lone = term.parts[0] if isinstance(term, Template) and len(term.parts) == 1 else term
        if not isinstance(lone, Reference):
            if checked.diagnostics or checked.type == types.ANY or types.fits(types.STRING, wanted):
                return term
            self._refuse(value, f"`{self.name}` must be {shape}. A placeholder must be its whole value.")
        elif shape.form == "text" and not is_whole:
            # An argument or a variable is text whatever it holds.
            return term if checked.type.kind == "string" or shape.place != "text" else Template((lone,))
        elif reason := types.misfit(checked.type, wanted):
            hint = "A lone placeholder keeps its type."
            hint += " Bind it with `string(…)` to make it text." if shape.form == "text" else ""
            message = f"`{self.name}` must be {shape}, and `{lone.text}` doesn't fit: {reason}."
            self.notes.report(TEMPLATE_TYPE_MISMATCH.at(value.span, message, hint=hint))
        else:
            return term
        return None

    def _scalar(self, value: Scalar, shape: Shape) -> Term | None:
        result: Json = value.value
        match shape.form:
            case "enum":
                result = value.text.lower()
            case "duration":
                result = self._seconds(value)
                if result is None:
                    self._refuse_kind(value, shape, True)
                    return None
                units = self.spec.units if self.spec else ()
                if units and not set(re.findall(r"(?<=\d)(ms|[a-z])", value.text.lower())) <= set(units):
                    self._refuse(value, f"`{self.name}` is written in {listing(units, 'or')}.")
                elif shape.most and result > shape.most:
                    self._refuse(value, f"`{self.name}` can be at most {shape.most:g}s.")
            case "integer" | "number" if abs(result) > _LARGEST_NUMBER:
                self._refuse(value, f"This number is too large for `{self.name}`.")
            case "integer" | "number":
                self._check_bounds(value, result, shape, "")
            case "text" if shape.place == "path" and (not result or "\0" in result):
                message = "A path can't hold a NUL character." if result else "This path is empty."
                self.notes.report(codes.PATH_OUTSIDE_PROJECT.at(value.span, message))
                return None
            case "text":
                self._check_bounds(value, len(result), shape, "characters")
                if shape.pattern and not re.search(shape.pattern, result):
                    hint = self.spec.about if self.spec else None
                    self._refuse(value, f"{_shown(value)} is not of the form that `{self.name}` takes.", hint=hint)
        return Constant(result)

    def _seconds(self, value: Scalar) -> float | None:
        text = value.text
        if self.spec and self.spec.default == 0 and re.fullmatch("0(ms|[smhd])", text):
            return 0.0
        if value.kind is not Kind.DURATION and self.site is None:
            return None
        is_weeks = self.spec and "w" in self.spec.units and re.fullmatch("[0-9]+[wW]", text)
        return parse_duration(f"P{text}" if is_weeks else text)

    def _list(self, value: List, shape: Shape) -> Term | None:
        self._check_bounds(value, len(value.items), shape, "items")
        lowered = [self.value(item, shape.member or ANYTHING) for item in value.items]
        items = tuple(item for item in lowered if item is not None)
        if len(items) < len(lowered):
            return None
        constants = [item.value for item in items if isinstance(item, Constant)]
        return Constant(constants) if len(constants) == len(items) else ListOf(items)

    def _map(self, value: Map, shape: Shape) -> Term | None:
        if not value.broken:
            self._check_bounds(value, len(value.fields), shape, "entries")
        entries = {key: self.value(field.value, shape.member or ANYTHING) for key, field in self.entries(value, shape)}
        lowered = {key: term for key, term in entries.items() if term is not None}
        return map_of(lowered) if len(lowered) == len(value.fields) and not value.broken else None

    def entries(self, value: Map, shape: Shape) -> list[tuple[str, Field]]:
        """A map's fields by their keys, without repeats."""
        found: dict[str, Field] = {}
        for field in value.fields:
            key = field.name.text if self.spec is None or self.name in KEEP_CASE else field.name.key
            if key in found:
                self.notes.report(repeated(codes.DUPLICATE_MAP_KEY, field.name, found[key].name.span))
            elif shape.key is None or self._is_key(Scalar(Kind.BARE, key, key, field.name.span), shape.key):
                found[key] = field
        return list(found.items())

    def _is_key(self, key: Scalar, shape: Shape) -> bool:
        if shape.choices and key.text not in shape.choices:
            self._refuse(key, f"A key of `{self.name}` must be {shape}.", fixes=self._rewritings(key, shape))
            return False
        return Lowering(self.name, self.notes).value(key, shape) is not None

    def _record(self, value: Map, shape: Shape) -> Term | None:
        assert shape.record
        specs = fields_of(shape.record)
        block = read_block(value.fields, specs, self.notes, f"`{self.name}`", is_broken=value.broken, is_nested=True)
        check_presence(block, specs, self.notes, f"`{self.name}`", value.span)
        entries = {name: lower_field(field, specs[name], self.notes, self.site) for name, field in block.fields.items()}
        lowered = {name: term for name, term in entries.items() if term is not None}
        return map_of(lowered) if len(lowered) == len(entries) else None

    def _check_bounds(self, value: Value, amount: float, shape: Shape, unit: str) -> None:
        if shape.least is not None and amount < shape.least:
            bound = f"at least {shape.least:,}"
        elif shape.most is not None and amount > shape.most:
            bound = f"at most {shape.most:,}"
        elif shape.above is not None and amount <= shape.above:
            bound = f"more than {shape.above:,}"
        else:
            return
        demand = f"must have {bound} {unit}" if unit else f"must be {bound}"
        self._refuse(
            value, f"`{self.name}` " + ("can't be empty." if unit and shape.least == 1 > amount else f"{demand}.")
        )

    def _refuse_kind(self, value: Value, shape: Shape, is_whole: bool) -> None:
        subject = f"`{self.name}`" if is_whole else f"This part of `{self.name}`"
        message = f"{subject} must be {shape}, but this is {_described(value)}."
        hint = "Write each item on a `- ` line below the field, or as a JSON list." if shape.form == "list" else None
        fixes = self._rewritings(value, shape) if isinstance(value, Scalar) else []
        if shape.form == "record" and isinstance(value, Scalar) and ": " in value.raw and not is_whole:
            hint = "In a list, a map starts on the line under a lone `-`."
        elif shape.form == "map" and isinstance(value, List):
            hint = "Write `name: value` lines, with no `- `."
        if isinstance(value, Scalar) and value.kind is Kind.REFERENCE:
            message, hint = f"A reference can't stand by itself in `{self.name}`.", None
        self._refuse(value, message, hint=hint, fixes=fixes)

    def _rewritings(self, value: Scalar, shape: Shape) -> list[Fix]:
        quoted = json.dumps(value.raw, ensure_ascii=False)
        takes_text = types.fits(types.STRING, type_for(shape))
        if value.kind is Kind.REFERENCE:
            placeholder = f'"{{{{{quoted[1:-1]}}}}}"'
            is_filled = bool(self.site) and not shape.literal and shape.form not in _NEVER_FILLED
            return [
                *[replacement(f"To use its value, write `{placeholder}`", value.span, placeholder)] * is_filled,
                *[replacement(f"To keep it as text, write `{quoted}`", value.span, quoted)] * takes_text,
            ]
        if choices := [choice for option in shape.options or (shape,) for choice in option.choices]:
            return respellings(value.span, value.text, choices, quoted=value.kind is Kind.QUOTED)
        if shape.form == "text":
            return [replacement(f"Write `{quoted}`", value.span, quoted, safe=not is_null(value))]
        if shape.form == "duration":
            spelling = _as_duration(value)
            return [replacement(f"Write `{spelling}`", value.span, spelling)] if spelling else []
        if shape.form == "boolean" and (truth := _TRUTHS.get(value.text.lower())):
            return [replacement(f"Write `{truth}`", value.span, truth, safe=True)]
        if (
            shape.form in ("integer", "number")
            and value.kind is Kind.QUOTED
            and re.fullmatch("[1-9][0-9]*", value.text)
        ):
            return [replacement("Remove the quotes", value.span, value.text)]
        return []

    def _refuse(self, value: Value, message: str, *, hint: str | None = None, fixes: list[Fix] | None = None) -> None:
        self.notes.report(codes.INVALID_FIELD_VALUE.at(value.span, message, hint=hint, fixes=fixes or ()))


_TRUTHS = {"yes": "true", "on": "true", "true": "true", "no": "false", "off": "false", "false": "false"}


def _accepts(shape: Shape, value: Value) -> bool:
    match value:
        case List():
            return shape.form in ("list", "any")
        case Map():
            return shape.form in ("map", "record", "any")
        case Scalar() if shape.form == "enum":
            return value.kind is not Kind.BLOCK and value.text.lower() in shape.choices
        case Scalar(kind=Kind.REFERENCE) if shape.form == "text":
            # Nothing can be computed here, so `workflow.rattish` can only be a name.
            return shape.literal
        case Scalar() if shape.form == "any":
            return value.kind is not Kind.REFERENCE
        case Scalar():
            return value.kind in _KINDS.get("text" if shape.form == "duration" else shape.form, ())
    return False


def _as_duration(value: Scalar) -> str | None:
    """What `30`, `1.5h` or `5 minutes` is probably meant to be."""
    if parse_duration(value.text):
        return value.text
    match = re.fullmatch(
        r"([0-9]{1,9}(?:\.[0-9]{1,3})?) ?(ms|milli\w*|[smhdw](?:ec\w*|in\w*|r|ours?|ays?|eeks?)?)?", value.text
    )
    if match is None:
        return None
    unit = "ms" if (match[2] or "").startswith(("ms", "milli")) else (match[2] or "s")[0]
    sizes = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
    total = round(float(match[1]) * sizes[unit])
    units = [name for name, size in sizes.items() if name != "w" and size <= sizes[unit] and total % size == 0]
    return f"{total // sizes[units[0]]}{units[0]}" if total else None


def _shown(value: Scalar) -> str:
    return f"`{value.raw}`" if len(value.raw) <= 40 and value.raw.isprintable() else "This"


def _described(value: Value) -> str:
    match value:
        case Scalar(kind=Kind.INTEGER | Kind.NUMBER):
            return "a number"
        case Scalar(kind=Kind.BOOLEAN | Kind.NONE | Kind.NULL):
            return f"the value `{value.raw}`"
        case Scalar(kind=Kind.DURATION):
            return "a duration"
        case Scalar():
            return "text" if _shown(value) == "This" else f"the text {_shown(value)}"
        case List():
            return "a list"
    return "a map"
