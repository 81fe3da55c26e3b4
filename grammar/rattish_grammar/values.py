"""Reads the value after a `:` or `-`: where it ends, and what kind its spelling makes it."""

import re

from rattish_grammar.durations import parse_duration
from rattish_grammar.json_reader import read_json, read_number, read_string
from rattish_grammar.problems import (
    AMBIGUOUS_COMMENT,
    INVALID_JSON,
    UNTERMINATED_STRING,
    Fix,
    Mistake,
    Problem,
    replacement,
)
from rattish_grammar.spans import Span
from rattish_grammar.spelling import BARE_KEY, GAP, IDENTIFIER, NUMBER, SELECTOR, STRING, quote
from rattish_grammar.tree import Broken, Kind, Scalar, Value

_REST_OF_LINE = re.compile(r"[^\r\n]*")
_NEXT_LINE = re.compile(r"(?:\r\n?|\n)([ \t]*+)([^\r\n]*)")
_ONLY_COMMENT_FOLLOWS = re.compile(rf"{GAP}(?:[#\r\n]|\Z)")
_STRING = re.compile(STRING)
_QUOTES_IN_PLACEHOLDERS = re.compile(rf'"(?:\{{\{{ *+{BARE_KEY}{SELECTOR}*+[^{{}}"]*+\}}\}}|\\.|[^"\\])*+"')
_SPELLING = re.compile(
    rf"(?P<number>{NUMBER})|(?P<duration>[0-9][0-9a-zA-Z]*+|[pP][tT0-9][0-9a-zA-Z.,]*+)"
    rf"|(?P<reference>(?ai:node|input)(?=\[|\.{IDENTIFIER}(?!\w|-\w)){SELECTOR}++"
    rf"|(?ai:trigger|secret|loop|workflow){SELECTOR}++)"
)
_CONSTANTS = {
    "true": (Kind.BOOLEAN, True),
    "false": (Kind.BOOLEAN, False),
    "null": (Kind.NULL, None),
    "none": (Kind.NONE, None),
}
_HASH_CONTEXT = re.compile(r"""\\["'\\]|[#"'()\[\]{}]""")
_QUOTED = {'"': _STRING, "'": re.compile(r"'[^']*+'")}
_OPENERS = {")": "(", "]": "[", "}": "{"}
_STRING_OR_BRACKET = re.compile(rf'{STRING}|"[^\r\n]*|[\[\]{{}}]')
_SHELL_TEST_OR_GROUP = re.compile(r"""\[\[? (?:-[a-z] |"?\$)|\{ [^"'\r\n:]*;""")
_FIELD_OR_ITEM = re.compile(rf"{BARE_KEY}{GAP}:|-(?!\S)")


def indentation_width(indentation: str) -> int:
    """Columns, where a tab is two."""
    return len(indentation) + indentation.count("\t")


def end_of_line(text: str, offset: int, end: int) -> int:
    """Where the line that holds `offset` ends."""
    line = _REST_OF_LINE.match(text, offset, end)
    assert line is not None
    return line.end()


