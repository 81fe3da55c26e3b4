"""A contract's fields as plain data, for checks, completion, hover and the reference."""

from functools import cache
from typing import Any, Literal

from msgspec import NODEFAULT, Struct, inspect, structs

from rattish_compiler.contracts.declare import Config
from rattish_compiler.terms import Place
from rattish_compiler.values import ABSENT

type Form = Literal[
    "any", "text", "integer", "number", "boolean", "enum", "list", "map", "record", "either",
    "duration", "rate", "schema", "expression", "condition", "bindings", "routes",
    "node", "nodes", "node-type", "source", "source-type",
]  # fmt: skip


class Shape(Struct, frozen=True, eq=False):
    """What may be written as a value."""

    form: Form
    nullable: bool = False
    place: Place = "text"
    literal: bool = False  # takes no placeholders
    least: float | None = None  # of a number, or of the length of a text, list or map
    most: float | None = None
    above: float | None = None
    pattern: str | None = None
    choices: tuple[str, ...] = ()  # of an enum
    member: Shape | None = None  # of a list or map
    key: Shape | None = None  # of a map
    record: type[Config] | None = None  # see `fields_of`
    options: tuple[Shape, ...] = ()  # of an `either`

    def __str__(self) -> str:
        """As a person would say it."""
        match self.form:
            case "text":
                return "a path" if self.place == "path" else "text"
            case "enum":
                return _either([f"`{choice}`" for choice in self.choices])
            case "either":
                return _either([str(option) for option in self.options])
            case _:
                return _NAMES[self.form]


_NAMES: dict[Form, str] = {
    "any": "any value",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "list": "a list",
    "map": "a map",
    "record": "a map",
    "duration": "a duration, such as `30s`",
    "rate": "a rate, such as `10/s`",
    "schema": "a JSON Schema",
    "expression": "an expression",
    "condition": "a condition",
    "bindings": "a map of bindings",
    "routes": "a route, or a list of routes",
    "node": "a node's name",
    "nodes": "a node's name, or a list of names",
    "node-type": "a node type",
    "source": "a map with a `type`",
    "source-type": "a source type",
}


def _either(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]


class FieldSpec(Struct, frozen=True, eq=False):
    """One field. `port`, `excludes`, `units` and `addition` are as in `declare.Traits`."""

    name: str
    shape: Shape
    about: str
    required: bool
    default: Any = ABSENT
    port: Literal["also", "only"] | None = None
    excludes: str | None = None
    addition: bool = False
    computed: bool = False  # an expression may stand in place of the value
    units: tuple[str, ...] = ()


@cache
def fields_of(config: type[Config]) -> dict[str, FieldSpec]:
    """The fields of a node type, a source or a block, by the names that are written."""
    described = inspect.type_info(config)
    assert isinstance(described, inspect.StructType)
    return {field.encode_name: _field(field) for field in described.fields}


def _field(field: inspect.Field) -> FieldSpec:
    traits: dict[str, Any] = {}
    about = ""
    if isinstance(field.type, inspect.Metadata):
        traits = field.type.extra or {}
        about = (field.type.extra_json_schema or {}).get("description", "")
    default = field.default if field.default_factory is NODEFAULT else field.default_factory()
    return FieldSpec(
        field.encode_name,
        _shape(field.type, {}),
        about,
        field.required,
        ABSENT if default is NODEFAULT else default,
        **{name: traits[name] for name in ("port", "excludes", "addition", "computed", "units") if name in traits},
    )


def _shape(described: inspect.Type, handed_down: dict[str, Any]) -> Shape:
    """`handed_down` holds the traits of a field that also hold for its members."""
    if isinstance(described, inspect.Metadata):
        traits = described.extra or {}
        shape = _shape(
            described.type, handed_down | {key: traits[key] for key in ("place", "literal") if key in traits}
        )
        return structs.replace(shape, form=traits["form"]) if "form" in traits else shape

    def made(form: Form, **facts: Any) -> Shape:
        return Shape(form, **handed_down, **facts)

    match described:
        case inspect.UnionType(types=types):
            options = tuple(_shape(one, handed_down) for one in types if not isinstance(one, inspect.NoneType))
            shape = options[0] if len(options) == 1 else made("either", options=options)
            return structs.replace(shape, nullable=len(options) < len(types))
        case inspect.StrType(min_length=least, max_length=most, pattern=pattern):
            return made("text", least=least, most=most, pattern=pattern)
        case inspect.IntType() | inspect.FloatType():
            form: Form = "integer" if isinstance(described, inspect.IntType) else "number"
            return made(form, least=described.ge, most=described.le, above=described.gt)
        case inspect.BoolType():
            return made("boolean")
        case inspect.LiteralType(values=values):
            return made("enum", choices=values)
        case inspect.CollectionType(item_type=member, min_length=least, max_length=most):
            return made("list", member=_shape(member, handed_down), least=least, most=most)
        case inspect.DictType(key_type=key, value_type=member, min_length=least, max_length=most):
            return made("map", key=_shape(key, {}), member=_shape(member, handed_down), least=least, most=most)
        case inspect.StructType(cls=cls) if issubclass(cls, Config):
            return made("record", record=cls)
        case _ if handed_down.get("place") == "shell":
            return made("text", least=1)
        case _:
            return made("any", nullable=True)


def members_of(output: Any) -> list[FieldSpec]:
    """The members of a contract's output, if that is a `TypedDict`."""
    described = inspect.type_info(output)
    return [_field(field) for field in described.fields] if isinstance(described, inspect.TypedDictType) else []
