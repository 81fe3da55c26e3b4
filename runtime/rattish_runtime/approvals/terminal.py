"""Putting a question to the person at the terminal, while the rest of the run goes on."""

import asyncio
import getpass
import os
import re
import sys
from typing import Final

from rattish_runtime.approvals.requests import Answer, Question, Request, Unacceptable, compose_answer

# With these, data in a question could redraw or reorder it.
_CONTROL: Final = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def describe(request: Request) -> str:
    question = request.question
    lines = [f"Approval {request.id}, at {question.key}" + (f": {question.subject}" if question.subject else "")]
    lines += [f"  {line}" for line in question.message.rstrip().split("\n")]
    if question.options:
        lines.append(f"  Options: {', '.join(question.options)}")
    if question.approvers:
        lines.append(f"  Approvers: {', '.join(question.approvers)}")
    return printable("\n".join(line.removesuffix("\r") for line in lines))


def how_to_answer(request: Request) -> str:
    flags = " --choice OPTION" if request.question.options else " [--reject]"
    flags += {"none": "", "optional": " [--reply TEXT]", "required": " --reply TEXT"}[request.question.reply]
    return f"rattish approve {request.id}{flags}"


def user_name() -> str:
    try:
        return getpass.getuser()
    except OSError:
        return "unknown"


def someone_is_there() -> bool:
    """Whether we are in the foreground of a terminal. Standard input may be a pipe all the same."""
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError, ValueError:
        return False


async def interview(question: Question) -> Answer:
    """Ask until there is an acceptable answer. Raises `EOFError` at Ctrl-D."""
    while True:
        try:
            return await _ask_once(question)
        except Unacceptable as reason:
            print(printable(str(reason)), file=sys.stderr)


async def _ask_once(question: Question) -> Answer:
    choice, reject = None, False
    if question.options:
        numbered = {str(number): label for number, label in enumerate(question.options, 1)}
        typed = await _read_line(f"Choose {', '.join(f'[{n}] {label}' for n, label in numbered.items())}: ")
        choice = typed if typed in question.options else numbered.get(typed, typed)
    else:
        typed = (await _read_line("Approve? [y/n] ")).lower()
        if typed not in ("y", "yes", "n", "no"):
            raise Unacceptable("Type y or n.")
        reject = typed.startswith("n")
    reply = "" if question.reply == "none" else await _read_line(f"Reply ({question.reply}): ")
    name = user_name()
    if question.approvers and name not in question.approvers:
        name = await _read_line("Your name: ")
    return compose_answer(question, name, reject=reject, choice=choice, reply=reply)


async def _read_line(prompt: str) -> str:
    import termios

    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    terminal = os.open(os.ttyname(sys.stderr.fileno()), os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    line = b""
    try:
        # What was typed before the question appeared is not an answer to it.
        termios.tcflush(terminal, termios.TCIFLUSH)
        print(printable(prompt), end="", file=sys.stderr, flush=True)
        loop.add_reader(terminal, ready.set)
        while not line.endswith(b"\n"):
            await ready.wait()
            ready.clear()
            try:
                piece = os.read(terminal, 4096)
            except BlockingIOError:
                continue
            if not piece:
                raise EOFError
            line += piece
    finally:
        loop.remove_reader(terminal)
        os.close(terminal)
        if not line.endswith(b"\n"):
            print(file=sys.stderr)
    return line.decode(errors="replace").strip()
