"""Completion inside a JSON Schema, written as JSON or as indented lines."""

import re

from rattish_compiler.schemas import KEYWORDS, TYPES
from rattish_grammar.spelling import quote
from rattish_lsp.completion.fields import key
from rattish_lsp.completion.items import Completion
from rattish_lsp.cursor import Cursor

# Under these the keys are the author's own.
NAMING = ("properties", "$defs")
# The key that the cursor's value has, if it has one, and the string that is being typed.
JSON_END = re.compile(r'(?:"([\w$]*)"\s*:|[{,]|^)\s*("[\w$]*|)$')
JSON_PIECE = re.compile(r'"((?:[^"\\]|\\.)*+)"?|[{}\[\]]')


def complete_schema(cursor: Cursor, inner: tuple[str, ...]) -> list[Completion]:
    """`inner` is the part of the cursor's path that lies in the schema."""
    if not cursor.in_value:
        if inner and inner[-1] in NAMING:
            return []
        written = cursor.keys_under(cursor.path)
        return [key(cursor, name, about) for name, about in _keywords() if name.lower() not in written]
    if not any(mark in cursor.typed for mark in '{["'):
        if inner[-1:] == ("type",):
            return [Completion(name, "value", len(cursor.typed)) for name in TYPES if name != "null"]
        is_whole = not inner and not cursor.typed
        return [Completion(f'{{"type": "{name}"}}', "value", 0) for name in TYPES if is_whole and name != "null"]
    end = JSON_END.search(cursor.typed[-200:])
    if end is None:
        return []
    if end[1] == "type":
        return [Completion(quote(name), "value", len(end[2])) for name in TYPES]
    if end[1] is None and _takes_keywords(cursor.typed):
        return [Completion(quote(name), "field", len(end[2]), about) for name, about in _keywords()]
    return []


def _keywords() -> list[tuple[str, str]]:
    return sorted(((name, about) for name, (about, _) in KEYWORDS.items()), key=lambda pair: pair[0] != "type")


def _takes_keywords(typed: str) -> bool:
    """Whether the innermost bracket that is open on this line is that of a schema."""
    levels, last_string = [], ""
    for piece in JSON_PIECE.finditer(typed):
        if piece[1] is not None:
            last_string = piece[1]
        elif piece[0] in "{[":
            levels.append(piece[0] == "{" and last_string not in NAMING)
        elif levels:
            levels.pop()
    return levels[-1:] == [True]
