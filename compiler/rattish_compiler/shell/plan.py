"""A shell command whose placeholders are data: what the compiler works out, and what the runtime fills in.

Invariant: unless it is `raw`, a value is never part of the text that bash parses. The text names a variable, and the
value travels beside it. So a value can't end a quote or a here-document, and doesn't show in bash's arguments.
"""

import os
import re
import shlex
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from rattish_compiler.expressions.text import as_text, shown
from rattish_compiler.values import EvaluationError, Json

# `digits` is a bound of `{1..N}`, which bash expands before variables.
type Form = Literal["text", "words", "digits", "raw", "raw-in-document"]
# `inert` is text that arithmetic reads a part of: with no subscript or assignment in it, it can do nothing there.
# `plain` is text that is pasted into code.
type Demand = Literal["integer", "inert", "plain", "name", "format"]
type Quote = Literal["", "'", '"', "$'", "document", "literal-document"]

VARIABLE = "RATTISH_VALUE_"
_INTEGER = re.compile(r"\s*([+-]?)0*([0-9]{1,19})\s*")
_PUNCTUATION = re.compile(r"""['"\\$`;&|<>(){}\[\]\n\r]""")
# The start of a subscript, unless its end follows with nothing that bash would expand.
_OPEN_SUBSCRIPT = re.compile(r"""(?:\w|^)\[(?!(?:[^]['"$`]|"[^]["$`]*+"|'[^]['$`]*+'|\[\w*+\])*+\])""")
_NOT_INTEGER = "is read as a number by the shell, so it must be an integer of 64 bits"
_NAME = re.compile(r"[A-Za-z0-9_]*")
_SPECIAL: dict[Quote, str] = {'"': r'[\\$`"]', "$'": r"[\\']", "document": r"[\\$`]"}


def escape(text: str, quote: Quote) -> str:
    """How `text` is spelt where a placeholder stands."""
    if quote in _SPECIAL:
        return re.sub(_SPECIAL[quote], r"\\\g<0>", text)
    if quote == "'":
        return text.replace("'", r"'\''")
    return text if quote else shlex.quote(text)


def _integer(text: str) -> int | None:
    found = _INTEGER.fullmatch(text)
    return number if found and -(2**63) <= (number := int(found[1] + found[2])) < 2**63 else None


def _broken_rule(text: str, demand: Demand | None) -> str | None:
    """For the demands that placeholders and variables share."""
    if demand == "inert" and ("[" in text or "=" in text):
        return "reaches the shell's arithmetic, so it may hold no `[` or `=`"
    if demand == "plain" and (found := _PUNCTUATION.search(text)):
        return f"is pasted into code, where it may hold no {shown(found[0])} (let that code read a variable instead)"
    return None


def _check_subscripts(subject: str, text: str) -> None:
    """Raises `EvaluationError` if arithmetic would run a command on meeting this text."""
    if "[" in text and (_has_live_subscript(text) or _has_live_subscript(text.replace("\\", ""))):
        raise EvaluationError(
            f"`{subject}` may reach the shell's arithmetic, where a subscript such as `a[$(…)]` runs a command, and it "
            f"is {shown(text)}. Give arithmetic only digits, as in `$((${{n//[^0-9]/}} + 1))`, and compare with "
            '`[ "$n" -gt 1 ]`, quotes included.'
        )


def _has_live_subscript(text: str) -> bool:
    found = _OPEN_SUBSCRIPT.search(text)
    return found is not None and max(text.rfind("$"), text.rfind("`")) > found.start()


def _check_variable(name: str, text: str, demand: Demand) -> None:
    """Raises `EvaluationError` if bash would misread the variable. Other readers need its text unchanged."""
    if demand != "integer":
        rule = _broken_rule(text, demand)
    elif _integer(text) is None:
        rule = _NOT_INTEGER
    else:
        is_octal = re.match(r"\s*[+-]?0+(?:[89]|[1-7]\d)", text)
        rule = f"can have no leading zero, which means octal unless you write `10#${name}`" if is_octal else None
    if rule:
        raise EvaluationError(f"`${name}` {rule}, but it is {shown(text)}.")


class Slot(Struct, frozen=True, omit_defaults=True):
    """One placeholder."""

    name: str
    form: Form = "text"
    quote: Quote = ""
    demand: Demand | None = None

    def texts(self, value: Json) -> list[str]:
        """One text for each word."""
        if self.form != "words":
            return [self._checked(value)]
        if not isinstance(value, list):
            raise self._refusal("needs a list, to give one word for each member", value)
        return [self._checked(member) for member in value]

    def _checked(self, value: Json) -> str:
        text = as_text(value)
        if "\0" in text:
            raise self._refusal("can't pass a NUL character to a command", value)
        if self.demand == "integer":
            if (number := _integer(text)) is None:
                raise self._refusal(_NOT_INTEGER, value)
            return str(number)  # without leading zeros, which bash would read as octal
        if self.demand == "name" and not _NAME.fullmatch(text):
            raise self._refusal("names a shell variable, so it may hold only letters, digits and `_`", value)
        if self.demand == "format" and text.startswith("-v"):
            raise self._refusal("would be an option of `printf`; write `printf %s` before it", value)
        if rule := self.demand and _broken_rule(text, self.demand):
            raise self._refusal(rule, value)
        return text

    def _refusal(self, rule: str, value: Json) -> EvaluationError:
        return EvaluationError(f"`{{{{{self.name}}}}}` {rule}, but it is {shown(value)}.")


