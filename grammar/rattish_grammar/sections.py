"""A section runs from one header at the margin to the next. Each is parsed alone, knowing nothing of the others."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from rattish_grammar.headers import KEYWORDS
from rattish_grammar.lalr import Grammar
from rattish_grammar.layout import Layout
from rattish_grammar.problems import Problem
from rattish_grammar.spans import BYTE_ORDER_MARK, Span
from rattish_grammar.tree import Broken, Comment, Declaration, Field, List, Map, Value, Version

# No line of a block or of valid JSON can start like this.
_BEFORE_HEADER = re.compile(rf"[\r\n](?=(?:{'|'.join(KEYWORDS)})(?![\w-]))", re.IGNORECASE)


class Section(Struct, frozen=True, gc=False):
    """What was read from `start` on. `lost_declaration` says that lines at the margin were passed over."""

    start: int
    declarations: tuple[Version | Declaration, ...]
    comments: tuple[Comment, ...]
    problems: tuple[Problem, ...]
    lost_declaration: bool


def split_sections(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each section."""
    start = 1 if text.startswith(BYTE_ORDER_MARK) else 0
    for line_end in _BEFORE_HEADER.finditer(text):
        yield start, line_end.end()
        start = line_end.end()
    yield start, len(text)


def parse_section(text: str, start: int, end: int) -> Section:
    """Parse `text[start:end]`."""
    layout = Layout(text, start, end)
    declarations = _grammar().parse(layout.tokens, "start")
    return Section(start, declarations, tuple(layout.comments), tuple(layout.problems), layout.lost_declaration)


@cache
def _grammar() -> Grammar:
    return Grammar("declarations", _TreeBuilder(), ["start"])


class _TreeBuilder:
    """One method for each rule of declarations.lark."""

    def start(self, children: list[Any]) -> tuple[Version | Declaration, ...]:
        return tuple(children)

    def version(self, children: list[Any]) -> Version:
        header, value = children[0].value, children[1]
        return Version(header.keyword, value, Span(header.span.start, value.span.end))

    def declaration(self, children: list[Any]) -> Declaration:
        header = children[0].value
        body = children[1] if len(children) > 1 else Map((), header.span)
        span = Span(header.span.start, max(body.span.end, header.name.span.end if header.name else 0))
        return Declaration(header.kind, header.keyword, header.name, body.fields, span, header.broken)

    def map(self, children: list[Any]) -> Map:
        lines: list[Field | Broken] = [child if type(child) is Field else child.value for child in children]
        fields = tuple([line for line in lines if type(line) is Field])
        return Map(fields, Span(lines[0].span.start, lines[-1].span.end), broken=len(fields) < len(lines))

    def field(self, children: list[Any]) -> Field:
        name, value = children[0].value, children[1]
        return Field(name, value, Span(name.span.start, value.span.end))

    def item(self, children: list[Any]) -> tuple[int, Value]:
        return children[0].value, children[1]

    def items(self, children: list[Any]) -> List:
        return List(tuple([value for _, value in children]), Span(children[0][0], children[-1][1].span.end))

    def written(self, children: list[Any]) -> Any:
        return children[0].value

    def nested(self, children: list[Any]) -> Any:
        return children[0]
