"""The vocabulary that contracts are written in.

A contract is a `Config` class whose docstring says what the node does. Its annotated attributes are the
node's fields, and a handler receives an instance of it, with placeholders filled and bounds checked:

    class ReadFileOutput(TypedDict):
        content: Annotated[str, about("The file's text.")]

    @node_type("read-file", output=ReadFileOutput, effects=False)
    class ReadFile(Config):
        path: Annotated[PathText, about("The file to read.")]
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from rattish_compiler.terms import Place


class Config(Struct, rename="kebab", forbid_unknown_fields=True):
    """The fields of a node type, of a source, or of a closed map inside one. Attempts share it, so don't change it."""


class Traits(Struct, frozen=True):
    """What the compiler must know of a field, beyond its type."""

    port: Literal["also", "only"] | None = None  # a local of this name feeds it; "only": it can't be written as a field
    literal: bool = False  # takes no placeholders; enums and durations never do
    place: Place = "text"  # where its placeholders land, which decides how they are made safe
    excludes: str | None = None  # a field that can't be given with this one
    units: tuple[str, ...] = ()  # the only ones that a duration may be written in
    addition: bool = False  # Rattish 1 doesn't have it


def about(sentence: str, **traits: Any) -> Meta:
    """Describe a field or an output member in one sentence, with any of its `Traits`."""
    return Meta(description=sentence, extra=traits or None)


Text = Annotated[str, Meta(min_length=1)]
PathText = Annotated[str, Meta(min_length=1, extra={"place": "path"})]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
# Written as `30s`; the compiler turns it into seconds.
Duration = Annotated[float, Meta(ge=0, extra={"form": "duration"})]
# A JSON Schema. The compiler checks it, and puts the content of an `output-schema-path` into `output-schema`.
Schema = Annotated[dict[str, Any], Meta(extra={"form": "schema"})]


class Contract(Struct, frozen=True):
    name: str
    config: type[Config]
    output: Any  # a TypedDict or another type; of a source, its item
    effects: bool = True  # it changes something outside the run, or asks someone, so a test must mock it
    addition: bool = False  # Rattish 1 doesn't have it


NODE_TYPES: dict[str, Contract] = {}
SOURCE_TYPES: dict[str, Contract] = {}


def node_type[C: type[Config]](name: str, *, output: Any, **facts: bool) -> Callable[[C], C]:
    return _register(NODE_TYPES, name, output, facts)


def source_type[C: type[Config]](name: str, *, item: Any, **facts: bool) -> Callable[[C], C]:
    return _register(SOURCE_TYPES, name, item, facts)


def _register[C: type[Config]](
    table: dict[str, Contract], name: str, output: Any, facts: dict[str, bool]
) -> Callable[[C], C]:
    def register(config: C) -> C:
        table[name] = Contract(name, config, output, **facts)
        return config

    return register
