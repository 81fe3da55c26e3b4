"""A place to check and evaluate expressions in: every name is an input, or in a placeholder a local."""

from rattish_compiler.expressions.check import check_expression
from rattish_compiler.expressions.evaluate import evaluator
from rattish_compiler.expressions.scope import Resolved
from rattish_compiler.expressions.templates import check_template
from rattish_compiler.types import ANY
from rattish_compiler.values import ABSENT
from rattish_grammar.expressions import parse_expression_text


class Place:
    def __init__(self, types=None, values=None):
        self.types = types or {}
        self.values = values or {}

    def resolve(self, reference):
        root = reference.root.key
        if root not in ("input", "secret"):
            return Resolved("local", root, self.types.get(root, ANY))
        name = reference.selectors[0].key
        return Resolved(root, name, self.types.get(name, ANY), used=1, absent=name == "maybe")

    def outcome(self, outcome):
        pass

    def read(self, reference):
        return self.values.get(reference.name, ABSENT)

    def fact(self, name):
        return f"the {name}"


def parse(text):
    parsed = parse_expression_text(text)
    assert parsed.problems == ()
    return parsed.value


def check(text, **types):
    return check_expression(parse(text), Place(types))


def value(text, types=None, build=evaluator, **values):
    checked = check(text, **(types or {}))
    assert checked.diagnostics == ()
    return build(checked.term)(Place(values=values))


def render(text, place="text", **values):
    checked = check_template(text, Place(), place=place)
    assert checked.diagnostics == ()
    return evaluator(checked.term)(Place(values=values))


def fixed(text, diagnostic):
    for edit in reversed(diagnostic.fixes[0].edits):
        text = text[: edit.span.start] + edit.text + text[edit.span.end :]
    return text
