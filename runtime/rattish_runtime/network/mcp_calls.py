"""One call of an MCP tool, and what went wrong in words."""

import asyncio
from typing import Any

import jsonschema_rs
from mcp import MCPError

from rattish_compiler.contracts.network import McpTool
from rattish_compiler.values import Json
from rattish_runtime.job import Site
from rattish_runtime.network.calls import cause_of, excerpt
from rattish_runtime.network.mcp_connection import Connection, Connections, Local, Remote, is_lost
from rattish_runtime.outcomes import NodeError


async def call_tool(site: Site, server: Local | Remote, config: McpTool, arguments: dict[str, Any]) -> tuple[Json, str]:
    """The tool's structured result, if it has one, and its text."""
    connections = await site.shared("mcp", Connections)
    async with connections.using(server) as connection:
        try:
            async with asyncio.timeout(config.call_timeout):
                client = await connection.opened()
                _check_arguments(site, connection, config, arguments)
                result = await client.call_tool(config.tool, arguments)
        except NodeError:
            raise
        except TimeoutError:
            connections.retire(server, connection)
            message = f"The MCP server {config.server} took longer than {config.call_timeout:g}s. Raise call-timeout."
            raise NodeError("timeout", message, "RATTISH_MCP_TIMEOUT") from None
        except Exception as error:
            # Besides its own errors, the SDK raises pydantic's and RuntimeError for a reply that breaks the protocol.
            if is_lost(error) or not isinstance(error, MCPError):
                connections.retire(server, connection)
            raise _failure(site, server, connection, config.server, error) from None

    text = "\n".join(item.text for item in result.content if item.type == "text")
    if result.is_error:
        message = f"The tool {config.tool} failed: {excerpt(site, text, 2000)}"
        raise NodeError("command", message, "RATTISH_MCP_TOOL_ERROR")
    return result.structured_content, text


def _check_arguments(site: Site, connection: Connection, config: McpTool, arguments: dict[str, Any]) -> None:
    schema = connection.tools.get(config.tool)
    if schema is None:
        message = f"The MCP server {config.server} has no tool {config.tool!r}. It has: {', '.join(connection.tools)}."
        raise NodeError("configuration", message, "RATTISH_MCP_TOOL_UNKNOWN")
    try:
        validator = jsonschema_rs.validator_for(schema, retriever=_refuse_to_fetch)
    except ValueError, jsonschema_rs.ReferencingError:
        return  # A schema that we can't use is left for the server to apply.
    for error in validator.iter_errors(arguments):
        where = ".".join(map(str, error.instance_path)) or "arguments"
        message = f"The arguments don't fit the tool {config.tool}: {where}: {excerpt(site, error.message)}."
        raise NodeError("configuration", message, "RATTISH_MCP_ARGUMENTS_INVALID")


def _refuse_to_fetch(uri: str) -> Json:
    """A server's schema can't make us read an address or a file."""
    raise ValueError(uri)


def _failure(site: Site, server: Local | Remote, connection: Connection, name: str, error: Exception) -> NodeError:
    who = f"The MCP server {name}"
    if isinstance(server, Remote) and (status := connection.http_status):
        remedy = " Check its token-env in the settings file." if status in (401, 403) else ""
        return NodeError("network", f"{who} answered {status}.{remedy}", "RATTISH_MCP_HTTP_STATUS", status=status)
    if not is_lost(error):
        message = f"{who} didn't give a usable result: {excerpt(site, str(error), 1000)}"
        return NodeError("command", message, "RATTISH_MCP_PROTOCOL_ERROR")
    if isinstance(server, Remote):
        message = f"{who} can't be reached: {cause_of(connection.error or error)}."
        return NodeError("network", message, "RATTISH_MCP_CONNECTION_FAILED")
    said = site.secrets.mask(connection.last_words())[-2000:]
    if connection.client is not None:
        return NodeError("command", f"{who} ended during the call. {said}".strip(), "RATTISH_MCP_SERVER_EXITED")
    if said.startswith("bwrap: "):
        message = f"The sandbox can't be set up: {said} If you trust the server, set `sandbox: off`."
        return NodeError("configuration", message, "RATTISH_MCP_SANDBOX_UNAVAILABLE")
    return NodeError("command", f"{who} didn't start. {said}".strip(), "RATTISH_MCP_SERVER_START_FAILED")
