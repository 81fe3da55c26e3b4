"""Checked expressions and templates, as the graph stores them. Every computed value in a graph is a term."""

from collections.abc import Iterator
from typing import Any, Literal, Protocol

from msgspec import Struct

from rattish_compiler.shell.plan import ShellPlan
from rattish_compiler.values import Json

type Root = Literal["input", "node", "trigger", "secret", "state", "local"]
type Part = Literal["output", "status", "error", "result", "item"]
type Place = Literal["text", "path", "url", "header", "shell"]
type RunFact = Literal["run-id", "activation-id", "run-started", "succeeded", "failed"]


class _Term(Struct, frozen=True, omit_defaults=True, tag=str.lower, tag_field="term"):
    pass


class Constant(_Term, frozen=True):
    value: Any


class Reference(_Term, frozen=True):
    """`name` is the input, node, secret, state or local; under `trigger` it is `events`.

    A loop's `output` is lowered to the part `item`.
    """

    text: str
    root: Root
    name: str
    part: Part | None = None
    selectors: tuple[str | int, ...] = ()
    columns: tuple[int, ...] = ()  # which selectors name a table's column, whatever its case and outer spaces


class Apply(_Term, frozen=True):
    """An operator or a function, by name. A binding's `default:` is the function `default`."""

    text: str
    name: str
    arguments: tuple[Term, ...] = ()


class ListOf(_Term, frozen=True):
    items: tuple[Term, ...]


class MapOf(_Term, frozen=True):
    entries: dict[str, Term]


class Template(_Term, frozen=True):
    """Text with values between its pieces, each made safe for `place`."""

    parts: tuple[str | Term, ...]
    place: Place = "text"


class ShellTemplate(_Term, frozen=True):
    """Evaluates to a `Script`."""

    plan: ShellPlan
    values: tuple[Term, ...] = ()


type Term = Constant | Reference | Apply | ListOf | MapOf | Template | ShellTemplate


class Environment(Protocol):
    """What a term is evaluated against."""

    def read(self, reference: Reference) -> Json:
        """The value before the reference's selectors, or `ABSENT`. May raise `EvaluationError`."""

    def fact(self, name: RunFact) -> Json: ...


def references(term: Term) -> Iterator[Reference]:
    """Every reference inside a term."""
    match term:
        case Reference():
            yield term
        case Apply(arguments=inner) | ListOf(items=inner) | ShellTemplate(values=inner):
            for child in inner:
                yield from references(child)
        case MapOf(entries):
            for child in entries.values():
                yield from references(child)
        case Template(parts):
            for part in parts:
                if not isinstance(part, str):
                    yield from references(part)
