"""One call to a model, through its maker's SDK. The SDKs' own retries are off, since the workflow decides on those."""

import asyncio
import os
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any, Final, Literal, TypedDict

import httpx2
import msgspec

from rattish_compiler.values import Json
from rattish_runtime.job import Job, Site
from rattish_runtime.models import wire
from rattish_runtime.models.choices import Endpoint
from rattish_runtime.network.bodies import BoundedClient, Oversized, retry_advice
from rattish_runtime.network.calls import cause_of, excerpt, parse_url, without_credentials
from rattish_runtime.outcomes import NodeError
from rattish_runtime.secrets import MASK

# Anthropic insists on a limit. Every current model of theirs allows this much.
_ANTHROPIC_OUTPUT_TOKENS: Final = 16_000
_AVAILABILITY: Final = {401: "signed_out", 402: "rate_limit", 429: "rate_limit"} | dict.fromkeys(
    (502, 503, 504, 529), "overloaded"
)
_SHORTEST_KEY: Final = 8


class Turn(TypedDict):
    role: Literal["user", "assistant"]
    content: str


async def ask(endpoint: Endpoint, turns: list[Turn], job: Job) -> str:
    """The model's whole answer. What the call used is counted even if the answer is no good."""
    sdk = _sdk(endpoint)
    who = f"{endpoint.model} at {without_credentials(parse_url(endpoint.base_url))}"

    def failed(message: str, **details: Json) -> NodeError:
        return NodeError("provider", f"{who} {message}", provider=endpoint.provider, **details)

    try:
        async with asyncio.timeout(endpoint.profile.timeout_seconds):
            answer = await (_anthropic if endpoint.api == "messages" else _openai)(endpoint, turns, job.site)
    except TimeoutError:
        message = f"{who} gave no answer in {endpoint.profile.timeout_seconds:g}s. Raise timeout-seconds in a profile."
        raise NodeError("timeout", message, provider=endpoint.provider) from None
    except sdk.APIStatusError as error:
        message, details = _describe_refusal(error.response, endpoint, job.site)
        raise failed(message, **details) from None
    except (sdk.APIConnectionError, httpx2.RequestError) as error:
        if isinstance(error.__cause__ or error, Oversized):
            raise failed(f"failed: {Oversized()}.", retryable=False) from None
        raise failed(f"can't be reached: {cause_of(error)}.", availability="overloaded") from None
    except msgspec.DecodeError as error:
        raise failed(f"didn't answer as the {endpoint.api} API does ({error}). Check `base-url` and `api`.") from None

    job.spend(*((sum(answer.tokens), endpoint.cost_usd(*answer.tokens)) if answer.tokens else (None, None)))
    if answer.cut_off:
        remedy = "Ask for less, or raise max-output-tokens in a profile."
        raise failed(f"was cut off before it finished ({answer.unfinished}). {remedy}", reason=answer.unfinished)
    if answer.unfinished:
        raise failed(f"didn't finish its answer ({answer.unfinished}).", reason=answer.unfinished)
    if not answer.text.strip():
        raise failed("gave an empty answer.")
    return answer.text


def _describe_refusal(response: httpx2.Response, endpoint: Endpoint, site: Site) -> tuple[str, dict[str, Json]]:
    status = response.status_code
    said = response.text.replace(endpoint.key, MASK) if len(endpoint.key) >= _SHORTEST_KEY else response.text
    message = f"answered {status}: {excerpt(site, said, 600)}"
    details = {"status": status, **retry_advice(response)}
    if availability := _AVAILABILITY.get(status):
        details["availability"] = availability
    elif "credit balance" in said:
        # Anthropic reports an empty account as a 400.
        details["availability"] = "rate_limit"
    if "insufficient_quota" in said:
        # OpenAI reports one as a 429, which no wait will cure.
        details["retryable"] = False
    if status == 401 and endpoint.key_variable:
        message += f" Check the key in {endpoint.key_variable}."
    elif status == 401:
        message += " No key was sent: name its variable as api-key-env in the profile."
    return message, details


def _sdk(endpoint: Endpoint) -> ModuleType:
    return import_module("anthropic" if endpoint.api == "messages" else "openai")


async def _client[C](make: type[C], endpoint: Endpoint, site: Site) -> C:
    sdk = _sdk(endpoint)
    http = await site.shared("models", BoundedClient)
    # Given no key at all, an SDK would look for one of the user's, and send that.
    key = endpoint.key or "none"
    headers = {}
    if endpoint.profile.base_url:
        # An SDK also adds headers from the environment, which were meant for another server than this profile's.
        ambient = os.environ.get(f"{sdk.__name__.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = (line.partition(":")[0].strip() for line in ambient)
        headers = {name: f"Bearer {key}" if name.lower() == "authorization" else sdk.omit for name in names if name}
    options: dict[str, Any] = {
        "api_key": key,
        "default_headers": headers,
        "base_url": endpoint.base_url,
        "http_client": http,
        "max_retries": 0,
        "timeout": None,
    }
    return await site.shared((endpoint.provider, endpoint.base_url, endpoint.key), lambda: nullcontext(make(**options)))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


async def _openai(endpoint: Endpoint, turns: list[Turn], site: Site) -> wire.Answer:
    from openai import AsyncOpenAI

    client = await _client(AsyncOpenAI, endpoint, site)
    limit, effort = endpoint.profile.max_output_tokens, endpoint.effort
    common = _given(model=endpoint.model, extra_body=endpoint.profile.extra_body)
    if endpoint.api == "chat-completions":
        options = _given(messages=turns, max_completion_tokens=limit, reasoning_effort=effort)
        raw = await client.chat.completions.with_raw_response.create(**common, **options)
        return msgspec.json.decode(raw.http_response.content, type=wire.ChatCompletion).answer()
    options = _given(input=turns, max_output_tokens=limit, reasoning=effort and {"effort": effort})
    raw = await client.responses.with_raw_response.create(store=False, **common, **options)
    return msgspec.json.decode(raw.http_response.content, type=wire.Response).answer(limit)


async def _anthropic(endpoint: Endpoint, turns: list[Turn], site: Site) -> wire.Answer:
    from anthropic import AsyncAnthropic

    client = await _client(AsyncAnthropic, endpoint, site)
    options = _given(
        model=endpoint.model,
        messages=turns,
        max_tokens=endpoint.profile.max_output_tokens or _ANTHROPIC_OUTPUT_TOKENS,
        output_config=endpoint.effort and {"effort": endpoint.effort},
        extra_body=endpoint.profile.extra_body,
    )
    raw = await client.messages.with_raw_response.create(**options)
    return msgspec.json.decode(raw.http_response.content, type=wire.Message).answer()
