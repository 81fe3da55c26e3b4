"""Moves a parsed section to another offset, which costs a fraction of parsing it again."""

from msgspec.structs import replace

from rattish_grammar.problems import Edit, Problem
from rattish_grammar.sections import Section
from rattish_grammar.spans import Span
from rattish_grammar.tree import Broken, Comment, Declaration, Field, List, Map, Name, Scalar, Value, Version


def move_section(section: Section, start: int) -> Section:
    """The section as it would have been parsed at `start`."""
    by = start - section.start
    if by == 0:
        return section
    return Section(
        start,
        tuple([_declaration(declaration, by) for declaration in section.declarations]),
        tuple([Comment(comment.text, _span(comment.span, by)) for comment in section.comments]),
        tuple([_problem(problem, by) for problem in section.problems]),
        section.lost_declaration,
    )


def _span(span: Span, by: int) -> Span:
    return Span(span.start + by, span.end + by)


def _name(name: Name, by: int) -> Name:
    return Name(name.text, _span(name.span, by), name.quoted)


def _problem(problem: Problem, by: int) -> Problem:
    fix = problem.fix
    if fix:
        fix = replace(fix, edits=tuple(Edit(_span(edit.span, by), edit.text) for edit in fix.edits))
    return replace(problem, span=_span(problem.span, by), fix=fix)


def _declaration(old: Version | Declaration, by: int) -> Version | Declaration:
    keyword, span = _name(old.keyword, by), _span(old.span, by)
    if isinstance(old, Version):
        return replace(old, keyword=keyword, value=_value(old.value, by), span=span)
    return Declaration(old.kind, keyword, old.name and _name(old.name, by), _fields(old.fields, by), span, old.broken)


def _fields(fields: tuple[Field, ...], by: int) -> tuple[Field, ...]:
    return tuple([Field(_name(field.name, by), _value(field.value, by), _span(field.span, by)) for field in fields])


def _value(old: Value, by: int) -> Value:
    span = _span(old.span, by)
    if isinstance(old, Scalar):
        return Scalar(old.kind, old.raw, old.value, span, old.anchors, old.problem and _problem(old.problem, by))
    if isinstance(old, Map):
        return Map(_fields(old.fields, by), span, old.json, old.broken)
    if isinstance(old, List):
        return List(tuple([_value(item, by) for item in old.items]), span, old.json)
    return Broken(span)
