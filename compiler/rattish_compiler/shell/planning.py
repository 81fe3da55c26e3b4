"""From a command's template to its plan, and to what is wrong with it."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from itertools import accumulate
from typing import TYPE_CHECKING

from rattish_compiler.diagnostics.codes import shell as codes
from rattish_compiler.diagnostics.model import Code
from rattish_compiler.shell import variables
from rattish_compiler.shell.exposure import Exposure, find_exposure
from rattish_compiler.shell.flows import follow_variables
from rattish_compiler.shell.places import MARK, Place, Word
from rattish_compiler.shell.plain import plain_call
from rattish_compiler.shell.plan import Demand, Form, ShellPlan, Slot, escape
from rattish_compiler.shell.programs import SHELLS
from rattish_compiler.shell.reading import read_command
from rattish_grammar.expression_tree import Placeholder, Template, Text
from rattish_grammar.problems import Fix, Parsed, Problem, replacement
from rattish_grammar.spans import Span
from rattish_grammar.tree import Kind, Scalar

if TYPE_CHECKING:
    from rattish_compiler.shell.parsing import Parse

_RANGE = re.compile(r"\{(?:-?\d+|\0)\.\.(?:-?\d+|\0)(?:\.\.(?:-?\d+|\0))?\}")


def plan_command(
    template: Template, source: Scalar | None = None, local_names: Collection[str] = ()
) -> Parsed[ShellPlan]:
    """The plan has one slot for each placeholder, in order."""
    return _Planner(template, source, local_names).plan()


class _Planner:
    def __init__(self, template: Template, source: Scalar | None, local_names: Collection[str]) -> None:
        self.parts = template.parts
        self.source = source
        self.local_names = local_names
        self.placeholders = [part for part in self.parts if isinstance(part, Placeholder)]
        texts = [part.text.replace(MARK, " ") if isinstance(part, Text) else MARK for part in self.parts]
        self.starts = [0, *accumulate(map(len, texts))]
        self.skeleton = "".join(texts)
        self.places, self.parse = read_command(self.skeleton)
        self.problems: list[Problem] = []
        self.rewrites: dict[int, str] = {}  # what bash reads in place of a character of the skeleton

    def plan(self) -> Parsed[ShellPlan]:
        if self.skeleton.strip() == MARK and _filter(self.placeholders[0]) != "words":
            return Parsed(ShellPlan(("", ""), (Slot(_name(self.placeholders[0]), "raw"),)))
        for part in self.parts:
            if isinstance(part, Text) and MARK in part.text:
                self._report(codes.SHELL_PLACEHOLDER_UNSAFE, part.span, "A command can't hold a NUL character.")
        if self.parse:
            self._check_script(self.parse)
        demands, exposure = self._demands()
        self._warn_of_hidden_locals()
        self._open_documents()
        ranges = {mark for found in _RANGE.finditer(self.skeleton) for mark in self.places.within(_word(found))}
        slots = tuple(
            self._slot(placeholder, mark, mark in ranges)
            for placeholder, mark in zip(self.placeholders, self.places.marks, strict=True)
        )
        written = tuple(self.skeleton.split(MARK))
        pieces = written
        if self.rewrites:
            pieces = tuple("".join(self.rewrites.get(*pair) for pair in enumerate(self.skeleton)).split(MARK))
        call = plain_call(self.skeleton) if all(slot.form in ("text", "words") for slot in slots) else ()
        plan = ShellPlan(
            pieces,
            slots,
            written=() if written == pieces else written,
            call=call,
            numbers=tuple(demands.items()),
            is_wary=exposure.in_arithmetic,
            operands=() if exposure.in_arithmetic else tuple(sorted(exposure.operands)),
            pasted=tuple(sorted(exposure.code_variables)),
        )
        return Parsed(plan, tuple(self.problems))

    def _demands(self) -> tuple[dict[str, Demand], Exposure]:
        """Note what the placeholders' values must be like, and give that for the variables of arithmetic."""
        demands = follow_variables(self.places)
        for placeholder, mark in zip(self.placeholders, self.places.marks, strict=True):
            if _filter(placeholder) == "words":  # several files, or an option among them, change what is printed
                self.places.counts -= {count for count in self.places.counts if count.start < mark < count.end}
        exposure = find_exposure(self.places)
        for mark in exposure.code_marks:
            if self.places.at[mark].demand not in ("integer", "name"):
                self.places.note(Word(mark, MARK), demand="plain")
        return demands, exposure

    def _check_script(self, parse: Parse) -> None:
        from rattish_compiler.shell.statuses import ignored_status

        if parse.trouble:
            # Raw text may supply what is missing, and a placeholder that this makes unsafe has its own message.
            is_told = any(place.unsafe for place in self.places.at.values())
            if not is_told and not any(_filter(placeholder) == "raw" for placeholder in self.placeholders):
                message = "This doesn't look like valid shell syntax. Is a quote, bracket or block left open?"
                self._report(codes.SHELL_SYNTAX, self._span(parse.trouble), message)
        elif ignored := ignored_status(parse):
            first, unchecked = ignored
            start = self._offset(first.start)
            fix = replacement("Stop at the first failure", Span(start, start), "set -e; ")
            message = "If this command fails, the script carries on and the node may still succeed. Add `set -e`."
            self._report(codes.SHELL_STATUS_IGNORED, self._span(unchecked), message, fix)

    def _warn_of_hidden_locals(self) -> None:
        for local in self.local_names:
            if local == "stdin" or variables.is_exported(local):
                continue
            if reading := variables.find_reading(self.skeleton, local):
                placeholder = f"{{{{{local}}}}}"
                span = self._span(_word(reading))
                is_simple = re.fullmatch(r"\$\w+", reading[0])
                fix = replacement(f"Write {placeholder}", span, placeholder) if is_simple else None
                message = variables.not_exported(local, f"Write `{placeholder}`, or rename the local.")
                self._report(codes.SHELL_LOCAL_NOT_EXPORTED, span, message, fix)

    def _open_documents(self) -> None:
        """A here-document with a quoted delimiter expands nothing. Unquote it, and escape its text instead."""
        delimiter = "RATTISH_END"
        while delimiter in self.skeleton:
            delimiter += "_"
        for document in self.places.documents:
            if document.literal and MARK in document.body.text:
                for word in document.delimiter, document.terminator:
                    self.rewrites |= dict.fromkeys(range(word.start, word.end), "") | {word.start: delimiter}
                for special in re.finditer(r"[\\$`]", document.body.text):
                    self.rewrites[document.body.start + special.start()] = "\\" + special[0]

    def _slot(self, placeholder: Placeholder, mark: int, in_range: bool) -> Slot:
        place = self.places.at[mark]
        name = _name(placeholder)
        if _filter(placeholder) == "raw":
            return Slot(name, "raw-in-document" if place.quote == "literal-document" else "raw")
        form: Form = "words" if _filter(placeholder) == "words" else "text"
        if place.comment:
            return Slot(name, form)
        self._check(placeholder, mark, place, form)
        if in_range and not place.quote:
            return Slot(name, "digits", demand="integer")
        self._rewrite_around(mark, place)
        return Slot(name, form, place.quote, place.demand)

    def _check(self, placeholder: Placeholder, mark: int, place: Place, form: Form) -> None:
        span = placeholder.span
        shown = f"`{{{{{_name(placeholder)}}}}}`"
        as_code = replacement("Run the value as code", span, self._spelt(f"{{{{{_name(placeholder)} | raw}}}}"))
        if place.unsafe:
            message = f"{shown} can't be kept as data here: {place.unsafe}."
            self._report(codes.SHELL_PLACEHOLDER_UNSAFE, span, message, self._variable_fix(placeholder, place))
        elif place.code_of:
            message = (
                f"`{place.code_of}` would run the value of {shown} as code. Let the code read it from a variable "
                "(every local is one) or from an argument. If it is meant as code, add `| raw`."
            )
            fix = self._variable_fix(placeholder, place) or as_code
            self._report(codes.SHELL_PLACEHOLDER_IN_CODE, span, message, fix)
        elif place.quote in ("", "$'") and self._is_escaped(mark):
            fix = replacement("Keep the backslash as text", Span(span.start, span.start), self._spelt("\\"))
            message = f"A backslash can't escape {shown}, which is data already. Remove the backslash, or double it."
            self._report(codes.SHELL_PLACEHOLDER_UNSAFE, span, message, fix)
        elif form == "words" and not place.argument:
            fix = replacement("Pass the list as JSON", span, self._spelt(f"{{{{{_name(placeholder)}}}}}"))
            message = "`| words` gives several words, so it must stand alone among a command's arguments, unquoted."
            self._report(codes.SHELL_PLACEHOLDER_UNSAFE, span, message, fix)
        elif place.program_of:
            remedy = 'Read `ENVIRON["NAME"]` there' if "awk" in place.program_of else "Use `replace(…)` in a binding"
            message = f"`{place.program_of}` reads {shown} as part of its program. {remedy}."
            self._report(codes.SHELL_PLACEHOLDER_IN_PROGRAM, span, message)

    def _variable_fix(self, placeholder: Placeholder, place: Place) -> Fix | None:
        """Replace the placeholder by its local's variable, read by the shell that runs that text."""
        local = _name(placeholder).lower()
        if local not in self.local_names or not variables.is_exported(local) or placeholder.filter:
            return None
        reading = f'"${variables.variable_name(local)}"'
        if place.code_of:
            if place.code_of not in ("eval", "trap") and not re.fullmatch(SHELLS, place.code_of):
                return None
            reading = escape(reading, place.quote)
        elif place.quote:
            return None
        return replacement("Read the value from its variable", placeholder.span, self._spelt(reading))

    def _rewrite_around(self, mark: int, place: Place) -> None:
        if place.quote in ("'", "$'"):
            self.rewrites[mark] = f"'{MARK}{place.quote}"
        elif place.quote != "literal-document":
            # A `\` or `$` before a placeholder is text, and must not join the expansion that follows it.
            if self._is_escaped(mark):
                self.rewrites[mark] = "\\" + MARK
            elif dollars := self._run_before(mark, "$"):
                if (dollars - self._is_escaped(mark - dollars)) % 2:
                    self.rewrites[mark - 1] = r"\$"
            elif place.demand == "integer" and re.search(
                r"\(\([^()]*[\w)}]-$", self.skeleton[max(mark - 200, 0) : mark]
            ):
                self.rewrites[mark] = " " + MARK  # `n--1` would decrement

    def _run_before(self, position: int, character: str) -> int:
        start = position
        while start and self.skeleton[start - 1] == character:
            start -= 1
        return position - start

    def _is_escaped(self, position: int) -> bool:
        return self._run_before(position, "\\") % 2 == 1

    def _spelt(self, text: str) -> str:
        """Text for a fix, as it must be written in this kind of string."""
        return json.dumps(text)[1:-1] if self.source and self.source.kind is Kind.QUOTED else text

    def _span(self, word: Word) -> Span:
        """Where the first line of a piece of the skeleton is in the source."""
        start = min(word.start, len(self.skeleton.rstrip()) - 1)
        last = start + max(len(word.text.partition("\n")[0]) - 1, 0)
        part = self.parts[bisect_right(self.starts, last) - 1]
        return Span(self._offset(start), part.span.end if isinstance(part, Placeholder) else self._offset(last) + 1)

    def _offset(self, position: int) -> int:
        index = bisect_right(self.starts, position) - 1
        part = self.parts[index]
        before = self.skeleton[self.starts[index] : position]
        distance = len(before) + 2 * before.count("{{")  # each was written `{{{{`
        if self.source is None or isinstance(part, Placeholder):
            return min(part.span.start + distance, part.span.end)
        start = bisect_left(range(len(self.source.text)), part.span.start, key=self.source.source_offset)
        return self.source.source_offset(start + distance)

    def _report(self, code: Code, span: Span, message: str, fix: Fix | None = None) -> None:
        self.problems.append(Problem(code.name, span, message, fix))


def _word(found: re.Match[str]) -> Word:
    return Word(found.start(), found[0])


def _filter(placeholder: Placeholder) -> str | None:
    return placeholder.filter.key if placeholder.filter else None


def _name(placeholder: Placeholder) -> str:
    reference = placeholder.reference
    steps = (f"[{json.dumps(step.key)}]" if step.bracketed else f".{step.key}" for step in reference.selectors)
    return reference.root.text + "".join(steps)
