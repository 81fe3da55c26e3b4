"""A checked test: all that the runner knows of it.

A node is named by its path: its id, after those of the `workflow` nodes that lead to it, as in `publish/upload`.
"""

from pathlib import Path

from msgspec import Struct

from rattish_compiler.graph import Graph
from rattish_compiler.terms import Term
from rattish_compiler.types import Type
from rattish_compiler.values import ABSENT, Json
from rattish_grammar.spans import Span


def callers_of(path: str) -> list[str]:
    """The paths of the `workflow` nodes that a node is inside, outermost first."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


class Written[T](Struct, frozen=True):
    """A value, and where the test gives it."""

    value: T
    span: Span


class Answer(Struct):
    output: Json = ABSENT  # may lack members
    fail: dict[str, Json] | None = None  # as `FailureFields`
    takes: float = 0.0
    when: Term | None = None
    given: dict[str, Json] = {}


class Mock(Struct, frozen=True):
    type: Type  # of the node's output
    answers: list[Answer]
    span: Span


class Items(Struct, frozen=True):
    type: Type  # of one item, before any batching
    rows: list[dict[str, Json]]  # may lack members


class Case(Struct):
    name: str
    span: Span
    graph: Graph
    workflow: Path
    timeout: float
    inputs: dict[str, Json] = {}
    events: list[Json] = []
    secrets: dict[str, str] = {}
    items: dict[str, Items] = {}
    mocks: dict[str, Mock] = {}
    real: set[str] = set()
    existing: list[str] = []
    outcome: Written[str] | None = None
    error: Written[str] | None = None
    outputs: dict[str, Written[Json]] = {}
    runs: dict[str, Written[int]] = {}
    expectations: list[Written[Term]] = []
