from collections.abc import Iterator
from typing import Final

from rattish_compiler.contracts.models import Agent
from rattish_compiler.expressions.prompts import render_prompt
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.files.foresight import foresee_path
from rattish_runtime.files.reading import naming, read_text, require_file
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.models.conversation import converse, model_problems
from rattish_runtime.outcomes import NodeError

_COMMAND_LINE_FIELDS: Final = ("skill", "tools", "mcp-servers", "extra-paths")


def preflight(check: Preflight) -> Iterator[NodeError]:
    if problems := list(model_problems(check)):
        yield from problems
        return
    for field in _COMMAND_LINE_FIELDS:
        if (value := check.literal(field)) and value is not ABSENT:
            yield _needs_tools(field)
    yield from foresee_path(check, "prompt-path", require_file)


async def run(config: Agent, job: Job) -> Json:
    for field in _COMMAND_LINE_FIELDS:
        if getattr(config, field.replace("-", "_")):
            raise _needs_tools(field)
    prompt = _prompt_from_file(config.prompt_path, job) if config.prompt_path else config.prompt
    if not prompt.strip():
        raise NodeError("configuration", "The prompt is empty, so there is nothing to ask.")
    return await converse(config, job, prompt, env=config.env)


def _prompt_from_file(path: str, job: Job) -> str:
    with naming(path):
        template = read_text(resolve_path(job.site.root, path))
    try:
        return render_prompt(template, job.locals)
    except EvaluationError as error:
        raise NodeError("configuration", f"In the prompt file {path}: {error}") from None


def _needs_tools(field: str) -> NodeError:
    message = f"`{field}` is for command-line providers: openai-api and anthropic-api only answer in text."
    return NodeError("configuration", f"{message} Remove it, and call tools with mcp-tool or bash-command nodes.")
