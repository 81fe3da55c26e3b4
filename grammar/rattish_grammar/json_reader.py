"""Strict JSON, read into the syntax tree so that every key and value has its span."""

import math
import re

import msgspec

from rattish_grammar.limits import MAX_NESTING, MAX_NUMBER_CHARACTERS
from rattish_grammar.problems import (
    INVALID_JSON,
    SOURCE_LIMIT_EXCEEDED,
    UNTERMINATED_STRING,
    Fix,
    Mistake,
    replacement,
)
from rattish_grammar.spans import Span
from rattish_grammar.spelling import COMPUTED, NUMBER, STRING, quote, shown
from rattish_grammar.tree import Field, Kind, List, Map, Name, Scalar, Value

_TOKEN = re.compile(
    rf"""[ \t\r\n]*+(?P<token>(?P<string>{STRING})|(?P<number>{NUMBER}(?![\w.-]))|'[^'\r\n]*+'|[\w.+-]++|.|)""",
    re.DOTALL,
)
_ESCAPE = re.compile(
    r'\\(?:["\\/bfnrt]|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})'
    r"|(?P<wrong>\\u[0-9a-fA-F]{4}|\\.|[\x00-\x1f\ud800-\udfff])"
)
_COMPUTED = re.compile(COMPUTED)
_CONSTANTS = {"true": (Kind.BOOLEAN, True), "false": (Kind.BOOLEAN, False), "null": (Kind.NULL, None)}


def read_string(raw: str, start: int, code: str = UNTERMINATED_STRING) -> Scalar:
    """Decode a quoted string that stands at `start` in the source."""
    anchors = [(0, 1)]
    for escape in _ESCAPE.finditer(raw):
        if wrong := escape["wrong"]:
            raise _wrong_escape(wrong, Span(start + escape.start(), start + escape.end()), code)
        in_text, in_raw = anchors[-1]
        anchors.append((in_text + escape.start() - in_raw + 1, escape.end()))
    text = msgspec.json.decode(raw) if len(anchors) > 1 else raw[1:-1]
    return Scalar(Kind.QUOTED, raw, text, Span(start, start + len(raw)), tuple(anchors))


def _wrong_escape(wrong: str, span: Span, code: str) -> Mistake:
    if len(wrong) == 1:
        escaped = f"\\u{ord(wrong):04x}" if wrong != "\t" else "\\t"
        fix = replacement(f"Write `{escaped}`", span, escaped, safe=True) if wrong < " " else None
        return Mistake(code, span, f"A quoted string can't hold the invisible character {shown(wrong)}.", fix)
    if len(wrong) > 2:
        return Mistake(code, span, f"{shown(wrong)} is only half of a character.")
    fix = replacement("Double the backslash", Span(span.start, span.start + 1), "\\\\")
    return Mistake(code, span, f"{shown(wrong)} isn't an escape. In quotes, a backslash is written `\\\\`.", fix)


def read_number(raw: str, start: int) -> Scalar:
    """Decode a number in JSON's spelling that stands at `start` in the source."""
    span = Span(start, start + len(raw))
    if len(raw) > MAX_NUMBER_CHARACTERS:
        message = f"A number can have at most {MAX_NUMBER_CHARACTERS:,} characters. If this is text, put it in quotes."
        raise Mistake(SOURCE_LIMIT_EXCEEDED, span, message)
    if raw.lstrip("-").isdigit():
        return Scalar(Kind.INTEGER, raw, int(raw), span)
    if not math.isfinite(float(raw)):
        raise Mistake(INVALID_JSON, span, f"{shown(raw)} is too big for a number. If it is text, put it in quotes.")
    return Scalar(Kind.NUMBER, raw, float(raw), span)


def read_json(text: str, start: int, end: int, base: int = 0) -> Value:
    """Read the JSON value that begins at `text[start]` and ends by `end`. `base` is the source offset of `text`."""
    return _Reader(text, start, end, base).value(depth=0)


