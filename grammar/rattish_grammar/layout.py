"""Turns lines into the tokens of declarations.lark.

Invariant: the tokens always fit the grammar. A line that doesn't is reported here, where its author's intent can still
be guessed, and is passed over together with the lines under it. So one mistake earns one message.
"""

import re
import sys

from msgspec import Struct
from msgspec.structs import replace

from rattish_grammar import line_problems
from rattish_grammar.headers import Header, read_header
from rattish_grammar.indentation import STEP, Misindented
from rattish_grammar.json_reader import read_string
from rattish_grammar.lalr import Token
from rattish_grammar.limits import MAX_NESTING
from rattish_grammar.problems import (
    EXPECTED_TOKEN,
    INVALID_INDENTATION,
    INVALID_TOKEN,
    SOURCE_LIMIT_EXCEEDED,
    Mistake,
    Problem,
)
from rattish_grammar.spans import Span, line_end_of
from rattish_grammar.spelling import BARE_KEY, GAP, IDENTIFIER, STRING, shown
from rattish_grammar.tree import Broken, Comment, Kind, Name, Scalar
from rattish_grammar.values import ValueReader, end_of_line, indentation_width

FIELD_START = re.compile(rf"(?P<key>{BARE_KEY}|{STRING}){GAP}:{GAP}")
_LINE = re.compile(
    rf"(?:{GAP}[\r\n])*+(?P<indentation>{GAP})"
    rf"(?P<line>(?:{FIELD_START.pattern}|(?P<dash>-)(?!\S){GAP})?(?P<value>[^\r\n]*))"
)
_INDENTED_HEADER = re.compile(rf"(?:node|test) +{IDENTIFIER}:{GAP}(?:#|$)", re.IGNORECASE)
_BLOCK_SIGN = re.compile(rf"\|{GAP}(?:#|$)")
_INDENT, _DEDENT = Token("_INDENT"), Token("_DEDENT")
_NOT_SKIPPING = sys.maxsize


def read_key(raw: str, start: int) -> Name:
    """The bare or quoted key that stands at `start`. Raises `Mistake` for a bad escape."""
    span = Span(start, start + len(raw))
    return Name(read_string(raw, start, INVALID_TOKEN).text, span, quoted=True) if raw[0] == '"' else Name(raw, span)


class Level(Struct, gc=False):
    """An open map or list, at the width where its lines really stand."""

    width: int
    is_list: bool


