"""The commands for a run that is stopped."""

from collections.abc import Callable
from textwrap import indent

from rattish.repl.session import Session
from rattish.repl.snapshot import Stop
from rattish.report.wording import clipped
from rattish_runtime.outcomes import Refusal, Verdict

_MOST_LINES = 20
_LONGEST_VALUE = 300
_LONGEST_FIELD = 2000


def follow(session: Session, advance: Callable[[], Verdict | None]) -> None:
    """Let a run go on, and show where it gets to."""
    try:
        verdict = advance()
    finally:
        if session.execution and session.execution.is_over:
            session.execution = None
    if verdict is not None:
        session.printer.has_shown_error |= verdict.status != "pass"
        session.was_interrupted = verdict.status == "interrupted"
    elif stop := session.stop:
        session.printer.screen.clear_foot()
        show_stop(session, stop)
        if stop.error and session.printer.is_interactive:
            session.printer.note("Look around, then :continue or :cancel. `:catch off` goes on past failures.", "dim")


def abandon(session: Session) -> None:
    """Leave the stop, if there is one. Giving up on a run is no failure, but having stopped at one is."""
    execution, stop = session.execution, session.stop
    session.execution = session.opened = None
    if execution and stop:
        session.printer.note(f"Leaving the run that was stopped at {stop.place}.")
        verdict = execution.cancel()
        is_failing = stop.error is not None and session.traps.catching == "on"
        session.printer.has_shown_error |= is_failing or (verdict is not None and verdict.status == "fail")


def show_stop(session: Session, stop: Stop) -> None:
    printer = session.printer
    if stop.error:
        printer.note(f"Stopped where {stop.place} failed:", "red")
        printer.note(indent("\n".join(printer.clean(stop.error.message).strip().split("\n")[-_MOST_LINES:]), "    "))
    else:
        printer.note(f"Stopped before {stop.place}, of type {stop.node.type}.", "yellow")
    printer.note(stop.remark)
    for name, text in stop.fields.items():
        # Data can be of any size, but what is about to be run is shown whole.
        text = text if name == "command" else clipped(text, _LONGEST_FIELD)
        printer.note(f"  {name}: " + text.rstrip("\n").replace("\n", "\n" + " " * (len(name) + 4)))
    for name, value in (
        stop.snapshot.locals.items() if stop.node.type in ("value", "python-function", "workflow") else ()
    ):
        printer.note(f"  with {name}: {clipped(printer.line_of(value), _LONGEST_VALUE)}")


def where(session: Session, _: str) -> None:
    stop, printer = session.stop, session.printer
    if stop is None:
        raise Refusal("No run is stopped.")
    show_stop(session, stop)
    seen = stop.snapshot
    values = {f"node.{loop}.output": item.value for loop, item in seen.items.items()}
    for name, value in (values | {f"state.{name}": value for name, value in seen.state.items()} | seen.locals).items():
        printer.answer(f"{name} = {clipped(printer.line_of(value), _LONGEST_VALUE)}")
    if seen.results:
        ended = [f"{name} ({result.status})" for name, result in seen.results.items()]
        printer.answer(f"Ended so far: {'…, ' * (len(ended) > _MOST_LINES)}{', '.join(ended[-_MOST_LINES:])}")


def resume(session: Session, _: str = "", *, is_stepping: bool = False) -> None:
    execution = session.execution
    if execution is None:
        if session.opened:
            raise Refusal(f"This run is over. Go on with: rattish resume {session.opened.snapshot.run_id}")
        raise Refusal("No run is stopped. Start one with :run or :step")
    follow(session, lambda: execution.resume(is_stepping=is_stepping))


def cancel(session: Session, _: str) -> None:
    if session.stop is None:
        raise Refusal("No run is stopped.")
    abandon(session)
