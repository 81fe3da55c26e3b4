"""Reads a command in the cheapest way that will do."""

from typing import TYPE_CHECKING

from rattish_compiler.shell.places import Places, Word
from rattish_compiler.shell.plain import read_plain

if TYPE_CHECKING:
    from rattish_compiler.shell.parsing import Parse


def read_command(skeleton: str) -> tuple[Places, Parse | None]:
    """A plain command has no parse."""
    places = Places(skeleton)
    if read_plain(places):
        return places, None
    # Importing the parser takes longer than checking a small workflow.
    from rattish_compiler.shell.parsing import Parse
    from rattish_compiler.shell.survey import Survey

    parse = Parse(Word(0, skeleton))
    Survey(places).read(parse)
    places.substitutions.sort()
    places.printed.sort()
    return places, parse
