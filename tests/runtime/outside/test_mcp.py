import asyncio
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rattish_runtime.network import mcp_connection
from tests.runtime.outside.servers import reply

SERVER = str(Path(__file__).with_name("mcp_server.py"))
LOCAL = {"server": "test", "sandbox": "off"}
ADD = {"tool": "add", "arguments": {"a": 1, "b": 2}}


@pytest.fixture
def local_server(settings):
    def configure(*args):
        settings.write_text(
            f'[mcp-servers.test]\ncommand = "{sys.executable}"\nargs = {json.dumps(args)}\nenv = ["GIVEN"]'
        )

    configure(SERVER)
    return configure


async def test_one_local_server_answers_a_whole_loop(nodes, local_server, monkeypatch):
    monkeypatch.setenv("GIVEN", "made-up-token")
    monkeypatch.setenv("WITHHELD", "1")

    sums = await asyncio.gather(
        *(nodes.run("mcp-tool", tool="add", arguments={"a": n, "b": 1}, **LOCAL) for n in range(5))
    )
    assert [result["total"] for result in sums] == [1, 2, 3, 4, 5]

    assert await nodes.run("mcp-tool", tool="echo", arguments='{"text": "[1]"}', **LOCAL) == "[1]"
    as_list = {"tool": "echo", "output_schema": {"type": "array"}, **LOCAL}
    assert await nodes.run("mcp-tool", arguments={"text": "[1]"}, **as_list) == [1]
    assert {"GIVEN", "WITHHELD"} & set((await nodes.run("mcp-tool", tool="variables", **LOCAL)).split()) == {"GIVEN"}

    for fields, code, cause in [
        ({**as_list, "arguments": {"text": "no"}}, "RATTISH_MCP_OUTPUT_NOT_JSON", "no"),
        ({**as_list, "arguments": {"text": "1"}}, "RATTISH_RUNTIME_OUTPUT_INVALID", "output-schema"),
        ({"tool": "sum"}, "RATTISH_MCP_TOOL_UNKNOWN", "It has: add, echo"),
        ({"tool": "add", "arguments": {"a": "1", "b": 2}}, "RATTISH_MCP_ARGUMENTS_INVALID", 'a: "1" is not'),
        ({"tool": "add", "arguments": '{"a":' + "[" * 1_000_000}, "RATTISH_MCP_ARGUMENTS_INVALID", "not a JSON object"),
        ({"tool": "refuse"}, "RATTISH_MCP_TOOL_ERROR", "not with [REDACTED]"),
    ]:
        failure = await nodes.failure("mcp-tool", **LOCAL | fields)
        assert (failure.code, cause in failure.message) == (code, True), failure

    [process] = {result["process"] for result in [*sums, await nodes.run("mcp-tool", **ADD, **LOCAL)]}
    await nodes.site.close()
    assert not psutil.pid_exists(process)


async def test_a_crash_or_a_stall_costs_one_call(nodes, local_server):
    failure = await nodes.failure("mcp-tool", tool="crash", **LOCAL)
    assert failure.code == "RATTISH_MCP_SERVER_EXITED"
    assert "out of cheese" in failure.message

    second = (await nodes.run("mcp-tool", **ADD, **LOCAL))["process"]
    assert (await nodes.failure("mcp-tool", tool="stall", call_timeout=0.1, **LOCAL)).code == "RATTISH_MCP_TIMEOUT"

    assert (await nodes.run("mcp-tool", **ADD, **LOCAL))["process"] != second
    await nodes.site.close()
    assert not psutil.pid_exists(second)


@pytest.mark.parametrize(
    ("code", "cause"),
    [("exit('no database')", "no database"), ("while True: print('x' * 9999, end='')", "larger than the limit")],
)
async def test_a_server_that_does_not_start_says_why(nodes, local_server, monkeypatch, code, cause):
    monkeypatch.setattr(mcp_connection, "LARGEST_RESPONSE", 1 << 20)
    local_server("-c", code)

    failure = await nodes.failure("mcp-tool", **ADD, **LOCAL)

    assert failure.code == "RATTISH_MCP_SERVER_START_FAILED"
    assert cause in failure.message


async def test_a_server_over_http(nodes, settings):
    with subprocess.Popen([sys.executable, SERVER, "http"], stdout=subprocess.PIPE) as process:
        try:
            settings.write_text(f'[mcp-servers.test]\nurl = "http://127.0.0.1:{int(process.stdout.readline())}/mcp"')
            assert await nodes.run("mcp-tool", server="test", **ADD) == {"total": 3, "process": process.pid}
            assert (
                await nodes.failure("mcp-tool", server="test", tool="crash")
            ).code == "RATTISH_MCP_CONNECTION_FAILED"
        finally:
            process.kill()


async def test_a_refused_token(nodes, settings, serve, monkeypatch):
    server = serve(lambda request: reply("who?", 401))
    settings.write_text(f'[mcp-servers.test]\nurl = "{server.url}"\ntoken-env = "TOKEN"')
    assert "needs a token in TOKEN" in nodes.preflight("mcp-tool", server="test")[0]
    monkeypatch.setenv("TOKEN", "made-up")

    failure = await nodes.failure("mcp-tool", server="test", **ADD)

    assert (failure.code, failure.details["status"]) == ("RATTISH_MCP_HTTP_STATUS", 401)
    assert server.requests[0].headers["authorization"] == "Bearer made-up"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"server": "other"}, "Add [mcp-servers.other]"),
        ({}, "bubblewrap"),
        ({"network": ["shop.test"]}, "list of hosts"),
        ({"sandbox": "off", "network": "none"}, "can't be limited"),
    ],
)
async def test_what_cannot_be_honoured_is_refused(nodes, local_server, monkeypatch, fields, cause):
    monkeypatch.setenv("PATH", "")
    fields = {"server": "test", **ADD} | fields

    assert cause in nodes.preflight("mcp-tool", **fields)[0]
    assert cause in (await nodes.failure("mcp-tool", **fields)).message


@pytest.mark.full
async def test_the_sandbox_confines_a_server(nodes, local_server, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in ("work", ".ssh"):
        (tmp_path / folder).mkdir()
    for file in ("notes.txt", ".ssh/made-up-key"):
        (tmp_path / file).write_text("x")
    port = serve(lambda request: reply()).server_port

    async def attempt(action, target, **fields):
        arguments = {"action": action, "target": str(target)}
        return await nodes.run(
            "mcp-tool", server="test", tool="attempt", arguments=arguments, working_dir="work", **fields
        )

    assert await attempt("write", "inside.txt") == "done"
    assert (tmp_path / "work/inside.txt").exists()
    assert await attempt("read", tmp_path / "notes.txt") == "done"
    assert await attempt("write", tmp_path / "notes.txt") == "refused"
    assert await attempt("read", tmp_path / ".ssh/made-up-key") == "refused"
    assert await attempt("connect", port) == "refused"
    assert await attempt("connect", port, network="any") == "done"
