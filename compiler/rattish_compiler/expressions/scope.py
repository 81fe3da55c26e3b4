"""What the checker asks of the place where an expression stands, and what it answers."""

from typing import Protocol

from msgspec import Struct

from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.terms import Part, Root, Term
from rattish_compiler.types import Member, Type
from rattish_grammar import expression_tree as tree
from rattish_grammar.spans import Span


class Resolved(Struct, frozen=True):
    """What the start of a reference means. The checker walks the selectors that are left."""

    root: Root
    name: str
    type: Type
    used: int = 0  # how many selectors this took: 2 for `node.a.output`, 1 for `input.a`, 0 for a local
    part: Part | None = None
    absent: bool = False  # it may have no value here


class Resolver(Protocol):
    def resolve(self, reference: tree.Reference) -> Resolved | None:
        """None if the reference is wrong here, which the resolver reports itself."""

    def outcome(self, outcome: tree.Outcome) -> None:
        """Report `succeeded` or `failed` if it means nothing here."""


class Absence(Struct, frozen=True):
    """A reference that may leave a whole expression without a value."""

    reference: tree.Reference
    resolved: Resolved


class Typed(Struct, frozen=True):
    """The type of a call, or of a reference up to one of its selectors."""

    span: Span
    type: Type
    name: Span  # the last name alone
    member: Member | None = None
    function: str | None = None


class Column(Struct, frozen=True):
    """A mention of a column of a loop's table. It is needed unless a default or `exists` covers it."""

    loop: str
    name: str
    needed: bool
    span: Span


class Addition(Struct, frozen=True):
    """Something that Rattish 1 doesn't have, such as "the function `len`"."""

    span: Span
    what: str


class Checked(Struct, frozen=True):
    """After an error the type is `any`, so that one mistake earns one message."""

    term: Term
    type: Type
    absent: tuple[Absence, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    typed: tuple[Typed, ...] = ()
    columns: tuple[Column, ...] = ()
    additions: tuple[Addition, ...] = ()
