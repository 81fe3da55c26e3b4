"""What a node makes of a process that has ended."""

import json
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from rattish_compiler.expressions.text import shown
from rattish_compiler.values import Json
from rattish_runtime.job import Job
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.capture import STDOUT_LIMIT, Capture

_LONGEST_MESSAGE = 8192
_MESSAGE_KEYS = ("error", "message", "failures", "reports")


def describe_status(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"


def exit_code(status: int) -> int:
    """As a shell reports it, so that it doesn't matter whether a shell stood between."""
    return status if status >= 0 else 128 - status


class Streams:
    """The two outputs of a node's process."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.stdout = Capture("stdout", job.write)
        self.stderr = Capture("stderr", job.write)

    def output(self, status: int, schema: dict[str, Any] | None, **more: Json) -> dict[str, Json]:
        if status:
            raise self.failure(status, **more)
        stdout = self.stdout.text
        output = {
            "stdout": stdout,
            "text": stdout.rstrip("\r\n"),
            "stderr": self.stderr.text,
            "exit_code": 0,
            "truncated": self.stdout.truncated,
            **more,
        }
        if schema is not None:
            output["data"] = self._data(stdout, schema)
        return output

    def failure(self, status: int, **more: Json) -> NodeError:
        # Masked before it is cut, since half a secret is no longer recognised.
        mask = self._job.site.secrets.mask
        message = mask(self.stderr.text).strip()[-_LONGEST_MESSAGE:]
        if not message:
            message = f"The command {describe_status(status)}. {_gist(self.stdout.text, mask)}".rstrip()
        return NodeError("command", message, exit_code=exit_code(status), **self._details(), **more)

    def _details(self) -> dict[str, Any]:
        details: dict[str, Any] = {"stdout": self.stdout.text, "stderr": self.stderr.text}
        return details | {"truncated": True} if self.stdout.truncated else details

    def _data(self, stdout: str, schema: dict[str, Any]) -> Json:
        from rattish_compiler.schemas import violation

        if self.stdout.truncated:
            problem = f"is longer than the limit of {STDOUT_LIMIT >> 20} MiB. Write it to a file"
        else:
            try:
                data = msgspec.json.decode(stdout.removeprefix("\ufeff"))
            except (msgspec.DecodeError, RecursionError) as error:
                problem = f"is not JSON, which `output-schema` asks for: {error}. It is {shown(stdout)}"
            else:
                if (misfit := violation(schema, data)) is None:
                    return data
                problem = f"doesn't fit `output-schema`: {misfit.rstrip('.')}"
        raise NodeError("output_validation", f"The command's output {problem}.", **self._details())


def _gist(stdout: str, mask: Callable[[str], str]) -> str:
    """What a command that says nothing on stderr gave as its reason."""
    with suppress(ValueError, RecursionError):
        if isinstance(report := json.loads(stdout), dict):
            stdout = next(_texts([report.get(key) for key in _MESSAGE_KEYS]), stdout)
    return mask(stdout).strip()[-_LONGEST_MESSAGE:]


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value
    elif isinstance(value, list):
        for member in value:
            yield from _texts(member)
    elif isinstance(value, dict):
        yield from _texts([value.get(key) for key in _MESSAGE_KEYS])
