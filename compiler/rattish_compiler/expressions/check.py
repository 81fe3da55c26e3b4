"""Checking an expression, and lowering it to a term.

Invariant: if this finds nothing to say, and no type is `any` or an empty cell, evaluation meets no value of the wrong
kind. `test_soundness.py` holds us to that on random expressions.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from rattish_compiler.diagnostics.codes import expressions as codes
from rattish_compiler.diagnostics.codes.references import BINDING_TYPE_MISMATCH, INVALID_REGEX, PREDICATE_TYPE_MISMATCH
from rattish_compiler.diagnostics.model import Code
from rattish_compiler.diagnostics.wording import respellings
from rattish_compiler.expressions.advice import on_equality
from rattish_compiler.expressions.declare import Function, Mismatch, Operand, wrapping
from rattish_compiler.expressions.functions import FUNCTIONS, item_type
from rattish_compiler.expressions.guards import UNGUARDED, Guards, proved_by
from rattish_compiler.expressions.operators import OPERATORS, conversion_hint
from rattish_compiler.expressions.patterns import pattern_problem
from rattish_compiler.expressions.scope import Addition, Checked, Resolver, Typed
from rattish_compiler.expressions.selecting import UNKNOWN, Findings, Lowered
from rattish_compiler.expressions.spelling import spelt
from rattish_compiler.expressions.text import with_whole_numbers
from rattish_compiler.terms import Apply, Constant, Reference, Term
from rattish_compiler.types import ANY, BOOLEAN, NEVER, NULL, Type, fits, list_of, type_of, union, without_null
from rattish_grammar import expression_tree as tree
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import Span

# Names from other languages, and ours for the same thing.
_ELSEWHERE = {"int": "integer", "float": "number", "str": "string", "length": "len", "count": "len", "size": "len"}
_ELSEWHERE |= {"strip": "trim", "sorted": "sort", "coalesce": "default", "dict": "object", "distinct": "unique"}


def check_expression(
    expression: tree.Expression,
    resolver: Resolver,
    *,
    default: tree.Literal | None = None,
    mismatch: Code = BINDING_TYPE_MISMATCH,
) -> Checked:
    """`default` is a binding's own. `mismatch` is the code for a wrong operand of arithmetic or of a call."""
    checker = _Checker(resolver, mismatch)
    value = checker.lower(expression, UNGUARDED, covered=default is not None)
    if default is not None:
        fallback = checker.lower(default, UNGUARDED)
        term = Apply(spelt(expression), "default", (value.term, fallback.term))
        value = Lowered(term, union(value.type, fallback.type))
    return checker.checked(value)


def check_condition(expression: tree.Expression, resolver: Resolver) -> Checked:
    """An expression that must be Boolean. An absent one is false, so the result lists no absence."""
    checker = _Checker(resolver, PREDICATE_TYPE_MISMATCH)
    return checker.checked(Lowered(checker.test(expression, UNGUARDED), BOOLEAN))


