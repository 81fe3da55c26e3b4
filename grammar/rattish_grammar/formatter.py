"""The canonical layout of a file.

Invariant: every comment and the meaning are kept, and a second pass changes nothing (see `test_formatter.py`).
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from rattish_grammar.canonical import Place, canonical_key, canonical_value
from rattish_grammar.indentation import STEP
from rattish_grammar.parser import parse
from rattish_grammar.problems import Parsed, Problem
from rattish_grammar.spans import BYTE_ORDER_MARK, LINE_END, line_end_of
from rattish_grammar.spelling import GAP, STRING
from rattish_grammar.tree import Document, Field, Kind, List, Map, Scalar, Value
from rattish_grammar.values import end_of_line, indentation_width

_INDENT = " " * STEP
_LINE_START = re.compile(rf"(?P<breaks>(?:{GAP}[\r\n])*+)(?P<indentation>{GAP})(?P<dash>-{GAP})?")
_BRACKET = re.compile(rf"{STRING}|([\[\]{{}}])")


def format_source(text: str) -> Parsed[str]:
    """The text in canonical form. A text that doesn't parse comes back unchanged, with its problems."""
    document = parse(text)
    if document.problems:
        return Parsed(text, document.problems)
    spellings = _Spellings(document)
    if spellings.problems:
        return Parsed(text, tuple(spellings.problems))
    mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    line_end = line_end_of(text)
    lines = _arrange(list(_entries(text, len(mark), spellings.at)))
    return Parsed(mark + line_end.join(lines) + line_end)


class _Spelling(Struct):
    """A header, field or item in canonical form, less its indentation."""

    lines: list[str]
    end: int
    block_start: int | None = None


class _Entry(Struct):
    """A line of the file, with any more that its value takes."""

    lines: list[str]
    depth: int
    follows_blank: bool
    is_comment: bool = False


class _Spellings:
    """The canonical form of everything in a document, by the offset where it starts."""

    def __init__(self, document: Document) -> None:
        self.at: dict[int, _Spelling] = {}
        self.problems: list[Problem] = []
        self._text = document.text

        version = document.version
        assert version is not None and isinstance(version.value, Scalar)
        cased = str.capitalize if version.keyword.text[0].isupper() else str.lower
        self.at[version.span.start] = _Spelling(
            [f"{cased(version.keyword.text)}: {version.value.raw}"], version.span.end
        )
        for declaration in document.declarations:
            keyword, name = declaration.keyword, declaration.name
            header = f"{cased(keyword.text)} {name.key}:" if name else f"{cased(keyword.text)}:"
            self.at[keyword.span.start] = _Spelling([header], (name or keyword).span.end)
            self._fields(declaration.fields, (declaration.kind,))

    def _fields(self, fields: tuple[Field, ...], place: Place) -> None:
        for field in fields:
            name = field.name
            key = self._text[name.span.start : name.span.end] if name.quoted else canonical_key(name, place)
            spelling = self._value(field.value, (*place, name.key)) or _Spelling([""], name.span.end)
            spelling.lines[0] = f"{key}: {spelling.lines[0]}".rstrip(" ")
            self.at[name.span.start] = spelling

    def _value(self, value: Value, place: Place) -> _Spelling | None:
        """None for a map or list on the lines below, whose own lines are noted instead."""
        match value:
            case Scalar(kind=Kind.BLOCK):
                body = [line and _INDENT + line for line in value.text.split("\n")[:-1]]
                return _Spelling(["|", *body], value.span.end, block_start=value.span.start)
            case Scalar():
                spelt = canonical_value(value, place)
                self.problems += spelt.problems
                return _Spelling(_indent_by_brackets(spelt.value), value.span.end)
            case Map(json=False):
                self._fields(value.fields, place)
            case List(json=False):
                for item in value.items:
                    if spelling := self._value(item, place):
                        self.at[item.span.start] = spelling
            case _:
                return _Spelling(_indent_by_brackets(self._text[value.span.start : value.span.end]), value.span.end)
        return None


def _indent_by_brackets(source: str) -> list[str]:
    """The lines of JSON, each one level deeper than the line that holds its open bracket."""
    lines = LINE_END.split(source)
    if len(lines) == 1:
        return lines
    openers: list[int] = []
    indented = []
    for line in filter(None, (line.strip() for line in lines)):
        depth = 0 if not openers else openers[-1] + (line[0] not in "]}")
        indented.append(_INDENT * depth + line)
        for bracket in filter(None, _BRACKET.findall(line)):
            if bracket in "[{":
                openers.append(depth)
            elif openers:
                openers.pop()
    return indented


def _entries(text: str, position: int, spellings: dict[int, _Spelling]) -> Iterator[_Entry]:
    while (line := _LINE_START.match(text, position)) and (line.end() < len(text) or line["dash"]):
        start = line.end()
        depth = indentation_width(line["indentation"]) // STEP
        follows_blank = len(LINE_END.findall(line["breaks"])) > 1
        spelling = spellings.get(start) or _Spelling([""], start)
        lines = list(spelling.lines)
        if line["dash"]:
            lines[0] = f"- {lines[0]}".rstrip(" ")
        is_comment = not lines[0]

        # A block's comment follows its `|`.
        comment_from = spelling.block_start or spelling.end
        _, hash_sign, comment = text[comment_from : end_of_line(text, comment_from, len(text))].partition("#")
        if hash_sign:
            lines[0 if spelling.block_start else -1] += f"{'' if is_comment else '  '}#{comment}".rstrip()
        yield _Entry(lines, depth, follows_blank, is_comment)
        position = end_of_line(text, spelling.end, len(text))


def _arrange(entries: list[_Entry]) -> Iterator[str]:
    """The lines of the file, with a blank one between declarations, and at most one wherever the author left some."""
    _place_comments(entries)
    previous = None
    for entry in entries:
        if previous and _has_blank_between(previous, entry):
            yield ""
        yield from (line and _INDENT * entry.depth + line for line in entry.lines)
        previous = entry


def _place_comments(entries: list[_Entry]) -> None:
    """A comment stands level with the line after it, unless it is indented at the end of a declaration."""
    comments: list[_Entry] = []
    in_declaration = False
    for entry in [*entries, _Entry([], depth=0, follows_blank=False)]:
        if entry.is_comment:
            comments.append(entry)
            continue
        for comment in comments:
            in_declaration = in_declaration and comment.depth > 0
            comment.depth = entry.depth or int(in_declaration)
        comments.clear()
        in_declaration = entry.depth > 0


def _has_blank_between(previous: _Entry, entry: _Entry) -> bool:
    if entry.depth == 0 and (previous.depth > 0 or not previous.is_comment):
        return True
    return entry.follows_blank and entry.depth <= previous.depth
