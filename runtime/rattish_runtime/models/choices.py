"""From a node's provider, profile and model to the endpoint that is called."""

from collections.abc import Mapping
from typing import Final, Literal

from msgspec import Struct

from rattish_compiler.contracts.models import PROVIDERS, Fallback
from rattish_runtime.extras import require_extra
from rattish_runtime.outcomes import NodeError
from rattish_runtime.settings import Profile, Settings


class _Maker(Struct, frozen=True):
    library: str
    base_url: str
    key_variable: str
    url_variable: str


_MAKERS: Final = {
    "openai-api": _Maker("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic-api": _Maker("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
}
_UNAVAILABLE: Final = "RATTISH_PREFLIGHT_PROVIDER_UNAVAILABLE"


class Endpoint(Struct, frozen=True):
    provider: str
    api: Literal["responses", "chat-completions", "messages"]
    base_url: str
    key_variable: str | None
    key: str
    model: str
    effort: str | None
    profile: Profile

    def cost_usd(self, tokens_in: int, tokens_out: int) -> float | None:
        if self.profile.input_price is None or self.profile.output_price is None:
            return None
        return (tokens_in * self.profile.input_price + tokens_out * self.profile.output_price) / 1e6


def require_provider(name: str) -> None:
    if name not in _MAKERS:
        message = f"The provider {name} is checked but not run. Use openai-api or anthropic-api."
        raise NodeError("configuration", message, _UNAVAILABLE, provider=name, availability="not_installed")
    try:
        require_extra("models", _MAKERS[name].library)
    except NodeError as problem:
        problem.failure.details.update(provider=name, availability="not_installed")
        raise


def endpoint_for(choice: Fallback, settings: Settings, environment: Mapping[str, str]) -> Endpoint:
    provider = choice.provider.lower()
    require_provider(provider)
    maker = _MAKERS[provider]
    profile = _profile(choice.profile, provider, settings)

    # The maker's key goes to the maker. A profile with another server gets only a key that it names.
    elsewhere = (profile.base_url or maker.base_url).rstrip("/") != maker.base_url
    key_variable = profile.api_key_env or (None if elsewhere else maker.key_variable)
    key = environment.get(key_variable, "").strip() if key_variable else ""
    if key_variable and not (key and key.isascii() and key.isprintable()):
        fault = "holds characters that no key has" if key else "isn't set"
        message = f"{provider} needs a key, and {key_variable} {fault}. Export it, or put it in an --env-file."
        raise NodeError("configuration", message, _UNAVAILABLE, provider=provider, availability="signed_out")

    usual_api: Literal["responses", "chat-completions"] = "chat-completions" if elsewhere else "responses"
    return Endpoint(
        provider=provider,
        api="messages" if provider == "anthropic-api" else profile.api or usual_api,
        base_url=profile.base_url or environment.get(maker.url_variable) or maker.base_url,
        key_variable=key_variable,
        key=key,
        model=choice.model or profile.model or PROVIDERS[provider].model,
        effort=choice.effort,
        profile=profile,
    )


def _profile(name: str | None, provider: str, settings: Settings) -> Profile:
    if name is None:
        return Profile(provider)
    profile = settings.profiles.get(name)
    if profile is None:
        known = f" It has: {', '.join(settings.profiles)}." if settings.profiles else ""
        message = f"There is no profile {name!r}. Add [profiles.{name}] to {settings.path}.{known}"
    elif profile.provider != provider:
        message = f"The profile {name!r} in {settings.path} is for {profile.provider}, not {provider}."
    else:
        return profile
    raise NodeError("configuration", message, "RATTISH_PREFLIGHT_PROFILE_UNAVAILABLE")
