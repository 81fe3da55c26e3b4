"""`prompt-file`."""

from collections.abc import Iterator

from rattish_compiler.contracts.files import PromptFile
from rattish_compiler.values import EvaluationError, Json
from rattish_runtime.files.foresight import foresee, foresee_path
from rattish_runtime.files.reading import naming, read_text, require_file
from rattish_runtime.files.writing import check_writable, write_text
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import run_steps


async def run(config: PromptFile, job: Job) -> Json:
    inputs = {name.lower(): value for name, value in config.variables.items()} | dict(job.locals)
    text = config.template
    if config.template_path is not None:
        from rattish_compiler.expressions.prompts import render_prompt

        with naming(config.template_path, "filesystem"):
            template = read_text(resolve_path(job.site.root, config.template_path), config.encoding)
        try:
            text = render_prompt(template, inputs)
        except EvaluationError as error:
            raise NodeError("configuration", f"{config.template_path}: {error}") from None
    path = resolve_path(job.site.root, config.output_path)
    await run_steps(write_text(path, text, config.encoding, overwrite=config.overwrite, create_dirs=config.create_dirs))
    return {"path": str(path), "content": text, "prompt": text, "inputs": inputs}


def preflight(check: Preflight) -> Iterator[NodeError]:
    def test(output_path: str, overwrite: bool, create_dirs: bool) -> None:
        check_writable(resolve_path(check.root, output_path), overwrite, create_dirs)

    yield from foresee_path(check, "template-path", require_file)
    yield from foresee(check, test, output_path=None, overwrite=True, create_dirs=True)
