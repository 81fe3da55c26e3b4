"""Holds a call to the annotations that the compiler trusted, now that the values are there.

They are read from the source as it is now, so that a resume sees one that has been mended.
"""

from collections.abc import Iterable
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from rattish_compiler.expressions.text import shown
from rattish_compiler.signatures import Signature, read_signature, source_files
from rattish_compiler.types import ANY, Type
from rattish_compiler.values import Json
from rattish_runtime.job import resolve_path
from rattish_runtime.outcomes import NodeError

# As in Python's own typing, a boolean passes for an integer, and an integer for a float.
_KINDS: dict[type, tuple[str, ...]] = {
    type(None): ("null",),
    bool: ("boolean", "integer", "number"),
    int: ("integer", "number"),
    float: ("number",),
    str: ("string",),
    list: ("list",),
    dict: ("object",),
}


class Annotated:
    def __init__(self, function: str, root: Path) -> None:
        self._function = function
        self._signature = _signature(function, root)
        self._parameters = {parameter.name: parameter.type for parameter in self._signature.parameters}

    def check_arguments(self, arguments: dict[str, Json]) -> None:
        others = self._signature.others or ANY
        for name, value in arguments.items():
            if reason := _misfit(value, self._parameters.get(name, others)):
                message = f"An argument doesn't fit the annotation of `{self._function}`: {reason.of(name)}."
                raise NodeError("configuration", f"{message} Convert it under `with`, or widen the annotation.")

    def check_result(self, result: Json) -> None:
        positions = self._signature.positions
        if positions and isinstance(result, list) and len(result) == len(positions):
            reason = _first_misfit(zip(range(len(result)), result, positions, strict=True))
        else:
            reason = _misfit(result, self._signature.result)
        if reason:
            message = f"What `{self._function}` returned doesn't fit its annotation: {reason.of('result')}."
            raise NodeError("output_validation", message)


def _signature(function: str, root: Path) -> Signature:
    """One that takes and gives anything, if the source can't be read. The worker says what is wrong with it."""
    place, _, name = function.rpartition(":")
    for file in source_files(place):
        with suppress(OSError, SyntaxError, UnicodeError):
            return read_signature(decode_source(resolve_path(root, file).read_bytes()), name) or Signature(name)
    return Signature(name)


class _Reason:
    def __init__(self, clause: str) -> None:
        self.clause = clause
        self.path = ""

    def of(self, name: str) -> str:
        return f"`{name}{self.path}` {self.clause}"


def _misfit(value: Json, wanted: Type) -> _Reason | None:
    if wanted.kind == "any":
        return None
    kinds = _KINDS[int] if isinstance(value, float) and value.is_integer() else _KINDS.get(type(value), ())
    option = wanted if wanted.kind in kinds else next((each for each in wanted.options if each.kind in kinds), None)
    if option is None or (option.choices and value not in option.choices):
        return _Reason(f"is {shown(value)}, not {wanted}")
    if isinstance(value, list) and option.item and option.item.kind != "any":
        return _first_misfit((index, member, option.item) for index, member in enumerate(value))
    if isinstance(value, dict):
        members, rest = option.members, option.rest or ANY
        for name, member in members.items():
            if member.required and name not in value:
                return _Reason(f"lacks the member `{name}`")
        return _first_misfit(
            (name, each, members[name].type if name in members else rest) for name, each in value.items()
        )
    return None


def _first_misfit(parts: Iterable[tuple[int | str, Json, Type]]) -> _Reason | None:
    for key, value, wanted in parts:
        if reason := _misfit(value, wanted):
            reason.path = f"[{shown(key)}]{reason.path}"
            return reason
    return None
