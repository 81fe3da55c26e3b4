"""Starts a shell command, with its values beside it."""

import errno
import os
from collections.abc import Iterator, Mapping

from rattish_compiler.expressions.text import as_text
from rattish_compiler.shell.plan import Script
from rattish_compiler.terms import Constant, MapOf
from rattish_runtime.job import Job, Preflight
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.child import Child, Sink
from rattish_runtime.processes.environment import LONGEST_ENTRY, encode, exported_as, node_variables
from rattish_runtime.processes.launcher import Launcher, find_program, launcher_of, missing_bash
from rattish_runtime.processes.shortcut import Shortcut
from rattish_runtime.processes.spawning import Launch

_CODE_VARIABLE = "RATTISH_CODE"
# In characters, of which each may take four bytes. More than this reaches bash through a file.
_ROOM_FOR_VALUES = LONGEST_ENTRY // 4 - 64


def check_shell(check: Preflight) -> Iterator[NodeError]:
    if check.literal("shell") == "powershell":
        message = "`shell: powershell` is checked, but doesn't run here. Use bash, and call `pwsh` from it."
        yield NodeError("configuration", message, "RATTISH_PREFLIGHT_HANDLER_UNAVAILABLE")
    elif not find_program("bash", None):
        yield missing_bash()


async def start_command(
    script: Script,
    job: Job,
    stdout: Sink,
    stderr: Sink,
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    folder: str | None = None,
    is_alone: bool = False,
) -> Child:
    launcher = await launcher_of(job.site)
    marker = job.activation_id
    entries = node_variables(job, env, lambda: script.text)
    if script.plan and script.plan.evaluates_variables:
        _check_data(script, job, env, stdin)
    text, values = script.text, script.variables
    if script.plan and any(slot.form.startswith("raw") for slot in script.plan.slots):
        # Raw text may hold a secret, and anyone on the machine can read a process's arguments.
        text, values = f'eval "${_CODE_VARIABLE}"', values | {_CODE_VARIABLE: text}
    if len(text) + sum(map(len, values.values())) > _ROOM_FOR_VALUES:
        return await _start_through_file(script, launcher, entries, folder, marker, stdout, stderr, stdin)
    for name, value in values.items():
        entries[name] = encode(f"{name}={value}", "The command")
    if folder is None and (call := script.call()):
        shortcut = await Shortcut.of(job, launcher)
        try:
            if launch := await shortcut.launch(call, entries):
                return await launcher.start(launch, marker, stdout, stderr, stdin, is_alone=is_alone)
        except OSError:
            pass  # Bash runs a script that has no `#!`, and has its own words for a program that it can't start.
    arguments = [b"bash", b"-c", encode(text, "The command")]
    launch = Launch(launcher.bash, arguments, launcher.environment | entries, folder or launcher.folder)
    return await launcher.start(launch, marker, stdout, stderr, stdin, is_alone=is_alone)


def _check_data(script: Script, job: Job, env: Mapping[str, str], stdin: bytes) -> None:
    """Arithmetic and `eval` evaluate the text of a variable, so a cell could be code there."""
    whole = job.node.config.get("env")
    terms = {name: whole.entries.get(name) if isinstance(whole, MapOf) else whole for name in env}
    texts = dict(env)
    for local, value in job.locals.items():
        if name := exported_as(local):
            texts[name], terms[name] = as_text(value), job.node.locals.get(local)
    written = {name for name, term in terms.items() if isinstance(term, Constant)}
    script.check_data(texts, written, stdin)


async def _start_through_file(
    script: Script,
    launcher: Launcher,
    entries: dict[str, bytes],
    folder: str | None,
    marker: str,
    stdout: Sink,
    stderr: Sink,
    stdin: bytes,
) -> Child:
    """Bash reads the values from a file that has no name. Its built-ins and here-documents take any size."""
    import shlex
    import tempfile

    with tempfile.TemporaryFile() as file:
        for name, value in (script.variables | {_CODE_VARIABLE: script.text}).items():
            file.write(encode(f"{name}={shlex.quote(value)}\n", "The command"))
        file.seek(0)
        number = file.fileno()
        code = f'. /dev/fd/{number} || exit; exec {number}<&-; eval "${_CODE_VARIABLE}"'.encode()
        environment = launcher.environment | entries
        # One that is inherited would be exported with its new value, and be too long for every program.
        environment = {name: entry for name, entry in environment.items() if not _is_ours(name, script)}
        launch = Launch(launcher.bash, [b"bash", b"-c", code], environment, folder or launcher.folder, (number,))
        return await launcher.start(launch, marker, stdout, stderr, stdin)


def _is_ours(name: str, script: Script) -> bool:
    return name == _CODE_VARIABLE or name in script.variables


def check_lengths(script: Script, stderr: str) -> None:
    """Name the value that was too long for a program's arguments. Bash may have carried on without that program."""
    if script.plan and script.values and os.strerror(errno.E2BIG) in stderr:
        sizes = [sum(len(os.fsencode(word)) + 1 for word in words) for words in script.values]
        if (size := max(sizes)) > LONGEST_ENTRY:
            name = script.plan.slots[sizes.index(size)].name
            message = f"`{{{{{name}}}}}` is too long for a program's arguments, at {size:,} bytes."
            raise NodeError("configuration", f"{message} Pass it as `stdin`, in a here-document, or in batches.")
