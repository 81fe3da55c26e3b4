"""A place where expressions stand, and what their references mean there."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler import types
from rattish_compiler.diagnostics.codes import references as codes
from rattish_compiler.diagnostics.codes.syntax import EXPECTED_TOKEN
from rattish_compiler.diagnostics.model import Code
from rattish_compiler.diagnostics.wording import listing, respellings
from rattish_compiler.expressions.check import check_condition, check_expression
from rattish_compiler.expressions.scope import Absence, Checked, Resolved
from rattish_compiler.expressions.templates import check_template
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.reuse import View
from rattish_compiler.terms import Part, Place, Term
from rattish_grammar import expression_tree as tree
from rattish_grammar.expressions import parse_expression
from rattish_grammar.problems import replacement
from rattish_grammar.spans import Span
from rattish_grammar.tree import Scalar, Value

type Moment = Literal["start", "while", "item", "iteration", "retry", "end", "run"]
"""When an expression is read: as its node starts; before an iteration; on a loop's `to`; after an iteration;
after a failed attempt; on a route onward; or when the run has ended."""

PARTS: tuple[Part, ...] = ("output", "result", "status", "error")
EVENTS = types.list_of(types.OBJECT)


class Reading(Struct, frozen=True):
    """What a reference would get."""

    type: types.Type
    absence: str | None = None  # why it may be absent
    remedy: str = ""
    is_never_there: bool = False
    owner: str = ""  # of a state, its loop


class Refusal(Struct, frozen=True):
    message: str
    instead: str | None = None  # the part to read in place of this one


class Site(Struct):
    """The resolver for one node, or for the workflow's outputs, at one moment. It reports to `notes`."""

    view: View
    notes: Notes
    node: str | None
    moment: Moment
    locals: Mapping[str, types.Type] = {}
    knows_locals: bool = True
    takes_secrets: bool = False
    guarded_inputs: Collection[str] = ()  # those that the node's `if` looks at
    template_code: Code = codes.TEMPLATE_INVALID
    in_template: bool = False
    is_alone: bool = False  # the expression is not part of the workflow
    unseen: list[tuple[Span, Reading]] = []

    def expression(self, expression: tree.Expression, default: tree.Literal | None = None) -> Checked:
        return self._settle(check_expression(expression, self, default=default), self.moment == "start")

    def condition(self, expression: tree.Expression) -> Term:
        return self._settle(check_condition(expression, replace(self, takes_secrets=False)), False).term

    def condition_in(self, value: Value | None) -> Term | None:
        return None if value is None else self.condition(self.notes.parsed(parse_expression(value)))

    def template(self, source: Scalar, place: Place) -> Checked:
        resolver = replace(self, in_template=True)
        checked = check_template(source, resolver, place=place, code=self.template_code, local_names=self.locals)
        return self._settle(checked, True)

    def _settle(self, checked: Checked, must_be_present: bool) -> Checked:
        self.notes.absorb(checked)
        absent = checked.absent if must_be_present else ()
        for absence in absent:
            self._report_absence(absence)
        for span, reading in self.unseen:
            if all(absence.reference.span != span for absence in absent):
                self.notes.report(codes.REFERENCE_NEVER_PRESENT.at(span, reading.absence or "", hint=reading.remedy))
        self.unseen.clear()
        return checked

    def _report_absence(self, absence: Absence) -> None:
        resolved, span = absence.resolved, absence.reference.span
        if resolved.root == "input" and resolved.name not in self.guarded_inputs:
            message = f"The input `{resolved.name}` is optional and has no default, so this fails without it."
            hint = "Give the input `required: true` or a `default`."
            self.notes.report(codes.OPTIONAL_INPUT_UNGUARDED.at(span, message, hint=hint))
        elif resolved.root in ("node", "state"):
            world = self.view.world
            if resolved.root == "state":
                reading: Reading | Refusal | None = self._states().get(resolved.name)
            else:
                part = "output" if resolved.part in ("item", None) else resolved.part
                reading = self.view.ask(world.reading, resolved.name, part, self.node, self.moment)
            if isinstance(reading, Reading):
                message = f"{reading.absence} This needs a default."
                hint = (
                    f"{reading.remedy} Or bind `default(…, fallback)`."
                    if reading.remedy
                    else "Bind `default(…, fallback)`."
                )
                self.notes.report(codes.BINDING_DEFAULT_REQUIRED.at(span, message, hint=hint))

    def outcome(self, outcome: tree.Outcome) -> None:
        if self.moment not in ("end", "item"):
            message = f"`{'succeeded' if outcome.succeeded else 'failed'}` only has a meaning in a route."
            hint = f'Compare a status, as in `node.NAME.status == "{"success" if outcome.succeeded else "failure"}"`.'
            self.notes.report(EXPECTED_TOKEN.at(outcome.span, message, hint=hint))

    def resolve(self, reference: tree.Reference) -> Resolved | None:
        root = reference.root.key
        if (self.in_template or self.is_alone) and root in self.locals:
            self.notes.mention(reference.root.span, "local", root, self.node or "")
            return Resolved("local", root, self.locals[root])
        if root not in tree.ROOTS or (self.in_template and not reference.selectors):
            return self._unknown_local(reference.root)
        if root in ("loop", "workflow"):
            hint = "A loop's item is `node.LOOP-NAME.output`." if root == "loop" else "An input is `input.NAME`."
            message = f"No reference starts with `{root}`."
            return self._refuse(codes.REFERENCE_ROOT_REMOVED, reference.root.span, message, hint)
        if root == "secret":
            return self._secret(reference)
        if not reference.selectors:
            return self._refuse(codes.WRONG_REFERENCE_KIND, reference.span, f"`{root}` must be followed by a name.")
        first = reference.selectors[0]
        name = str(first.key).lower()
        if root == "node":
            return self._node(reference, name)
        if root == "trigger":
            return self._trigger(reference, name)
        return self._input(first, name) if root == "input" else self._state(first, name)

    def _unknown_local(self, name: tree.Name) -> None:
        if self.knows_locals:
            known = f"Its locals are {listing(self.locals)}." if self.locals else f"Bind `{name.key}` under `with`."
            is_input = isinstance(self.view.ask(self.view.world.input, name.key), Reading)
            fixes = [replacement(f"Did you mean `input.{name.key}`?", name.span, f"input.{name.key}")] * is_input
            fixes += respellings(name.span, name.text, self.locals)
            message = f"This node has no local named `{name.text}`."
            hint = None if fixes else f"{known} For two literal braces, write `{{{{{{{{`."
            code = self.template_code if self.in_template else codes.UNRESOLVED_REFERENCE
            self.notes.report(code.at(name.span, message, hint=hint, fixes=fixes))

    def _secret(self, reference: tree.Reference) -> Resolved | None:
        match reference.selectors:
            case [tree.Selector(key=str(name), bracketed=True)] if name and self.takes_secrets:
                return Resolved("secret", name, types.STRING, used=1, absent=True)
            case [tree.Selector(key=str(name), bracketed=True)] if name:
                message = "A secret can't be read here, where it would be kept or shown."
                hint = "Bind it under `with`, in the node that uses it."
                return self._refuse(codes.WRONG_REFERENCE_KIND, reference.span, message, hint)
            case [tree.Selector(key=str(name), bracketed=False)]:
                fixes = [replacement(f'Write `secret["{name}"]`', reference.span, f'secret["{name}"]')]
            case _:
                fixes = []
        message = 'A secret is written `secret["NAME"]`, with nothing after it.'
        self.notes.report(codes.WRONG_REFERENCE_KIND.at(reference.span, message, fixes=fixes))
        return None

    def _trigger(self, reference: tree.Reference, name: str) -> Resolved | None:
        if name != "events":
            return self._unresolved(reference.selectors[0], "`trigger` has only `events`.", ["events"])
        if self.moment == "run" and not self.is_alone:
            return self._refuse(codes.WRONG_REFERENCE_KIND, reference.span, "An output comes from a node or an input.")
        return Resolved("trigger", name, EVENTS, used=1)

    def _input(self, selector: tree.Selector, name: str) -> Resolved | None:
        self.notes.mention(selector.span, "input", name)
        reading = self.view.ask(self.view.world.input, name)
        if isinstance(reading, Reading):
            return Resolved("input", name, reading.type, used=1, absent=reading.absence is not None)
        if reading is None:
            return None
        hint = f"The inputs are {listing(reading)}." if reading else "Declare it under `inputs`, in `Workflow:`."
        return self._unresolved(selector, f"The workflow has no input named `{selector.key}`.", reading, hint)

    def _states(self) -> dict[str, Reading]:
        return self.view.ask(self.view.world.states, self.node, self.moment)

    def _state(self, selector: tree.Selector, name: str) -> Resolved | None:
        states = self._states()
        if reading := states.get(name):
            self.notes.mention(selector.span, "state", name, reading.owner)
            return Resolved("state", name, reading.type, used=1, absent=reading.absence is not None)
        if self.view.ask(self.view.world.may_hide_state, self.node):
            return None
        loop = self.view.ask(self.view.world.state_owner, name)
        hint = f"After the loop, its last value is `node.{loop}.result.{name}`." if loop else None
        return self._unresolved(selector, f"No loop around here has a state named `{selector.key}`.", states, hint)

    def _node(self, reference: tree.Reference, name: str) -> Resolved | None:
        world = self.view.world
        first, *rest = reference.selectors
        self.notes.mention(first.span, "node", name)
        word = str(rest[0].key).lower() if rest else ""
        part = next((part for part in PARTS if part == word), None)
        reading = self.view.ask(world.reading, name, part or "status", self.node, self.moment)
        if reading is None:
            near = self.view.ask(world.near_nodes, name)
            return None if near is None else self._unresolved(first, f"No node is named `{first.key}`.", near)
        if part is None:
            self._refuse_part(reference, name)
            return None
        if isinstance(reading, Refusal):
            instead = reading.instead
            fixes = [replacement(f"Did you mean `{instead}`?", rest[0].span, instead)] if instead else []
            self.notes.report(codes.WRONG_REFERENCE_KIND.at(rest[0].span, reading.message, fixes=fixes))
            return None
        if reading.is_never_there:
            self.unseen.append((reference.span, reading))
        part = "item" if reading.owner else part
        return Resolved("node", name, reading.type, used=2, part=part, absent=reading.absence is not None)

    def _refuse_part(self, reference: tree.Reference, name: str) -> None:
        message = f"`node.{name}` must be followed by `output`, `status` or `error`, or for a loop `result`."
        if len(reference.selectors) == 1:
            end = Span(reference.span.end, reference.span.end)
            span, fixes = reference.span, [replacement(f"Did you mean `node.{name}.output`?", end, ".output")]
        else:
            span, word = reference.selectors[1].span, str(reference.selectors[1].key)
            fixes = respellings(span, word, PARTS) or [
                replacement(f"Did you mean `output.{word}`?", span, f"output.{word}")
            ]
        self.notes.report(codes.WRONG_REFERENCE_KIND.at(span, message, fixes=fixes))

    def _unresolved(
        self, selector: tree.Selector, message: str, known: Collection[str], hint: str | None = None
    ) -> None:
        fixes = respellings(selector.span, str(selector.key), known, quoted=selector.bracketed)
        self.notes.report(
            codes.UNRESOLVED_REFERENCE.at(selector.span, message, fixes=fixes, hint=None if fixes else hint)
        )

    def _refuse(self, code: Code, span: Span, message: str, hint: str | None = None) -> None:
        self.notes.report(code.at(span, message, hint=hint))
