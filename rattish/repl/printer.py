"""All that the REPL itself prints: answers on standard output, the rest on standard error, and everything masked."""

import json
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress

from rattish.display.screen import Screen
from rattish.paths import shown_path
from rattish.report.wording import harmless
from rattish.reporting import render
from rattish_compiler.analysis import Analysis
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.expressions.text import with_whole_numbers
from rattish_compiler.values import Json
from rattish_runtime.job import Channel
from rattish_runtime.outcomes import Refusal
from rattish_runtime.secrets import Secrets

_MOST_LINES = 60
_MOST_CHARACTERS = 5000


class _Screen(Screen):
    """Knows whether a command's output has left a line open, in a pipe too."""

    has_open_line = False

    def write(self, channel: Channel, text: str) -> None:
        if channel == "stdout" and text:
            self.has_open_line = not text.endswith("\n")
        super().write(channel, text)


class Printer:
    def __init__(self, secrets: Secrets) -> None:
        self.screen = _Screen()
        self.is_interactive = sys.stdin.isatty()
        self.has_shown_error = False
        self._secrets = secrets
        self._is_for_a_person = sys.stdout.isatty()

    def clean(self, text: str) -> str:
        return harmless(self._secrets.mask(text))

    def answer(self, text: str, aside: str = "") -> None:
        aside = self.clean(aside)
        if aside and self._is_for_a_person:
            aside = self.screen.paint(aside, "dim")
        # On a terminal, the run's summary has ended that line.
        start = "\n" * (self.screen.has_open_line and not self._is_for_a_person)
        # `screen.is_closed` tells the session that the reader has gone.
        with suppress(Refusal):
            self.screen.write("stdout", f"{start}{self.clean(text)}{aside}\n")

    def note(self, text: str, colour: str = "") -> None:
        if text:
            self._say(self.screen.paint(self.clean(text), colour) if colour else self.clean(text))

    def error(self, text: str) -> None:
        self.has_shown_error = True
        self._say(f"{self.screen.paint('error', 'red')}: {self.clean(text)}")

    def _say(self, text: str) -> None:
        with suppress(Refusal):
            self.screen.say(text)

    def diagnostics(self, found: Iterable[Diagnostic], text: str, name: str = "") -> None:
        for each in found:
            self.has_shown_error |= each.severity == "error"
            # Masked before it is cut to length, where that moves nothing.
            shown = render(each, self._blanked(text), name, colour=self.screen.has_colour)
            self._say(self._secrets.mask(shown) + "\n")

    def _blanked(self, text: str) -> str:
        for secret in self._secrets.values.values():
            text = text.replace(secret, "*" * len(secret)) if "\n" not in secret else text
        return text

    def report(self, analysis: Analysis, found: Iterable[Diagnostic] | None = None) -> None:
        for each in analysis.diagnostics if found is None else found:
            path = each.file or analysis.path
            self.diagnostics([each], analysis.text_of(each.file), shown_path(path) if path else "")

    def line_of(self, value: Json) -> str:
        return json.dumps(with_whole_numbers(self._secrets.mask_json(value)), ensure_ascii=False)

    def value(self, value: Json, type_: str) -> None:
        """In a pipe it is one whole line. On a terminal it is spread out, and cut if it is long."""
        text = self.line_of(value)
        if self._is_for_a_person and len(text) > shutil.get_terminal_size().columns:
            spread = json.dumps(json.loads(text), ensure_ascii=False, indent=2)
            text = "\n".join(spread[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
            if text != spread:
                text += f"\n… and {len(spread) - len(text):,} more characters"
        self.answer(text, f" : {type_}")
