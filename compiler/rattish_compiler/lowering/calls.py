"""Nodes that call something declared in another file: a child workflow, or a Python function."""

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from rattish_compiler import types
from rattish_compiler.diagnostics.codes import declarations as codes
from rattish_compiler.diagnostics.codes import references as reference_codes
from rattish_compiler.diagnostics.model import Code
from rattish_compiler.diagnostics.wording import near_names, respellings
from rattish_compiler.lowering.bindings import Bound, mismatch
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.reuse import View
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.values import constant
from rattish_compiler.symbols import FileLink
from rattish_compiler.terms import Term
from rattish_grammar.problems import replacement
from rattish_grammar.tree import List, Scalar

if TYPE_CHECKING:
    from rattish_compiler.signatures import Signature


class Interface(Struct, frozen=True):
    """What a caller knows of a child workflow."""

    key: str  # its place in the graph
    is_valid: bool
    version: int | None
    inputs: dict[str, types.Type]
    required: tuple[str, ...]
    output: types.Type


class Unusable(Struct, frozen=True):
    code: Code
    message: str


def _child(draft: Draft, view: View) -> Interface | Unusable | None:
    path = draft.plain_text("workflow-path")
    return view.ask(view.world.child, path.text) if path and not draft.block.value("workflow-id") else None


def child_output(draft: Draft, view: View) -> types.Type:
    child = _child(draft, view)
    return child.output if isinstance(child, Interface) and child.is_valid else types.ANY


def check_child(draft: Draft, config: dict[str, Term], locals_: dict[str, Bound], site: Site) -> str | None:
    """Check a `workflow` node against its child, and give the child's key."""
    notes, block = site.notes, draft.block
    if not any(block.may_set(name) for name in ("workflow-path", "workflow-id")):
        notes.report(codes.INVALID_FIELD_VALUE.at(draft.step.span, "A `workflow` node needs `workflow-path`."))
    child, path = _child(draft, site.view), draft.plain_text("workflow-path")
    if child is None or path is None:
        return None
    notes.links.append(FileLink(path.span, site.view.ask(site.view.world.locate, path.text)))
    if isinstance(child, Unusable):
        notes.report(child.code.at(path.span, child.message))
        return None
    if not child.is_valid:
        return None
    if child.version is None:
        message = f"`{path.text}` has no `interface-version`, so it can't be called."
        hint = "Add `interface-version: 1` to its `Workflow:` block."
        notes.report(codes.WORKFLOW_INTERFACE_VERSION_REQUIRED.at(path.span, message, hint=hint))
    elif constant(config.get("version"), child.version) != child.version:
        span = block.fields["version"].value.span
        fix = replacement(f"If the call still fits, write `{child.version}`", span, str(child.version))
        message = f"`{path.text}` is at interface version {child.version}."
        notes.report(codes.CHILD_INTERFACE_VERSION_MISMATCH.at(span, message, fixes=[fix]))
    _check_inputs(draft, child, locals_, site)
    return child.key


def _check_inputs(draft: Draft, child: Interface, locals_: dict[str, Bound], site: Site) -> None:
    unbound = dict.fromkeys(name for name in child.inputs if name not in locals_)
    misspelt: dict[str, str] = {}
    for name, bound in locals_.items():
        if name in child.inputs:
            if problem := mismatch(bound, child.inputs[name], f"the child's input `{name}`"):
                site.notes.report(problem)
        elif near := near_names(name, unbound):
            misspelt[near[0]] = name
    for name in unbound:
        is_required = name in child.required
        if name in misspelt:
            span = locals_[misspelt[name]].name_span
            code = reference_codes.MISSING_INPUT if is_required else reference_codes.LOCAL_NOT_PASSED
            message = f"The child has no input `{misspelt[name]}`, and its input `{name}` gets no value."
            site.notes.report(code.at(span, message, fixes=respellings(span, misspelt[name], [name])))
        elif is_required and not draft.locals.is_broken:
            message = f"The child's input `{name}` is required, and gets no value."
            hint = f"Bind `{name}` under `with`."
            site.notes.report(reference_codes.MISSING_INPUT.at(draft.step.span, message, hint=hint))


