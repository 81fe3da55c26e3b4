import asyncio
import sys
from contextlib import suppress
from hashlib import sha256
from time import monotonic
from typing import Final

import msgspec

from rattish_compiler.contracts.network import ApprovalGate, ApprovalGateOutput
from rattish_runtime.approvals import terminal
from rattish_runtime.approvals.requests import ENGINE, Answer, Desk, Question, Request
from rattish_runtime.job import Job
from rattish_runtime.network import desktop
from rattish_runtime.outcomes import NodeError

_POLL_INTERVAL: Final = 0.1


async def run(config: ApprovalGate, job: Job) -> ApprovalGateOutput:
    started = monotonic()
    desk = Desk(job.site.folder)
    request = desk.ask(_question(config, job), config.decision_timeout)
    unanswered = Answer("rejected" if config.timeout_decision == "reject" else "timeout", ENGINE)
    helpers = []
    if not (desk.answer_to(request.id) or request.expired):
        helpers.append(asyncio.create_task(_put_question(desk, request, job)))
        if config.notify:
            helpers.append(asyncio.create_task(_announce(config, request, job)))
    try:
        while (answer := desk.answer_to(request.id)) is None:
            if request.expired:
                desk.answer(request, unanswered)
            else:
                await asyncio.sleep(_POLL_INTERVAL)
    except asyncio.CancelledError:
        # The node's own timeout withdraws the request. If the run was stopped, it stays open for the resume.
        if job.node.timeout is not None and monotonic() - started >= job.node.timeout - _POLL_INTERVAL:
            desk.withdraw(job.key)
        raise
    finally:
        for helper in helpers:
            helper.cancel()
        await asyncio.gather(*helpers, return_exceptions=True)
    desk.close(request)
    return {
        "decision": answer.decision,
        "approved": answer.decision == "approved",
        "decided_by": answer.decided_by,
        "notes": answer.notes,
        "message": config.message,
        "reply": answer.reply,
        "subject": config.subject,
        "choice": None if answer.option is None else config.options[answer.option],
    }


def _question(config: ApprovalGate, job: Job) -> Question:
    mask = job.site.secrets.mask
    context = msgspec.json.encode(job.site.secrets.mask_json(dict(job.locals)), order="deterministic")
    return Question(
        key=job.key,
        message=mask(config.message),
        subject=config.subject and mask(config.subject),
        approvers=tuple(map(mask, config.approvers)),
        options=tuple(map(mask, config.options)),
        reject_options=tuple(map(mask, config.reject_options)),
        reply=config.reply,
        context=sha256(context).hexdigest(),
    )


async def _put_question(desk: Desk, request: Request, job: Job) -> None:
    async with job.site.terminal():
        print(terminal.describe(request), file=sys.stderr)
        if terminal.someone_is_there():
            with suppress(EOFError, OSError):
                await _take_answer(desk, request)
                return
        print(f"Waiting. Answer with: {terminal.how_to_answer(request)}", file=sys.stderr, flush=True)


async def _take_answer(desk: Desk, request: Request) -> None:
    own = False
    try:
        own = desk.answer(request, await terminal.interview(request.question))
    finally:
        # The next question takes this one's place, and mustn't be mistaken for it.
        if not own and (answer := desk.answer_to(request.id)):
            print(terminal.printable(f"Request {request.id} {answer.described}."), file=sys.stderr)


async def _announce(config: ApprovalGate, request: Request, job: Job) -> None:
    with suppress(NodeError, OSError):
        await desktop.notify(job, config.notification_title, request.question.message, "normal")
