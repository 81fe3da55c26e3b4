"""Expressions, checked as if they were written where the run is stopped."""

from msgspec import Struct

from rattish.repl.session import Session
from rattish.repl.snapshot import Snapshot
from rattish_compiler import types
from rattish_compiler.diagnostics.codes.syntax import from_problem
from rattish_compiler.diagnostics.model import has_errors
from rattish_compiler.expressions.check import check_expression
from rattish_compiler.expressions.evaluate import required
from rattish_compiler.expressions.scope import Checked, Resolved
from rattish_compiler.lowering.readings import PARTS
from rattish_compiler.terms import Root, Term, references
from rattish_compiler.values import ABSENT, EvaluationError
from rattish_grammar.expression_tree import Outcome, Reference
from rattish_grammar.expressions import parse_expression_text
from rattish_lsp.completion.expressions import Place
from rattish_runtime.outcomes import Refusal

_NAMED_ROOTS: tuple[Root, ...] = ("input", "state", "trigger")
_ENDINGS = {"success": "succeeded", "failure": "failed", "skipped": "was skipped", "cancelled": "was cancelled"}


def check(session: Session, text: str, *, as_condition_at: Place | None = None) -> Checked | None:
    """None if it has errors, which are shown."""
    place = as_condition_at or session.place()
    if place:
        parsed = parse_expression_text(text, place.model.locals(place.node) if place.node else ())
        checked = place.model.check(parsed.value, place.node, place.field, is_condition=as_condition_at is not None)
    else:
        parsed = parse_expression_text(text, session.seen().locals)
        checked = check_expression(parsed.value, _ByValue(session.seen()))
    found = [*map(from_problem, parsed.problems), *checked.diagnostics]
    session.printer.diagnostics(found, text)
    return None if has_errors(found) else checked


def evaluate(session: Session, text: str) -> None:
    if checked := check(session, text):
        snapshot = session.seen()
        try:
            value = required(checked.term)(snapshot)
        except EvaluationError as error:
            raise Refusal(f"{error} {_advice(session, checked.term, snapshot)}".rstrip()) from None
        # A result may be older than its node's text.
        actual = types.type_of(value)
        is_declared = checked.type != types.ANY and types.overlap(actual, checked.type)
        session.printer.value(value, str(checked.type if is_declared else actual))


def show_type(session: Session, text: str) -> None:
    if checked := check(session, text):
        session.printer.answer(str(checked.type))
        whole = checked.type.option("list")
        record = (whole.item if whole and whole.item else checked.type).option("object")
        for name, member in record.members.items() if record else ():
            session.printer.answer(f"  {name}: {member.type}", f"  # {member.about}" * bool(member.about))


def _advice(session: Session, term: Term, snapshot: Snapshot) -> str:
    for reference in references(term):
        if reference.root == "node" and reference.part != "item":
            name, result = reference.name, snapshot.results.get(reference.name)
            if result is None:
                return _why_no_result(session, name, snapshot)
            if result.part(reference.part) is ABSENT:
                return f"`{name}` {_ENDINGS[result.status]}." + f" See node.{name}.error" * bool(result.error)
        if reference.root == "input" and snapshot.read(reference) is ABSENT and session.stop is None:
            return f"Give it with :input {reference.name}=VALUE"
    return ""


def _why_no_result(session: Session, name: str, snapshot: Snapshot) -> str:
    stop = session.stop
    if stop is None:
        return f"`{name}` hasn't run. Try :run {name}"
    loops = stop.model.loops_around(name) if stop.model and name in stop.model.nodes else ()
    if outside := [loop for loop in loops if loop not in snapshot.items]:
        return f"`{name}` is in the body of `{outside[0]}`, and this stop is not."
    return f"`{name}` hasn't run{' for this item' * bool(loops)}."


class _ByValue(Struct):
    """Resolves names for a past run whose workflow's text is lost, so that no type is known."""

    snapshot: Snapshot

    def resolve(self, reference: Reference) -> Resolved:
        root = reference.root.key
        name, second, *_ = [*(str(each.key).lower() for each in reference.selectors), "", ""]
        part = next((each for each in PARTS if each == second), None)
        if root == "node" and part:
            is_item = part == "output" and name in self.snapshot.items
            return Resolved("node", name, types.ANY, 2, "item" if is_item else part)
        for known in _NAMED_ROOTS:
            if root == known:
                return Resolved(known, name, types.ANY, 1)
        return Resolved("local", root, types.ANY)

    def outcome(self, outcome: Outcome) -> None:
        pass
