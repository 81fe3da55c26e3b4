"""Where the placeholders of a command stand.

All of this package works on a *skeleton*: the command's text, with one `MARK` for each placeholder.
"""

import re
from bisect import bisect_left
from typing import Any

from msgspec import Struct, structs

from rattish_compiler.shell.plan import Demand, Quote

MARK = "\0"


class Word(Struct, frozen=True):
    """A word of a command as it is written, quotes and all."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def plain(self) -> str:
        return re.sub(r"""["'\\]""", "", self.text)

    def part(self, start: int, end: int | None = None) -> Word:
        return Word(self.start + start, self.text[start:end])


class Place(Struct, frozen=True):
    quote: Quote = ""
    demand: Demand | None = None
    argument: bool = False  # it is a whole word, where there may be any number of them
    comment: bool = False
    code_of: str | None = None  # the program that would run it as code
    program_of: str | None = None  # the same, for a small language that seldom runs commands
    unsafe: str | None = None  # why it can't be kept as data here, and what to do


class Document(Struct, frozen=True):
    """A here-document."""

    operator: int
    delimiter: Word
    body: Word
    terminator: Word

    @property
    def literal(self) -> bool:
        return self.delimiter.plain != self.delimiter.text


class Places:
    """The place of each mark. Outer constructs are noted first, and inner ones refine them."""

    def __init__(self, skeleton: str) -> None:
        self.skeleton = skeleton
        self.marks = [found.start() for found in re.finditer(MARK, skeleton)]
        self.at = dict.fromkeys(self.marks, Place())
        self.documents: list[Document] = []
        self.evaluated: list[Word] = []  # arithmetic, with or without a mark
        self.executed: list[tuple[Word, str]] = []  # code arguments, likewise
        self.substitutions: list[Word] = []
        self.assigned: dict[str, list[Word]] = {}  # the values, by variable

    def within(self, word: Word) -> list[int]:
        return self.marks[bisect_left(self.marks, word.start) : bisect_left(self.marks, word.end)]

    def note(self, word: Word, **facts: Any) -> None:
        for mark in self.within(word):
            self.at[mark] = structs.replace(self.at[mark], **facts)

    def note_arithmetic(self, word: Word) -> None:
        self.evaluated.append(word)
        self.note(word, demand="integer")

    def note_code(self, word: Word, program: str) -> None:
        self.executed.append((word, program))
        self.note(word, code_of=program)

    def note_argument(self, word: Word) -> None:
        if word.text == MARK:
            self.note(word, argument=True)

    def start_afresh(self, word: Word) -> None:
        """Inside `$(…)` a placeholder belongs to the inner command, whatever is done with that command's output."""
        for mark in self.within(word):
            self.at[mark] = Place(unsafe=self.at[mark].unsafe)
