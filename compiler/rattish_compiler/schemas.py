"""JSON Schemas: the profile that workflows may use, and whether a value keeps to one.

The profile is small enough to be checked here, which spares `check` the import of a validator and lets a message
name the keyword. A checked schema has no `$ref` left in it, so nothing is ever fetched at run time.
"""

import json
import posixpath
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from rattish_compiler.diagnostics.codes.declarations import (
    SCHEMA_INVALID,
    SCHEMA_PROFILE_UNSUPPORTED,
    SCHEMA_REFERENCE_FORBIDDEN,
    SCHEMA_REFERENCE_MISSING,
)
from rattish_compiler.diagnostics.model import Code, Diagnostic
from rattish_compiler.diagnostics.wording import listing, near_names
from rattish_compiler.expressions.semantics import select
from rattish_compiler.expressions.text import as_text, shortened, shown
from rattish_compiler.types import ANY, Type, from_schema
from rattish_compiler.values import ABSENT, Json
from rattish_grammar.limits import MAX_NESTING
from rattish_grammar.spans import Span

if TYPE_CHECKING:
    import jsonschema_rs

# Gives the text of a file, by its path from the project's folder. Raises `OSError` or `OutsideProject`.
type Reader = Callable[[str], str]

MAX_SUBSCHEMAS = 20_000
_LONGEST_VIOLATION = 400

TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:|//")


class OutsideProject(Exception):
    """A reader refuses a path that, with its links resolved, leaves the project."""


class CheckedSchema(Struct, frozen=True):
    schema: dict[str, Json] | None
    type: Type = ANY
    diagnostics: tuple[Diagnostic, ...] = ()


def _distinct_names(value: Json) -> bool:
    return type(value) is list and all(type(name) is str for name in value) and len(set(value)) == len(value)


def _type_names(value: Json) -> bool:
    names = value if type(value) is list else [value]
    return bool(names) and _distinct_names(names) and TYPES.keys() >= set(names)


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)


type _Demand = tuple[str, Callable[[Json], bool]]

_TEXT: _Demand = ("a string", lambda value: type(value) is str)
_NUMBER: _Demand = ("a number", _is_number)
_COUNT: _Demand = ("a whole number, 0 or more", lambda value: _is_number(value) and value >= 0 and value % 1 == 0)
_SCHEMA: _Demand = ("a schema", lambda value: type(value) in (dict, bool))
_SCHEMAS: _Demand = ("an object of schemas", lambda value: type(value) is dict)
KEYWORDS: dict[str, _Demand] = {
    **dict.fromkeys(("$schema", "$ref", "title", "description", "format", "pattern"), _TEXT),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _NUMBER),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), _COUNT),
    **dict.fromkeys(("items", "additionalProperties"), _SCHEMA),
    **dict.fromkeys(("properties", "$defs"), _SCHEMAS),
    "multipleOf": ("a number above 0", lambda value: _is_number(value) and value > 0),
    "type": (listing(TYPES, "or"), _type_names),
    "required": ("a list of different names", _distinct_names),
    "enum": ("a list", lambda value: type(value) is list),
    "const": ("a value", lambda _: True),
    "anyOf": ("a list of schemas", lambda value: type(value) is list and bool(value)),
}


def check_schema(value: Json, span: Span, read: Reader | None = None) -> CheckedSchema:
    """Check a schema that is written in the workflow, at `span`."""
    if not isinstance(value, dict):
        message = 'A schema is a JSON object, such as `{"type": "string"}`.'
        return CheckedSchema(None, diagnostics=(SCHEMA_INVALID.at(span, message),))
    walk = _Walk(span, read, {"": value})
    try:
        schema = walk.schema(value, "", "", 0)
    except _TooBig as limit:
        walk.report(SCHEMA_PROFILE_UNSUPPORTED, str(limit))
    if walk.diagnostics:
        return CheckedSchema(None, diagnostics=tuple(dict.fromkeys(walk.diagnostics)))
    if not isinstance(schema, dict):
        return check_schema(schema, span)
    return CheckedSchema(schema, from_schema(schema))


def load_schema(path: str, span: Span, read: Reader) -> CheckedSchema:
    """Check a schema file, whose path is written at `span`."""
    escaped = path.replace("%", "%25").replace("#", "%23")
    return check_schema({"$ref": escaped}, span, read)


class _TooBig(Exception):
    pass


