"""A place where expressions and templates stand."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from rattish_compiler.diagnostics.codes import references as codes
from rattish_compiler.diagnostics.model import Code
from rattish_compiler.expressions.check import check_condition, check_expression
from rattish_compiler.expressions.scope import Checked
from rattish_compiler.expressions.templates import check_template
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.readings import Moment
from rattish_compiler.lowering.resolver import Resolver
from rattish_compiler.lowering.reuse import View
from rattish_compiler.terms import Place, Term
from rattish_compiler.types import Type
from rattish_grammar.expression_tree import Expression, Literal
from rattish_grammar.expressions import parse_expression
from rattish_grammar.tree import Scalar, Value


class Site(Struct):
    """One node, or with none the workflow's outputs, at one moment. All that is found goes to `notes`."""

    view: View
    notes: Notes
    node: str | None
    moment: Moment
    locals: Mapping[str, Type] = {}
    knows_locals: bool = True
    takes_secrets: bool = False
    guarded_inputs: Collection[str] = ()  # those that the node's `if` looks at
    template_code: Code = codes.TEMPLATE_INVALID

    def expression(self, expression: Expression, default: Literal | None = None) -> Checked:
        resolver = Resolver(self, takes_secrets=self.takes_secrets)
        return self._settle(check_expression(expression, resolver, default=default), resolver)

    def condition(self, expression: Expression) -> Term:
        resolver = Resolver(self)
        return self._settle(check_condition(expression, resolver), resolver).term

    def condition_in(self, value: Value | None) -> Term | None:
        return None if value is None else self.condition(self.notes.parsed(parse_expression(value)))

    def template(self, source: Scalar, place: Place) -> Checked:
        resolver = Resolver(self, takes_secrets=self.takes_secrets, sees_locals=True)
        checked = check_template(source, resolver, place=place, code=self.template_code, local_names=self.locals)
        return self._settle(checked, resolver)

    def _settle(self, checked: Checked, resolver: Resolver) -> Checked:
        """Report what may be absent. Only what a node reads as it starts has to be there."""
        self.notes.absorb(checked)
        if not resolver.gaps:
            return checked
        uncovered = {each.reference.span: each.resolved for each in checked.absent if self.moment == "start"}
        for span, gap in resolver.gaps.items():
            resolved = uncovered.get(span)
            if resolved is None:
                if gap.is_certain:
                    self.notes.report(codes.REFERENCE_NEVER_PRESENT.at(span, gap.reason, hint=gap.remedy))
            elif resolved.root != "input":
                hint = gap.remedy if gap.is_certain else f"Bind `default(…, FALLBACK)`. {gap.remedy}".rstrip()
                self.notes.report(codes.BINDING_DEFAULT_REQUIRED.at(span, gap.reason, hint=hint))
            elif resolved.name not in self.guarded_inputs:
                self.notes.report(codes.OPTIONAL_INPUT_UNGUARDED.at(span, gap.reason, hint=gap.remedy))
        return checked
