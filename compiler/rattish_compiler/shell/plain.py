"""Commands so plain that they need no parser: words, quotes and redirections, joined by `|`, `&&` or `||`."""

import re

from rattish_compiler.shell import programs
from rattish_compiler.shell.places import MARK, Places, Word

_VARIABLE = r"\$(?:[A-Za-z_]\w*+|\{[A-Za-z_]\w*+\})"
_QUOTED = re.compile(rf"""'[^']*+'|"(?:[^"\\$`]|\\[a-z]|{_VARIABLE})*+\"""")
_WORD = rf"(?:[\w\0@%+=:,./*?~^-]|{_QUOTED.pattern}|{_VARIABLE})++"
_TOKEN = re.compile(rf"[ \t]*+(?:(?P<join>&&|\|\|?)|2>&1(?!\S)|(?P<redirect>\d?>>?|<)?[ \t]*+(?P<word>{_WORD}))")
KEYWORDS = frozenset(
    {"case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "in", "select", "then"}
    | {"time", "until", "while"}
)


def read_plain(places: Places) -> bool:
    """Note the places if the command is plain, and say whether it is."""
    skeleton = places.skeleton.rstrip(" \t\n")
    pipelines: list[list[list[Word]]] = [[[]]]
    position = 0
    while position < len(skeleton):
        token = _TOKEN.match(skeleton, position)
        if token is None:
            return False
        position = token.end()
        if token["join"] == "|":
            pipelines[-1].append([])
        elif token["join"]:
            pipelines.append([[]])
        elif token["word"] and not token["redirect"]:
            pipelines[-1][-1].append(Word(token.start("word"), token["word"]))
    commands = [words for pipeline in pipelines for words in pipeline]
    if not all(words and words[0].text not in KEYWORDS and "=" not in words[0].text for words in commands):
        return False
    for words in commands:
        programs.note_arguments(words, places)
    for pipeline in pipelines:
        programs.note_pipeline(pipeline, places)
    for quoted in _QUOTED.finditer(skeleton):
        places.note(Word(quoted.start(), quoted[0]), quote=quoted[0][0])
    return True


_INERT_WORD = r"""(?:[\w\0@%+=:,./^-]|'[^']*+'|"[^"\\$`]*+")++"""
_CALL = re.compile(rf"[ \t]*+[\w./+-]++(?:[ \t]++{_INERT_WORD})*+[ \t\n]*+")


def plain_call(skeleton: str) -> tuple[tuple[str | int, ...], ...]:
    """The words of a command in which the shell has nothing to do but remove quotes. See `ShellPlan.call`."""
    if not _CALL.fullmatch(skeleton):
        return ()
    slots = iter(range(len(skeleton)))
    words = []
    for written in re.findall(_INERT_WORD, skeleton):
        text = re.sub(r"""'[^']*'|"[^"]*\"""", lambda quoted: quoted[0][1:-1], written)
        words.append(tuple(next(slots) if part == MARK else part for part in re.split(f"({MARK})", text) if part))
    return tuple(words)
