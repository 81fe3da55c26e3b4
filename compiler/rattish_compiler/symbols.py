"""The names that a workflow declares and uses, and the files that it points to."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from rattish_compiler.types import Type
from rattish_grammar.spans import Span

type SymbolKind = Literal["node", "input", "output", "local", "state", "collected"]
# The kind, the node that owns it (empty if the workflow does), and the name in lower case.
# In a caller, a child workflow's output is owned by that child's key in the graph.
type SymbolKey = tuple[str, str, str]


class Symbol(Struct, frozen=True):
    """A declared name. The span is the name's."""

    kind: SymbolKind
    owner: str
    name: str
    span: Span
    type: Type | None = None

    @property
    def key(self) -> SymbolKey:
        return self.kind, self.owner, self.name


class Occurrence(Struct, frozen=True, gc=False):
    """A use of a name, which need not be declared. The span is the name's, with its quotes if it has any."""

    span: Span
    key: SymbolKey


class FileLink(Struct, frozen=True):
    """A value that names a file, which need not exist. For a Python function, `line` counts from 1."""

    span: Span
    path: Path
    line: int = 0
