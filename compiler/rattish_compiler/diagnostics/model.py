"""Codes and diagnostics.

A code is declared once, in a file under `codes/`, and makes its own diagnostics:

    UNRESOLVED_NODE = error("UNRESOLVED_NODE", what="…", why="…", mend="…")
    UNRESOLVED_NODE.at(span, "No node is named `reprot`.", fixes=respellings(span, "reprot", nodes))

A message is one or two whole sentences in the author's terms, with names and code in `backticks`.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from rattish_grammar.problems import Fix
from rattish_grammar.spans import Span

type Severity = Literal["error", "warning", "info"]
type Phase = Literal["lexer", "parser", "semantic", "lowering", "preflight", "runtime"]


class Related(Struct, frozen=True):
    """Another place that explains a diagnostic. With no `file`, it is in the diagnostic's own."""

    span: Span
    message: str
    file: Path | None = None


class Diagnostic(Struct, frozen=True):
    """One mistake. `file` is set only when it is not in the text that was analysed, but in a child workflow."""

    code: str
    severity: Severity
    phase: Phase
    span: Span
    message: str
    hint: str | None = None  # how to mend it, where no fix can say so
    fixes: tuple[Fix, ...] = ()  # best first
    related: tuple[Related, ...] = ()
    file: Path | None = None

    @property
    def suggestions(self) -> list[str]:
        """The titles of the fixes and the hint, as sentences."""
        sentences = [fix.title for fix in self.fixes] + ([self.hint] if self.hint else [])
        return [sentence if sentence.endswith((".", "?")) else f"{sentence}." for sentence in sentences]


class Code(Struct, frozen=True):
    """A kind of mistake, with the explanation that `rattish explain` and the reference show."""

    name: str
    severity: Severity
    phase: Phase
    what: str
    why: str
    mend: str

    def at(
        self,
        span: Span,
        message: str,
        *,
        hint: str | None = None,
        fixes: Iterable[Fix] = (),
        related: Iterable[Related] = (),
        severity: Severity | None = None,
    ) -> Diagnostic:
        return Diagnostic(
            self.name, severity or self.severity, self.phase, span, message, hint, tuple(fixes), tuple(related)
        )


CODES: dict[str, Code] = {}


def error(name: str, *, what: str, why: str, mend: str, phase: Phase = "semantic") -> Code:
    """Declare an error. `name` is given without `RATTISH_`."""
    return _declare(Code(f"RATTISH_{name}", "error", phase, what, why, mend))


def warning(name: str, *, what: str, why: str, mend: str, phase: Phase = "semantic") -> Code:
    """Declare a warning. `name` is given without `RATTISH_`."""
    return _declare(Code(f"RATTISH_{name}", "warning", phase, what, why, mend))


def _declare(code: Code) -> Code:
    if CODES.setdefault(code.name, code) is not code:
        raise ValueError(f"{code.name} is declared twice")
    return code


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)
