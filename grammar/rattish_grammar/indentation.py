"""Lines that are clear in meaning, but stand at the wrong column.

Four spaces a level is one habit, not a mistake on each line. So a run of such lines shares one message and one fix.
"""

from msgspec import Struct
from msgspec.structs import replace

from rattish_grammar.problems import INVALID_INDENTATION, Edit, Fix, Problem
from rattish_grammar.spans import Span
from rattish_grammar.spelling import shown

STEP = 2
_FIX_TITLE = "Indent by two spaces a level"


class _Run(Struct):
    first_line: Span
    message: str
    edits: list[Edit]


class Misindented:
    """Gathers the runs of one declaration."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self.in_run = False
        self.is_certain = True

    def add(self, indentation: str, line: Span, width: int, depth: int) -> None:
        """Note a line that belongs `depth` levels in."""
        if not self.in_run:
            self._runs.append(_Run(line, _message(indentation, width, depth), []))
            self.in_run = True
        self._runs[-1].edits.append(Edit(Span(line.start - len(indentation), line.start), " " * STEP * depth))

    def problems(self) -> list[Problem]:
        """One for each run."""
        return [
            Problem(
                INVALID_INDENTATION, run.first_line, run.message, Fix(_FIX_TITLE, tuple(run.edits), self.is_certain)
            )
            for run in self._runs
        ]


def _message(indentation: str, width: int, depth: int) -> str:
    if odd := indentation.strip(" \t"):
        return f"This line is indented with {shown(odd[0])}, which only looks like a space."
    if depth == 0:
        return "A declaration starts at the margin, with no indentation."
    return f"This line needs {STEP * depth} columns of indentation, not {width}: each level is two spaces."


def merge_habit(problems: list[Problem], declarations: int) -> list[Problem]:
    """If every declaration is indented wrongly in the same way, say so once for the whole file."""
    runs = [(problem, problem.fix) for problem in problems if problem.fix and problem.fix.title == _FIX_TITLE]
    if len(runs) != declarations or len({problem.message for problem, _ in runs}) != 1:
        return problems
    edits = tuple(edit for _, fix in runs for edit in fix.edits)
    merged = replace(runs[0][0], fix=Fix(_FIX_TITLE, edits, safe=all(fix.safe for _, fix in runs)))
    return [merged, *(problem for problem in problems if not (problem.fix and problem.fix.title == _FIX_TITLE))]
