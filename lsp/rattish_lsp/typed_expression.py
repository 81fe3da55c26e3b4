"""An expression that stops at the cursor, and so seldom parses: what is being typed, and inside which call."""

import re

from msgspec import Struct

from rattish_grammar.spelling import STRING

TOKEN = re.compile(rf'{STRING}|"[^\n]*|\w[\w-]*|[=!<>]=|\S')
OPERATOR_WORDS = frozenset({"and", "or", "not", "contains", "matches", "exists", "is"})


class Typing(Struct, frozen=True):
    """In `len(node.a.out`: the `call` is `len`, the `operand` `node.a`, the `opener` `.` and the `word` `out`."""

    word: str
    opener: str
    """What stands between the operand and the word: `.`, `["`, an operator, or nothing."""
    operand: str
    call: str | None
    argument: int


class _Level(Struct):
    """What is known at one depth of brackets. The operand is a slice of the text."""

    call: str | None = None
    argument: int = 0
    start: int = 0
    end: int = 0
    opener: str = ""


def read_typing(typed: str) -> Typing:
    tokens = list(TOKEN.finditer(typed))
    word = ""
    if tokens and tokens[-1].end() == len(typed) and _is_unfinished(tokens[-1][0]):
        word = tokens.pop()[0]
    levels = [_Level()]
    for token in tokens:
        _advance(levels, token)
    level = levels[-1]
    if word.startswith('"') and tokens and tokens[-1][0] == "[":
        level, word = levels[-2], word[1:]
        level.opener = '["'
    inner = next((each for each in reversed(levels) if each.call), levels[0])
    return Typing(word, level.opener, typed[level.start : level.end], inner.call, inner.argument)


def _is_unfinished(token: str) -> bool:
    return not re.fullmatch(STRING, token) if token.startswith('"') else token[0].isalnum() or token[0] == "_"


def _advance(levels: list[_Level], token: re.Match[str]) -> None:
    level, text = levels[-1], token[0]
    follows_operand = level.start < level.end == token.start()
    if text in "([{":
        name = token.string[level.start : level.end].lower() if follows_operand and text == "(" else None
        if not follows_operand:
            level.start = level.end = token.start()
        levels.append(_Level(name))
    elif text in ")]}" and len(levels) > 1:
        levels.pop()
        levels[-1].end, levels[-1].opener = token.end(), ""
    elif text == ",":
        levels[-1] = _Level(level.call, level.argument + 1)
    elif level.opener == ".":
        level.end, level.opener = token.end(), ""
    elif (text[0].isalnum() or text[0] in '"_') and text.lower() not in OPERATOR_WORDS:
        level.start, level.end, level.opener = token.start(), token.end(), ""
    else:
        level.opener = text
