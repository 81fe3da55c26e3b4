"""Calls a Python function in a warm worker."""

from collections.abc import Iterator

from rattish_compiler.contracts.processes import PythonFunction
from rattish_compiler.expressions.text import shown
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import RESOURCE_MISSING
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.workers.interpreters import choose_interpreter
from rattish_runtime.workers.pool import Pool


def preflight(check: Preflight) -> Iterator[NodeError]:
    if not check.first:
        return
    file = check.literal("function").rpartition(":")[0]
    if file.endswith(".py") and not resolve_path(check.root, file).is_file():
        yield NodeError("filesystem", f"There is no file `{file}` in {check.root}.", RESOURCE_MISSING)
    if isinstance(python := check.literal("python"), str):
        try:
            choose_interpreter(python, check.root)
        except NodeError as error:
            yield error


async def run(config: PythonFunction, job: Job) -> Json:
    arguments = {name.replace("-", "_"): value for name, value in job.locals.items()}
    result = await (await Pool.of(job.site)).call(config.python, config.function, arguments, job)
    if config.returns is None:
        return result
    if not isinstance(result, list) or len(result) != len(config.returns):
        message = f"`returns` names {len(config.returns)} values, but `{config.function}` returned {shown(result)}."
        raise NodeError("output_validation", message)
    return dict(zip(config.returns, result, strict=True))
