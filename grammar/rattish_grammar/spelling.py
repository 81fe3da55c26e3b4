"""Patterns for the smallest pieces of the language, shared by everything that reads it."""

import re

import msgspec

GAP = r"[^\S\r\n]*+"
IDENTIFIER = r"[A-Za-z][A-Za-z0-9]*+(?:-[A-Za-z0-9]++)*+"
BARE_KEY = r"[A-Za-z_][A-Za-z0-9_]*+(?:-[A-Za-z0-9_]++)*+"
WORD = r"\w++(?:-\w++)*+"
NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?"
STRING = r'"(?:[^"\\\r\n]++|\\[^\r\n])*+"'
"""From quote to quote. The escapes are judged when it is decoded."""
SELECTOR = rf"(?:\.{WORD}|\[ *+(?:0|-?[1-9][0-9]{{0,14}}|{STRING}) *+\])"

COMPUTED = rf"(?ai:node|input|state|trigger|secret){SELECTOR}|{IDENTIFIER}\("
"""How a reference or a call begins."""

_IDENTIFIER = re.compile(IDENTIFIER)


def is_identifier(text: str) -> bool:
    """Whether the text can be the id of a node, or the name of an input, output or binding."""
    return _IDENTIFIER.fullmatch(text) is not None


def quote(text: str) -> str:
    """The text as a quoted string."""
    return msgspec.json.encode(text).decode()


def shown(text: str) -> str:
    """A piece of the source as it stands in a message: short, and with nothing invisible in it."""
    visible = "".join(letter if letter.isprintable() else f"<U+{ord(letter):04X}>" for letter in text[:40])
    return f"`{visible}…`" if len(text) > 40 else f"`{visible}`"
