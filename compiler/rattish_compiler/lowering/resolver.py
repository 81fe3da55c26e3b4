"""What the start of a reference means at a site."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from rattish_compiler import types
from rattish_compiler.diagnostics.codes import references as codes
from rattish_compiler.diagnostics.codes.syntax import EXPECTED_TOKEN
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import listing, respellings
from rattish_compiler.expressions.scope import Addition, Resolved
from rattish_compiler.lowering.readings import PARTS, Gap, Reading, Refusal
from rattish_compiler.terms import Part, Root
from rattish_grammar.expression_tree import ROOTS, Outcome, Reference, Selector
from rattish_grammar.problems import Fix, replacement
from rattish_grammar.spans import Span
from rattish_grammar.tree import Name

if TYPE_CHECKING:
    from rattish_compiler.lowering.site import Site

# None where a mistake that has been reported already may be the cause.
type _Answer = Resolved | Diagnostic | None

_EVENTS = types.list_of(types.OBJECT)


class Resolver(Struct):
    site: Site
    takes_secrets: bool = False
    sees_locals: bool = False
    gaps: dict[Span, Gap] = {}  # for each reference that may be absent, why

    def outcome(self, outcome: Outcome) -> None:
        if self.site.moment not in ("end", "item"):
            word, status = ("succeeded", "success") if outcome.succeeded else ("failed", "failure")
            hint = f'Compare a status, as in `node.NAME.status == "{status}"`. If it is meant as text, quote it.'
            self.site.notes.report(
                EXPECTED_TOKEN.at(outcome.span, f"`{word}` only has a meaning in a route.", hint=hint)
            )

    def resolve(self, reference: Reference) -> Resolved | None:
        answer = self._answer(reference)
        if isinstance(answer, Diagnostic):
            self.site.notes.report(answer)
            return None
        return answer

    def _answer(self, reference: Reference) -> _Answer:
        site, root = self.site, reference.root.key
        if self.sees_locals and root in site.locals:
            site.notes.mention(reference.root.span, "local", root, site.node or "")
            return Resolved("local", root, site.locals[root])
        if root not in ROOTS or (self.sees_locals and not reference.selectors):
            return self._unknown_local(reference) if site.knows_locals else None
        if root in ("loop", "workflow"):
            return self._removed_root(reference.root)
        if root == "secret":
            return self._secret(reference)
        if not reference.selectors:
            return _wrong_kind(reference.span, f"`{root}` must be followed by a name.")
        name = str(reference.selectors[0].key).lower()
        match root:
            case "node":
                return self._node(reference, name)
            case "input":
                return self._input(reference, name)
            case "state":
                return self._state(reference, name)
        if name != "events":
            return _unresolved(reference.selectors[0], "`trigger` has only `events`.", ["events"])
        if site.node is None and not self.sees_locals:
            return _wrong_kind(reference.span, "An output comes from a node or an input.")
        return Resolved("trigger", name, _EVENTS, used=1)

    def _found(
        self, reference: Reference, root: Root, name: str, reading: Reading, part: Part | None = None
    ) -> Resolved:
        if reading.gap:
            self.gaps[reference.span] = reading.gap
        return Resolved(root, name, reading.type, 2 if part else 1, part, absent=reading.gap is not None)

    def _unknown_local(self, reference: Reference) -> Diagnostic:
        site, view, name = self.site, self.site.view, reference.root
        meant = [f"input.{name.key}"] if isinstance(view.ask(view.world.input, name.key), Reading) else []
        meant += [f"state.{name.key}"] if name.key in view.ask(view.world.states, site.node, site.moment) else []
        if view.ask(view.world.has_node, name.key):
            has_part = any(selector.key in PARTS for selector in reference.selectors[:1])
            meant.append(f"node.{name.key}" if has_part else f"node.{name.key}.output")
        meant += ["input"] if name.key == "inputs" else []
        for loop in reversed(view.ask(view.world.loops_around, site.node)):
            item = view.ask(view.world.part_type, loop, "output")
            meant += [f"node.{loop}.output.{name.text}"] if item.member(name.text) else []
        fixes = [replacement(f"Did you mean `{each}`?", name.span, each) for each in meant]
        fixes += respellings(name.span, name.text, site.locals)
        known = f"Its locals are {listing(site.locals)}." if site.locals else f"Bind `{name.key}` under `with`."
        hint = None if fixes else known + " For two literal braces, write `{{{{`."
        return site.template_code.at(name.span, f"This node has no local named `{name.text}`.", hint=hint, fixes=fixes)

    def _removed_root(self, root: Name) -> Diagnostic:
        view = self.site.view
        loops = view.ask(view.world.loops_around, self.site.node) if root.key == "loop" else ()
        hint = f"A loop's item is `node.{loops[-1] if loops else 'NAME'}.output`."
        hint = hint if root.key == "loop" else "An input is `input.NAME`."
        return codes.REFERENCE_ROOT_REMOVED.at(root.span, f"No reference starts with `{root.key}`.", hint=hint)

    def _secret(self, reference: Reference) -> _Answer:
        match reference.selectors:
            case [Selector(key=str(name), bracketed=True)] if name and self.takes_secrets:
                return Resolved("secret", name, types.STRING, used=1, absent=True)
            case [Selector(key=str(name), bracketed=True)] if name:
                message = "A secret can't be read here, where it would be kept or shown."
                return codes.WRONG_REFERENCE_KIND.at(reference.span, message, hint="Bind it in the node that uses it.")
            case [Selector(key=str(name), bracketed=False)]:
                fixes = [replacement(f'Write `secret["{name}"]`', reference.span, f'secret["{name}"]')]
            case _:
                fixes = []
        return _wrong_kind(reference.span, 'A secret is written `secret["NAME"]`, with nothing after it.', fixes)

    def _input(self, reference: Reference, name: str) -> _Answer:
        view, first = self.site.view, reference.selectors[0]
        self.site.notes.mention(first.span, "input", name)
        reading = view.ask(view.world.input, name)
        if isinstance(reading, Reading):
            return self._found(reference, "input", name, reading)
        if reading is None:
            return None
        hint = f"The inputs are {listing(reading)}." if reading else "Declare it under `inputs`, in `Workflow:`."
        return _unresolved(first, f"The workflow has no input named `{first.key}`.", reading, hint)

    def _state(self, reference: Reference, name: str) -> _Answer:
        site, view, first = self.site, self.site.view, reference.selectors[0]
        states = view.ask(view.world.states, site.node, site.moment)
        if reading := states.get(name):
            site.notes.mention(first.span, "state", name, reading.loop)
            return self._found(reference, "state", name, reading)
        if view.ask(view.world.may_hide_state, site.node):
            return None
        loop = view.ask(view.world.state_owner, name)
        hint = f"After the loop, its last value is `node.{loop}.result.{name}`." if loop else None
        return _unresolved(first, f"No loop around here has a state named `{first.key}`.", states, hint)

    def _node(self, reference: Reference, name: str) -> _Answer:
        site, view = self.site, self.site.view
        first, *rest = reference.selectors
        site.notes.mention(first.span, "node", name)
        part = _PARTS.get(str(rest[0].key).lower()) if rest else None
        reading = view.ask(view.world.reading, name, part or "status", site.node, site.moment)
        if reading is None:
            near = view.ask(view.world.near_nodes, name)
            return None if near is None else _unresolved(first, f"No node is named `{first.key}`.", near)
        if part is None:
            return _no_part(reference, name)
        if isinstance(reading, Refusal):
            fixes = respellings(rest[0].span, reading.instead, [reading.instead]) if reading.instead else []
            return _wrong_kind(rest[0].span, reading.message, fixes)
        if reading.withheld and rest[1:] and rest[1].key == reading.withheld[0]:
            member, field = reading.withheld
            return codes.INVALID_JSON_SELECTOR.at(rest[1].span, f"There is no `{member}` unless `{name}` has {field}.")
        if part == "result":
            site.notes.additions.append(Addition(rest[0].span, "a loop's `result`"))
        return self._found(reference, "node", name, reading, "item" if reading.loop else part)


_PARTS = {str(part): part for part in PARTS}


def _no_part(reference: Reference, name: str) -> Diagnostic:
    message = f"`node.{name}` must be followed by `output`, `status` or `error`, or for a loop `result`."
    if len(reference.selectors) == 1:
        end = Span(reference.span.end, reference.span.end)
        return _wrong_kind(
            reference.span, message, [replacement(f"Did you mean `node.{name}.output`?", end, ".output")]
        )
    span, word = reference.selectors[1].span, str(reference.selectors[1].key)
    member = replacement(f"Did you mean `output.{word}`?", span, f"output.{word}")
    return _wrong_kind(
        span, message, [] if reference.selectors[1].bracketed else respellings(span, word, PARTS) or [member]
    )


def _wrong_kind(span: Span, message: str, fixes: Iterable[Fix] = ()) -> Diagnostic:
    return codes.WRONG_REFERENCE_KIND.at(span, message, fixes=fixes)


def _unresolved(selector: Selector, message: str, known: Collection[str], hint: str | None = None) -> Diagnostic:
    fixes = respellings(selector.span, str(selector.key), known, quoted=selector.bracketed)
    return codes.UNRESOLVED_REFERENCE.at(selector.span, message, fixes=fixes, hint=None if fixes else hint)
