"""Which levels are open in a declaration, and what is wrong with a line's indentation."""

from msgspec import Struct

from rattish_grammar.problems import INVALID_INDENTATION, Edit, Fix, Problem
from rattish_grammar.spans import Span
from rattish_grammar.spelling import shown

STEP = 2


class Level(Struct, gc=False):
    """An open map or list, at the width where its lines really stand."""

    width: int
    is_list: bool


class Misindented:
    """Gathers the lines of one declaration that are clear in meaning but stand at the wrong column.

    Four spaces a level is one habit, not a mistake on each line, so they share one message and one fix.
    """

    def __init__(self) -> None:
        self._edits: list[Edit] = []
        self._first: tuple[Span, str] | None = None
        self.is_certain = True

    def add(self, indentation: str, line: Span, width: int, depth: int) -> None:
        """Note a line that belongs `depth` levels in."""
        self._edits.append(Edit(Span(line.start - len(indentation), line.start), " " * STEP * depth))
        if self._first is not None:
            return
        if odd := indentation.strip(" \t"):
            message = f"This line is indented with {shown(odd[0])}, which only looks like a space."
        elif depth == 0:
            message = "A declaration starts at the margin, with no indentation."
        else:
            message = f"This line needs {STEP * depth} columns of indentation, not {width}: each level is two spaces."
        self._first = (line, message)

    def problems(self) -> list[Problem]:
        """The one problem, if there is any."""
        if self._first is None:
            return []
        fix = Fix("Indent by two spaces a level", tuple(self._edits), safe=self.is_certain)
        return [Problem(INVALID_INDENTATION, *self._first, fix)]
