"""Turning a term into a function of its environment.

All choices that depend only on the term are made once, here, so keep what these functions give.

Absence passes through arithmetic and calls, makes a comparison or a condition false, and ends at `default`.
"""

from collections.abc import Callable
from types import NoneType

from rattish_compiler.expressions.declare import Evaluator, Function
from rattish_compiler.expressions.functions import FUNCTIONS, PLUCK_COLUMN
from rattish_compiler.expressions.operators import OPERATORS
from rattish_compiler.expressions.places import Misplaced, joiner
from rattish_compiler.expressions.semantics import select, select_column
from rattish_compiler.expressions.text import Refusal, shown
from rattish_compiler.terms import (
    Apply,
    Constant,
    Environment,
    ListOf,
    MapOf,
    Reference,
    RunFact,
    ShellTemplate,
    Template,
    Term,
    references,
)
from rattish_compiler.types import Type
from rattish_compiler.values import ABSENT, EvaluationError, Json

_CALLABLE = FUNCTIONS | OPERATORS | {"pluck-column": PLUCK_COLUMN}
_SELECTORS = {"select": select, "select-column": select_column}
_CLASSES: dict[str, tuple[type, ...]] = {
    "any": (NoneType, bool, int, float, str, list, dict),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "list": (list,),
    "object": (dict,),
}


def evaluator(term: Term) -> Evaluator:
    """Gives the term's value, or `ABSENT`; raises `EvaluationError`."""
    match term:
        case Constant(value):
            return lambda _: value
        case Reference():
            return _reader(term)
        case Apply():
            return _application(term)
        case ListOf():
            items = [required(item) for item in term.items]
            return lambda environment: [item(environment) for item in items]
        case MapOf():
            entries = [(key, required(entry)) for key, entry in term.entries.items()]
            return lambda environment: {key: entry(environment) for key, entry in entries}
        case Template():
            return _renderer(term)
        case ShellTemplate(plan):
            values = [required(value) for value in term.values]
            return lambda environment: plan.fill([value(environment) for value in values])


def required(term: Term) -> Evaluator:
    """Like `evaluator`, but absence is an error that says what is missing."""
    evaluate = evaluator(term)
    if not isinstance(term, Reference | Apply):
        return evaluate

    def evaluate_present(environment: Environment) -> Json:
        value = evaluate(environment)
        if value is ABSENT:
            raise EvaluationError(_why_absent(term, environment))
        return value

    return evaluate_present


def condition(term: Term) -> Callable[[Environment], bool]:
    """Like `evaluator`, for a value that must be Boolean. An absent one is false."""
    evaluate = evaluator(term)

    def holds(environment: Environment) -> bool:
        value = evaluate(environment)
        if value is True:
            return True
        if value is False or value is ABSENT:
            return False
        raise EvaluationError(f"{_named(term)} must be true or false, but is {_shower(term)(value)}.")

    return holds


def _reader(reference: Reference) -> Evaluator:
    steps = _steps(reference)
    if not steps:
        return lambda environment: environment.read(reference)
    if len(steps) == 1:
        [(find, key)] = steps
        return lambda environment: find(environment.read(reference), key)

    def read(environment: Environment) -> Json:
        value = environment.read(reference)
        for find, key in steps:
            value = find(value, key)
        return value

    return read


def _steps(reference: Reference) -> list[tuple[Callable[[Json, str | int], Json], str | int]]:
    columns = reference.columns
    return [(select_column if index in columns else select, key) for index, key in enumerate(reference.selectors)]


def _application(term: Apply) -> Evaluator:
    name = term.name
    if name in ("succeeded", "failed"):
        fact: RunFact = "failed" if name == "failed" else "succeeded"
        return lambda environment: environment.fact(fact)
    if name in ("and", "or", "not"):
        first, *others = map(condition, term.arguments)
        if name == "not":
            return lambda environment: not first(environment)
        [second] = others
        if name == "and":
            return lambda environment: first(environment) and second(environment)
        return lambda environment: first(environment) or second(environment)
    if name == "if":
        test, *branches = term.arguments
        chosen: Evaluator = FUNCTIONS[name].run(condition(test), *map(evaluator, branches))
        return chosen
    arguments = [evaluator(argument) for argument in term.arguments]
    if find := _SELECTORS.get(name):
        target, key = arguments
        return lambda environment: find(target(environment), key(environment))
    if name in ("exists", "is null", "is not null"):
        [operand] = arguments
        sought, wanted = (ABSENT, False) if name == "exists" else (None, name == "is null")
        return lambda environment: (operand(environment) is sought) is wanted
    function = _CALLABLE[name]
    return function.run(*arguments) if function.lazy else _call(term, function, arguments)


