"""The passes over one file: each node by itself, then the graph's shape, then the nodes in the order that they run."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from rattish_compiler import graph, types
from rattish_compiler.diagnostics.codes import syntax as codes
from rattish_compiler.diagnostics.codes.declarations import DUPLICATE_IDENTIFIER
from rattish_compiler.diagnostics.model import Diagnostic, Related
from rattish_compiler.flow.shape import Flow
from rattish_compiler.lowering.calls import Interface, Unusable
from rattish_compiler.lowering.doubt import Damage, find_doubt
from rattish_compiler.lowering.drafts import Draft, draft_node
from rattish_compiler.lowering.header import lower_outputs, read_header
from rattish_compiler.lowering.loops import lower_iteration
from rattish_compiler.lowering.nodes import lower_end, lower_start
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.reuse import View, moved_diagnostic, moved_step
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.world import World
from rattish_compiler.project import Project
from rattish_compiler.rules.shape import check_shape, check_targets, outline_of
from rattish_grammar.problems import replacement
from rattish_grammar.tree import Declaration, Document, Scalar

type Drafts = dict[tuple[str, bool], Draft]
"""Drafts by the text of their declaration, and whether that is broken."""


class Lowered(Struct):
    document: Document
    world: World
    declarations: dict[str, Declaration]
    outputs: dict[str, tuple[graph.Output, types.Type]]
    notes: list[tuple[Notes, int]]  # each with how far its spans have moved

    def diagnostics(self) -> Iterator[Diagnostic]:
        for notes, shift in self.notes:
            for diagnostic in notes.diagnostics:
                yield moved_diagnostic(diagnostic, shift) if shift else diagnostic

    def shift(self, node: str) -> int:
        return self.declarations[node].span.start - self.world.drafts[node].declaration.span.start


def lower(
    document: Document, project: Project, load_child: Callable[[str], Interface | Unusable], known: Drafts
) -> Lowered:
    """`known` holds the drafts of an earlier version of the text, and is left holding those of this one."""
    notes = Notes([*map(codes.from_problem, document.problems)])
    check_version(document, notes)
    _refuse_tests(document, notes)
    header = read_header(
        next((each for each in document.declarations if each.kind == "workflow"), None), project, notes
    )

    written = [each for each in document.declarations if each.kind == "node"]
    declarations = _by_name(written, notes)
    drafts = _drafts(declarations, document.text, known)
    shifts = {id: declarations[id].span.start - draft.declaration.span.start for id, draft in drafts.items()}
    steps = {id: moved_step(draft.step, shifts[id]) if shifts[id] else draft.step for id, draft in drafts.items()}

    knows_nodes = not any(problem.code == codes.UNEXPECTED_DECLARATION.name for problem in document.problems)
    knows_nodes &= all(each.name for each in written)
    flow = Flow(outline_of(steps, header))
    doubt = find_doubt(steps, _damage(document, declarations, drafts), flow)
    world = World(header, drafts, flow, project, load_child, knows_nodes=knows_nodes, doubt=doubt)
    world.widen_states()

    lowered = Lowered(document, world, declarations, {}, [(notes, 0)])
    for group in flow.components:
        for id in group:
            found = [drafts[id].notes, world.settled(id, lower_start).notes, world.settled(id, lower_end).notes]
            is_loop = drafts[id].step.is_loop
            found.append(world.settled(id, lower_iteration).notes if is_loop else world.product(id).notes)
            lowered.notes += [(each, shifts[id]) for each in found]
    lowered.outputs = lower_outputs(header, Site(View(world), notes, None, "run"), project)
    notes.report_all(check_targets(steps, world))
    notes.report_all(check_shape(world, declarations, document.text))
    return lowered


def _damage(document: Document, declarations: dict[str, Declaration], drafts: dict[str, Draft]) -> Damage:
    nodes = {id for id, draft in drafts.items() if not draft.is_whole}
    headers = [each for each in document.declarations if each.kind == "workflow"]
    read = [*headers[:1], *(each for id, each in declarations.items() if id not in nodes)]
    if len(read) == len(document.declarations) and not document.problems:
        return Damage()
    spans = sorted([each.span for each in read] + [comment.span for comment in document.comments])
    pieces, start = [], 0
    for span in spans:
        pieces.append(document.text[start : span.start])
        start = max(start, span.end)
    pieces.append(document.text[start:])
    blind = {id for id in nodes if drafts[id].lacks_a_route}
    return Damage(nodes, blind, "\n".join(pieces), has_header=len(headers) == 1)


def check_version(document: Document, notes: Notes) -> None:
    version = document.version and document.version.value
    if isinstance(version, Scalar) and version.raw != "1":
        fix = replacement("Write `1`", version.span, "1", safe=version.value == 1)
        notes.report(codes.UNSUPPORTED_VERSION.at(version.span, "Only version 1 of Rattish exists.", fixes=[fix]))


def _refuse_tests(document: Document, notes: Notes) -> None:
    if test := next((each for each in document.declarations if each.kind == "test"), None):
        message = "A `Test` belongs in a file whose name ends in `.test.rattish`."
        notes.report(codes.UNEXPECTED_DECLARATION.at(test.keyword.span, message))


def _by_name(nodes: list[Declaration], notes: Notes) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for node in nodes:
        if node.name and (first := found.setdefault(node.name.key, node)) is not node and first.name:
            message = f"There is already a node named `{first.name.text}`."
            related = [Related(first.name.span, "first declared here")]
            notes.report(DUPLICATE_IDENTIFIER.at(node.name.span, message, related=related))
            notes.report_all(draft_node(node, "").notes.diagnostics)
    return found


def _drafts(declarations: dict[str, Declaration], text: str, known: Drafts) -> dict[str, Draft]:
    earlier = dict(known)
    known.clear()
    drafts = {}
    for id, declaration in declarations.items():
        key = text[declaration.span.start : declaration.span.end], declaration.broken
        drafts[id] = known[key] = earlier.get(key) or draft_node(declaration, key[0])
    return drafts
