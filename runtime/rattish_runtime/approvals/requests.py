"""Approval requests and their answers, as files in the run's folder.

Invariant: a request is answered once. Its answer is a file that is linked into place, which only one process can do,
and that is never removed. A request outlives the process that made it, so a resume finds both.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from time import time
from typing import Final, Literal

import msgspec
from msgspec import Struct

from rattish_compiler.atomic import replacing

FORMAT: Final = 1
ENGINE: Final = "rattish"


class Unacceptable(Exception):
    """An answer can't be taken. The message is for the person who gave it."""


class Question(Struct, frozen=True, kw_only=True):
    """As it is shown, with secrets masked."""

    key: str
    message: str
    subject: str | None = None
    approvers: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    reject_options: tuple[str, ...] = ()
    reply: Literal["none", "optional", "required"] = "none"
    context: str = ""  # a digest of the node's locals: an answer doesn't carry over to other data


class Answer(Struct, frozen=True):
    decision: Literal["approved", "rejected", "timeout"]
    decided_by: str
    option: int | None = None
    reply: str = ""
    notes: str = ""

    @property
    def described(self) -> str:
        return "has expired" if self.decided_by == ENGINE else f"was {self.decision} by {self.decided_by}"


class Request(Struct, frozen=True):
    format: int
    id: str
    question: Question
    asked: float
    deadline: float | None

    @property
    def expired(self) -> bool:
        return self.deadline is not None and time() >= self.deadline


def compose_answer(
    question: Question, by: str, *, reject: bool = False, choice: str | None = None, reply: str = "", notes: str = ""
) -> Answer:
    """Check what a person said against what was asked."""
    if question.approvers and by.casefold() not in map(str.casefold, question.approvers):
        raise Unacceptable(f"{by} may not answer this. The approvers are: {', '.join(question.approvers)}.")
    reply = reply.strip()
    if reply and question.reply == "none":
        raise Unacceptable("This gate takes no reply. Give a remark as notes instead.")
    if not reply and question.reply == "required":
        raise Unacceptable("This gate needs a written reply.")
    option = None
    if question.options:
        labels = [label.casefold() for label in question.options]
        if choice is None or choice.strip().casefold() not in labels:
            raise Unacceptable(f"This gate needs a choice, one of: {', '.join(question.options)}.")
        option = labels.index(choice.strip().casefold())
        if reject and question.options[option] not in question.reject_options:
            raise Unacceptable(f"The choice {question.options[option]} approves, so it can't go with a rejection.")
        reject = question.options[option] in question.reject_options
    elif choice is not None:
        raise Unacceptable("This gate has no options to choose from.")
    return Answer("rejected" if reject else "approved", by, option, reply, notes)


class Desk:
    """The requests of one run."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "approvals"

    def ask(self, question: Question, patience: float | None) -> Request:
        """The open request for this question, left by an earlier process, or else a new one."""
        path = self._request_path(question.key)
        if (earlier := _read_request(path)) and earlier.question == question:
            return earlier
        now = time()
        request = Request(FORMAT, os.urandom(4).hex(), question, now, None if patience is None else now + patience)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(request))
        return request

    def waiting(self) -> Iterator[Request]:
        for path in self._folder.glob("[0-9a-f]*.request"):
            if (request := _read_request(path)) and not request.expired and not self.answer_to(request.id):
                yield request

    def answer_to(self, request_id: str) -> Answer | None:
        try:
            return msgspec.json.decode((self._folder / f"{request_id}.answer").read_bytes(), type=Answer)
        except FileNotFoundError:
            return None

    def answer(self, request: Request, answer: Answer) -> bool:
        """Whether this answer was the first."""
        draft = self._folder / f".{os.urandom(8).hex()}"
        try:
            with draft.open("xb") as file:
                file.write(msgspec.json.encode(answer))
                file.flush()
                os.fsync(file.fileno())
            os.link(draft, self._folder / f"{request.id}.answer")
        except FileExistsError:
            return False
        finally:
            draft.unlink(missing_ok=True)
        return True

    def close(self, request: Request) -> None:
        """From now on, the same question is a new request."""
        self._request_path(request.question.key).unlink(missing_ok=True)

    def withdraw(self, key: str) -> None:
        """Nothing waits for this gate any more, so its request expires."""
        if request := _read_request(self._request_path(key)):
            self.answer(request, Answer("timeout", ENGINE))
            self.close(request)

    def _request_path(self, key: str) -> Path:
        return self._folder / f"{sha256(key.encode()).hexdigest()[:32]}.request"


def _read_request(path: Path) -> Request | None:
    try:
        request = msgspec.json.decode(path.read_bytes(), type=Request)
    except FileNotFoundError, msgspec.DecodeError:
        return None
    return request if request.format == FORMAT else None