def _classes(type_: Type) -> frozenset[type]:
    return frozenset(each for option in type_.alternatives for each in _CLASSES[option.kind])


def _call(term: Apply, function: Function, arguments: list[Evaluator]) -> Evaluator:
    run = function.run
    if_absent = False if function.group == "comparison" else ABSENT
    wanted = [type_ for _, type_ in function.parameters_for(len(arguments))]
    checks = [
        (argument, _classes(type_), _classes(type_.item) if type_.item and type_.item.kind != "any" else None)
        for argument, type_ in zip(arguments, wanted, strict=True)
    ]

    def call(environment: Environment) -> Json:
        values = []
        usual = True
        for argument, classes, item_classes in checks:
            value = argument(environment)
            if type(value) not in classes or (item_classes and not item_classes.issuperset(map(type, value))):
                if value is ABSENT:
                    return if_absent
                usual = False
            values.append(value)
        try:
            return run(*values) if usual else run(*map(_suited, values, wanted, strict=True))
        except Refusal as refusal:
            raise EvaluationError(f"In {_named(term)}, {refusal.explained(_shower(term))}.") from None
        except OverflowError:
            raise EvaluationError(f"In {_named(term)}, the result is too big for a number.") from None
        except RecursionError:
            raise EvaluationError(f"In {_named(term)}, a value is nested too deeply.") from None

    return call


def _suited(value: Json, wanted: Type) -> Json:
    if wanted.kind == "integer" and type(value) is float and value.is_integer():
        return int(value)
    if type(value) not in _classes(wanted):
        raise Refusal(f"{{}} is of the wrong kind: {wanted} is needed", value)
    if wanted.item:
        for item in value:
            if type(item) not in _classes(wanted.item):
                advice = "; `compact(…)` drops nulls" if item is None else ""
                raise Refusal(f"the item {{}} is of the wrong kind: {wanted} is needed{advice}", item)
    return value


def _renderer(template: Template) -> Evaluator:
    terms = [part for part in template.parts if not isinstance(part, str)]
    readers = [required(term) for term in terms]
    join = joiner([part if isinstance(part, str) else None for part in template.parts], template.place)

    def render(environment: Environment) -> Json:
        values = [read(environment) for read in readers]
        try:
            return join(values)
        except Misplaced as misplaced:
            term, value = terms[misplaced.index], values[misplaced.index]
            raise EvaluationError(f"{_named(term)} is {_shower(term)(value)}, which {misplaced.reason}.") from None
        except RecursionError, UnicodeError:
            names = " or ".join(map(_named, terms))
            raise EvaluationError(f"{names} is nested too deeply to be written, or is not Unicode text.") from None

    return render


def _named(term: Term) -> str:
    return f"`{term.text}`" if isinstance(term, Reference | Apply) else "The value"


def _shower(term: Term) -> Callable[[Json], str]:
    """What an expression makes of a secret can't be masked, so it isn't shown at all."""
    if any(reference.root == "secret" for reference in references(term)):
        return lambda _: "a hidden value"
    return shown


def _why_absent(term: Reference | Apply, environment: Environment) -> str:
    if isinstance(term, Reference):
        value, steps = environment.read(term), _steps(term)
    elif term.name in _SELECTORS:
        target, key = (evaluator(argument)(environment) for argument in term.arguments)
        value, steps = target, [(_SELECTORS[term.name], key)]
    else:
        value, steps = ABSENT, []
    if value is not ABSENT:
        for find, key in steps:
            if find(value, key) is ABSENT:
                return f"{_named(term)} has no value: {_lack(value, key, _shower(term))}"
            value = find(value, key)
    if isinstance(term, Apply):
        for argument in _passed_on(term, environment):
            if isinstance(argument, Reference | Apply) and evaluator(argument)(environment) is ABSENT:
                return _why_absent(argument, environment)
    return f"{_named(term)} has no value, and no default."


def _passed_on(term: Apply, environment: Environment) -> tuple[Term, ...]:
    """The arguments whose absence is the call's."""
    if term.name == "if":
        return (term.arguments[1 if condition(term.arguments[0])(environment) else 2],)
    return term.arguments[1:] if term.name == "default" else term.arguments


def _lack(value: Json, key: str | int, show: Callable[[Json], str]) -> str:
    from rattish_compiler.diagnostics.wording import near_names

    if type(key) is int:
        return f"there is no item {key} in {show(value)}."
    guesses = near_names(str(key), value) if type(value) is dict else []
    return f"there is no member `{key}` in {show(value)}." + (f" Did you mean {show(guesses[0])}?" if guesses else "")
