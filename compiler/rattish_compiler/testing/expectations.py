"""The conditions under `expect`. They read a child workflow's node by its path: `node["publish/upload"].output`."""

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.check import check_condition
from rattish_compiler.expressions.scope import Resolved
from rattish_compiler.lowering.resolver import Resolver
from rattish_compiler.model import Model
from rattish_compiler.terms import Term
from rattish_compiler.testing.subject import Subject, Target
from rattish_grammar.expression_tree import Outcome, Reference, Selector
from rattish_grammar.expressions import parse_expression
from rattish_grammar.spans import Span
from rattish_grammar.tree import Name, Value


def read_expectation(value: Value, subject: Subject) -> Term:
    checked = check_condition(subject.notes.parsed(parse_expression(value)), _AfterTheRun(subject))
    subject.notes.absorb(checked)
    return checked.term


class _AfterTheRun(Struct):
    subject: Subject

    def resolve(self, reference: Reference) -> Resolved | None:
        subject = self.subject
        if reference.root.key != "node" or not reference.selectors:
            return self._within(subject.analysis.model).resolve(reference)
        first, *rest = reference.selectors
        path = str(first.key)
        if "/" not in path:
            return self._within(subject.analysis.model).resolve(reference)
        target = subject.find(Name(path, first.span, quoted=True))
        if target is None:
            return None
        own = Span(first.span.end - 1 - len(target.node.id), first.span.end - 1)
        subject.enter(Span(own.start, reference.span.end), target.workflow)
        in_child = replace(reference, selectors=(Selector(target.node.id, own), *rest))
        found = subject.notes.diagnostics
        earlier = len(found)
        resolved = self._within(target.model).resolve(in_child)
        found[earlier:] = [_with_path(each, target) for each in found[earlier:]]
        # The child may never be called.
        return resolved and replace(resolved, name=target.path, absent=True)

    def outcome(self, outcome: Outcome) -> None:
        self._within(self.subject.analysis.model).outcome(outcome)

    def _within(self, model: Model) -> Resolver:
        return model.resolver_after_the_run(self.subject.notes)


def _with_path(problem: Diagnostic, target: Target) -> Diagnostic:
    """The child spells a reference to its node as the test can't."""
    own, path = f"`node.{target.node.id}", f'`node["{target.path}"]'
    fixes = tuple(replace(fix, title=fix.title.replace(own, path)) for fix in problem.fixes)
    return replace(problem, message=problem.message.replace(own, path), fixes=fixes)
