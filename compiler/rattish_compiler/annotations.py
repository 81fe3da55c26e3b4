"""The types that the annotations in a user's Python source stand for. Whatever isn't plain from it is `any`."""

import ast
from collections.abc import Mapping

from rattish_compiler.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    Member,
    Type,
    from_schema,
    list_of,
    object_of,
    union,
)

_STANDARD_MODULES = {"typing", "typing_extensions", "collections", "collections.abc", "dataclasses", "builtins"}
_SCALARS = {"int": INTEGER, "float": NUMBER, "str": STRING, "bool": BOOLEAN}
_LISTS = {"list", "List", "Sequence", "MutableSequence"}
_TUPLES = {"tuple", "Tuple"}
_OBJECTS = {"dict", "Dict", "Mapping", "MutableMapping"}
_WRAPPERS = {"Annotated", "Required", "NotRequired", "ReadOnly", "Final"}


class Annotations:
    """Reads annotations against the top-level statements of their module."""

    def __init__(self, names: Mapping[str, ast.stmt], *, for_parameters: bool) -> None:
        self._names = names
        # As in Python, a parameter takes an object that has more members than it asks for.
        self._rest = ANY if for_parameters else None
        self._declared: dict[str, Type] = {}

    def type_of(self, annotation: ast.expr | None) -> Type:
        match annotation := _unquoted(annotation):
            case ast.Constant(None):
                return NULL
            case ast.BinOp(left, ast.BitOr(), right):
                return union(self.type_of(left), self.type_of(right))
            case ast.Name(name) if isinstance(self._names.get(name), ast.ClassDef) or self._alias(name):
                if name not in self._declared:
                    self._declared[name] = ANY  # what it is where it mentions itself
                    found = self._names[name]
                    self._declared[name] = (
                        self._class(found) if isinstance(found, ast.ClassDef) else self.type_of(self._alias(name))
                    )
                return self._declared[name]
        name, arguments = self._parts(annotation)
        if name == "Literal":
            values = [argument.value for argument in arguments if isinstance(argument, ast.Constant)]
            plain = len(values) == len(arguments) and all(isinstance(value, str | int | None) for value in values)
            return from_schema({"enum": values}) if plain else ANY
        types = [self.type_of(argument) for argument in arguments if not _is_ellipsis(argument)] or [ANY]
        if name in _WRAPPERS:
            return types[0]
        if name in ("Optional", "Union"):
            return union(*types, NULL) if name == "Optional" else union(*types)
        if name in _LISTS or name in _TUPLES:
            item = union(*types)
            # Which of a mixed tuple's kinds an index picks isn't tracked.
            return list_of(ANY if name in _TUPLES and len(set(map(str, types))) > 1 else item)
        if name in _OBJECTS:
            return object_of({}, rest=types[-1])
        return _SCALARS.get(name, ANY)

    def positions(self, annotation: ast.expr | None) -> tuple[Type, ...] | None:
        """The types in a tuple of fixed length."""
        annotation = _unquoted(annotation)
        if isinstance(annotation, ast.Name):
            annotation = self._alias(annotation.id) or annotation
        name, arguments = self._parts(annotation)
        open_ended = any(_is_ellipsis(argument) or isinstance(argument, ast.Starred) for argument in arguments)
        return tuple(map(self.type_of, arguments)) if name in _TUPLES and arguments and not open_ended else None

    def _alias(self, name: str) -> ast.expr | None:
        match self._names.get(name):
            case (
                ast.TypeAlias(value=value) | ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value)
            ):
                return value
        return None

    def _parts(self, annotation: ast.expr | None) -> tuple[str, list[ast.expr]]:
        """The standard library's name for an annotation (empty if it isn't from there), and its arguments."""
        match annotation:
            case ast.Subscript(generic, inside):
                return self._parts(generic)[0], inside.elts if isinstance(inside, ast.Tuple) else [inside]
            case ast.Attribute(module, name) if self._is_standard(module):
                return name, []
            case ast.Name(name) if name not in self._names:
                return name, []
            case ast.Name(name):
                match self._names[name]:
                    case ast.ImportFrom(module_name, imported, 0) if module_name in _STANDARD_MODULES:
                        return next(each.name for each in imported if (each.asname or each.name) == name), []
        return "", []

    def _is_standard(self, module: ast.expr) -> bool:
        written = ast.unparse(module)
        found = self._names.get(written)
        aliases = {each.asname: each.name for each in found.names} if isinstance(found, ast.Import) else {}
        return aliases.get(written, written) in _STANDARD_MODULES

    def _class(self, declared: ast.ClassDef) -> Type:
        decorators = [each.func if isinstance(each, ast.Call) else each for each in declared.decorator_list]
        is_dataclass = [self._parts(each)[0] for each in decorators] == ["dataclass"]
        if not is_dataclass and (decorators or not declared.bases):
            return ANY
        members: dict[str, Member] = {}
        for base in declared.bases:
            if self._parts(base)[0] not in ("TypedDict", "Generic"):
                inherited = self.type_of(base)
                if not inherited.members:
                    return ANY
                members |= inherited.members
        options = {keyword.arg: ast.unparse(keyword.value) for keyword in declared.keywords}
        for statement in declared.body:
            match statement:
                case ast.AnnAssign(ast.Name(name), annotation, default):
                    marker = self._parts(_unquoted(annotation))[0]
                    if marker in ("ClassVar", "InitVar", "KW_ONLY"):
                        continue
                    required = marker == "Required" or (marker != "NotRequired" and options.get("total") != "False")
                    members[name] = Member(self.type_of(annotation), required and not (default and self._rest))
        return object_of(members, rest=ANY if "extra_items" in options else self._rest)


def _is_ellipsis(annotation: ast.expr) -> bool:
    return isinstance(annotation, ast.Constant) and annotation.value is ...


def _unquoted(annotation: ast.expr | None) -> ast.expr | None:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        try:
            return ast.parse(annotation.value.strip(), mode="eval").body
        except SyntaxError, ValueError:
            return None
    return annotation
