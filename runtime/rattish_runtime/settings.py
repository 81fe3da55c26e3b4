"""The user's settings file, of model profiles and MCP servers. A workflow can name them but not define them."""

import tomllib
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import webencodings
from msgspec import Meta, Struct
from platformdirs import user_config_path

from rattish_runtime.job import Site
from rattish_runtime.outcomes import NodeError

Price = Annotated[float, Meta(ge=0)]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*$")]


class _Table(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    pass


class Profile(_Table, frozen=True):
    provider: str
    base_url: Url | None = None
    api_key_env: str | None = None
    api: Literal["responses", "chat-completions"] | None = None
    model: str | None = None
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    timeout_seconds: Annotated[float, Meta(gt=0)] = 600
    input_price: Price | None = None  # US dollars for a million tokens
    output_price: Price | None = None
    extra_body: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("Give both `input-price` and `output-price`, or neither")


class McpServer(_Table, frozen=True):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # the names of the variables that it is given
    url: Url | None = None
    token_env: str | None = None

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("Give either `command` or `url`")


class Settings(Struct, frozen=True):
    path: Path
    profiles: dict[str, Profile] = {}
    mcp_servers: dict[str, McpServer] = {}


class _File(_Table, frozen=True):
    # Converted one by one, so that an error can name its table.
    profiles: dict[str, Any] = {}
    mcp_servers: dict[str, Any] = {}


def settings_path(environment: Mapping[str, str]) -> Path:
    if chosen := environment.get("RATTISH_SETTINGS"):
        return Path(chosen).expanduser().absolute()
    return user_config_path("rattish", appauthor=False) / "settings.toml"


def read_settings(environment: Mapping[str, str]) -> Settings:
    path = settings_path(environment)

    def invalid(reason: object) -> NodeError:
        return NodeError("configuration", f"{path} can't be used: {reason}.", "RATTISH_SETTINGS_INVALID")

    def convert[T](section: str, tables: dict[str, Any], shape: type[T]) -> dict[str, T]:
        converted = {}
        for name, table in tables.items():
            try:
                converted[name] = msgspec.convert(table, shape)
            except msgspec.ValidationError as error:
                raise invalid(f"in [{section}.{name}]: {error}") from None
        return converted

    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
        file = msgspec.convert(tomllib.loads(text), _File)
    except FileNotFoundError:
        return Settings(path)
    except UnicodeDecodeError:
        raise invalid("it is not UTF-8 text") from None
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise invalid(error) from None
    return Settings(
        path, convert("profiles", file.profiles, Profile), convert("mcp-servers", file.mcp_servers, McpServer)
    )


async def settings_of(site: Site) -> Settings:
    """The settings as they were when the run first needed them."""
    return await site.shared("settings", lambda: nullcontext(read_settings(site.environment)))
