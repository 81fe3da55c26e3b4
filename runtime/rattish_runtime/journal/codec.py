"""Values and outcomes as the journal stores them: JSON, with references in place of secrets."""

import json
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from rattish_compiler.contracts.processes import PROCESS_TYPES
from rattish_compiler.values import Json
from rattish_runtime.outcomes import Failure, Outcome
from rattish_runtime.secrets import Secrets

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_decode_outcome = msgspec.json.Decoder(Outcome).decode


def encode(value: Json) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        # A file name that isn't UTF-8 holds lone surrogates, which only the standard library writes and reads.
        return json.dumps(msgspec.to_builtins(value)).encode()


def decode(data: bytes) -> Json:
    try:
        return _decode(data)
    except msgspec.DecodeError:
        return json.loads(data)


def decode_as[T](data: bytes, shape: type[T]) -> T:
    return msgspec.convert(decode(data), shape)


def printable(text: str) -> str:
    """Text that SQLite and a terminal take: no lone surrogates."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


class Codec:
    """A reference to a secret that it doesn't know reads as the mask."""

    def __init__(self, secrets: Secrets, mark: str) -> None:
        self.secrets = secrets
        self._mark = mark
        self._mark_bytes = mark.encode()

    def seal(self, value: Json) -> Json:
        return self.secrets.seal(value, self._mark)

    def unseal(self, value: Json) -> Json:
        return self.secrets.unseal(value, self._mark)

    def is_sealed(self, data: bytes) -> bool:
        return self._mark_bytes in data

    def pack(self, value: Json) -> bytes:
        return encode(self.seal(value))

    def unpack(self, data: bytes) -> Json:
        return self.unseal(decode(data)) if self.is_sealed(data) else decode(data)

    def pack_outcome(self, outcome: Outcome, node_type: str) -> bytes:
        """The first byte is `P` for a process whose `text` is left out, since `stdout` gives it."""
        output = outcome.output
        is_process = node_type in PROCESS_TYPES and _text_follows_from_stdout(output)
        if is_process:
            outcome = replace(outcome, output=output | {"text": None})
        if self.secrets.may_be_in(outcome):
            outcome = _changed(outcome, self.seal, is_process=is_process)
        return (b"P" if is_process else b" ") + encode(outcome)

    def unpack_outcome(self, data: bytes) -> Outcome:
        is_process, body = data.startswith(b"P"), data[1:]
        try:
            outcome = _decode_outcome(body)
        except msgspec.DecodeError:
            outcome = decode_as(body, Outcome)
        if self.is_sealed(body):
            outcome = _changed(outcome, self.unseal, is_process=is_process)
        if is_process:
            outcome.output["text"] = outcome.output["stdout"].rstrip("\n")
        return outcome


def _text_follows_from_stdout(output: Json) -> bool:
    return (
        type(output) is dict
        and type(stdout := output.get("stdout")) is str
        and output.get("text") == stdout.rstrip("\n")
    )


def _changed(outcome: Outcome, change: Callable[[Json], Json], *, is_process: bool) -> Outcome:
    """Only the data is changed, so that a secret such as `error` can't spoil the record's own words."""
    error = outcome.error and Failure(
        outcome.error.kind, outcome.error.code, change(outcome.error.message), change(outcome.error.details)
    )
    output = {name: change(part) for name, part in outcome.output.items()} if is_process else change(outcome.output)
    return replace(outcome, output=output, error=error, exports=change(outcome.exports))
