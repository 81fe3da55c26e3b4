"""A Python function's signature, read from its source, which is never run; and whether a call fits it."""

import ast
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from rattish_compiler.annotations import Annotations
from rattish_compiler.diagnostics.codes.declarations import INVALID_FIELD_VALUE
from rattish_compiler.diagnostics.codes.expressions import UNKNOWN_ARGUMENT
from rattish_compiler.diagnostics.codes.references import BINDING_TYPE_MISMATCH, MISSING_INPUT
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import listing, near_names, respellings
from rattish_compiler.expressions.operators import conversion_hint
from rattish_compiler.types import ANY, NULL, Type, misfit, object_of, union
from rattish_grammar.spans import Span

type _Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Parameter(Struct, frozen=True):
    name: str
    type: Type
    required: bool
    positional_only: bool = False

    @property
    def local(self) -> str:
        """The name of the local that feeds it."""
        return self.name.replace("_", "-")


class Signature(Struct, frozen=True):
    name: str
    line: int = 0  # of the definition, from 0
    column: int = 0
    about: str = ""
    known: bool = False  # a decorated, imported or computed function may take and give anything
    parameters: tuple[Parameter, ...] = ()
    others: Type | None = None  # of `**kwargs`
    result: Type = ANY
    positions: tuple[Type, ...] | None = None  # of a result that is a tuple of fixed length


class Argument(Struct, frozen=True):
    type: Type
    name_span: Span
    value_span: Span


def source_files(place: str) -> list[str]:
    """Where in the project the source of `tasks.py` or `package.module` may be."""
    stem = place.replace(".", "/")
    return [place] if place.endswith(".py") else [f"{stem}/__init__.py", f"{stem}.py"]


def read_signature(source: str, name: str) -> Signature | None:
    """None if the module surely has nothing of that name. Raises `SyntaxError`."""
    names = _module_names(source)
    statement = names.get(name.partition(".")[0])
    if statement is None:
        return Signature(name) if names.keys() & {"*", "__getattr__"} else None
    line, column = statement.lineno - 1, statement.col_offset
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) or statement.name != name:
        return Signature(name, line, column)
    column += len("def " if isinstance(statement, ast.FunctionDef) else "async def ")
    about = (ast.get_docstring(statement) or "").partition("\n\n")[0]
    if statement.decorator_list:
        return Signature(name, line, column, about)
    taken, given = Annotations(names, for_parameters=True), Annotations(names, for_parameters=False)
    others = taken.type_of(statement.args.kwarg.annotation) if statement.args.kwarg else None
    result, positions = given.type_of(statement.returns), given.positions(statement.returns)
    return Signature(name, line, column, about, True, tuple(_parameters(statement, taken)), others, result, positions)


def function_names(source: str) -> list[str]:
    """The functions that a module defines. Raises `SyntaxError`."""
    names = _module_names(source)
    return [name for name, found in names.items() if isinstance(found, ast.FunctionDef | ast.AsyncFunctionDef)]


@lru_cache(maxsize=32)
def _module_names(source: str) -> dict[str, ast.stmt]:
    """The last statement at the top level that may bind each name."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.removeprefix("\ufeff"))
        return {name: statement for statement in module.body for name in _bound_names(statement)}
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def _bound_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            yield name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound_names(child)


def _parameters(definition: _Definition, annotations: Annotations) -> Iterator[Parameter]:
    declared = definition.args
    positional = declared.posonlyargs + declared.args
    defaults = [None] * (len(positional) - len(declared.defaults)) + declared.defaults + declared.kw_defaults
    for parameter, default in zip(positional + declared.kwonlyargs, defaults, strict=True):
        type_ = annotations.type_of(parameter.annotation)
        if isinstance(default, ast.Constant) and default.value is None:
            type_ = union(type_, NULL)
        yield Parameter(parameter.arg, type_, default is None, parameter in declared.posonlyargs)


def check_call(
    signature: Signature,
    arguments: Mapping[str, Argument],
    span: Span,
    returns: Sequence[str] | None = None,
    returns_span: Span | None = None,
) -> tuple[Type, list[Diagnostic]]:
    """The type of the node's output, and what is wrong with the call. `span` is where the function is named."""
    diagnostics = list(_argument_problems(signature, arguments, span)) if signature.known else []
    if returns is None:
        return signature.result, diagnostics
    positions = signature.positions
    items = signature.result.option("list")
    problem = None
    if positions is not None and len(positions) != len(returns):
        problem = f"`{signature.name}` returns {len(positions)} values, but `returns` names {len(returns)}."
    elif items is None and signature.result != ANY:
        problem = f"`returns` names the parts of a tuple, but `{signature.name}` returns {signature.result}."
    if problem:
        diagnostics.append(INVALID_FIELD_VALUE.at(returns_span or span, problem))
    if positions is None or problem:
        item = items.item if items and items.item and not items.item.options else ANY
        positions = (ANY if problem else item,) * len(returns)
    return object_of(dict(zip(returns, positions, strict=True))), diagnostics


def _argument_problems(signature: Signature, arguments: Mapping[str, Argument], span: Span) -> Iterator[Diagnostic]:
    function = f"`{signature.name}`"
    named = {parameter.local: parameter for parameter in signature.parameters if not parameter.positional_only}
    unfilled = dict.fromkeys(each.local for each in signature.parameters if each.local not in arguments)
    required = {parameter.local for parameter in signature.parameters if parameter.required}
    has_capitals = any(local != local.lower() for local in named)
    meant: set[str] = set()
    for name, argument in arguments.items():
        wanted = named[name].type if name in named else signature.others
        if wanted is not None:
            if reason := misfit(argument.type, wanted):
                message = f"This doesn't fit the parameter `{name.replace('-', '_')}` of {function}: {reason}."
                yield BINDING_TYPE_MISMATCH.at(
                    argument.value_span, message, hint=conversion_hint(argument.type, wanted)
                )
        elif name not in required:
            guesses = near_names(name, unfilled)
            meant.update(guesses[:1])
            hint = f"It takes {listing(named) or 'no arguments by name'}."
            if has_capitals:
                hint += " Locals are in lower case, so a parameter's name must be too."
            fixes = respellings(argument.name_span, name, [local for local in guesses if local == local.lower()])
            message = f"{function} has no parameter `{name.replace('-', '_')}`."
            yield UNKNOWN_ARGUMENT.at(argument.name_span, message, hint=hint, fixes=fixes)
    for parameter in signature.parameters:
        if parameter.required and parameter.positional_only:
            message = f"{function} takes `{parameter.name}` only by position, but locals are passed by name."
            yield MISSING_INPUT.at(span, message, hint="Remove the `/` from its parameters.")
        elif parameter.required and parameter.local in unfilled and parameter.local not in meant:
            message = f"{function} needs the argument `{parameter.name}`."
            yield MISSING_INPUT.at(span, message, hint=f"Bind `{parameter.local}` under `with`.")
