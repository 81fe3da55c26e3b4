"""Runs a script file with bash."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from rattish_compiler.contracts.processes import ShellScript
from rattish_compiler.values import Json
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.commands import check_shell
from rattish_runtime.processes.launcher import launcher_of
from rattish_runtime.processes.scripts import check_script, run_script

_BYTES_CHECKED = 1 << 16


def preflight(check: Preflight) -> Iterator[NodeError]:
    yield from check_shell(check)
    yield from check_script(check)
    if check.first and isinstance(written := check.literal("script-path"), str):
        yield from _check_spelling(resolve_path(check.root, written))


async def run(config: ShellScript, job: Job) -> dict[str, Json]:
    for problem in _check_spelling(resolve_path(job.site.root, config.script_path)):
        raise problem
    return await run_script([(await launcher_of(job.site)).bash], config, job)


def _check_spelling(script: Path) -> Iterator[NodeError]:
    """Bash takes a carriage return or a byte-order mark for part of a word, and may well succeed with the wrong one."""
    if not script.is_file():
        return
    with script.open("rb") as file:
        content = file.read(_BYTES_CHECKED)
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        cause = "starts with a byte-order mark"
    # An installer may carry any bytes after its text.
    elif b"\r\n" in (text := content.partition(b"\0")[0]) or (b"\r" in text and b"\n" not in text):
        cause = "has carriage returns at its line ends (CRLF or CR)"
    else:
        return
    remedy = "Save it as plain UTF-8 with LF line ends."
    yield NodeError("configuration", f"{script} {cause}, which bash misreads. {remedy}")