class _Reader:
    def __init__(self, text: str, start: int, end: int, base: int) -> None:
        self._tokens = _TOKEN.finditer(text, start, end)
        self._base = base
        self._openers: list[tuple[str, Span]] = []
        self._advance()

    def _advance(self) -> None:
        self._match = next(self._tokens)
        self._token = self._match["token"]
        self._span = Span(self._base + self._match.start("token"), self._base + self._match.end())

    def value(self, depth: int) -> Value:
        """Read the value that starts with the current token, and stop on its last token."""
        if self._match["string"]:
            return read_string(self._token, self._span.start, INVALID_JSON)
        if self._match["number"]:
            return read_number(self._token, self._span.start)
        if self._token in _CONSTANTS:
            kind, constant = _CONSTANTS[self._token]
            return Scalar(kind, self._token, constant, self._span)
        if self._token not in ("[", "{"):
            raise self._unexpected("a value", text_fits=True)
        if depth >= MAX_NESTING:
            raise Mistake(SOURCE_LIMIT_EXCEEDED, self._span, f"JSON can be nested at most {MAX_NESTING} levels deep.")
        self._openers.append((self._token, self._span))
        container = self._array(depth + 1) if self._token == "[" else self._object(depth + 1)
        self._openers.pop()
        return container

    def _array(self, depth: int) -> List:
        start = self._span.start
        items: list[Value] = []
        while self._has_member("]", first=not items):
            items.append(self.value(depth))
        return List(tuple(items), Span(start, self._span.end), json=True)

    def _object(self, depth: int) -> Map:
        start = self._span.start
        fields: dict[str, Field] = {}
        while self._has_member("}", first=not fields):
            if not self._match["string"]:
                raise self._unexpected("a key in double quotes", text_fits=True)
            name = Name(read_string(self._token, self._span.start, INVALID_JSON).text, self._span, quoted=True)
            if name.text in fields:
                raise Mistake(INVALID_JSON, name.span, f"This object already has the key {shown(name.text)}.")
            self._advance()
            if self._token != ":":
                raise self._unexpected("`:`")
            self._advance()
            value = self.value(depth)
            fields[name.text] = Field(name, value, Span(name.span.start, value.span.end))
        return Map(tuple(fields.values()), Span(start, self._span.end), json=True)

    def _has_member(self, closer: str, *, first: bool) -> bool:
        """Move on to the next member, or else to the closing bracket."""
        self._advance()
        if self._token == closer:
            return False
        if first:
            return True
        if self._token != ",":
            raise self._unexpected(f"`,` or `{closer}`")
        comma = self._span
        self._advance()
        if self._token == closer:
            fix = replacement("Remove the comma", comma, "", safe=True)
            raise Mistake(INVALID_JSON, comma, "JSON allows no comma after the last member.", fix)
        return True

    def _unexpected(self, wanted: str, *, text_fits: bool = False) -> Mistake:
        token, span = self._token, self._span
        fix: Fix | None = None
        if not token:
            opener, span = self._openers[-1]
            message = f"This `{opener}` is never closed."
        elif token == '"':
            message = "This string has no closing quote on its line."
        elif token in ("#", "/"):
            message = "JSON can't hold comments. Put this one above the field."
        elif text_fits and token.lower() in _CONSTANTS:
            message = f"JSON spells this `{token.lower()}`."
            fix = replacement(f"Write `{token.lower()}`", span, token.lower())
        elif text_fits and _COMPUTED.match(self._match.string, self._match.start("token")):
            # Quotes would make it valid, and hand on the words in place of their value.
            message = (
                f"JSON holds only fixed values, so {shown(token)} can't be worked out here. In a binding, write "
                '`object("key", VALUE, …)` or `list(VALUE, …)`. In a field, write `"{{VALUE}}"`.'
            )
        elif text_fits and (token[0].isalpha() or (token[0] == "'" and len(token) > 1)):
            message = f"In JSON, text such as {shown(token)} stands in double quotes."
            fix = replacement("Use double quotes", span, quote(token.strip("'")))
        else:
            message = f"This JSON needs {wanted} here, not {shown(token)}."
        return Mistake(INVALID_JSON, span, message, fix)
