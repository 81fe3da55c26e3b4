import pytest

from tests.compiler.checking.marked import analysed, check, command, loop, node

OTHER = "NOT_PORTABLE"
AFTER_A = command("to: b") + node("write-file", "path: out", "needs: a", "with:", name="b")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (node("«value»"), OTHER),
        (command("«creates»: out"), OTHER),
        (command("timeout: «1h30m»"), OTHER),
        (command("with:", "  n: 1 «+» 2"), OTHER),
        (command("with:", "  «path»: a"), OTHER),
        (command("env:", "  «DEBUG»: on"), "MAP_KEY_CHANGED"),
        (command("env:", "  «my_mode»: on"), OTHER),
        (
            node("mcp-tool", "server: a", "tool: b", "arguments:", "  a:", "    «pageSize»: 1"),
            "MCP_ARGUMENT_KEY_CHANGED",
        ),
        (node("bash-command", "command: echo «{{n}}»", "with:", "  n: 1"), OTHER),
        (node("bash-command", "command: echo ${a:-${b«}}»"), OTHER),
        (node("bash-command", "command: «echo 'a # b'»"), OTHER),
        (loop("«tolerate»: 1"), OTHER),
        (loop("«timeout»: 1s"), OTHER),
        (loop(source='{"type": «"list"», "items": []}'), OTHER),
        (loop(source='{"type": "count", "fail-fast": «true»}'), OTHER),
        (loop(source='{"type": "directory", "path": ".", "glob": «"*/"»}'), OTHER),
        (AFTER_A + "    stdin: node.a.output.«text»", OTHER),
        (command("with:", "  n: «-trigger.events[0].n»"), OTHER),
        (command("with:", "  n: [1][«0»]"), OTHER),
        (command("with:", "  n: trigger.events[0].«größe»"), OTHER),
        (command("with:", "  n: trigger.events.«0»"), OTHER),
        (command("with:", "  n: «(1 < 2)» == true"), OTHER),
        (command("with:", "  n:", "    from: «1 < 2»"), OTHER),
        (command("with:", "  n:", "    «- a»"), OTHER),
        (command("with:", "  n: «salt and pepper»"), OTHER),
        (command("with:", '  n: node.a.status == «"skipped"»'), OTHER),
        (node("file", "path: out/«{{n}}»", "with:", "  n: a"), OTHER),
        (node("notification", "retry:", "  backoff: «1m30s»"), OTHER),
        (node("notification", "retry:", "  «retry_on_statuses»: [503]"), OTHER),
        (node("notification", "headers:", "  x-page: «null»"), OTHER),
        (node("notification", "with:", '  headers: «{"x-page": 1}»'), OTHER),
        (node("agent", "provider: codex", "prompt: Hello", "memory: «none»"), OTHER),
        (command("to: b") + command(name="«b»"), "ROUTE_TARGET_AUTO_STARTS"),
    ],
)
def test_additions_and_differences_are_named_only_on_request(text, code):
    assert check(text, code, portable=True).ok
    assert analysed(text).diagnostics == []


def test_plain_rattish_1_is_portable():
    check(AFTER_A + "    stdin: node.a.output.stdout\n" + command('env: {"DEBUG": "1"}', name="c"), portable=True)
