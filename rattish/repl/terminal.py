"""The prompt. It is drawn first, and the compiler and runtime load behind it."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import TYPE_CHECKING

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.completion import Completer, DynamicCompleter
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.lexers import DynamicLexer, Lexer, PygmentsLexer
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style

from rattish.repl.entries import entries
from rattish.repl.history import GuardedHistory
from rattish.repl.keys import bindings

if TYPE_CHECKING:
    from rattish.repl.session import Session

# The terminal's own colours, which suit its background.
_STYLE = {
    "prompt": "bold",
    "stop": "bold ansiyellow",
    "pygments.keyword": "bold ansimagenta",
    "pygments.operator": "ansidefault",
    "pygments.operator.word": "ansimagenta",
    "pygments.name.class": "bold ansiblue",
    "pygments.name.attribute": "ansicyan",
    "pygments.name.function": "ansiblue",
    "pygments.name.variable": "ansiyellow",
    "pygments.literal.string": "ansigreen",
    "pygments.literal.string.interpol": "nobold ansiyellow",
    "pygments.literal.number": "ansimagenta",
    "pygments.comment": "italic ansibrightblack",
}


class Terminal:
    def __init__(self, start: Callable[[], Session]) -> None:
        self._start = start
        self._loading: Future[Session] | None = None
        self._session: Session | None = None
        self._lexer: Lexer | None = None
        self._completer: Completer | None = None
        self._history = GuardedHistory()
        self._prompt: PromptSession[str] = PromptSession(
            self._message,
            multiline=True,
            prompt_continuation=lambda width, _, wraps: " " * width if wraps else "... ".rjust(width),
            key_bindings=bindings(),
            history=self._history,
            lexer=DynamicLexer(lambda: self._lexer),
            completer=DynamicCompleter(lambda: self._completer),
            reserve_space_for_menu=6,
            style=Style.from_dict(_STYLE),
            include_default_pygments_style=False,
            output=create_output(always_prefer_tty=True),
        )

    def converse(self) -> None:
        print("Type an expression, a `Node name:` block, or :help.", file=sys.stderr)
        text = self._read("", lambda: self._prompt.app.create_background_task(self._load_behind_prompt()))
        wait([self._begin_loading()])
        from rattish.performing import refusals
        from rattish.repl.dispatch import finish, greet

        with refusals():
            session = self._ready()
        with closing(session):
            try:
                greet(session)
                while text is not None:
                    self._carry_out(session, text)
                    if session.is_over:
                        break
                    draft, session.draft = session.draft, ""
                    text = self._read(draft)
                finish(session)
            finally:
                session.rescue()

    def _message(self) -> StyleAndTextTuples:
        session = self._session
        if session and session.question:
            return [("class:stop", "[y/N] ")]
        if session and session.stop:
            return [("class:stop", f"{session.stop.node.id}> ")]
        return [("class:prompt", "rattish> ")]

    def _read(self, draft: str, once_drawn: Callable[[], object] = lambda: None) -> str | None:
        """None at Ctrl-D."""

        def before_drawing() -> None:
            asyncio.get_running_loop().call_soon(once_drawn)

        try:
            return self._prompt.prompt(default=draft, pre_run=before_drawing)
        except EOFError:
            return None
        except KeyboardInterrupt:
            is_at_stop = self._session and self._session.stop and not self._session.question
            return ":cancel" if is_at_stop and not self._prompt.default_buffer.text else ""

    def _carry_out(self, session: Session, text: str) -> None:
        from rattish.repl.dispatch import carry_out, guarded

        typed = list(entries(text.split("\n"))) or [""]
        for entry in typed:
            is_answer = session.question is not None
            carry_out(session, entry)
            kept: Iterable[str] = [] if is_answer else [entry] if isinstance(entry, str) else entry
            with guarded(session):
                for each in filter(None, map(session.without_secrets, kept)):
                    self._history.keep(each)
            if session.is_over or session.was_interrupted:
                break

    def _begin_loading(self) -> Future[Session]:
        if self._loading is None:
            self._loading = ThreadPoolExecutor(1).submit(self._load)
        return self._loading

    def _load(self) -> Session:
        session = self._start()
        from rattish.highlighting import RattishLexer
        from rattish.repl.completion import SessionCompleter

        self._lexer = None if os.environ.get("NO_COLOR") else PygmentsLexer(RattishLexer)
        self._completer = SessionCompleter(session)
        return session

    def _ready(self) -> Session:
        self._session = self._begin_loading().result()
        return self._session

    async def _load_behind_prompt(self) -> None:
        app, loading = self._prompt.app, self._begin_loading()
        # Polled, since the prompt's event loop may be gone by the time the thread is done.
        while not loading.done():
            await asyncio.sleep(0.02)
        if app.is_done:
            return
        if loading.exception():
            app.erase_when_done = True
            app.exit(exception=EOFError)
            return
        session = self._ready()
        if session.workbook.analysis.diagnostics:
            from rattish.repl.dispatch import greet

            await run_in_terminal(lambda: greet(session))
        app.invalidate()
