"""Which file declares a name. A test uses its workflow's names, and a caller its child's inputs and outputs."""

import os
from pathlib import Path

from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_compiler.model import Model
from rattish_compiler.symbols import Occurrence, Symbol, SymbolKey
from rattish_lsp.testfiles import checked_tests


class Origin(Struct, frozen=True):
    """A name as its own file knows it. That file is `top`, or one of the workflows that `top` calls."""

    top: Analysis
    child: str | None
    key: SymbolKey

    @property
    def path(self) -> Path | None:
        return self.top.child_paths[self.child] if self.child else self.top.path

    @property
    def text(self) -> str:
        return self.top.text_of(self.path) if self.child else self.top.text

    @property
    def model(self) -> Model:
        return self.top.child(self.child) if self.child else self.top.model

    @property
    def symbol(self) -> Symbol | None:
        """None if the name isn't declared."""
        return next((symbol for symbol in self.model.symbols if symbol.key == self.key), None)

    def is_in(self, analysis: Analysis) -> bool:
        return self.top is analysis and self.child is None

    def is_same(self, other: Origin) -> bool:
        if self.key != other.key or self.path == other.path:
            return self.key == other.key
        return bool(self.path and other.path and os.path.realpath(self.path) == os.path.realpath(other.path))


def origin_of(analysis: Analysis, named: Occurrence | Symbol) -> Origin:
    origin, start = Origin(analysis, None, named.key), named.span.start
    for test in checked_tests(analysis):
        if test.workflow and test.declaration.span.touches(start):
            child = next((key for span, key in test.in_children if span.touches(start)), None)
            origin = Origin(test.workflow, child, named.key)
    kind, owner, name = named.key
    if kind == "output" and owner:
        return Origin(origin.top, owner, ("output", "", name))
    if (
        kind == "local"
        and (child := called_by(origin.top, origin.model, owner))
        and name in origin.top.child(child).inputs
    ):
        return Origin(origin.top, child, ("input", "", name))
    return origin


def called_by(top: Analysis, model: Model, node: str) -> str | None:
    """The key of the child that a node runs. `model` is that of `top`, or of a workflow that it calls."""
    if node not in model.nodes or model.node_type(node) != "workflow":
        return None
    paths = {link.path for link in model.links if model.nodes[node].span.touches(link.span.start)}
    return next((key for key, path in top.child_paths.items() if path in paths), None)
