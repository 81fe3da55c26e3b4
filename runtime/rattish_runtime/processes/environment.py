"""The variables that a node's process gets: ours, then its `env`, then its locals."""

import os
from collections.abc import Callable, Mapping
from functools import cache

from rattish_compiler.contracts.processes import Process
from rattish_compiler.expressions.text import as_text
from rattish_compiler.shell import variables
from rattish_runtime.job import Job
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.roster import ACTIVATION_VARIABLE

# Linux takes no longer argument or variable.
LONGEST_ENTRY = (128 << 10) - 1
# The rest is for what is inherited, and for the arguments of the programs that a command calls.
_ROOM_FOR_LOCALS = min(os.sysconf("SC_ARG_MAX"), 2 << 20) // 2


def encode(text: str, subject: str) -> bytes:
    """Text as the system takes it. `subject` starts the sentence that says why it can't be."""
    if "\0" in text:
        raise NodeError("configuration", f"{subject} holds a NUL character, which can't be passed to a process.")
    try:
        return os.fsencode(text)
    except UnicodeEncodeError as error:
        character = f"U+{ord(text[error.start]):04X}"
        raise NodeError("configuration", f"{subject} holds {character}, which {error.encoding} can't spell.") from None


def encode_argument(text: str, subject: str) -> bytes:
    if len(encoded := encode(text, subject)) > LONGEST_ENTRY:
        message = f"{subject} is too long for the system: {len(encoded):,} bytes, and the limit is {LONGEST_ENTRY:,}."
        raise NodeError("configuration", f"{message} Pass it as `stdin`, or in a file.")
    return encoded


@cache
def exported_as(local: str) -> str | None:
    return variables.variable_name(local) if variables.is_exported(local) else None


def node_variables(job: Job, env: Mapping[str, str], read_script: Callable[[], str]) -> dict[str, bytes]:
    """Whole `NAME=value` entries, by name. A local that is too big is left out, unless the script reads it."""
    entries = {}
    for name, text in env.items():
        if not name or "=" in name:
            raise NodeError("configuration", f"`{name}` in `env` can't be the name of a variable.")
        entries[name] = encode_argument(f"{name}={text}", f"`{name}` in `env`")
    exported = {
        local: encode(f"{variable}={as_text(value)}", f"The local `{local}`")
        for local, value in job.locals.items()
        if (variable := exported_as(local))
    }
    room = _ROOM_FOR_LOCALS
    for local, entry in sorted(exported.items(), key=lambda pair: len(pair[1])):
        if len(entry) <= min(room, LONGEST_ENTRY):
            entries[exported_as(local) or local] = entry
            room -= len(entry)
        elif variables.find_reading(read_script(), local):
            remedy = f"At {len(entry):,} bytes it is too big for the environment. Bind it as `stdin`, or use a file."
            raise NodeError("configuration", variables.not_exported(local, remedy))
    entries[ACTIVATION_VARIABLE] = f"{ACTIVATION_VARIABLE}={job.activation_id}".encode()
    return entries


def input_of(config: Process) -> bytes:
    try:
        # A file name that isn't UTF-8 goes back as the bytes it came from.
        return config.stdin.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise NodeError("configuration", "`stdin` holds half of a surrogate pair, which UTF-8 can't spell.") from None