class Layout:
    """The tokens, comments and problems of `text[start:end]`."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.tokens: list[Token] = []
        self.comments: list[Comment] = []
        self.problems: list[Problem] = []
        self.lost_declaration = False

        self._text = text
        self._end = end
        self._values = ValueReader(text, end, self.problems)
        self._header: Header | None = None
        self._levels: list[Level] = []
        self._misindented = Misindented()
        self._awaiting: Span | None = None  # the `name:` or `-` whose value must be on the lines below
        self._skip_deeper_than = _NOT_SKIPPING

        while start < end:
            line = _LINE.match(text, start, end)
            assert line is not None
            start = self._line(line)
        self._close_declaration()

    def _line(self, line: re.Match[str]) -> int:
        """Read one line, and any others that its value takes. Gives the offset to go on from."""
        content = line["line"]
        if not content or content[0] == "#":
            return self._comment(line.start("line"))
        width = indentation_width(line["indentation"])
        if (width == 0 or self._header is None or _INDENTED_HEADER.match(content)) and self._declaration(line, width):
            return line.end()
        if width > self._skip_deeper_than:
            return line.end()
        self._skip_deeper_than = _NOT_SKIPPING
        if self._header is None or (width == 0 and not self._is_unindented_field(line)):
            return self._outside_declarations(line)
        if not self._place(line, width):
            return line.end()

        if self._levels[-1].is_list:
            if line["dash"]:
                self.tokens.append(Token("DASH", line.start("line")))
                return self._value(line, width)
            self._pass_over(line, width, line_problems.not_an_item(content, line.start("line")))
        elif key := line["key"]:
            try:
                self.tokens.append(Token("KEY", read_key(key, line.start("line"))))
                return self._value(line, width)
            except Mistake as mistake:
                self._pass_over(line, width, mistake.problem)
        else:
            self._pass_over(line, width, line_problems.not_a_field(content, line.start("line")))
        return line.end()

    def _comment(self, offset: int) -> int:
        """Take the comment that follows `offset` on its line, if there is one. Gives the end of that line."""
        line_end = end_of_line(self._text, offset, self._end)
        if (start := self._text.find("#", offset, line_end)) >= 0:
            self.comments.append(Comment(self._text[start:line_end], Span(start, line_end)))
        return line_end

    def _declaration(self, line: re.Match[str], width: int) -> bool:
        """Open a declaration, if this line is a header."""
        if width > max(self._skip_deeper_than, 0) and not _INDENTED_HEADER.match(line["line"]):
            return False
        header = read_header(self._text, line.start("line"), line.end(), self.problems)
        if header is None:
            return False
        self._close_declaration()
        self._skip_deeper_than = _NOT_SKIPPING
        if width:
            self._misindented.add(line["indentation"], header.span, width, depth=0)
        if header.kind == "version":
            self._version(header, line)
        else:
            self._header = header
            self.tokens.append(Token("HEADER", header))
            self._comment(header.span.end)
        return True

    def _version(self, header: Header, line: re.Match[str]) -> None:
        written = line["value"].partition("#")[0].rstrip() if line["key"] else ""
        start = line.start("value") if written else header.span.end
        span = Span(start, start + len(written))
        value = ValueReader(self._text, span.end, []).inline(start, span.end, 0) if written else None
        if not (isinstance(value, Scalar) and value.kind in (Kind.INTEGER, Kind.NUMBER)):
            value = Broken(span)
            if not header.broken:
                message = f"The version is a plain number: `{header.keyword.text}: 1`."
                self.problems.append(Problem(EXPECTED_TOKEN, span if written else header.span, message))
        self.tokens += [Token("VERSION", header), Token("INLINE", value)]
        self._comment(span.end)

    def _is_unindented_field(self, line: re.Match[str]) -> bool:
        """At the margin, `name:` alone is more likely a bad header, unless all fields here stand at the margin."""
        has_value = line["value"][:1] not in ("", "#")
        return bool(line["key"] or line["dash"]) and (has_value or not self._levels or self._levels[0].width == 0)

    def _outside_declarations(self, line: re.Match[str]) -> int:
        self.problems.append(line_problems.not_a_declaration(line["line"], line.start("line")))
        if self._header:
            self._header.broken = True
        self._close_declaration()
        self.lost_declaration = True
        self._skip_deeper_than = -1
        return line.end()

    def _place(self, line: re.Match[str], width: int) -> bool:
        """Open or close levels until the innermost is the one that holds this line. False if none can."""
        levels, is_item = self._levels, bool(line["dash"])
        if not levels:
            self._open(Level(width, is_list=False))
        elif self._awaiting and self._is_nested(width, is_item):
            if problem := self._refusal_to_nest(line, self._awaiting):
                self.problems.append(problem)
                self.tokens.append(Token("MISSING", Broken(_span_of(line))))
                self._awaiting, self._skip_deeper_than = None, levels[-1].width
                return False
            self._open(Level(width, is_item or line["line"][0] == "-"))
        else:
            if self._awaiting:
                self._missing_value(self._awaiting)
            is_first_candidate = True
            while len(levels) > 1 and width <= levels[-2].width and not (is_item and width == levels[-1].width):
                levels.pop()
                self.tokens.append(_DEDENT)
                is_first_candidate = False
            if width != levels[-1].width and not self._place_stray(line, width, follows_sibling=is_first_candidate):
                return False
        if width != STEP * len(levels) or line["indentation"].strip(" \t"):
            self._misindented.add(line["indentation"], _span_of(line), width, len(levels))
        else:
            self._misindented.in_run = False
        return True

    def _is_nested(self, width: int, is_item: bool) -> bool:
        # YAML lets a list stand level with its key, so that is read as meant, and reported.
        level = self._levels[-1]
        return width > level.width or (width == level.width and is_item and not level.is_list)

    def _refusal_to_nest(self, line: re.Match[str], opener: Span) -> Problem | None:
        """Why this line can't start a map or list under `opener`, if it can't."""
        if len(self._levels) >= MAX_NESTING:
            message = f"Maps and lists can be nested at most {MAX_NESTING} levels deep."
            return Problem(SOURCE_LIMIT_EXCEEDED, _span_of(line), message)
        if line["key"] or line["line"][0] == "-":
            return None
        following = _LINE.match(self._text, line.end(), self._end)
        if following and following["key"] and following["indentation"] == line["indentation"]:
            return None
        return line_problems.value_below(opener, line["line"], line.start("line"))

    def _open(self, level: Level) -> None:
        self._awaiting = None
        self._levels.append(level)
        self.tokens.append(_INDENT)

    def _place_stray(self, line: re.Match[str], width: int, *, follows_sibling: bool) -> bool:
        """Deal with a line whose width is that of no open level. True if it can be read as one of the innermost."""
        level, depth = self._levels[-1], len(self._levels)
        self._misindented.is_certain = False
        if width == STEP * depth:
            level.width = width  # it was the level's first line that strayed
            return True
        fits = bool(line["dash"] if level.is_list else line["key"])
        if width > level.width and follows_sibling and self._report_continuation(line, width, fits):
            return False
        if fits and (depth == 1 or width > level.width):
            return True
        message = "This line isn't level with any line above it. Each level is two spaces."
        self._pass_over(line, width, Problem(INVALID_INDENTATION, _span_of(line), message))
        return False

    def _report_continuation(self, line: re.Match[str], width: int, fits: bool) -> bool:
        """Report a line that tries to go on with the value above it. False if it is rather a field of its own."""
        level, previous = self._levels[-1], self.tokens[-1].value
        value = previous if isinstance(previous, Scalar) else None
        if value and level.is_list and not fits and FIELD_START.match(value.raw):
            problem = line_problems.map_beside_dash(value, line_end_of(self._text) + " " * (level.width + STEP))
        elif value and value.problem and value.raw[0] == '"' and value.raw.count('"') == 1:
            problem = replace(value.problem, fix=None)
        elif not fits or (value and value.raw in line_problems.YAML_BLOCK_SIGNS):
            problem = line_problems.continued_value(value, line["line"], line.start("line"))
        else:
            return False
        self.problems.append(problem)
        if value:
            self.tokens[-1] = Token("MISSING", Broken(value.span))
        self._skip_deeper_than = level.width
        return True

    def _pass_over(self, line: re.Match[str], width: int, problem: Problem) -> None:
        # Items that lack their `name:` are one mistake, however many they are.
        if not (line["dash"] and self.tokens[-1].type == "UNREADABLE"):
            self.problems.append(problem)
        if self._levels[-1].is_list:
            self.tokens += [Token("DASH", line.start("line")), Token("MISSING", Broken(_span_of(line)))]
        else:
            self.tokens.append(Token("UNREADABLE", Broken(_span_of(line))))
        assert self._header is not None
        self._header.broken = True
        self._misindented.is_certain = False
        self._skip_deeper_than = width

    def _value(self, line: re.Match[str], width: int) -> int:
        start, line_end = line.span("value")
        if start == line_end or self._text[start] == "#":
            opener = self._text[line.start("line") : start].rstrip()
            self._awaiting = Span(line.start("line"), line.start("line") + len(opener))
            return self._comment(start)
        if self._text[start] == "|" and _BLOCK_SIGN.match(self._text, start, line_end):
            self._comment(start)
            block = self._values.block(start, line_end, width)
            self.tokens.append(Token("BLOCK", block))
            # Moving a field can change which lines its block takes.
            self._misindented.is_certain = False
            return max(block.span.end, line_end)
        value = self._values.inline(start, line_end, width)
        self.tokens.append(Token("INLINE", value))
        return line_end if value.span.end == line_end else self._comment(value.span.end)

    def _missing_value(self, opener: Span) -> None:
        message = (
            f"{shown(self._text[opener.start : opener.end])} needs a value, on the same line or indented under it."
        )
        if "#" in self._text[opener.end : end_of_line(self._text, opener.end, self._end)]:
            message += " A value that starts with `#` needs quotes."
        self.problems.append(Problem(EXPECTED_TOKEN, opener, message))
        self.tokens.append(Token("MISSING", Broken(Span(opener.end, opener.end))))
        self._awaiting = None

    def _close_declaration(self) -> None:
        if self._awaiting:
            self._missing_value(self._awaiting)
        if (header := self._header) and not self._levels and not header.broken:
            message = f"This {header.kind} is empty. Its fields go on the lines under it, indented by two spaces."
            self.problems.append(Problem(EXPECTED_TOKEN, header.span, message))
            header.broken = True
        self.tokens += [_DEDENT] * len(self._levels)
        self.problems += self._misindented.problems()
        self._header, self._levels, self._misindented = None, [], Misindented()


def _span_of(line: re.Match[str]) -> Span:
    start = line.start("line")
    return Span(start, start + len(line["line"].rstrip()))
