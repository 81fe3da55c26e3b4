"""All that lowering finds out about a declaration, besides its part of the graph."""

from collections.abc import Iterable

from msgspec import Struct

from rattish_compiler.diagnostics.codes.syntax import from_problem
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.scope import Addition, Checked, Column, Typed
from rattish_compiler.symbols import FileLink, Occurrence, Symbol, SymbolKind
from rattish_grammar.problems import Parsed
from rattish_grammar.spans import Span


class Notes(Struct):
    diagnostics: list[Diagnostic] = []
    symbols: list[Symbol] = []
    occurrences: list[Occurrence] = []
    typed: list[Typed] = []
    links: list[FileLink] = []
    columns: list[Column] = []
    additions: list[Addition] = []

    def report(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(diagnostic)

    def report_all(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics += diagnostics

    def mention(self, span: Span, kind: SymbolKind, name: str, owner: str = "") -> None:
        self.occurrences.append(Occurrence(span, (kind, owner, name)))

    def parsed[T](self, parsed: Parsed[T]) -> T:
        """What was read, with its problems reported."""
        if parsed.problems:
            self.diagnostics += map(from_problem, parsed.problems)
        return parsed.value

    def absorb(self, checked: Checked) -> None:
        self.diagnostics += checked.diagnostics
        self.typed += checked.typed
        self.columns += checked.columns
        self.additions += checked.additions
