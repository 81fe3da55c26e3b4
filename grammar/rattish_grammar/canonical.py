"""The canonical spelling of keys and one-line values.

Letter case changes only where the language ignores it on every node type. Anywhere else a key or value may be data.
"""

import re

from rattish_grammar.expression_tree import Literal
from rattish_grammar.expressions import parse_binding, parse_expression, parse_route
from rattish_grammar.parser import parse_item_as_map
from rattish_grammar.problems import LITERAL_LOOKS_LIKE_REFERENCE, Parsed
from rattish_grammar.spelling import SELECTOR, STRING, WORD, is_identifier
from rattish_grammar.tree import Kind, Name, Scalar

type Place = tuple[str, ...]
"""The kind of declaration, then the keys that lead to a value. A list adds nothing."""

# An unclosed string is taken whole. Otherwise each escaped quote in it would start a search to the end of the line.
_WORD_OR_STRING = re.compile(rf'{STRING}|".*|(?P<word>{WORD})(?P<selectors>{SELECTOR}*+)')
_SELECTOR = re.compile(SELECTOR)
_CASELESS_SELECTORS = {"node": 2, "input": 1}
_BINDING_MAPS = frozenset({"with", "collect", "state", "update"})
_CONSTANTS = (Kind.BOOLEAN, Kind.NULL, Kind.NONE)


def canonical_key(name: Name, parent: Place) -> str:
    """A bare key in the map at `parent`."""
    match parent:
        case (_,) | ("node", "with" | "collect" | "state" | "update" | "source" | "retry" | "fallback"):
            return name.key
        case ("workflow", "inputs" | "outputs") | ("workflow", "inputs" | "outputs", _):
            return name.key
        case ("node", field, _) if field in _BINDING_MAPS and name.key in ("from", "default"):
            return name.key
        case _:
            return name.text


def canonical_value(value: Scalar, place: Place) -> Parsed[str]:
    """A one-line value, with the problems that show it doesn't parse."""
    match place:
        case ("node", "to" | "then"):
            return Parsed(_lower_words(value.raw), parse_route(value).problems)
        case ("node", "if" | "while" | "until" | "retry-if") | ("workflow", "outputs", _, "from"):
            return _expression(value)
        case ("node", field, _, "from") if field in _BINDING_MAPS:
            return _expression(value)
        case ("node", field, _) if field in _BINDING_MAPS:
            return _binding(value)
        case ("node", "type" | "needs" | "loop") | ("node", "source", "type") | ("workflow", "finally"):
            if is_identifier(value.raw):
                return Parsed(value.raw.lower())
        case (_, field) if value.kind is Kind.DURATION and field.endswith(("timeout", "delay", "duration")):
            # ISO 8601 is written in capitals.
            return Parsed(value.raw.lower() if value.raw[0].isdigit() else value.raw.upper())
        case (_, _) if value.kind in _CONSTANTS:
            return Parsed(value.raw.lower())
    if value.problem and parse_expression(value).problems and not (place[0] == "test" and parse_item_as_map(value)):
        return Parsed(value.raw, (value.problem,))
    return Parsed(value.raw)


def _expression(value: Scalar) -> Parsed[str]:
    parsed = parse_expression(value)
    is_text = value.kind is Kind.DURATION
    return Parsed(value.raw if is_text else _lower_words(value.raw), parsed.problems)


def _binding(value: Scalar) -> Parsed[str]:
    # Whether `state` is a root depends on the graph, so what could be text is left alone.
    parsed = parse_binding(value, state=False)
    is_text = isinstance(parsed.value, Literal) and value.kind not in _CONSTANTS
    errors = tuple(problem for problem in parsed.problems if problem.code != LITERAL_LOOKS_LIKE_REFERENCE)
    return Parsed(value.raw if is_text else _lower_words(value.raw), errors)


def _lower_words(expression: str) -> str:
    return _WORD_OR_STRING.sub(_lower_word, expression)


def _lower_word(match: re.Match[str]) -> str:
    if not match["word"]:
        return match[0]
    word = match["word"].lower()
    selectors = _SELECTOR.findall(match["selectors"])
    for index, selector in enumerate(selectors[: _CASELESS_SELECTORS.get(word, 0)]):
        if not (selector[0] == "." and selector.isascii()):
            break
        selectors[index] = selector.lower()
    return word + "".join(selectors)
