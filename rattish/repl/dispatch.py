"""From an entry to what it does. Whatever goes wrong in one is reported, and the session goes on."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

from rattish.repl import breakpoints, debugging, editing, evaluating, postmortem, running
from rattish.repl.declaring import declare
from rattish.repl.entries import Entry, without_comments
from rattish.repl.session import Session
from rattish.repl.signals import handling, interrupt
from rattish.report.wording import table
from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.expressions.text import mask
from rattish_runtime.attempts import as_failure
from rattish_runtime.outcomes import Refusal

type Argument = Literal["", "node", "loop", "file", "input", "expression", "choice"]


class Command(Struct, frozen=True):
    usage: str  # of its argument, with what is optional in brackets
    about: str
    act: Callable[[Session, str], None]
    completes: Argument = ""


def _step(session: Session, _: str) -> None:
    if session.stop:
        debugging.resume(session, is_stepping=True)
    else:
        running.run_workflow(session, is_stepping=True)


def _help(session: Session, typed: str) -> None:
    names = [_known_command(typed.removeprefix(":"))] if typed else COMMANDS
    rows = "\n".join(table([(f"  :{name} {COMMANDS[name].usage}", COMMANDS[name].about) for name in names]))
    session.printer.answer(rows if typed else _HELP.format(rows))


def _quit(session: Session, _: str) -> None:
    session.is_over = True


COMMANDS = {
    "run": Command("[NODE]", "Run it all, or one node on the results so far.", running.run, "node"),
    "items": Command("LOOP [COUNT]", "Show a loop's first items.", running.items, "loop"),
    "input": Command("[NAME=VALUE]", "Give an input, or list them.", editing.give_input, "input"),
    "type": Command("EXPRESSION", "Show a type, with its members.", evaluating.show_type, "expression"),
    "break": Command(
        "[NODE [when TEST]]", "Stop before a node, or list the breakpoints.", breakpoints.set_breakpoint, "node"
    ),
    "clear": Command("[NODE]", "Remove one breakpoint, or all.", breakpoints.clear_breakpoints, "node"),
    "catch": Command("on|all|off", "Stop at failures; `all` adds the tolerated ones.", breakpoints.catch, "choice"),
    "step": Command("", "Run one node, and stop before the next.", _step),
    "continue": Command("", "Go on to the next stop.", debugging.resume),
    "where": Command("", "Show the stop: its command, item and state.", debugging.where),
    "cancel": Command("", "Leave the stop, and end its run.", debugging.cancel),
    "open": Command("[RUN [FAILURE]]", "Look into a failure of a past run.", postmortem.open_run),
    "list": Command("[NODE]", "Show the workflow's text.", editing.list_source, "node"),
    "graph": Command("", "Draw the workflow.", editing.draw),
    "check": Command("", "Show all its problems.", editing.check),
    "edit": Command("[NODE]", "Edit a node, or the block that had errors.", editing.edit, "node"),
    "delete": Command("NODE", "Remove a node.", editing.delete, "node"),
    "undo": Command("", "Take back the last change to the workflow.", editing.undo),
    "load": Command("FILE", "Take up a workflow.", editing.load, "file"),
    "reload": Command("", "Read its file again, and keep the results.", editing.reload),
    "save": Command("[FILE]", "Write it, formatted.", editing.save, "file"),
    "help": Command("[COMMAND]", "Show this.", _help),
    "quit": Command("", "Leave, as Ctrl-D does.", _quit),
}
_SHORT = {"r": "run", "b": "break", "s": "step", "c": "continue", "l": "list", "?": "help", "exit": "quit"}
_TAKE_FREE_TEXT = ("input", "load", "save", "open")
_HELP = """\
An expression, such as len(node.each.result.failures), shows its value and type.
It goes on in the next line while a bracket is open.
A `Node name:` or `Workflow:` block, ended by an empty line, is added or replaced.

{}

The start of a command will do, and :r :b :s :c :l are run, break, step, continue and list.
Tab completes. In a block, Ctrl-O adds a line and Alt-Enter submits from anywhere.
Ctrl-C cancels the line or the run."""


def command_named(word: str) -> str | None:
    word = _SHORT.get(word.lower(), word.lower())
    fitting = [word] if word in COMMANDS else [name for name in COMMANDS if name.startswith(word)]
    return fitting[0] if len(fitting) == 1 else None


def greet(session: Session) -> None:
    """Show, once, what is wrong with the file that the session began with."""
    if not session.has_greeted:
        session.has_greeted = True
        session.printer.report(session.workbook.analysis)


def carry_out(session: Session, entry: Entry) -> None:
    session.was_interrupted = False
    with guarded(session):
        if session.question and _answers(session, entry):
            return
        if isinstance(entry, list):
            declare(session, entry)
        elif entry.startswith(":"):
            _obey(session, entry)
        elif entry:
            _evaluate(session, without_comments(entry))


def finish(session: Session) -> None:
    with guarded(session):
        if session.question:
            _answers(session, ":quit")
        debugging.abandon(session)


@contextmanager
def guarded(session: Session) -> Iterator[None]:
    try:
        with mask.set(session.secrets.mask), handling(interrupt, signal.SIGINT):
            yield
    except KeyboardInterrupt:
        session.was_interrupted = True
        if session.printer.is_interactive:
            session.printer.note(" ")  # ends the line that holds the terminal's ^C
        session.printer.error("Interrupted.")
    except Exception as error:
        session.printer.error(as_failure(error).message)
    if session.printer.screen.is_closed:
        raise SystemExit(128 + signal.SIGPIPE)


def _answers(session: Session, entry: Entry) -> bool:
    """Only a yes overwrites. What is no answer at all is an entry like any other."""
    act, session.question = session.question, None
    word = entry.lower() if isinstance(entry, str) else None
    if act and word in ("y", "yes"):
        act()
    elif word in ("", "n", "no"):
        session.printer.note("Not saved.")
    else:
        session.printer.error("Not saved, as the answer wasn't `y`.")
        return False
    return True


def _known_command(word: str) -> str:
    name = command_named(word)
    if name is None:
        guesses = [each for each in COMMANDS if word and each.startswith(word)] or near_names(word, COMMANDS)[:1]
        advice = f"Did you mean {' or '.join(f':{each}' for each in guesses)}?" if guesses else "See :help"
        raise Refusal(f"There is no command :{word.partition('=')[0]}. {advice}")
    return name


def _obey(session: Session, line: str) -> None:
    word, argument, *_ = [*line[1:].split(maxsplit=1), "", ""]
    name = _known_command(word)
    command = COMMANDS[name]
    if name not in _TAKE_FREE_TEXT:
        argument = without_comments(argument)
    is_needed = command.usage[:1] not in ("", "[")
    if (is_needed and not argument) or (argument and not command.usage):
        raise Refusal(f"Write it as :{name} {command.usage}".rstrip())
    command.act(session, argument)


def _evaluate(session: Session, text: str) -> None:
    word = text.split()[0].lower()
    is_local = session.stop is not None and word in session.stop.node.locals
    if word in (*COMMANDS, "exit") and not is_local and text[len(word) :].lstrip()[:1] != "(":
        raise Refusal(f"A command starts with a colon. Did you mean :{word}?")
    evaluating.evaluate(session, text)
