"""What the compiler knows of a value: its kind and its members, but no bounds or patterns.

Invariant: a union is flat, and has at most one option of each kind. `union` is the only way to make one.
"""

import json
import unicodedata
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Final,
    Literal,
    TypeAliasType,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from msgspec import Meta, Struct
from msgspec.structs import fields, replace

from rattish_compiler.values import Json

type Kind = Literal["any", "never", "null", "boolean", "integer", "number", "string", "list", "object", "union"]
type Origin = Literal["literal", "stdout", "cell", "choice"]

_MOST_NAMES_SHOWN = 4
# A state that wraps itself on each pass would otherwise widen for ever.
_DEEPEST_STATE = 6


class Member(Struct, frozen=True):
    type: Type
    required: bool = True
    about: str = ""
    declared: tuple[str, str, str] | None = None  # the kind, node and name of its symbol, if the workflow declares it


class Table(Struct, frozen=True):
    """Marks an object as a row of a loop's table, whose columns are found whatever their case and outer spaces."""

    loop: str  # empty once other members are mixed in, as a name may then be no column
    header_known: bool = False


class Type(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    item: Type | None = None  # of a list
    members: Mapping[str, Member] = {}
    rest: Type | None = None  # of the members that an open object doesn't list
    table: Table | None = None
    choices: tuple[str, ...] = ()  # all that a string can be
    options: tuple[Type, ...] = ()
    origin: Origin | None = None

    def __str__(self) -> str:
        match self.kind:
            case "union":
                return " or ".join(map(str, self.options))
            case "list" if self.item == NEVER:
                return "empty list"
            case "list":
                return f"list of ({self.item})" if " or " in str(self.item) else f"list of {self.item}"
            case "object" if self.table:
                return "table row"
            case "object" if self.members:
                return f"object {{{_first_names(list(self.members))}}}"
            case "string" if self.choices and self.origin != "literal":
                return _first_names([json.dumps(choice, ensure_ascii=False) for choice in self.choices], " or ")
        return self.kind

    @property
    def alternatives(self) -> tuple[Type, ...]:
        """The options of a union, or this type alone."""
        return () if self.kind == "never" else self.options or (self,)

    def option(self, kind: Kind) -> Type | None:
        """The alternative of this kind, such as the object in `object or null`."""
        return next((option for option in self.alternatives if option.kind == kind), None)

    def member(self, name: str) -> Member | None:
        """The listed member that `name` selects."""
        if name in self.members or not self.table:
            return self.members.get(name)
        wanted = column_key(name)
        return next((member for column, member in self.members.items() if column_key(column) == wanted), None)


ANY: Final = Type("any")
NEVER: Final = Type("never")  # the items of an empty list
NULL: Final = Type("null")
BOOLEAN: Final = Type("boolean")
INTEGER: Final = Type("integer")
NUMBER: Final = Type("number")
STRING: Final = Type("string")
OBJECT: Final = Type("object", rest=ANY)
STDOUT: Final = Type("string", origin="stdout")  # likely to end in a newline
# The null of an empty cell, or of a gap in a `collect` list. It fits everywhere, and is refused only when it arrives.
EMPTY_CELL: Final = Type("null", origin="cell")


def column_key(name: str) -> str:
    """What two spellings of one column have in common."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _first_names(names: list[str], separator: str = ", ") -> str:
    return separator.join(names if len(names) <= _MOST_NAMES_SHOWN + 1 else [*names[:_MOST_NAMES_SHOWN], "…"])


def list_of(item: Type) -> Type:
    return Type("list", item=item)


def object_of(members: Mapping[str, Type | Member], *, rest: Type | None = None, table: Table | None = None) -> Type:
    """An object, which is closed unless `rest` is given."""
    listed = {name: member if isinstance(member, Member) else Member(member) for name, member in members.items()}
    return Type("object", members=listed, rest=None if rest == NEVER else rest, table=table)


def mixed_row(*objects: Type) -> Table | None:
    """The mark of an object that has the members of all of these."""
    return Table("") if any(each.table for each in objects) else None


def one_of(*choices: str, origin: Origin | None = None) -> Type:
    return Type("string", choices=choices, origin=origin)


def union(*types: Type) -> Type:
    """The narrowest type that holds all of these."""
    by_kind: dict[Kind, list[Type]] = {}
    for option in (option for each in types for option in each.alternatives):
        if option.kind == "any":
            return ANY
        by_kind.setdefault("number" if option.kind == "integer" else option.kind, []).append(option)
    options = sorted(map(_join, by_kind.values()), key=lambda option: (option.kind == "null", option.kind))
    return Type("union", options=tuple(options)) if len(options) > 1 else next(iter(options), NEVER)


def _join(alike: list[Type]) -> Type:
    first = alike[0]
    if alike.count(first) == len(alike):
        return first
    match first.kind:
        case "list":
            return list_of(union(*(each.item or ANY for each in alike)))
        case "object":
            return _join_objects(alike)
        case "string" if all(each.choices for each in alike) and any(each.origin != "literal" for each in alike):
            return one_of(*dict.fromkeys(choice for each in alike for choice in each.choices))
        case "integer":
            return NUMBER
    return Type(first.kind)


def _join_objects(objects: list[Type]) -> Type:
    listed: dict[str, list[Member]] = {}
    for each in objects:
        for name, member in each.members.items():
            listed.setdefault(name, []).append(member)
    open_ones = [(each.members, each.rest) for each in objects if each.rest]
    members = {}
    for name, found in listed.items():
        unlisted = (rest for names, rest in open_ones if name not in names)
        required = len(found) == len(objects) and all(member.required for member in found)
        members[name] = replace(found[0], type=union(*(member.type for member in found), *unlisted), required=required)
    table = objects[0].table if len({each.table for each in objects}) == 1 else mixed_row(*objects)
    return object_of(members, rest=union(*(rest for _, rest in open_ones)), table=table)


def without_null(type_: Type) -> Type:
    return union(*(option for option in type_.alternatives if option.kind != "null"))


def fits(source: Type, target: Type) -> bool:
    """Whether every value of `source` has the kind and members of `target`, as far as either is known."""
    return misfit(source, target) is None


def misfit(source: Type, target: Type, path: str = "") -> str | None:
    """Why `source` doesn't fit `target`, as a clause: "`.size` is string, not integer"."""
    if "any" in (source.kind, target.kind):
        return None
    subject = f"`{path}`" if path else "it"
    for given in source.alternatives:
        wanted = target.option(given.kind) or (target.option("number") if given.kind == "integer" else None)
        if wanted is None:
            if given == EMPTY_CELL:
                continue
            return f"{subject} {'may be' if source.options else 'is'} {given}, not {target}"
        if wanted.choices and (strays := [choice for choice in given.choices if choice not in wanted.choices]):
            return f"{subject} {'may be' if given.choices[1:] else 'is'} {one_of(*strays)}, not {wanted}"
        if given.item and wanted.item and (reason := misfit(given.item, wanted.item, f"{path}[…]")):
            return reason
        if given.kind == "object" and (reason := _member_misfit(given, wanted, path)):
            return reason
    return None


def _member_misfit(source: Type, target: Type, path: str) -> str | None:
    subject = f"`{path}`" if path else "it"
    for name, wanted in target.members.items():
        given = source.members.get(name)
        if wanted.required and not (given.required if given else source.rest):
            return f"{subject} {'may lack' if given else 'lacks'} the member `{name}`"
    for name, given in source.members.items():
        wanted_type = target.members[name].type if name in target.members else target.rest
        if wanted_type is None:
            return f"{subject} has the member `{name}`, which isn't wanted"
        if reason := misfit(given.type, wanted_type, f"{path}.{name}"):
            return reason
    return misfit(source.rest, target.rest, f"{path}[…]") if source.rest and target.rest else None


def overlap(left: Type, right: Type) -> bool:
    """Whether a value of one could be of the same kind as a value of the other."""
    either = union(left, right)
    if either == ANY or NEVER in (left, right):
        return True
    return len(either.alternatives) < len(left.alternatives) + len(right.alternatives)


def widen(old: Type, new: Type) -> Type | None:
    """The type of a state that starts as `old` and is updated to `new`, or None if that changes its kind.

    Repeating this with the result reaches a type that no longer changes.
    """
    if not _may_become(old, new):
        return None
    return _general(union(old, new), _DEEPEST_STATE)


def _may_become(old: Type, new: Type) -> bool:
    old, new = without_null(old), without_null(new)
    if old.item and new.item:
        return _may_become(old.item, new.item)
    if old.kind == new.kind == "object":
        shared = old.members.keys() & new.members.keys()
        return all(_may_become(old.members[name].type, new.members[name].type) for name in shared)
    return all(overlap(old, option) for option in new.alternatives)


def _general(type_: Type, depth: int) -> Type:
    if depth == 0:
        return ANY
    if type_.options:
        return union(*(_general(option, depth) for option in type_.options))
    if type_.origin == "literal":
        return STRING
    return replace(
        type_,
        item=type_.item and _general(type_.item, depth - 1),
        rest=type_.rest and _general(type_.rest, depth - 1),
        members={name: replace(each, type=_general(each.type, depth - 1)) for name, each in type_.members.items()},
    )


def type_of(value: Json) -> Type:
    """The type of a constant."""
    match value:
        case str():
            return one_of(value, origin="literal")
        case list():
            return list_of(union(*map(type_of, value)))
        case dict():
            return object_of({name: type_of(member) for name, member in value.items()})
    return _SCALARS[type(value)]


_SCALARS: Final[dict[Any, Type]] = {
    None: NULL,
    NoneType: NULL,
    bool: BOOLEAN,
    int: INTEGER,
    float: NUMBER,
    str: STRING,
}


OPEN = "open"
"""Annotates an object that may have more members than those it lists."""


def from_annotation(annotation: Any) -> Type:
    """The type that a contract's annotation stands for."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        inner = from_annotation(arguments[0])
        return object_of(inner.members, rest=ANY) if OPEN in arguments else inner
    if isinstance(origin, TypeAliasType):
        return from_annotation(origin.__value__)
    if origin is UnionType:
        return union(*map(from_annotation, arguments))
    if origin is Literal:
        return union(*(one_of(value) if isinstance(value, str) else type_of(value) for value in arguments))
    if origin in (list, tuple):
        return list_of(from_annotation(arguments[0]) if arguments else ANY)
    if origin is dict:
        return object_of({}, rest=from_annotation(arguments[1]) if arguments else ANY)
    if is_typeddict(origin) or (isinstance(origin, type) and issubclass(origin, Struct)):
        return _from_class(origin)
    if origin is not annotation and arguments:  # Required, NotRequired, ReadOnly
        return from_annotation(arguments[0])
    return _SCALARS.get(annotation, ANY)


@cache
def _from_class(declared: Any) -> Type:
    if is_typeddict(declared):
        hints = get_type_hints(declared, include_extras=True)
        listed = [(name, hint, name in declared.__required_keys__) for name, hint in hints.items()]
    else:
        listed = [(field.encode_name, field.type, field.required) for field in fields(declared)]
    members = {name: Member(from_annotation(hint), required, _sentence(hint)) for name, hint, required in listed}
    if {"stdout", "text"} <= members.keys():
        members["stdout"] = replace(members["stdout"], type=STDOUT)
    return object_of(members)


def _sentence(annotation: Any) -> str:
    if isinstance(annotation, Meta):
        return annotation.description or ""
    return next(filter(None, map(_sentence, reversed(get_args(annotation)))), "")


def from_schema(schema: Json) -> Type:
    """The type of the values that a checked JSON Schema allows."""
    if not isinstance(schema, dict):
        return NEVER if schema is False else ANY
    if "const" in schema or "enum" in schema:
        values = [schema["const"]] if "const" in schema else schema["enum"]
        texts = [value for value in values if isinstance(value, str)]
        others = (type_of(value) for value in values if not isinstance(value, str))
        return union(one_of(*texts) if texts else NEVER, *others)
    if "type" not in schema:
        return union(*map(from_schema, schema["anyOf"])) if "anyOf" in schema else ANY
    names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return union(*(_from_schema_type(name, schema) for name in names))


def _from_schema_type(name: Any, schema: dict[str, Json]) -> Type:
    if name == "array":
        return list_of(from_schema(schema.get("items", True)))
    if name != "object":
        return Type(name)
    rest = from_schema(schema.get("additionalProperties", True))
    required = schema.get("required", ())
    members = {
        key: Member(from_schema(inner), key in required, inner.get("description", "") if inner is not True else "")
        for key, inner in schema.get("properties", {}).items()
        if inner is not False
    }
    members |= {key: Member(rest) for key in required if key not in members}
    return object_of(members, rest=rest)
