from collections.abc import Iterator
from typing import Final

from rattish_compiler.contracts.models import CommonLlmTask
from rattish_compiler.values import Json
from rattish_runtime.job import Job, Preflight
from rattish_runtime.models.conversation import converse, model_problems
from rattish_runtime.outcomes import NodeError

_REQUESTS: Final = {
    "review": "Review the text below. Name its problems and risks, and say how to fix each.",
    "summarize": "Summarize the text below, briefly and clearly.",
    "explain": "Explain the text below in practical terms.",
    "extract": "Extract the facts, names, decisions or tasks that are asked for from the text below.",
    "rewrite": "Rewrite the text below as the instructions say.",
    "classify": "Classify the text below. Give its category and a short reason.",
}


def preflight(check: Preflight) -> Iterator[NodeError]:
    return model_problems(check)


async def run(config: CommonLlmTask, job: Job) -> Json:
    sections = {"Instructions": config.instructions.strip(), "Text": config.target.strip()}
    if not any(sections.values()):
        raise NodeError("configuration", "Both `target` and `instructions` are empty, so there is nothing to ask.")
    parts = [_REQUESTS[config.task], *(f"## {heading}\n{text}" for heading, text in sections.items() if text)]
    return await converse(config, job, "\n\n".join(parts), cache=config.cache)
