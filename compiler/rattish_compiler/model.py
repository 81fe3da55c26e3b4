"""What a workflow's names mean, for the editor, the REPL and tests. It is there for broken text too."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.expressions.check import check_condition, check_expression
from rattish_compiler.expressions.scope import Checked, Typed
from rattish_compiler.flow.bodies import reachable
from rattish_compiler.graph import Input
from rattish_compiler.lowering.nodes import lower_start
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.readings import PARTS, Moment, Reading
from rattish_compiler.lowering.resolver import Resolver
from rattish_compiler.lowering.reuse import View, moved, moved_step
from rattish_compiler.lowering.site import Site
from rattish_compiler.lowering.workflow import Lowered
from rattish_compiler.rules.shape import mentions
from rattish_compiler.symbols import FileLink, Occurrence, Symbol
from rattish_compiler.types import Type
from rattish_grammar.expression_tree import Expression
from rattish_grammar.tree import Declaration

_MOMENTS: dict[str, Moment] = {
    "to": "end",
    "then": "end",
    "retry-if": "retry",
    "while": "while",
    "collect": "iteration",
    "update": "iteration",
    "until": "iteration",
}


class Scope(Struct, frozen=True):
    """What can be read at one place."""

    nodes: dict[str, dict[str, Type]]  # the readable parts of each; those that are sure to have run come first
    inputs: dict[str, Type]
    state: dict[str, Type]
    locals: dict[str, Type]  # in placeholders only
    loops: tuple[str, ...]  # around the node, outermost first


class Model:
    """A place is a node and the name of one of its fields. No node means the workflow's outputs, after the run."""

    def __init__(self, lowered: Lowered) -> None:
        self._lowered = lowered
        self._world = lowered.world

    @property
    def nodes(self) -> dict[str, Declaration]:
        return self._lowered.declarations

    @property
    def inputs(self) -> dict[str, Type]:
        return self._world.header.input_types

    @property
    def declared_inputs(self) -> dict[str, Input]:
        return self._world.header.inputs

    @property
    def outputs(self) -> dict[str, Type]:
        return {name: type_ for name, (_, type_) in self._lowered.outputs.items()}

    def node_type(self, node: str) -> str:
        """Empty if it is missing or unknown."""
        return self._world.drafts[node].type

    def output_type(self, node: str) -> Type:
        """Of a loop, the type of its item."""
        return self._world.part_type(node, "output")

    def locals(self, node: str) -> dict[str, Type]:
        return {name: bound.type for name, bound in self._world.settled(node, lower_start).locals.items()}

    def loops_around(self, node: str) -> tuple[str, ...]:
        return self._world.flow.loops_around(node)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Every declared name, in source order."""
        found = [Symbol("node", "", id, node.name.span) for id, node in self.nodes.items() if node.name]
        for notes, shift in self._lowered.notes:
            found += [replace(symbol, span=moved(symbol.span, shift)) for symbol in notes.symbols]
        return sorted(found, key=lambda symbol: symbol.span)

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        """Every use of a name, in source order. Declarations are in `symbols`."""
        return sorted(set(self._occurrences()), key=lambda occurrence: occurrence.span)

    def _occurrences(self) -> Iterator[Occurrence]:
        if final := self._world.header.finally_:
            yield Occurrence(final.span, ("node", "", final.id))
        for id, draft in self._world.drafts.items():
            step = moved_step(draft.step, self._lowered.shift(id))
            yield from (Occurrence(span, ("node", "", name)) for name, span in mentions(step))
        for notes, shift in self._lowered.notes:
            yield from (Occurrence(moved(each.span, shift), each.key) for each in notes.occurrences)
            for typed in notes.typed:
                if typed.member and typed.member.declared:
                    yield Occurrence(moved(typed.name, shift), typed.member.declared)

    @cached_property
    def typed(self) -> list[Typed]:
        """The type of each call, and of each reference up to each of its selectors."""
        return [
            replace(typed, span=moved(typed.span, shift), name=moved(typed.name, shift)) if shift else typed
            for notes, shift in self._lowered.notes
            for typed in notes.typed
        ]

    @cached_property
    def links(self) -> list[FileLink]:
        return [
            replace(link, span=moved(link.span, shift)) for notes, shift in self._lowered.notes for link in notes.links
        ]

    def scope(self, node: str | None, field: str = "with") -> Scope:
        world, node = self._world, node if node in self.nodes else None
        moment = self._moment(node, field)
        later = self._later(node, moment) if node else set()
        sure: dict[str, dict[str, Type]] = {}
        unsure: dict[str, dict[str, Type]] = {}
        for id in world.drafts:
            readings = {str(part): world.reading(id, part, node, moment) for part in PARTS}
            readable = {
                part: each
                for part, each in readings.items()
                if isinstance(each, Reading) and (each.loop or not (id in later or (each.gap and each.gap.is_certain)))
            }
            if readable:
                group = unsure if all(each.gap for each in readable.values()) else sure
                group[id] = {part: each.type for part, each in readable.items()}
        state = {name: reading.type for name, reading in world.states(node, moment).items()}
        return Scope(
            sure | unsure,
            self.inputs,
            state,
            self.locals(node) if node else {},
            self.loops_around(node) if node else (),
        )

    def check(
        self, expression: Expression, node: str | None = None, field: str = "with", *, is_condition: bool = False
    ) -> Checked:
        """Check an expression that stands alone, as if it were written at a place. It may name the node's locals.

        Nothing needs a default, and no secret can be read. All that is wrong is in the result's `diagnostics`.
        """
        notes = Notes()
        site = Site(View(self._world), notes, node, self._moment(node, field), self.locals(node) if node else {})
        resolver = Resolver(site, sees_locals=True)
        checked = check_condition(expression, resolver) if is_condition else check_expression(expression, resolver)
        return replace(checked, diagnostics=(*notes.diagnostics, *checked.diagnostics))

    def resolver_after_the_run(self, notes: Notes) -> Resolver:
        return Resolver(Site(View(self._world), notes, None, "run"), sees_locals=True)

    def _later(self, node: str, moment: Moment) -> set[str]:
        """The nodes that end only after this moment."""
        flow = self._world.flow
        waiting = [node, *flow.loops_around(node)]
        later = {*waiting, *reachable(flow.steps, (link.target for id in waiting for link in flow.steps[id].onward))}
        needs = {need.id for need in flow.steps[node].needs}
        return later - flow.on_cycle - needs - ({node} if moment in ("end", "retry") else set())

    def _moment(self, node: str | None, field: str) -> Moment:
        if node is None:
            return "run"
        return "item" if field == "to" and self._world.drafts[node].step.is_loop else _MOMENTS.get(field, "start")
