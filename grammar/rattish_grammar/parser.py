"""From text to a tree. No text makes these functions raise: they give a tree and its problems."""

import re
from collections.abc import Iterator

from rattish_grammar.indentation import merge_habit
from rattish_grammar.layout import FIELD_START, read_key
from rattish_grammar.limits import MAX_SOURCE_CHARACTERS
from rattish_grammar.moving import move_section
from rattish_grammar.problems import (
    EXPECTED_TOKEN,
    INVALID_TOKEN,
    SOURCE_LIMIT_EXCEEDED,
    UNEXPECTED_DECLARATION,
    Mistake,
    Parsed,
    Problem,
    replacement,
)
from rattish_grammar.sections import Section, parse_section, split_sections
from rattish_grammar.spans import Span, line_end_of
from rattish_grammar.spelling import shown
from rattish_grammar.tree import Declaration, Document, Field, Kind, Map, Scalar, Version
from rattish_grammar.values import ValueReader

_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


def parse(text: str) -> Document:
    """Parse a whole file. Pass its text as it is, byte-order mark and line ends included."""
    return _refusal(text) or _document(text, _sections(text), whole_file=True)


def parse_fragment(text: str) -> Document:
    """Parse declarations that stand alone, as typed in the REPL: no version line or `Workflow:` is asked for."""
    return _refusal(text) or _document(text, _sections(text), whole_file=False)


def parse_item_as_map(item: Scalar) -> Parsed[Map] | None:
    """Read a list item such as `- fail: connection refused` as a map of one field. None if it isn't of that form."""
    raw = item.raw
    start = FIELD_START.match(raw) if item.kind in (Kind.BARE, Kind.MALFORMED) else None
    if start is None or start.end() == len(raw):
        return None
    try:
        name = read_key(start["key"], item.span.start)
    except Mistake:
        return None
    problems: list[Problem] = []
    value = ValueReader(raw, len(raw), problems, base=item.span.start).inline(start.end(), len(raw), width=0)
    return Parsed(Map((Field(name, value, item.span),), item.span), tuple(problems))


class IncrementalParser:
    """Parses one file again and again, as an editor does, reusing the declarations whose text hasn't changed."""

    def __init__(self) -> None:
        self._known: dict[str, Section] = {}

    def parse(self, text: str) -> Document:
        """The same result as `parse(text)`. A declaration that neither changed nor moved is the very same object."""
        if refusal := _refusal(text):
            return refusal
        sections, known = [], {}
        for start, end in split_sections(text):
            source = text[start:end]
            earlier = self._known.get(source)
            known[source] = move_section(earlier, start) if earlier else parse_section(text, start, end)
            sections.append(known[source])
        self._known = known
        return _document(text, sections, whole_file=True)


def _sections(text: str) -> list[Section]:
    return [parse_section(text, start, end) for start, end in split_sections(text)]


def _refusal(text: str) -> Document | None:
    """An empty document with one problem, for a text that isn't worth reading."""
    if len(text) > MAX_SOURCE_CHARACTERS:
        message = f"A file can have at most {MAX_SOURCE_CHARACTERS:,} characters. Keep data in a file of its own."
        problem = Problem(SOURCE_LIMIT_EXCEEDED, Span(0, 0), message)
    elif found := _NOT_TEXT.search(text):
        message = f"{shown(found[0])} isn't text. If the file was saved as UTF-16, save it as UTF-8."
        problem = Problem(INVALID_TOKEN, Span(*found.span()), message)
    else:
        return None
    return Document(text, None, (), (), (problem,))


def _document(text: str, sections: list[Section], *, whole_file: bool) -> Document:
    parts = [part for section in sections for part in section.declarations]
    problems = [problem for section in sections for problem in section.problems]
    problems = merge_habit(problems, sum(isinstance(part, Declaration) for part in parts))
    if whole_file:
        problems += _misplaced(parts)
        # What was passed over may be the very thing that is missing.
        if not any(section.lost_declaration for section in sections):
            problems += _missing(text, parts)
    return Document(
        text,
        next((part for part in parts if isinstance(part, Version)), None),
        tuple([part for part in parts if isinstance(part, Declaration)]),
        tuple([comment for section in sections for comment in section.comments]),
        tuple(sorted(problems, key=lambda problem: problem.span.start)),
    )


def _misplaced(parts: list[Version | Declaration]) -> Iterator[Problem]:
    has_declaration = has_workflow = False
    for index, part in enumerate(parts):
        if isinstance(part, Version):
            if index > 0:
                yield Problem(UNEXPECTED_DECLARATION, part.span, "The version line comes once, before everything else.")
            continue
        if part.kind == "workflow":
            if has_workflow:
                yield Problem(UNEXPECTED_DECLARATION, part.keyword.span, "A file has only one `Workflow:`.")
            elif has_declaration:
                yield Problem(UNEXPECTED_DECLARATION, part.keyword.span, "`Workflow:` comes before the first node.")
            has_workflow = True
        has_declaration = True


def _missing(text: str, parts: list[Version | Declaration]) -> Iterator[Problem]:
    if not parts:
        message = "This file is empty. A workflow starts with `Rattish: 1`, and then `Workflow:` with its `name`."
        yield Problem(EXPECTED_TOKEN, Span(len(text), len(text)), message)
        return
    declarations = [part for part in parts if isinstance(part, Declaration)]
    if len(declarations) == len(parts):
        first = parts[0].keyword.span
        fix = replacement(
            "Add the version line", Span(first.start, first.start), "Rattish: 1" + line_end_of(text) * 2, safe=True
        )
        yield Problem(EXPECTED_TOKEN, first, "A file starts with its version line, `Rattish: 1`.", fix)
    if not declarations:
        yield Problem(
            EXPECTED_TOKEN, parts[0].span, "`Workflow:` must follow the version line, with a `name` under it."
        )
    elif all(declaration.kind == "node" for declaration in declarations):
        message = "`Workflow:` must come before the first node, with a `name` under it."
        yield Problem(UNEXPECTED_DECLARATION, declarations[0].keyword.span, message)
