"""`read-file`."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from rattish_compiler.contracts.files import ReadFile
from rattish_compiler.text_lines import text_encoding
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee_path
from rattish_runtime.files.reading import file_names, naming, read_text, require_file
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import SLOW, SMALL_FILE, Steps, run_steps


async def run(config: ReadFile, job: Job) -> Json:
    path = resolve_path(job.site.root, config.path)
    with naming(path):
        text_encoding(config.encoding)
    try:
        codecs.lookup_error(config.errors)
    except LookupError:
        raise NodeError("configuration", f"`errors` is {config.errors!r}. Use strict, replace or ignore.") from None
    return {"content": await run_steps(_read(path, config)), **file_names(path)}


def _read(path: Path, config: ReadFile) -> Steps[str]:
    if require_file(path) > SMALL_FILE:
        yield SLOW
    with naming(path, "filesystem"):
        return read_text(path, config.encoding, config.errors)


def preflight(check: Preflight) -> Iterator[NodeError]:
    return foresee_path(check, "path", require_file)
