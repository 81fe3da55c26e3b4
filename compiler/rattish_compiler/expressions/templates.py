"""Checking a string with placeholders, and lowering it to a term."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from rattish_compiler.diagnostics.codes.references import (
    INVALID_JSON_SELECTOR,
    TEMPLATE_INVALID,
    TEMPLATE_TYPE_MISMATCH,
)
from rattish_compiler.diagnostics.codes.syntax import FOREIGN_SYNTAX, from_problem
from rattish_compiler.diagnostics.model import Code, Diagnostic
from rattish_compiler.diagnostics.wording import respellings
from rattish_compiler.expressions.advice import raw_stdout
from rattish_compiler.expressions.scope import Addition, Checked, Resolver
from rattish_compiler.expressions.selecting import Findings, Lowered
from rattish_compiler.expressions.spelling import spelt
from rattish_compiler.terms import Constant, Place, Reference, ShellTemplate, Template, Term
from rattish_compiler.types import ANY, NUMBER, STDOUT, STRING, Type, list_of, overlap, type_of, union, without_null
from rattish_grammar import expression_tree as tree
from rattish_grammar.problems import replacement
from rattish_grammar.spans import Span
from rattish_grammar.templates import parse_template
from rattish_grammar.tree import Scalar

_FILTERS = ("words", "raw")
_PLACE_NAMES = {"url": "URL", "path": "path", "header": "header"}


def check_template(
    source: Scalar | str,
    resolver: Resolver,
    *,
    place: Place = "text",
    code: Code = TEMPLATE_INVALID,
    local_names: Collection[str] = (),
) -> Checked:
    """Outside a shell command, a lone placeholder keeps its value's type. `local_names` serve the shell's warnings."""
    parsed = parse_template(source)
    checker = _Checker(resolver, place, code)
    for problem in parsed.problems:
        checker.diagnostics.append(code.at(problem.span, problem.message, fixes=filter(None, [problem.fix])))
    parts = parsed.value.parts
    values = [checker.placeholder(part) for part in parts if isinstance(part, tree.Placeholder)]
    for before, after in pairwise(parts):
        if isinstance(before, tree.Text) and isinstance(after, tree.Placeholder):
            checker.diagnostics += _dollar_from_actions(before, after)
    if place == "shell":
        term, type_ = (
            checker.command(parsed.value, source, values, local_names, is_readable=not parsed.problems),
            STRING,
        )
    elif not values:
        text = "".join(part.text for part in parts if isinstance(part, tree.Text))
        term, type_ = Constant(text), type_of(text)
    elif len(parts) == 1:
        term, type_ = values[0].term if place == "text" else Template((values[0].term,), place), values[0].type
    else:
        terms = (value.term for value in values)
        pieces = tuple(part.text if isinstance(part, tree.Text) else next(terms) for part in parts)
        term, type_ = Template(pieces, place), STRING
    return checker.checked(Lowered(term, type_, tuple(absence for value in values for absence in value.absent)))


def _dollar_from_actions(before: tree.Text, placeholder: tree.Placeholder) -> Iterator[Diagnostic]:
    """`${{ name }}` with inner spaces is a habit. Without them it is more likely a price."""
    start = placeholder.span.start
    if before.text.endswith("$") and placeholder.reference.span.start > start + len("{{"):
        dollar = Span(start - 1, start)
        yield FOREIGN_SYNTAX.at(
            dollar,
            "A placeholder is `{{…}}` alone, so this `$` is part of the text.",
            fixes=[replacement("Remove it", dollar, "")],
            hint="To keep it, leave out the spaces inside the braces.",
        )


class _Checker(Findings):
    def __init__(self, resolver: Resolver, place: Place, code: Code) -> None:
        super().__init__(resolver)
        self.place = place
        self.code = code

    def placeholder(self, placeholder: tree.Placeholder) -> Lowered:
        reference, before = placeholder.reference, len(self.diagnostics)
        value = self.reference(reference)
        if isinstance(value.term, Reference) and value.term.root != "local":
            self.additions.append(Addition(reference.span, "a reference in a placeholder"))
        else:
            # A selector that a local can't have is a fault of the template.
            self.diagnostics[before:] = [
                self.code.at(found.span, found.message, hint=found.hint, fixes=found.fixes)
                if found.code == INVALID_JSON_SELECTOR.name
                else found
                for found in self.diagnostics[before:]
            ]
            for selector in reference.selectors:
                if not selector.bracketed and "_" in str(selector.key):
                    self.additions.append(Addition(selector.span, "`_` in a dotted part of a placeholder"))
        if self.place in _PLACE_NAMES and without_null(value.type) == STDOUT:
            self.diagnostics.append(raw_stdout(reference, f"and that would be part of the {_PLACE_NAMES[self.place]}"))
        if name := placeholder.filter:
            if self.place != "shell":
                fix = replacement("Remove it", Span(reference.span.end, name.span.end), "")
                message = f"`| {name.text}` means nothing outside a shell command."
                self.diagnostics.append(self.code.at(name.span, message, fixes=[fix]))
            elif name.key not in _FILTERS:
                message = f"The only filters are `words` and `raw`, and `{name.text}` is neither."
                hint = "To call a function, bind its result under `with`."
                fixes = respellings(name.span, name.key, _FILTERS)
                self.diagnostics.append(self.code.at(name.span, message, hint=hint, fixes=fixes))
            else:
                self.additions.append(Addition(name.span, f"the filter `{name.key}`"))
        return value

    def command(
        self,
        template: tree.Template,
        source: Scalar | str,
        values: list[Lowered],
        local_names: Collection[str],
        *,
        is_readable: bool,
    ) -> Term:
        from rattish_compiler.shell.planning import plan_command

        planned = plan_command(template, source if isinstance(source, Scalar) else None, local_names)
        # A broken placeholder is left as text, which the shell may well not understand.
        if is_readable:
            self.diagnostics += map(from_problem, planned.problems)
        placeholders = [part for part in template.parts if isinstance(part, tree.Placeholder)]
        for placeholder, value, slot in zip(placeholders, values, planned.value.slots, strict=False):
            if slot.form == "words":
                self._demand(placeholder, value.type, list_of(ANY), "`| words` needs a list")
            elif slot.demand == "integer":
                self._demand(placeholder, value.type, union(NUMBER, STRING), "The shell's arithmetic needs an integer")
            elif len(template.parts) == 1:
                self._demand(placeholder, value.type, STRING, "A command that is one placeholder needs a string")
        return ShellTemplate(planned.value, tuple(value.term for value in values))

    def _demand(self, placeholder: tree.Placeholder, given: Type, wanted: Type, need: str) -> None:
        if not overlap(given, wanted):
            message = f"{need}, but `{spelt(placeholder.reference)}` is {given}."
            self.diagnostics.append(TEMPLATE_TYPE_MISMATCH.at(placeholder.span, message))