class _Walk:
    def __init__(self, span: Span, read: Reader | None, documents: dict[str, Json]) -> None:
        self.span = span
        self.read = read
        self.documents = documents
        self.diagnostics: list[Diagnostic] = []
        self.following: list[tuple[str, str]] = []
        self.count = 0

    def report(self, code: Code, message: str, hint: str | None = None) -> Json:
        self.diagnostics.append(code.at(self.span, message, hint=hint))
        return ABSENT

    def schema(self, schema: Json, file: str, pointer: str, depth: int) -> Json:
        self.count += 1
        if depth > MAX_NESTING or self.count > MAX_SUBSCHEMAS:
            raise _TooBig(f"A schema may have {MAX_SUBSCHEMAS:,} parts, {MAX_NESTING} levels deep. This one has more.")
        where = f" in `{'#'.join(filter(None, (file, pointer)))}`" if file or pointer else ""
        if type(schema) is bool:
            return schema
        if type(schema) is not dict:
            return self.report(SCHEMA_INVALID, f"The schema{where} is {shown(schema)}, and must be a JSON object.")
        result = {}
        for keyword, value in schema.items():
            inner = f"{pointer}/{keyword}"
            if not self._is_sound(keyword, value, where) or keyword in ("$schema", "$defs"):
                continue
            if keyword == "properties":
                value = {name: self.schema(each, file, f"{inner}/{name}", depth + 1) for name, each in value.items()}
            elif keyword == "anyOf":
                value = [self.schema(each, file, f"{inner}/{index}", depth + 1) for index, each in enumerate(value)]
            elif keyword in ("items", "additionalProperties"):
                value = self.schema(value, file, inner, depth + 1)
            result[keyword] = value
        if "$ref" not in result:
            return result
        if result.keys() - {"$ref", "title", "description"}:
            message = f"Only `title` and `description` may stand beside the `$ref`{where}."
            return self.report(SCHEMA_PROFILE_UNSUPPORTED, message)
        target = self._follow(result.pop("$ref"), file, depth + 1)
        return target | result if type(target) is dict else target

    def _is_sound(self, keyword: str, value: Json, where: str) -> bool:
        if keyword not in KEYWORDS:
            guesses = near_names(keyword, KEYWORDS)
            hint = f"Did you mean `{guesses[0]}`?" if guesses else f"It may use {listing(KEYWORDS, most=30)}."
            self.report(SCHEMA_PROFILE_UNSUPPORTED, f"A schema can't use the keyword `{keyword}`{where}.", hint)
            return False
        wanted, holds = KEYWORDS[keyword]
        if not holds(value):
            self.report(SCHEMA_INVALID, f"`{keyword}`{where} must be {wanted}, but is {shown(value)}.")
            return False
        if keyword == "pattern":
            try:
                _validator(json.dumps({"pattern": value}))
            except ValueError:
                self.report(SCHEMA_INVALID, f"The `pattern`{where}, {shown(value)}, is no regular expression.")
        return True

    def _follow(self, reference: str, file: str, depth: int) -> Json:
        from urllib.parse import unquote

        if _REMOTE.match(reference):
            message = f"`{reference}` is remote, and a schema must be in the project."
            return self.report(SCHEMA_REFERENCE_FORBIDDEN, message, "Save a copy beside the workflow.")
        path, _, pointer = map(unquote, reference.partition("#"))
        file = posixpath.normpath(posixpath.join(posixpath.dirname(file), path)) if path else file
        if (file, pointer) in self.following:
            return self.report(SCHEMA_PROFILE_UNSUPPORTED, f"`{reference}` leads back to itself, and has no end.")
        if file not in self.documents:
            self.documents[file] = self._load(file)
        target = self.documents[file]
        if target is ABSENT:
            return ABSENT
        anchor, *keys = pointer.split("/")
        for key in keys:
            target = select(target, int(key) if key.isdecimal() else key.replace("~1", "/").replace("~0", "~"))
        if anchor or target is ABSENT:
            return self.report(SCHEMA_REFERENCE_MISSING, f"There is no schema at `{reference}`.")
        self.following.append((file, pointer))
        schema = self.schema(target, file, pointer, depth)
        self.following.pop()
        return schema

    def _load(self, file: str) -> Json:
        if self.read is None:
            return self.report(SCHEMA_REFERENCE_MISSING, f"The schema file `{file}` can't be read from here.")
        try:
            text = self.read(file).removeprefix("\ufeff")
            document = json.loads(text, object_pairs_hook=_without_repeats)
            msgspec.json.decode(text)  # It refuses NaN and numbers out of range, which `json` takes.
            return document
        except OutsideProject:
            return self.report(SCHEMA_REFERENCE_FORBIDDEN, f"The schema file `{file}` is outside the project.")
        except OSError as error:
            reason = error.strerror or "it is not there"
            return self.report(SCHEMA_REFERENCE_MISSING, f"The schema file `{file}` can't be read: {reason}.")
        except (ValueError, RecursionError) as error:
            reason = str(error).removeprefix("JSON is malformed: ")
            return self.report(SCHEMA_REFERENCE_MISSING, f"The schema file `{file}` is not JSON in UTF-8: {reason}.")


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members: dict[str, Json] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key `{key}` is repeated")
        members[key] = value
    return members


@lru_cache(maxsize=256)
def _validator(schema: str | bytes) -> jsonschema_rs.Validator:
    import jsonschema_rs

    # With a mask, a message leaves the value out, so that we can hide its secrets before we cut it.
    return jsonschema_rs.Draft202012Validator(json.loads(schema), mask=_VALUE, retriever=_never_fetch)


_VALUE = "\0"


def _never_fetch(address: str) -> Any:
    raise ValueError(f"{address} is not fetched")


def violation(schema: dict[str, Json], value: Json) -> str | None:
    """How a value breaks a checked schema, as a clause such as `at .size, "x" is not of type "integer"`."""
    if _plainly_keeps(schema, value):
        return None
    try:
        error = next(_validator(msgspec.json.encode(schema)).iter_errors(value), None)
    except ValueError:
        return "it can't be checked, as it is nested too deeply or holds text that is not Unicode"
    if error is None:
        return None
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
    clause = (f"at {path}, " if path else "") + error.message.replace(_VALUE, shown(error.instance), 1)
    return shortened(clause, _LONGEST_VIOLATION)


def _plainly_keeps(schema: Json, value: Json) -> bool:
    """True for the most common schemas, which then need no validator. False says nothing."""
    if type(schema) is not dict or not schema.keys() <= {"type", "items", "title", "description"}:
        return False
    if "type" in schema and type(value) not in TYPES.get(as_text(schema["type"]), ()):
        return False
    items = schema.get("items")
    return items is None or (type(value) is list and all(_plainly_keeps(items, item) for item in value))
