"""What `agent` and `common-llm-task` do once they have a prompt."""

from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path

import msgspec

from rattish_compiler.contracts.models import Fallback, ModelCall
from rattish_compiler.values import ABSENT, Json
from rattish_runtime.home import private_folder
from rattish_runtime.job import Job, Preflight
from rattish_runtime.journal.keys import path_of
from rattish_runtime.models import structured
from rattish_runtime.models.choices import Endpoint, endpoint_for, require_provider
from rattish_runtime.models.providers import Turn, ask
from rattish_runtime.models.store import Store
from rattish_runtime.network.calls import excerpt
from rattish_runtime.outcomes import NodeError
from rattish_runtime.settings import read_settings, settings_of


def model_problems(check: Preflight) -> Iterator[NodeError]:
    """Why the node's own model can't be asked, unless a fallback could step in."""
    fallback, profile, env = check.literal("fallback", []), check.literal("profile"), check.literal("env", {})
    if fallback is ABSENT:
        return
    problems = []
    for choice in [{"provider": check.literal("provider"), "profile": profile}, *fallback]:
        try:
            require_provider(choice["provider"].lower())
            if env is not ABSENT and choice.get("profile") is not ABSENT:
                named = Fallback(choice["provider"], choice.get("profile"))
                endpoint_for(named, read_settings(check.environment), {**check.environment, **env})
        except NodeError as problem:
            problems.append(problem)
            if "availability" not in problem.failure.details:
                break
        else:
            return
    yield from problems


async def converse(
    config: ModelCall, job: Job, prompt: str, *, env: Mapping[str, str] = {}, cache: float | None = None
) -> Json:
    """Ask the model whose turn it is. If it is unavailable, the failure tells the scheduler to try the next."""
    choices = [Fallback(config.provider, config.profile, config.model, config.effort), *config.fallback]
    try:
        endpoint = endpoint_for(choices[job.fallbacks], await settings_of(job.site), {**job.site.environment, **env})
        if job.fallbacks:
            job.notice(f"{job.node.id} fell back to {endpoint.model} of {endpoint.provider}.")
        if cache:
            return await _cached(config, job, endpoint, prompt, cache)
        return await _remembered(config, job, endpoint, prompt)
    except NodeError as error:
        if "availability" in error.failure.details and job.fallbacks + 1 < len(choices):
            error.failure.details["fallback"] = True
        raise


async def _cached(config: ModelCall, job: Job, endpoint: Endpoint, prompt: str, lifetime: float) -> Json:
    site, schema = job.site, config.output_schema
    store = await _store(job, private_folder("models"))
    asked = (endpoint.api, endpoint.base_url, endpoint.model, endpoint.effort, endpoint.profile.extra_body)
    request = _digest(str(site.root), asked, schema, prompt)
    if (text := store.cached(request, lifetime)) is not None:
        return text if schema is None else structured.read_answer(text, schema)
    text, value = await _answer(config, job, endpoint, [], prompt)
    if site.secrets.mask(prompt + text) == prompt + text:
        store.cache(request, text, lifetime)
    return value


async def _remembered(config: ModelCall, job: Job, endpoint: Endpoint, prompt: str) -> Json:
    if config.memory == "none":
        return (await _answer(config, job, endpoint, [], prompt))[1]
    site = job.site
    store = await _store(job, site.folder if config.memory == "run" else private_folder("models"))
    thread = _digest(str(site.root), site.source, path_of(job.key))
    history: list[Turn] = []
    for asked, answered in store.recall(thread, job.activation_id):
        history += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
    text, value = await _answer(config, job, endpoint, history, prompt)
    store.remember(thread, job.activation_id, site.secrets.mask(prompt), site.secrets.mask(text))
    return value


async def _answer(
    config: ModelCall, job: Job, endpoint: Endpoint, history: list[Turn], prompt: str
) -> tuple[str, Json]:
    """The usable answer as text, and as the node's output."""
    schema = config.output_schema
    request = prompt if schema is None else f"{prompt}\n\n{structured.demand(schema)}"
    text = await ask(endpoint, [*history, {"role": "user", "content": request}], job)
    if schema is None:
        return text, text
    repairs = 0
    while True:
        try:
            return text, structured.read_answer(text, schema)
        except structured.Misfit as misfit:
            if repairs == config.repair_attempts:
                remedy = "" if repairs else " With repair-attempts, the model may correct itself."
                raise NodeError(
                    "output_validation",
                    f"The answer doesn't fit output-schema: {misfit}.{remedy} It was: {excerpt(job.site, text)}",
                    repair_attempts=repairs,
                    response=job.site.secrets.mask(text)[:16_000],
                ) from None
            request = structured.repair_request(text, misfit, schema)
        text = await ask(endpoint, [{"role": "user", "content": request}], job)
        repairs += 1


async def _store(job: Job, folder: Path) -> Store:
    return await job.site.shared((Store, folder), lambda: Store(folder))


def _digest(*parts: Json) -> str:
    return sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()
