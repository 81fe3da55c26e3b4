import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final

import msgspec

from rattish_compiler.contracts.network import McpTool
from rattish_compiler.schemas import violation
from rattish_compiler.values import Json
from rattish_runtime.extras import missing_extra, require_extra
from rattish_runtime.job import Job, Preflight, resolve_path
from rattish_runtime.network.calls import excerpt
from rattish_runtime.network.hiding import hiding
from rattish_runtime.network.sandbox import confined, sandbox_problems
from rattish_runtime.outcomes import NodeError
from rattish_runtime.processes.launcher import find_program
from rattish_runtime.settings import McpServer, Settings, read_settings, settings_of

# Besides the few that the SDK passes on, such as HOME and PATH.
_INHERITED: Final = ("LANG", "LANGUAGE", "TMPDIR", "TMP", "TEMP")
_SHORTEST_CREDENTIAL: Final = 8


def preflight(check: Preflight) -> Iterator[NodeError]:
    yield from missing_extra("mcp", "mcp")
    try:
        server = _server(check.literal("server"), read_settings(check.environment))
        _token(server, check.environment)
        if server.command:
            yield from sandbox_problems(check.literal("sandbox", "on"), check.literal("network", ()))
            if "/" not in server.command:
                _program(server.command, check.root)
    except NodeError as problem:
        yield problem


async def run(config: McpTool, job: Job) -> Json:
    require_extra("mcp", "mcp")
    from rattish_runtime.network.mcp_calls import call_tool
    from rattish_runtime.network.mcp_connection import Local, Remote

    environment, root = job.site.environment, job.site.root
    server = _server(config.server, await settings_of(job.site))
    if server.command:
        for problem in sandbox_problems(config.sandbox, config.network):
            raise problem
        folder = resolve_path(root, config.working_dir).resolve()
        if not folder.is_dir():
            raise NodeError("filesystem", f"The working-dir {folder} is not a folder.")
        command = [_program(server.command, folder), *server.args]
        if config.sandbox == "on":
            command = confined(command, folder, root, online=config.network == "any")
        passed = [name for name in environment if name in server.env or name in _INHERITED or name.startswith("LC_")]
        target: Local | Remote = Local(tuple(command), folder, tuple((name, environment[name]) for name in passed))
    else:
        target = Remote(server.url or "", _token(server, environment))

    given = (environment.get(name, "") for name in (*server.env, server.token_env or ""))
    with hiding(job.site, (value for value in given if len(value) >= _SHORTEST_CREDENTIAL)) as site:
        structured, text = await call_tool(site, target, config, _arguments(config))
    return _output(config.output_schema, structured, text, job)


def _server(name: str, settings: Settings) -> McpServer:
    if name not in settings.mcp_servers:
        known = f" It has: {', '.join(settings.mcp_servers)}." if settings.mcp_servers else ""
        message = f"There is no MCP server {name!r}. Add [mcp-servers.{name}] to {settings.path}.{known}"
        raise NodeError("configuration", message, "RATTISH_MCP_SERVER_UNKNOWN")
    return settings.mcp_servers[name]


def _program(command: str, folder: Path) -> str:
    if found := find_program(str(folder / os.path.expanduser(command)) if "/" in command else command, None):
        return found
    message = f"The MCP server's program {command!r} isn't installed, or can't be run. Its arguments belong in `args`."
    raise NodeError("command", message, "RATTISH_MCP_SERVER_START_FAILED", retryable=False)


def _token(server: McpServer, environment: Mapping[str, str]) -> str | None:
    if not server.token_env:
        return None
    token = environment.get(server.token_env, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        message = f"The MCP server needs a token in {server.token_env}. Export it, or put it in an --env-file."
        raise NodeError("configuration", message, "RATTISH_PREFLIGHT_MCP_ENV_MISSING")
    return token


def _arguments(config: McpTool) -> dict[str, Any]:
    if isinstance(config.arguments, dict):
        return config.arguments
    try:
        return msgspec.json.decode(config.arguments, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        message = f"`arguments` is not a JSON object: {error}."
        raise NodeError("configuration", message, "RATTISH_MCP_ARGUMENTS_INVALID") from None


def _output(schema: dict[str, Any] | None, structured: Json, text: str, job: Job) -> Json:
    if schema is None:
        return text if structured is None else structured
    # Servers wrap a plain return value as {"result": …}, so the text may be what the schema describes.
    if structured is not None and not violation(schema, structured):
        return structured
    try:
        value = text if schema.get("type") == "string" else msgspec.json.decode(text)
    except msgspec.DecodeError, RecursionError:
        if structured is None:
            message = f"The tool's answer is not JSON, which output-schema needs: {excerpt(job.site, text)}"
            raise NodeError("output_validation", message, "RATTISH_MCP_OUTPUT_NOT_JSON") from None
        value = structured
    if problem := violation(schema, value):
        raise NodeError("output_validation", f"The tool's answer doesn't fit output-schema: {problem}")
    return value