class ShellPlan(Struct, frozen=True, omit_defaults=True):
    """A command's text, and how the value of each placeholder gets into it."""

    pieces: tuple[str, ...] = ("",)  # what bash reads around the slots
    slots: tuple[Slot, ...] = ()
    written: tuple[str, ...] = ()  # the pieces as the author wrote them, where that differs
    # If the command is one plain call: its words, each made of texts and the numbers of slots.
    call: tuple[tuple[str | int, ...], ...] = ()
    numbers: tuple[tuple[str, Demand], ...] = ()  # the variables that its arithmetic reads
    # Its arithmetic reads text that nobody has checked, which may be any value, or may name a variable that holds one.
    is_wary: bool = False
    operands: tuple[str, ...] = ()  # it is wary too if one of these variables is given anything but an integer
    pasted: tuple[str, ...] = ()  # the variables whose text becomes part of some code

    @property
    def evaluates_variables(self) -> bool:
        return bool(self.numbers or self.is_wary or self.operands or self.pasted)

    def fill(self, values: Sequence[Json]) -> Script:
        """Raises `EvaluationError` if a value can't stand in its place."""
        texts = [slot.texts(value) for slot, value in zip(self.slots, values, strict=True)]
        variables: dict[str, str] = {}
        code = [self.pieces[0]]
        for slot, words, piece in zip(self.slots, texts, self.pieces[1:], strict=True):
            if slot.form == "raw-in-document":
                code.append(escape(words[0], "document"))
            elif slot.form in ("raw", "digits"):
                code.append(words[0])
            else:
                expansions = []
                for word in words:
                    name = f"{VARIABLE}{len(variables) + 1}"
                    variables[name] = word
                    # `$0` is always set. Unlike "$name", this is one word bare, in quotes and in a here-document.
                    expansions.append(f'${{0+"${{{name}?}}"}}')
                code.append(" ".join(expansions))
            code.append(piece)
        return Script("".join(code), variables, self, texts)


class Script(Struct, frozen=True):
    """A command with its values, ready to run."""

    text: str
    variables: dict[str, str] = {}  # which `text` reads
    plan: ShellPlan | None = None
    values: list[list[str]] = []  # the words of each slot

    def check_data(self, variables: Mapping[str, str], written: Container[str] = (), stdin: bytes = b"") -> None:
        """Raises `EvaluationError` if a value could run code. Variables that the author has `written` may be code."""
        if (plan := self.plan) is None:
            return
        demands = dict(plan.numbers)
        for name, text in variables.items():
            demand = demands.get(name)
            if name in written:
                demand = demand and "inert"
            elif name in plan.pasted and demand != "integer":
                demand = "plain"
            if demand:
                _check_variable(name, text, demand)
        if plan.is_wary or any(_integer(variables.get(name) or "0") is None for name in plan.operands):
            for slot, words in zip(plan.slots, self.values, strict=True):
                for word in words if slot.form in ("text", "words") else ():
                    _check_subscripts(f"{{{{{slot.name}}}}}", word)
            for name, text in variables.items():
                if name not in written:
                    _check_subscripts(f"${name}", text)
            _check_subscripts("stdin", os.fsdecode(stdin))

    def shown(self, mask: Callable[[str], str] = str) -> str:
        """The command as a person would type it. Values are masked first, since quoting could disguise a secret."""
        if self.plan is None:
            return mask(self.text)
        pieces = self.plan.written or self.plan.pieces
        typed = [pieces[0]]
        for slot, words, piece in zip(self.plan.slots, self.values, pieces[1:], strict=True):
            is_raw = slot.form.startswith("raw")
            typed += " ".join(mask(word) if is_raw else escape(mask(word), slot.quote) for word in words), piece
        return mask("".join(typed))

    def call(self) -> list[str]:
        """The program and its arguments if the command is one plain call, else nothing."""
        if self.plan is None:
            return []
        arguments = []
        for word in self.plan.call:
            if len(word) == 1 and isinstance(word[0], int):
                arguments += self.values[word[0]]
            else:
                arguments.append("".join([part if isinstance(part, str) else self.values[part][0] for part in word]))
        return arguments
