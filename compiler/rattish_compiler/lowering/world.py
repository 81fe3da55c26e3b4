"""The whole workflow, as the questions that one node may ask of it.

A node's types can depend on another's, in chains of any length. So nothing here recurses: work that meets an unsettled
type is set aside until that type is settled, and work that meets itself gets `any`.
"""

from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from rattish_compiler import types
from rattish_compiler.contracts.flow import Error, Status
from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.flow.shape import Flow
from rattish_compiler.lowering.calls import Interface, Unusable
from rattish_compiler.lowering.doubt import Doubt
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.header import Header
from rattish_compiler.lowering.loops import Opening, lower_iteration, result_type
from rattish_compiler.lowering.nodes import lower_start
from rattish_compiler.lowering.presence import Presence
from rattish_compiler.lowering.products import Product, lower_product, withheld_member
from rattish_compiler.lowering.readings import Gap, Moment, Reading, Refusal
from rattish_compiler.lowering.reuse import Work, recall
from rattish_compiler.project import Project
from rattish_compiler.terms import Part

type _Task = tuple[str, Work[Any]]

# A chain of loops can pass a wider type on, one loop a round. If it goes on this long, the states become `any`.
_WIDENING_ROUNDS = 10
_ERROR = types.from_annotation(Error)
_STATUS = types.from_annotation(Status)
_IN_ITERATION = ("while", "item", "iteration")


