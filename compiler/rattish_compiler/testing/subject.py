"""The workflow that a test is about, and what the test's names mean in it."""

from collections.abc import Iterator

from msgspec import Struct

from rattish_compiler.analysis import Analysis
from rattish_compiler.diagnostics.codes.references import UNRESOLVED_REFERENCE
from rattish_compiler.diagnostics.wording import listing, near_names
from rattish_compiler.graph import Graph, Node
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.model import Model
from rattish_compiler.symbols import SymbolKind
from rattish_compiler.terms import Term
from rattish_grammar import expression_tree as tree
from rattish_grammar.expression_parser import operands
from rattish_grammar.expressions import parse_expression
from rattish_grammar.problems import replacement
from rattish_grammar.spans import Span
from rattish_grammar.tree import Name, Value

_NAMED_BY_ROOT: dict[str, SymbolKind] = {"node": "node", "input": "input"}


class Target(Struct, frozen=True):
    path: str
    node: Node
    model: Model  # of the workflow that it is in
    workflow: str  # the key of that workflow in the graph


class Subject(Struct):
    """A workflow that has no errors. Uses of its names go to `notes`."""

    analysis: Analysis
    graph: Graph
    notes: Notes
    in_children: list[tuple[Span, str]]

    def enter(self, span: Span, workflow: str) -> None:
        """Record whose names are used in a span."""
        if workflow != self.graph.main:
            self.in_children.append((span, workflow))

    def find(self, name: Name) -> Target | None:
        """The node at a path such as `publish/upload`."""
        ids = name.text.lower().split("/")
        key, model = self.graph.main, self.analysis.model
        start = name.span.start + name.quoted
        for depth, id in enumerate(ids):
            span = Span(start, start + len(id))
            start = span.end + 1
            # Escapes in the name would put the later ids elsewhere.
            if name.span.end - name.span.start == len(name.text) + 2 * name.quoted:
                self.notes.mention(span, "node", id)
                self.enter(span, key)
            node = self.graph.workflows[key].nodes.get(id)
            if node is None:
                self._no_such_node(name, ids, depth, key)
                return None
            if depth == len(ids) - 1:
                return Target("/".join(ids), node, model, key)
            if node.child is None:
                message = f"`{id}` runs no child workflow, so there is no `{ids[depth + 1]}` inside it."
                self.notes.report(UNRESOLVED_REFERENCE.at(name.span, message))
                return None
            key, model = node.child, self.analysis.child(node.child)
        return None

    def _no_such_node(self, name: Name, ids: list[str], depth: int, key: str) -> None:
        nodes = self.graph.workflows[key].nodes
        inside = [
            f"{node.id}/{ids[depth]}"
            for node in nodes.values()
            if node.child and ids[depth] in self.graph.workflows[node.child].nodes
        ]
        fixes = []
        for guess in inside or near_names(ids[depth], nodes):
            path = "/".join([*ids[:depth], guess, *ids[depth + 1 :]])
            written = f'"{path}"' if name.quoted or "/" in path else path
            fixes.append(replacement(f"Did you mean `{written}`?", name.span, written))
        hint = None if fixes or not nodes else f"Its nodes are {listing(nodes)}."
        message = f"`{key}` has no node named `{ids[depth]}`."
        self.notes.report(UNRESOLVED_REFERENCE.at(name.span, message, fixes=fixes, hint=hint))

    def condition(self, value: Value, target: Target) -> Term:
        """A condition that is read as `target` starts."""
        expression = self.notes.parsed(parse_expression(value))
        checked = target.model.check(expression, target.node.id, is_condition=True)
        self.notes.absorb(checked)
        for reference in _references(expression):
            if (kind := _NAMED_BY_ROOT.get(reference.root.key)) and reference.selectors:
                self.notes.mention(reference.selectors[0].span, kind, str(reference.selectors[0].key).lower())
        return checked.term


def _references(expression: tree.Expression) -> Iterator[tree.Reference]:
    if isinstance(expression, tree.Reference):
        yield expression
    for operand in operands(expression):
        yield from _references(operand)