class _Checker(Findings):
    def __init__(self, resolver: Resolver, mismatch: Code) -> None:
        super().__init__(resolver)
        self.mismatch = mismatch

    def lower(self, expression: tree.Expression, guards: Guards, *, covered: bool = False) -> Lowered:
        match expression:
            case tree.Literal(value):
                return Lowered(Constant(with_whole_numbers(value)), type_of(value))
            case tree.Reference():
                return self.reference(expression, guards, covered=covered)
            case tree.Outcome():
                self.resolver.outcome(expression)
                return _boolean(expression, spelt(expression))
            case tree.Unary("not", operand):
                return _boolean(expression, "not", self.test(operand, guards))
            case tree.Unary("exists", operand):
                return self._exists(expression, guards)
            case tree.Unary("-", operand):
                self.additions.append(Addition(expression.span, "arithmetic"))
                return self._apply(expression, OPERATORS["negate"], [operand], guards, covered)
            case tree.Unary(operator, operand):
                if isinstance(operand, tree.Literal) or _is_condition(operand):
                    self.additions.append(Addition(operand.span, f"`{operator}` on anything but a reference"))
                return _boolean(expression, operator, self.lower(operand, guards).term)
            case tree.Binary("and" | "or" as operator, left, right):
                behind = guards | proved_by(left, holds=operator == "and")
                return _boolean(expression, operator, self.test(left, guards), self.test(right, behind))
            case tree.Binary():
                return self._operation(expression, guards, covered)
            case tree.Call():
                return self._call(expression, guards, covered)
            case tree.Select():
                return self._selection(expression, guards, covered)
            case tree.Invalid():
                return UNKNOWN

    def test(self, expression: tree.Expression, guards: Guards) -> Term:
        value = self.lower(expression, guards)
        usable = self._usable(expression, value.type, BOOLEAN, "a condition")
        if usable is None:
            text = spelt(expression)
            hints = {"string": f'`{text} == "…"`', "integer": f"`{text} > 0`", "list": f"`not is-empty({text})`"}
            hint = f"Say what to test, as in {hints[value.type.kind]}." if value.type.kind in hints else None
            if isinstance(expression, tree.Literal) and isinstance(expression.value, str):
                hint = "Write the condition without quotes around it."
            message = f"A condition must be true or false, but `{text}` is {value.type}."
            self.diagnostics.append(PREDICATE_TYPE_MISMATCH.at(expression.span, message, hint=hint))
        return value.term

    def _exists(self, expression: tree.Unary, guards: Guards) -> Lowered:
        operand = self.lower(expression.operand, guards, covered=True)
        if operand.certain:
            text = spelt(expression.operand)
            test = f"not is-empty({text})" if operand.type.kind in ("string", "list", "object") else None
            if test is None or operand.type.option("null"):
                test = f"{text} is not null"
            fix = Fix(f"Test `{test}`", (Edit(expression.span, test),))
            message = f"`{text}` is always there, so this is always true."
            self.diagnostics.append(codes.ALWAYS_EXISTS.at(expression.span, message, fixes=[fix]))
        return _boolean(expression, "exists", operand.term)

    def _operation(self, expression: tree.Binary, guards: Guards, covered: bool) -> Lowered:
        operator, sides = OPERATORS[expression.operator], [expression.left, expression.right]
        if operator.group == "arithmetic":
            self.additions.append(Addition(expression.operator_span, f"the operator `{operator.name}`"))
            return self._apply(expression, operator, sides, guards, covered)
        for side in sides:
            if isinstance(side, tree.Literal) and isinstance(side.value, list | dict):
                self.additions.append(Addition(side.span, "a list or an object as an operand"))
            elif _is_condition(side):
                self.additions.append(Addition(side.span, "a condition as an operand"))
        return Lowered(self._apply(expression, operator, sides, guards, covered=False).term, BOOLEAN)

    def _call(self, call: tree.Call, guards: Guards, covered: bool) -> Lowered:
        name, count = call.function, len(call.arguments)
        function = FUNCTIONS.get(name.key)
        if function is None or not function.takes(count):
            for argument in call.arguments:
                self.lower(argument, guards, covered=True)
            self._refuse_call(call, function)
            return UNKNOWN
        self.additions.append(Addition(name.span, f"the function `{function.name}`"))
        if function.name == "if":
            test, *branches = call.arguments
            condition = self.test(test, guards)
            a, b = (
                self.lower(branch, guards | proved_by(test, holds=holds), covered=covered)
                for branch, holds in zip(branches, (True, False), strict=True)
            )
            value = Lowered(Apply(spelt(call), "if", (condition, a.term, b.term)), union(a.type, b.type))
            value = replace(value, absent=a.absent + b.absent)
        elif function.name == "default":
            a = self.lower(call.arguments[0], guards, covered=True)
            b = self.lower(call.arguments[1], guards, covered=covered)
            value = Lowered(Apply(spelt(call), "default", (a.term, b.term)), union(a.type, b.type), b.absent)
        else:
            value = self._apply(call, function, call.arguments, guards, covered)
        self.typed.append(Typed(call.span, value.type, name.span, function=function.name))
        return value

    def _refuse_call(self, call: tree.Call, function: Function | None) -> None:
        name, count = call.function, len(call.arguments)
        if function is None:
            fixes = respellings(name.span, _ELSEWHERE.get(name.key, name.key), FUNCTIONS)
            hint = None if fixes else "If this is meant as text, put it in quotes."
            message = f"No function is named `{name.text}`."
            self.diagnostics.append(codes.UNKNOWN_FUNCTION.at(name.span, message, hint=hint, fixes=fixes))
            return
        hint = f"For example: `{function.example or f'{function.name}()'}`."
        if list(function.parameters) == ["list"] and count > 1:
            hint = f"It takes one list: `{function.name}(list({', '.join(map(spelt, call.arguments))}))`."
        message = f"`{function.signature}` can't take {count} argument{'' if count == 1 else 's'}."
        self.diagnostics.append(codes.WRONG_ARGUMENT_COUNT.at(call.span, message, hint=hint))

    def _apply(
        self,
        whole: tree.Expression,
        function: Function,
        arguments: Sequence[tree.Expression],
        guards: Guards,
        covered: bool,
    ) -> Lowered:
        values = [self.lower(argument, guards, covered=covered) for argument in arguments]
        term = Apply(spelt(whole), function.name, tuple(value.term for value in values))
        absent = tuple(absence for value in values for absence in value.absent)
        try:
            operands = self._operands(function, arguments, values)
            result = function.result if isinstance(function.result, Type) else function.result(*operands)
        except Mismatch as refusal:
            code = PREDICATE_TYPE_MISMATCH if function.group == "comparison" else self.mismatch
            span = (refusal.culprit or whole).span
            self.diagnostics.append(code.at(span, refusal.message, hint=refusal.hint, fixes=refusal.fixes))
            return Lowered(term, ANY)
        if function.name in ("==", "!="):
            for one, other in (operands, operands[::-1]):
                if isinstance(one.term, Reference) and one.term.part == "status" and other.constant == "skipped":
                    self.additions.append(Addition(other.span, "the status `skipped`"))
            self.diagnostics += on_equality(arguments[0], operands[0], operands[1])
            self.diagnostics += on_equality(arguments[1], operands[1], operands[0])
        elif function.name == "contains" and operands[0].type.table:
            term = replace(term, name="contains-column")
        elif function.name == "pluck":
            item, key = item_type(operands[0]), operands[1]
            term = replace(term, name="pluck-column") if item.table else term
            if key.constant is not None:
                first = tree.Select(arguments[0], (tree.Selector(0, key.span, True),), arguments[0].span)
                result = list_of(self.select(item, tree.Selector(key.constant, key.span, True), first).type)
        return Lowered(term, result, absent)

    def _operands(
        self, function: Function, arguments: Sequence[tree.Expression], values: Sequence[Lowered]
    ) -> list[Operand]:
        operands = []
        user = f"`{'-' if function.name == 'negate' else function.name}`"
        for (name, wanted), argument, value in zip(
            function.parameters_for(len(values)), arguments, values, strict=True
        ):
            usable = self._usable(argument, value.type, wanted, user)
            operand = Operand(value.term, usable or value.type, argument.span)
            if usable is None:
                message = f"{user} needs {wanted}, but `{spelt(argument)}` is {value.type}."
                fixes = _conversions(argument.span, value.type, wanted)
                raise Mismatch(message, operand, None if fixes else conversion_hint(value.type, wanted), fixes)
            if name == "pattern" and operand.constant and (problem := pattern_problem(operand.constant)):
                self.diagnostics.append(INVALID_REGEX.at(argument.span, f"This pattern can't be used: {problem}."))
            operands.append(operand)
        return operands

    def _usable(self, argument: tree.Expression, given: Type, wanted: Type, user: str) -> Type | None:
        """The part of `given` that `user` can work on, or None. A null among other kinds earns only a warning."""
        if wanted == ANY or given == wanted:
            return given
        usable = without_null(given)
        if usable.item and wanted.item and wanted.item != ANY and usable.item != NULL:
            usable = list_of(without_null(usable.item))
        if (usable == NEVER and given != NEVER) or not fits(usable, wanted):
            return None
        if not fits(given, wanted):
            text = spelt(argument)
            if given.option("null"):
                message = f"`{text}` may be null, which {user} can't use."
                warning = codes.MAY_BE_NULL.at(argument.span, message, hint=f"Test `{text} is null` first.")
            else:
                message = f"`{text}` may hold nulls, which {user} can't use."
                warning = codes.MAY_BE_NULL.at(argument.span, message, fixes=[wrapping(argument.span, "compact")])
            self.diagnostics.append(warning)
        return usable

    def _selection(self, selection: tree.Select, guards: Guards, covered: bool) -> Lowered:
        self.additions.append(Addition(selection.selectors[0].span, "selectors on anything but a reference"))
        value = self.lower(selection.target, guards, covered=covered)
        for index, selector in enumerate(selection.selectors):
            owner = replace(selection, selectors=selection.selectors[:index])
            step = self.select(value.type, selector, owner, covered=covered)
            text = spelt(replace(selection, selectors=selection.selectors[: index + 1]))
            term = Apply(text, "select-column" if step.column else "select", (value.term, Constant(selector.key)))
            value = Lowered(term, step.type, value.absent)
        return value


def _is_condition(expression: tree.Expression) -> bool:
    if isinstance(expression, tree.Unary | tree.Binary):
        return expression.operator not in "+-*/%"
    return isinstance(expression, tree.Outcome)


def _boolean(expression: tree.Expression, name: str, *arguments: Term) -> Lowered:
    return Lowered(Apply(spelt(expression), name, arguments), BOOLEAN)


def _conversions(span: Span, given: Type, wanted: Type) -> tuple[Fix, ...]:
    if given.kind == "string" and wanted.kind in ("integer", "number"):
        return (wrapping(span, wanted.kind),)
    if given.kind == "string" and wanted.item and fits(given, wanted.item):
        return (wrapping(span, "lines"),)
    if given.kind in ("integer", "number", "boolean") and wanted.kind == "string":
        return (wrapping(span, "string"),)
    return ()