class World:
    def __init__(
        self,
        header: Header,
        drafts: dict[str, Draft],
        flow: Flow,
        project: Project,
        load_child: Callable[[str], Interface | Unusable],
        *,
        knows_nodes: bool,
        doubt: Doubt,
    ) -> None:
        self.header, self.drafts, self.flow, self.project = header, drafts, flow, project
        self.knows_nodes, self.doubt = knows_nodes, doubt
        self._load_child = load_child
        self._presence = Presence(flow)
        self._done: dict[_Task, Any] = {}
        self._begun: set[_Task] = set()
        self._awaited: list[_Task] | None = None
        self._widened: dict[tuple[str, str], types.Type] = {}
        self._states: dict[str, dict[str, types.Type]] = {}
        self._states_seen: dict[tuple[str | None, Moment], dict[str, Reading]] = {}
        self._results: dict[str, types.Type] = {}
        self._products: dict[str, Product] = {}
        self._python: dict[str, str | SyntaxError | None] = {}

    def settled[T](self, node: str, work: Work[T]) -> T:
        """The result of some work on a node, after all the work that it depends on."""
        waiting: list[_Task] = [(node, work)]
        while waiting:
            task = waiting[-1]
            if task not in self._done:
                self._begun.add(task)
                self._awaited = []
                result = recall(task[1], self.drafts[task[0]], self)
                awaited, self._awaited = self._awaited, None
                if awaited:
                    waiting += awaited
                    continue
                self._done[task] = result
            waiting.pop()
        return self._done[node, work]  # type: ignore[no-any-return]

    def _if_settled[T](self, node: str, work: Work[T]) -> T | None:
        task = (node, work)
        if task in self._done:
            return self._done[task]  # type: ignore[no-any-return]
        if self._awaited is None:
            return self.settled(node, work)
        if task not in self._begun:
            self._awaited.append(task)
        return None

    def widen_states(self) -> None:
        """Give each state a type that holds its first value and all its updates."""
        loops = [draft.id for draft in self.drafts.values() if draft.step.is_loop and draft.block.value("update")]
        for round in range(1, _WIDENING_ROUNDS + 1):
            changes = {}
            for loop in loops:
                updates = self.settled(loop, lower_iteration).update
                for name, old in self._state(loop).items():
                    if name in updates and (new := types.widen(old, updates[name].type) or old) != old:
                        changes[loop, name] = new
            if not changes:
                return
            if round == _WIDENING_ROUNDS:
                changes = {(loop, name): types.ANY for loop in loops for name in self._state(loop)}
            self._widened |= changes
            self._done, self._begun, self._states, self._results = {}, set(), {}, {}
            self._states_seen = {}

    def _opening(self, loop: str) -> Opening | None:
        start = self._if_settled(loop, lower_start)
        return start.opening if start else None

    def _state(self, loop: str) -> dict[str, types.Type]:
        if loop not in self._states:
            opening = self._opening(loop)
            if opening is None:
                return dict.fromkeys(self.drafts[loop].state_fields, types.ANY)
            first = {name: types.widen(bound.type, bound.type) or types.ANY for name, bound in opening.state.items()}
            self._states[loop] = {
                name: types.union(type_, self._widened.get((loop, name), types.NEVER)) for name, type_ in first.items()
            }
        return self._states[loop]

    def part_type(self, node: str, part: Part) -> types.Type:
        draft = self.drafts[node]
        if part in ("status", "error"):
            return _STATUS if part == "status" else _ERROR
        if part == "result":
            return self._result(node)
        if draft.step.is_loop:
            opening = self._opening(node)
            return opening.item if opening else types.ANY
        if draft.type == "value":
            start = self._if_settled(node, lower_start)
            return start.output if start else types.ANY
        return self.product(node).type

    def product(self, node: str) -> Product:
        """This depends on no other node, so it is done on the spot."""
        if node not in self._products:
            self._products[node] = recall(lower_product, self.drafts[node], self)
        return self._products[node]

    def _result(self, loop: str) -> types.Type:
        if loop not in self._results:
            opening, iteration = self._opening(loop), self._if_settled(loop, lower_iteration)
            if opening is None or iteration is None:
                return types.ANY
            self._results[loop] = result_type(loop, opening, iteration, self._state(loop))
        return self._results[loop]

    def reading(self, node: str, part: Part, reader: str | None, moment: Moment) -> Reading | Refusal | None:
        """What `node.NODE.PART` gives the reader. None if there is no such node."""
        draft = self.drafts.get(node)
        if draft is None:
            return None
        is_placed = self.is_placed(node) and self.is_placed(reader)
        if not draft.step.is_loop:
            if part == "result" and not draft.contract:
                return Reading(types.ANY)
            if part == "result":
                return Refusal(f"Only a loop has a `result`, and `{node}` is no loop.", "output")
        elif part in ("output", "result"):
            is_own = node == reader and moment in _IN_ITERATION
            if part == "output" and is_own and moment == "while":
                return Refusal("`while` is tested before there is an item. To test the item, use `until`.")
            if part == "output" and is_placed and not is_own and node not in self.loops_around(reader):
                message = f"`output` is the item of `{node}`, which only its body has."
                if reader and reader != node and not self.flow.arrivals[reader]:
                    return Refusal(f"{message} To run `{reader}` for each item, add `to: {reader}` to `{node}`.")
                return Refusal(message, "result")
            is_inside = is_own or (is_placed and reader is not None and self.flow.is_always_under(reader, node))
            if part == "result" and is_inside:
                return Refusal(f"`{node}` has a `result` only after it has finished, and this is inside it.", "output")
        gap = self._presence.gap(node, part, reader, moment) if reader else Gap(f"`{node}` may not have run.")
        if gap and not is_placed:
            # The mistake may be what makes it uncertain.
            gap = None if moment == "start" else Gap(gap.reason)
        type_ = self.part_type(node, part)
        if part != "output":
            return Reading(type_, gap)
        return Reading(type_, gap, node if draft.step.is_loop else "", withheld_member(draft, type_))

    def is_placed(self, node: str | None) -> bool:
        """Whether it is known what runs before and around a node, whatever mistakes the file has."""
        return node not in self.doubt.way_in

    def has_node(self, name: str) -> bool:
        return name in self.drafts

    def has_input(self, name: str) -> bool:
        return name in self.header.inputs

    def loops_around(self, reader: str | None) -> tuple[str, ...]:
        return self.flow.loops_around(reader) if reader else ()

    def near_nodes(self, name: str) -> list[str] | None:
        """None if a node's declaration was unreadable, so that it may have this name."""
        return near_names(name, self.drafts) if self.knows_nodes else None

    def input(self, name: str) -> Reading | Collection[str] | None:
        """For an unknown input, the names of the known ones, or None if a mistake may have hidden it."""
        declared = self.header.inputs.get(name)
        if declared is None:
            return self._input_names if self.header.knows_inputs else None
        if declared.required or declared.has_default:
            return Reading(self.header.input_types[name])
        reason = f"The input `{name}` is optional and has no default, so this fails in a run that leaves it out."
        return Reading(self.header.input_types[name], Gap(reason, "Give the input `required: true` or a `default`."))

    @cached_property
    def _input_names(self) -> dict[str, None]:
        return dict.fromkeys(self.header.inputs)

    def states(self, reader: str | None, moment: Moment) -> dict[str, Reading]:
        if (reader, moment) in self._states_seen:
            return self._states_seen[reader, moment]
        found: dict[str, Reading] = {}
        is_settled = True
        for loop in (*self.loops_around(reader), *([reader] if reader and moment in _IN_ITERATION else [])):
            if self.drafts[loop].state_fields:
                is_sure = loop == reader or not self.is_placed(reader) or self.flow.is_always_under(reader or "", loop)
                gap = None if is_sure else Gap(f"`{reader}` also runs outside `{loop}`, where there is no state.")
                found |= {name: Reading(type_, gap, loop) for name, type_ in self._state(loop).items()}
                is_settled &= loop in self._states
        if is_settled:
            self._states_seen[reader, moment] = found
        return found

    def may_hide_state(self, reader: str | None) -> bool:
        """Whether a mistake elsewhere may be the reason that a state isn't found."""
        if not self.is_placed(reader) and self._state_owners:
            return True
        loops = (*self.loops_around(reader), *([reader] if reader else []))
        return any(self.drafts[loop].step.is_loop and self.drafts[loop].may_hide("state") for loop in loops)

    def state_owner(self, name: str) -> str | None:
        return self._state_owners.get(name)

    @cached_property
    def _state_owners(self) -> dict[str, str]:
        return {name: draft.id for draft in self.drafts.values() for name in draft.state_fields}

    def locate(self, written: str) -> Path:
        return self.project.locate(written)

    def child(self, written: str) -> Interface | Unusable:
        return self._load_child(written)

    def python_source(self, written: str) -> str | SyntaxError | None:
        """None if the file can't be read, and the error if it can't be decoded."""
        from importlib.util import decode_source

        if written not in self._python:
            try:
                self._python[written] = decode_source(self.project.read(self.locate(written)))
            except OSError:
                self._python[written] = None
            except (SyntaxError, UnicodeError, LookupError) as error:
                self._python[written] = SyntaxError(str(error))
        return self._python[written]

    def table_header(self, written: str, needed: tuple[str, ...], encoding: str) -> list[str] | None:
        from rattish_compiler.table_header import SAMPLE_BYTES, column_names

        try:
            return column_names(self.project.read(self.locate(written), SAMPLE_BYTES), written, needed, encoding)
        except OSError:
            return None
