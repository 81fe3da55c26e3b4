"""The vocabulary that functions and operators are declared in.

A parameter's type serves twice: the checker holds arguments to it, and so does the evaluator, for what was `any`.
An implementation therefore sees only values of the right kinds. It never changes one, as values are shared.
"""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from rattish_compiler.terms import Constant, Environment, Term
from rattish_compiler.types import Type
from rattish_compiler.values import Json
from rattish_grammar.problems import Edit, Fix
from rattish_grammar.spans import Span


class Operand(Struct, frozen=True):
    """An argument, as a typing rule sees it."""

    term: Term
    type: Type
    span: Span

    @property
    def constant(self) -> Json:
        """Its value if it is written out, else None."""
        return self.term.value if isinstance(self.term, Constant) else None


class Mismatch(Exception):
    """A typing rule refuses its operands. The message is a whole sentence."""

    def __init__(
        self, message: str, culprit: Operand | None = None, hint: str | None = None, fixes: tuple[Fix, ...] = ()
    ) -> None:
        self.message = message
        self.culprit = culprit
        self.hint = hint
        self.fixes = fixes


def wrapping(span: Span, function: str) -> Fix:
    """A fix that hands what stands at `span` to a function."""
    edits = Edit(Span(span.start, span.start), f"{function}("), Edit(Span(span.end, span.end), ")")
    return Fix(f"Put it in `{function}(…)`", edits)


type Evaluator = Callable[[Environment], Json]
type Rule = Callable[..., Type]
type Implementation = Callable[..., Any]


class Function(Struct, frozen=True):
    name: str
    group: str
    about: str
    parameters: dict[str, Type]
    result: Type | Rule
    gives: str  # the result's type, in words
    example: str
    run: Implementation
    optional: int = 0  # how many of the last parameters may be left out
    repeats: bool = False  # the parameters come any number of times
    lazy: bool = False  # `run` is given the evaluators of its arguments, and gives an evaluator

    @property
    def signature(self) -> str:
        names = list(self.parameters)
        names[len(names) - self.optional :] = [f"{name}?" for name in names[len(names) - self.optional :]]
        return f"{self.name}({', '.join(names)}{'…' if self.repeats else ''}) → {self.gives}"

    def takes(self, count: int) -> bool:
        most = len(self.parameters)
        return count % most == 0 if self.repeats else most - self.optional <= count <= most

    def parameters_for(self, count: int) -> Sequence[tuple[str, Type]]:
        """The parameter that each of so many arguments meets."""
        listed = list(self.parameters.items())
        return (listed * count)[:count]


def declarer(table: dict[str, Function], group: str) -> Callable[..., Callable[[Implementation], Implementation]]:
    """A decorator that enters an implementation in `table`. Its docstring is the function's sentence."""

    def declare(
        name: str, parameters: dict[str, Type], result: Type | Rule, example: str = "", gives: str = "", **shape: Any
    ) -> Callable[[Implementation], Implementation]:
        def enter(run: Implementation) -> Implementation:
            about = run.__doc__ or ""
            table[name] = Function(name, group, about, parameters, result, gives or str(result), example, run, **shape)
            return run

        return enter

    return declare
