"""Says what the author of an unreadable line probably meant. Each function is given the line without indentation."""

import re

from rattish_grammar.problems import (
    EXPECTED_TOKEN,
    INVALID_INDENTATION,
    INVALID_TOKEN,
    UNEXPECTED_DECLARATION,
    Problem,
    replacement,
)
from rattish_grammar.spans import Span
from rattish_grammar.spelling import BARE_KEY, GAP, quote, shown
from rattish_grammar.tree import Scalar

YAML_BLOCK_SIGNS = frozenset({">", ">-", ">+", "|-", "|+"})
_NAME_THEN_VALUE = re.compile(rf"({BARE_KEY})({GAP}={GAP}|\s+|\Z)")
_LONE_NAME = re.compile(rf"{BARE_KEY}:{GAP}(?:#|$)")
_ODD_KEY = re.compile(r"([^:#=]+):(?!//)")


def _whole(line: str, start: int) -> Span:
    return Span(start, start + len(line.rstrip()))


def not_a_declaration(line: str, start: int) -> Problem:
    """For a line at the margin."""
    message = "Expected a declaration here: `Workflow:`, `Node my-id:` or, in a test file, `Test name:`."
    if line.startswith("//"):
        message = "A comment starts with `#`."
    elif line.rstrip() == "---":
        message = "A workflow is not YAML, and has no `---`. It starts with `Rattish: 1`."
    elif _LONE_NAME.match(line):
        message += " If this is a field, indent it."
    elif not line[0].isprintable():
        message = f"This line starts with the invisible character {shown(line[0])}. Remove it."
    return Problem(UNEXPECTED_DECLARATION, _whole(line, start), message)


def not_a_field(line: str, start: int) -> Problem:
    """For a line among fields."""
    span = _whole(line, start)
    if line.startswith("//"):
        fix = replacement("Write `#`", Span(start, start + 2), "#")
        return Problem(INVALID_TOKEN, span, "A comment starts with `#`.", fix)
    if line.startswith("-"):
        return Problem(EXPECTED_TOKEN, span, "A list item can't stand among fields. Its list needs a `name:` above it.")
    if line.startswith('"'):
        if line.count('"') < 2:
            return Problem(INVALID_TOKEN, span, "This key has no closing quote.")
    elif odd := _ODD_KEY.match(line):
        key = odd[1].rstrip()
        span = _whole(key, start)
        message = f"{shown(key)} can't be a name: use a-z, digits and inner hyphens. Any other key needs quotes."
        return Problem(INVALID_TOKEN, span, message, replacement("Put the key in quotes", span, quote(key)))
    elif named := _NAME_THEN_VALUE.match(line):
        gap = Span(start + named.start(2), start + named.end(2))
        fix = replacement("Add the colon", gap, ": " if named[2] else ":")
        message = f"{shown(named[1])} needs a `:` after it. A field is written `name: value`."
        return Problem(EXPECTED_TOKEN, Span(start, gap.start), message, fix)
    return Problem(EXPECTED_TOKEN, span, "Expected a field here, written `name: value`.")


def not_an_item(line: str, start: int) -> Problem:
    """For a line among list items."""
    if line.startswith("-"):
        fix = replacement("Add the space", Span(start + 1, start + 1), " ")
        return Problem(INVALID_TOKEN, _whole(line, start), "A list item needs a space after its `-`.", fix)
    fix = replacement("Add the dash", Span(start, start), "- ")
    return Problem(EXPECTED_TOKEN, _whole(line, start), "This line is in a list, so it must start with `- `.", fix)


def value_below(opener: Span, line: str, start: int) -> Problem | None:
    """For the first line under `name:`, if it is a value and no attempt at a field."""
    if line.startswith(("[", "{", "|")):
        message = f"The `{line[0]}` belongs on the line above: a value starts beside its name."
        return Problem(EXPECTED_TOKEN, Span(start, start + 1), message)
    if _ODD_KEY.match(line):
        return None
    message = "Expected `name: value` or `- item` here. Text on the lines under a field needs a `|` after the colon."
    fix = replacement("Make it a `|` block", Span(opener.end, opener.end), " |")
    return Problem(EXPECTED_TOKEN, _whole(line, start), message, fix)


def continued_value(value: Scalar | None, line: str, start: int) -> Problem:
    """For a line that is indented under one whose value is complete."""
    if value and value.raw in YAML_BLOCK_SIGNS:
        message = f"Text of several lines opens with `|` alone, not `{value.raw}`."
        return Problem(INVALID_INDENTATION, value.span, message, replacement("Write `|`", value.span, "|"))
    message = "This line is indented under a value that is already complete. For several lines, use a `|` block."
    if line.startswith("- "):
        message = "This item is indented under a line that already has a value. Move that value into the list."
    return Problem(INVALID_INDENTATION, _whole(line, start), message)


def map_beside_dash(item: Scalar, line_break: str) -> Problem:
    """For `- a: 1` with more under it. `line_break` leads to where the map's fields belong."""
    gap = Span(item.span.start - 1, item.span.start)
    message = "A map in a list starts on the line under a lone `-`."
    return Problem(INVALID_INDENTATION, item.span, message, replacement("Move it to the next line", gap, line_break))