class ValueReader:
    """Reads values in `text[:end]`. `base` is the source offset of `text`; `width` is the field's indentation."""

    def __init__(self, text: str, end: int, problems: list[Problem], base: int = 0) -> None:
        self._text = text
        self._end = end
        self._problems = problems
        self._base = base

    def inline(self, start: int, line_end: int, width: int) -> Value:
        """The value at `start`, which is no `|` block. Only a comment can follow it on its last line."""
        opener = self._text[start]
        if opener == '"':
            return self._quoted(start, line_end)
        if opener in "[{":
            return self._json(start, line_end, width)
        raw = self._up_to_comment(start, start, line_end)
        return raw if isinstance(raw, Broken) else _by_spelling(raw, self._span(start, start + len(raw)))

    def block(self, start: int, line_end: int, width: int) -> Scalar:
        """The block whose `|` is at `start`."""
        lines: list[re.Match[str]] = []
        position = line_end
        while (line := _NEXT_LINE.match(self._text, position, self._end)) and (
            not line[2] or indentation_width(line[1]) > width
        ):
            lines.append(line)
            position = line.end()
        while lines and not lines[-1][2]:
            lines.pop()

        shared = min((indentation_width(line[1]) for line in lines if line[2]), default=0)
        pieces, anchors, length = [], [], 0
        for line in lines:
            first = line.start(1) + _characters_within(line[1], shared)
            anchors.append((length, first - start))
            pieces.append(self._text[first : line.end()] + "\n")
            length += len(pieces[-1])
        end = lines[-1].end() if lines else start + 1
        return Scalar(Kind.BLOCK, self._text[start:end], "".join(pieces), self._span(start, end), tuple(anchors))

    def _span(self, start: int, end: int) -> Span:
        return Span(self._base + start, self._base + end)

    def _quoted(self, start: int, line_end: int) -> Value:
        string = _STRING.match(self._text, start, line_end)
        if string and _ONLY_COMMENT_FOLLOWS.match(self._text, string.end(), line_end):
            try:
                return read_string(string[0], self._base + start)
            except Mistake as mistake:
                return _malformed(string[0], self._span(*string.span()), mistake.problem)

        raw = self._up_to_comment(start, start, line_end) if string else self._text[start:line_end].rstrip()
        if isinstance(raw, Broken):
            return raw
        span = self._span(start, start + len(raw))
        fix: Fix | None
        if string and _QUOTES_IN_PLACEHOLDERS.fullmatch(raw):
            message = "Inside a quoted string, a placeholder's own quotes are written `\\\"`."
            fix = replacement("Escape the inner quotes", span, re.sub(r'(?<=[^\\])"(?=.)', r'\\"', raw))
        elif string:
            message = "A value that opens with a quote must be one string, but here text follows the closing quote."
            fix = _quote_all(raw, span)
        else:
            message = "This string has no closing quote on its line. For several lines, use a `|` block."
            fix = replacement("Close the string", Span(span.end, span.end), '"')
        return _malformed(raw, span, Problem(UNTERMINATED_STRING, span, message, fix))

    def _json(self, start: int, line_end: int, width: int) -> Value:
        problem = None
        try:
            value = read_json(self._text, start, self._end, self._base)
            closed_at = value.span.end - self._base
            if _ONLY_COMMENT_FOLLOWS.match(self._text, closed_at, self._end):
                return value
            last_piece, line_end = closed_at, end_of_line(self._text, closed_at, self._end)
        except Mistake:
            last_piece, line_end = self._extent_of_bad_json(start, line_end, width)
            # Read again within the extent, so that the next field isn't blamed for a bracket that was left open.
            try:
                read_json(self._text, start, line_end, self._base)
            except Mistake as mistake:
                problem = mistake.problem

        raw = self._up_to_comment(start, last_piece, line_end)
        if isinstance(raw, Broken):
            return raw
        span = self._span(start, start + len(raw))
        if raw.startswith("{{"):
            message = "A value that opens with `{` is read as JSON, so one that opens with a placeholder needs quotes."
            problem = Problem(INVALID_JSON, span, message, _quote_all(raw, span, safe='"' not in raw))
        elif problem is None or _SHELL_TEST_OR_GROUP.match(raw):
            message = f"A value that opens with `{raw[0]}` must be one JSON value. If this is text, put it in quotes."
            problem = Problem(INVALID_JSON, span, message, _quote_all(raw, span))
        return _malformed(raw, span, problem)

    def _extent_of_bad_json(self, start: int, line_end: int, width: int) -> tuple[int, int]:
        """The start and end of the last line that seems to belong to it."""
        depth = _bracket_balance(self._text[start:line_end])
        position = line_end
        while depth > 0 and (line := _NEXT_LINE.match(self._text, position, self._end)):
            position = line.end()
            if indentation_width(line[1]) <= width and _FIELD_OR_ITEM.match(line[2]):
                break
            if line[2].strip() and not line[2].startswith("#"):
                start, line_end = line.span(2)
                depth += _bracket_balance(line[2])
        return start, line_end

    def _up_to_comment(self, start: int, last_piece: int, line_end: int) -> str | Broken:
        """The trimmed text from `start`. A comment is looked for from `last_piece` on."""
        text = self._text
        if text.find("#", last_piece, line_end) < 0:
            return text[start:line_end].rstrip()
        hashes = _unprotected_hashes(text, last_piece, line_end)
        comment = next((offset for offset in hashes if text[offset - 1].isspace()), line_end)
        raw = text[start:comment].rstrip()
        if not hashes or hashes[0] == comment:
            return raw
        span = self._span(start, start + len(raw))
        message = (
            "This `#` touches the text before it, so it could be text or a comment. "
            "Put the value in quotes to keep it, or a space before it to start a comment."
        )
        touching = self._span(hashes[0], hashes[0] + 1)
        self._problems.append(Problem(AMBIGUOUS_COMMENT, touching, message, _quote_all(raw, span)))
        return Broken(span)


def _by_spelling(raw: str, span: Span) -> Scalar:
    if len(raw) <= len("false") and (constant := _CONSTANTS.get(raw.lower())):
        return Scalar(constant[0], raw, constant[1], span)
    if spelling := _SPELLING.fullmatch(raw):
        if spelling.lastgroup == "reference":
            return Scalar(Kind.REFERENCE, raw, raw, span)
        if spelling.lastgroup == "number":
            try:
                return read_number(raw, span.start)
            except Mistake as mistake:
                return _malformed(raw, span, mistake.problem)
        if parse_duration(raw):
            return Scalar(Kind.DURATION, raw, raw, span)
    return Scalar(Kind.BARE, raw, raw, span)


def _malformed(raw: str, span: Span, problem: Problem) -> Scalar:
    return Scalar(Kind.MALFORMED, raw, raw, span, problem=problem)


def _quote_all(raw: str, span: Span, *, safe: bool = False) -> Fix | None:
    if "\n" in raw or "\r" in raw:
        return None
    return replacement("Put the whole value in quotes", span, quote(raw), safe=safe)


def _characters_within(indentation: str, columns: int) -> int:
    """How many characters of the indentation fit in that many columns."""
    if "\t" not in indentation:
        return min(columns, len(indentation))
    for count, character in enumerate(indentation):
        columns -= indentation_width(character)
        if columns < 0:
            return count
    return len(indentation)


def _bracket_balance(line: str) -> int:
    pieces = _STRING_OR_BRACKET.findall(line)
    return pieces.count("[") + pieces.count("{") - pieces.count("]") - pieces.count("}")


def _unprotected_hashes(text: str, position: int, end: int) -> list[int]:
    """The offsets of each `#` that lies in no pair of quotes or brackets."""
    hashes: list[int] = []
    brackets: list[tuple[str, int]] = []  # each with the number of hashes before it
    unpaired_quotes = set()
    while found := _HASH_CONTEXT.search(text, position, end):
        sign, position = found[0], found.end()
        if sign == "#":
            hashes.append(found.start())
        elif sign in _QUOTED and sign not in unpaired_quotes:
            if pair := _QUOTED[sign].match(text, found.start(), end):
                position = pair.end()
            else:
                unpaired_quotes.add(sign)
        elif sign in ("(", "[", "{"):
            brackets.append((sign, len(hashes)))
        elif brackets and _OPENERS.get(sign) == brackets[-1][0]:
            del hashes[brackets.pop()[1] :]
    return hashes
