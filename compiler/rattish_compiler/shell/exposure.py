"""Follows values the long way round: through `read`, arguments, a command's output and nested shells.

What arrives is then only made from the value, so nothing is an error here. The values are checked when they are known.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct

from rattish_compiler.shell.places import ARGUMENTS, INPUT, MARK, QUOTED, Places, Word
from rattish_compiler.shell.programs import takes_shell_code
from rattish_compiler.shell.reading import read_command

_DEEPEST_SHELL = 4
# Bash fills these with text from anywhere.
_UNCHECKED = frozenset({"_", "REPLY", "MAPFILE", "OPTARG", "BASH_REMATCH", ARGUMENTS, INPUT, QUOTED})
_NAME = re.compile(r"\$\{#\w+|(?P<name>[A-Za-z_]\w*|(?<=\$)[\d@*]|(?<=\$\{)[\d@*])")
_ONE_VARIABLE = re.compile(r'"?\$\{?(\w+)\}?"?')


class _Origins(Struct):
    """What some text may have been made from."""

    marks: set[int] = set()
    variables: set[str] = set()
    has_output: bool = False  # of a command that may print anything


class Exposure(Struct):
    """Where a command may evaluate text that it was given."""

    in_arithmetic: bool  # or as a variable's name. Such text can name any other variable, so this concerns all values
    operands: set[str]  # the variables that would bring such text, if the command is given them
    code_marks: set[int]
    code_variables: set[str]


def find_exposure(places: Places, depth: int = 0) -> Exposure:
    """`depth` counts the shells around the command."""
    evaluated = _origins(places, places.evaluated + places.named, (), partial(_mentioned_in, places))
    in_arithmetic = (
        evaluated.has_output
        or any(places.at[mark].demand not in ("integer", "name") for mark in evaluated.marks)
        or not _UNCHECKED.isdisjoint(evaluated.variables)
    )
    inner_variables: set[str] = set()
    for code in _shell_texts(places):
        if depth == _DEEPEST_SHELL:
            in_arithmetic = True
            break
        inner = find_exposure(read_command(code)[0], depth + 1)
        in_arithmetic |= inner.in_arithmetic or bool(inner.operands)  # this shell may pass anything on
        inner_variables |= inner.code_variables
    pasted = [word for word, _ in places.executed if not _is_asked_for(word, places)] + places.expanded_again
    code_origins = _origins(places, pasted, inner_variables, places.expanded_in)
    return Exposure(in_arithmetic, evaluated.variables, code_origins.marks, code_origins.variables)


def _is_asked_for(code: Word, places: Places) -> bool:
    """`eval "$CMD"` can only mean to run that local, as a command that is one placeholder does."""
    found = _ONE_VARIABLE.fullmatch(code.text)
    if not found or not found[1].isupper() or found[1] in places.assigned or found[1] in places.derived:
        return False
    before = len(places.skeleton[: code.start].rstrip(" \t\\\n"))
    return not any(other.end == before for other, _ in places.executed)


def _shell_texts(places: Places) -> Iterator[str]:
    """The code that is handed to another shell, as that one reads it."""
    for word, program in places.executed:
        if takes_shell_code(program):
            text = word.text.replace(MARK, "_")
            with suppress(ValueError):
                text = text if places.is_document(word) else " ".join(shlex.split(text))
            yield text.replace("\\$", "$")


def _mentioned_in(places: Places, word: Word) -> list[str]:
    names = _NAME.findall(places.read_by_arithmetic(word))
    return [name if name.isidentifier() else ARGUMENTS for name in names if name]


def _origins(
    places: Places, words: Iterable[Word], variables: Iterable[str], names_in: Callable[[Word], list[str]]
) -> _Origins:
    origins = _Origins()
    seen: set[Word] = set()
    pending: list[Word | str] = [*words, *variables]
    while pending:
        match pending.pop():
            case str(name) if name not in origins.variables:
                origins.variables.add(name)
                pending += places.assigned.get(name, [])
                pending += places.derived.get(name, [])
            case Word() as word if word not in seen:
                seen.add(word)
                own = places.without_commands(word)
                origins.marks.update(mark for mark in places.within(word) if own.text[mark - word.start] == MARK)
                pending += names_in(own)
                for command in word.among(places.substitutions):
                    if command not in places.counts:
                        origins.has_output = True
                        pending += command.among(places.printed)
    return origins
