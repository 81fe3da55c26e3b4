"""How a node, an item or a run ended."""

from typing import Any, Literal

from msgspec import Struct

from rattish_compiler.values import EvaluationError, Json

type Kind = Literal[
    "budget",
    "cancelled",
    "child_workflow",
    "command",
    "configuration",
    "filesystem",
    "internal",
    "network",
    "output_validation",
    "provider",
    "timeout",
    "workflow_control",
]

_GENERAL_CODES: dict[Kind, str] = {
    "command": "RATTISH_RUNTIME_COMMAND_FAILED",
    "output_validation": "RATTISH_RUNTIME_OUTPUT_INVALID",
    "timeout": "RATTISH_TIMEOUT",
}


class Failure(Struct, frozen=True):
    """What a workflow reads as `node.ID.error`."""

    kind: Kind
    code: str
    message: str
    details: dict[str, Any] = {}

    def as_json(self) -> dict[str, Json]:
        return {"kind": self.kind, "code": self.code, "message": self.message, "details": self.details}


def failure(kind: Kind, message: str, code: str | None = None, **details: Json) -> Failure:
    """Two details steer retries: `retryable=False` forbids one, and `retry_after_ms` lengthens the wait."""
    return Failure(kind, code or _GENERAL_CODES.get(kind, f"RATTISH_RUNTIME_{kind.upper()}_ERROR"), message, details)


def cancelled() -> Failure:
    return failure("cancelled", "It was cancelled.")


def misconfigured(error: EvaluationError) -> Failure:
    return failure("configuration", str(error))


class NodeError(Exception):
    """An attempt failed. The message names the cause and, where there is one, the remedy."""

    def __init__(self, kind: Kind, message: str, code: str | None = None, **details: Json) -> None:
        super().__init__(message)
        self.failure = failure(kind, message, code, **details)


class Usage(Struct, omit_defaults=True):
    """What counts towards a workflow's limits."""

    tokens: int = 0
    cost_usd: float = 0.0
    runs: dict[str, int] = {}  # of the nodes inside a loop, by id; kept only under a `max-runs`


class Outcome(Struct, omit_defaults=True):
    """The end of one run of a node, retries included. With it, the run need never be repeated."""

    status: Literal["success", "failure", "skipped"]
    output: Any = None  # of a loop, its result, also when it failed
    error: Failure | None = None
    exports: dict[str, Any] = {}  # of a loop: what its body gives to the workflow's outputs
    usage: Usage | None = None


class Verdict(Struct, frozen=True):
    """The end of a workflow. A `trial` was stopped by `--limit`, with nothing wrong."""

    status: Literal["pass", "fail", "interrupted", "trial"]
    outputs: dict[str, Any] = {}
    error: Failure | None = None
    node: str | None = None  # the key of the run that failed


class Refusal(Exception):
    """A run can't begin or go on, for a reason that the user can mend. `status` is the command's exit status."""

    def __init__(self, message: str, code: str = "RATTISH_CLI_INPUT_INVALID", status: int = 2) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
