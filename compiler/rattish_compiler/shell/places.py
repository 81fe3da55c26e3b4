"""Where the placeholders of a command stand.

All of this package works on a *skeleton*: the command's text, with one `MARK` for each placeholder.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from rattish_compiler.shell.plan import Demand, Quote

MARK = "\0"
# Names that stand among the variables: `$1` and its like, whatever `read` may be fed, and what `printf %q` makes.
ARGUMENTS, INPUT, QUOTED = "@", "<", "%q"
_EXPANDED = re.compile(r"\$(?:\{(?![\w\[\]@]+@Q))?(\w+|[@*])")
_ONLY_DIGITS = re.compile(r"\$\{\w+//\[[!^](?:0-9|\[:digit:\])\]/?\}")
_INDICES = re.compile(r"\$\{!\w+\[[@*]\]\}")
_ESCAPED = re.compile(r"\\.")
_QUOTED_OR_ESCAPED = re.compile(r"""\\.|'[^']*'|("(?:[^"\\]|\\.)*")""")


class Word(Struct, frozen=True, order=True):
    """A word of a command as it is written, quotes and all."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def plain(self) -> str:
        return re.sub(r"""["'\\]""", "", self.text)

    def among(self, words: list[Word]) -> list[Word]:
        """Those of the sorted `words` that start inside this one."""
        return words[bisect_left(words, Word(self.start, "")) : bisect_left(words, Word(self.end, ""))]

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
        self.named: list[Word] = []  # what bash may take for a variable's name, subscript and all
        self.expanded_again: list[Word] = []  # what becomes code, but only in part or in some cases
        self.substitutions: list[Word] = []
        self.counts: set[Word] = set()  # those substitutions that give nothing but numbers
        self.printed: list[Word] = []  # what a command may print, whole or in part
        self.assigned: dict[str, list[Word]] = {}  # the values, by variable
        self.derived: dict[str, list[Word | str]] = {}  # the words and variables that a variable may be made from
        self.functions: set[str] = set()

    def within(self, word: Word) -> list[int]:
        return self.marks[bisect_left(self.marks, word.start) : bisect_left(self.marks, word.end)]

    def without_commands(self, word: Word) -> Word:
        """What a command in `$(…)` reads is no part of the word. Only its output is."""
        text = word.text
        for command in word.among(self.substitutions):
            start = command.start - word.start
            text = text[:start] + " " * len(command.text) + text[start + len(command.text) :]
        return Word(word.start, text)

    def read_by_arithmetic(self, word: Word) -> str:
        """The word without the parts that can only bring digits."""
        text = _ONLY_DIGITS.sub("0", self.without_commands(word).text)
        return text if self.has_keys else _INDICES.sub("0", text)

    @cached_property
    def has_keys(self) -> bool:
        """Whether any array is associative."""
        return re.search(r"\b(?:declare|local|typeset) +-\w*A", self.skeleton) is not None

    def is_document(self, word: Word) -> bool:
        return any(document.body.start == word.start for document in self.documents)

    def expanded_in(self, word: Word) -> list[str]:
        """The variables whose text becomes part of the word, unless `@Q` quotes it."""
        if any(document.literal and document.body.start == word.start for document in self.documents):
            return []
        text = word.text if self.is_document(word) else _QUOTED_OR_ESCAPED.sub(lambda part: part[1] or "", word.text)
        return [name if name.isidentifier() else ARGUMENTS for name in _EXPANDED.findall(_ESCAPED.sub("", text))]

    def derive(self, variable: str, origins: Iterable[Word | str]) -> None:
        self.derived.setdefault(variable, []).extend(origins)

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
