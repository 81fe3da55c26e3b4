"""The rules on one node's routes, and on how it starts and finishes."""

from collections.abc import Iterator

from rattish_compiler.diagnostics.codes import flow as codes
from rattish_compiler.diagnostics.codes.declarations import INVALID_START_ASSERTION, INVALID_TERMINAL
from rattish_compiler.diagnostics.model import Related, Severity
from rattish_compiler.expressions.guards import path_of
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.notes import Notes
from rattish_grammar.expression_parser import operands
from rattish_grammar.expression_tree import (
    Binary,
    Call,
    Expression,
    Invalid,
    Literal,
    Outcome,
    Reference,
    Route,
    Select,
    Unary,
)
from rattish_grammar.problems import replacement
from rattish_grammar.spans import Span


def check_routes(draft: Draft, notes: Notes) -> None:
    fields, step = draft.block.fields, draft.step
    if step.start and step.needs:
        message = f"`{draft.id}` has `needs`, so it can't start with the run."
        notes.report(INVALID_START_ASSERTION.at(step.start, message, hint="Remove `start: true`, or `needs`."))
    if finish := draft.settings.get("finish"):
        if draft.routes:
            message = "`finish` marks the end of a branch, but this node has routes."
            notes.report(INVALID_TERMINAL.at(fields["finish"].span, message, hint="Remove `finish`."))
        elif finish == "fail" and step.may_fail:
            message = "`finish: fail` always fails the run, so `allow-fail` can't hold."
            notes.report(INVALID_TERMINAL.at(fields["allow-fail"].span, message))
    if draft.type == "break" and "to" in fields:
        hint = "What should follow the loop belongs under the loop's `then`."
        notes.report(codes.INVALID_BREAK_ROUTE.at(fields["to"].name.span, "A break has no routes.", hint=hint))
    for field, routes in draft.routes.items():
        if len(routes) > 1:
            _check_repeats(routes, notes)
        for route in routes:
            if route.condition:
                _check_failure_tests(draft, field, route.condition, notes)


def _meaning(expression: Expression) -> object:
    """Equal for expressions that differ only in spaces, parentheses and case that doesn't count."""
    match expression:
        case Reference():
            return path_of(expression)
        case Literal(value):
            return repr(value)
        case Outcome(succeeded):
            return succeeded
        case Invalid(span):
            return span
        case Unary(operator) | Binary(operator):
            label: object = operator
        case Call(function):
            label = function.key
        case Select(_, selectors):
            label = tuple(selector.key for selector in selectors)
    return type(expression), label, *map(_meaning, operands(expression))


def _check_repeats(routes: list[Route], notes: Notes) -> None:
    seen: dict[tuple[str, object], Route] = {}
    for route in routes:
        condition = _meaning(route.condition) if route.condition else None
        first = seen.setdefault((route.target.key, condition), route)
        if first is route:
            continue
        related = [Related(first.span, "the other is here")]
        if first.otherwise == route.otherwise:
            notes.report(codes.DUPLICATE_ROUTE.at(route.span, "This route is given twice.", related=related))
        else:
            message = f"One route always leads to `{route.target.key}`, and the other only if no `when` matched."
            notes.report(codes.CONTRADICTORY_ROUTE.at(route.span, message, related=related))


def _check_failure_tests(draft: Draft, field: str, condition: Expression, notes: Notes) -> None:
    step = draft.step
    for test in _failure_tests(condition, negated=False):
        if step.is_loop and field == "to":
            message = "`to` is followed for each item, before the loop can have failed."
            hint = "Move this route to `then`."
            severity: Severity = "warning" if step.may_fail else "error"
            notes.report(codes.UNREACHABLE_FAILURE_ROUTE.at(test.span, message, hint=hint, severity=severity))
            return
        is_unclear = "allow-fail" not in draft.settings and draft.block.may_have("allow-fail")
        # `not succeeded` also holds for a node that was skipped.
        if not (step.may_fail or is_unclear or (test.succeeded and step.may_skip)):
            before = draft.block.fields[field].span.start
            fix = replacement("Add `allow-fail: true`", Span(before, before), "allow-fail: true\n  ")
            message = f"A failure of `{draft.id}` follows no routes unless it has `allow-fail: true`."
            notes.report(
                codes.UNREACHABLE_FAILURE_ROUTE.at(
                    test.span, message, fixes=[fix] * (not draft.block.may_have("allow-fail"))
                )
            )
            return


def _failure_tests(condition: Expression, *, negated: bool) -> Iterator[Outcome]:
    match condition:
        case Outcome(succeeded) if succeeded == negated:
            yield condition
        case Unary("not", operand):
            yield from _failure_tests(operand, negated=not negated)
        case Binary("and" | "or", left, right):
            yield from _failure_tests(left, negated=negated)
            yield from _failure_tests(right, negated=negated)
