"""The requests that wait, across all runs."""

import re

from rattish_runtime.approvals.requests import Desk, Request
from rattish_runtime.journal.catalog import RunInfo, find_run, list_runs
from rattish_runtime.outcomes import Refusal

type Waiting = tuple[RunInfo, Request]


def _waiting_in(run: RunInfo) -> list[Waiting]:
    requests = [] if run.status == "pass" else Desk(run.folder).waiting()
    return [(run, request) for request in sorted(requests, key=lambda request: request.asked)]


def all_waiting() -> list[Waiting]:
    return [waiting for run in list_runs() for waiting in _waiting_in(run)]


def find_waiting(name: str) -> Waiting:
    """By a request's id, or by whatever names a run."""
    if re.fullmatch(r"[0-9a-f]{8}", name):
        for run in list_runs():
            if answer := Desk(run.folder).answer_to(name):
                raise Refusal(f"Request {name} {answer.described}, and can't be answered again.", status=1)
            for waiting in _waiting_in(run):
                if waiting[1].id == name:
                    return waiting
    try:
        run = find_run(name)
    except Refusal:
        raise Refusal(f"{name} is neither a waiting request nor one run. `rattish approve` lists them.") from None
    match _waiting_in(run):
        case [only]:
            return only
        case []:
            raise Refusal(f"No approval is waiting in run {run.id}.", status=1)
        case several:
            names = ", ".join(f"{request.id} ({request.question.key})" for _, request in several)
            raise Refusal(f"Several approvals are waiting in run {run.id}. Name one: {names}.")