_FUNCTION = re.compile(r"(?:(?P<file>.+\.py)|(?P<module>(?!\d)\w+(?:\.(?!\d)\w+)*)):(?P<name>(?!\d)\w+)")


class _Definition(Struct, frozen=True):
    path: Path
    source: str | SyntaxError
    name: str


def _definition(draft: Draft, view: View) -> _Definition | None:
    """The source that should hold the function. It may be absent: a module may be installed, a file made later."""
    from rattish_compiler.signatures import source_files

    written = draft.plain_text("function")
    match = _FUNCTION.fullmatch(written.text) if written else None
    if match is None:
        return None
    for candidate in source_files(match["file"] or match["module"]):
        if (source := view.ask(view.world.python_source, candidate)) is not None:
            return _Definition(view.ask(view.world.locate, candidate), source, match["name"])
    return None


@lru_cache(maxsize=256)
def _signature(source: str | SyntaxError, name: str) -> Signature | SyntaxError | None:
    from rattish_compiler.signatures import read_signature

    try:
        return source if isinstance(source, SyntaxError) else read_signature(source, name)
    except SyntaxError as error:
        return error


def _returns(draft: Draft) -> list[str] | None:
    written = draft.block.value("returns")
    return [item.text for item in written.items if isinstance(item, Scalar)] if isinstance(written, List) else None


def function_output(draft: Draft, view: View) -> types.Type:
    from rattish_compiler.signatures import check_call

    definition, returns = _definition(draft, view), _returns(draft)
    signature = _signature(definition.source, definition.name) if definition else None
    if signature is None or isinstance(signature, SyntaxError):
        return types.ANY if returns is None else types.object_of(dict.fromkeys(returns, types.ANY))
    if returns is None and draft.block.may_have("returns"):
        return types.ANY
    return check_call(signature, {}, draft.step.span, returns, draft.step.span)[0]


def check_function(draft: Draft, locals_: dict[str, Bound], site: Site) -> None:
    from rattish_compiler.signatures import Argument, check_call, function_names

    notes, written = site.notes, draft.plain_text("function")
    if written and not _FUNCTION.fullmatch(written.text):
        message = "`function` must be a file or module, a colon and a name, as in `tasks.py:add` or `pkg.tasks:add`."
        notes.report(codes.INVALID_FIELD_VALUE.at(written.span, message))
    definition = _definition(draft, site.view)
    if written is None or definition is None:
        return
    signature = _signature(definition.source, definition.name)
    if isinstance(signature, SyntaxError):
        notes.links.append(FileLink(written.span, definition.path, signature.lineno or 0))
        line = f"line {signature.lineno} of " if signature.lineno else ""
        message = f"The call can't be checked: {line}`{definition.path.name}`: {signature.msg}."
        notes.report(reference_codes.PYTHON_SOURCE_UNREADABLE.at(written.span, message))
    elif signature is None:
        notes.links.append(FileLink(written.span, definition.path))
        span = written.source_span(len(written.text) - len(definition.name), len(written.text))
        message = f"`{definition.path.name}` defines no function `{definition.name}`."
        fixes = respellings(span, definition.name, function_names(str(definition.source)))
        notes.report(reference_codes.UNRESOLVED_REFERENCE.at(span, message, fixes=fixes))
    else:
        notes.links.append(FileLink(written.span, definition.path, signature.line + 1))
        arguments = {name: Argument(bound.type, bound.name_span, bound.value_span) for name, bound in locals_.items()}
        returns_span = (draft.block.value("returns") or written).span
        if not draft.locals.is_broken:
            notes.report_all(check_call(signature, arguments, written.span, _returns(draft), returns_span)[1])
