import json
import re

import pytest

from rattish_compiler.analysis import analyse
from rattish_compiler.terms import Constant, Reference, Template
from tests.compiler.checking.marked import analysed, binding, check, command, compiled, mended, node

WRONG = "INVALID_FIELD_VALUE"


@pytest.mark.parametrize(
    ("text", "code", "is_mended"),
    [
        (node("bash-command", "«comand»: echo hi"), "UNKNOWN_FIELD", True),
        (command("«retries»: 3"), "UNKNOWN_FIELD", True),
        (command("«stdin»: text"), "UNKNOWN_FIELD", False),
        (command("«allow_fail»: true"), "INVALID_TOKEN", True),
        (command("«Command»: echo again"), "DUPLICATE_FIELD", False),
        (command("env:", "  A: b", '  «"A"»: c'), "DUPLICATE_MAP_KEY", False),
        (command("with: «input.x»"), "EXPECTED_TOKEN", False),
        (command("with:", "  «my_name»: 1"), "INVALID_TOKEN", True),
        (command("with:", "  n: 1", "  «N»: 2"), "DUPLICATE_FIELD", False),
        (command("with:", "  «n»:", "    default: 1"), "MISSING_FIELD", False),
        (command("with:", "  n:", "    «form»: 1"), "EXPECTED_TOKEN", True),
        (command("with:", "  n:", "    - «input.x»"), WRONG, False),
        (command("with:", "  n:", "    - plain", "    - «run-id()»"), WRONG, False),
        (node("«bash-comand»", "command: echo hi"), "UNKNOWN_NODE_TYPE", True),
        (node("«bash_command»", "command: echo hi"), "INVALID_TOKEN", True),
        ("Node «a»:\n  command: echo hi", "MISSING_FIELD", False),
        (node("read-file", name="«a»"), "MISSING_FIELD", False),
        (command() + command(name="«A»"), "DUPLICATE_IDENTIFIER", False),
        (command("allow-fail: «yes»"), WRONG, True),
        (command("timeout: «30»"), WRONG, True),
        (command("timeout: «1.5 hours»"), WRONG, True),
        (command('timeout: «"5s"»'), WRONG, True),
        (command('retry-count: «"3"»'), WRONG, True),
        (command("retry-count: «none»"), WRONG, False),
        (command("max-runs: «0»"), WRONG, False),
        (command("retry-count: 1", f"retry-backoff: «1{'0' * 400}»"), WRONG, False),
        (command("rate: «10/x»"), WRONG, False),
        (command("«retry-backoff»: 2"), "FIELD_HAS_NO_EFFECT", False),
        (command("shell: «bsh»"), WRONG, True),
        (command('shell: «"{{x}}"»', "with:", "  x: bash"), WRONG, False),
        (command("env:", "  N: «1»"), WRONG, True),
        (node("bash-command", "command: «true»"), WRONG, True),
        (node("bash-command", 'command: «""»'), WRONG, False),
        (node("read-file", 'path: «""»'), "PATH_OUTSIDE_PROJECT", False),
        (node("read-file", "path: «input.txt»"), WRONG, False),
        (node("shell-script", "script-path: a.sh", "args: «one»"), WRONG, False),
        (node("write-file", "path: a", 'content: «"{{n}}"»', "with:", "  n: 3"), "TEMPLATE_TYPE_MISMATCH", False),
        (node("write-file", "path: a", "append: «is {{n}}»", "with:", "  n: true"), WRONG, False),
        (node("write-file", "path: a", "with:", "  stdin: «3»"), "BINDING_TYPE_MISMATCH", False),
        (node("write-file", "path: a-{{«nme»}}", "with:", "  name: b"), "TEMPLATE_INVALID", True),
        (node("agent", "provider: codex", "prompt: Say {{«what»}}"), "PROMPT_TEMPLATE_INVALID", False),
        (
            node("prompt-file", "output-path: a", "template: b", "«template-path»: c"),
            "MUTUALLY_EXCLUSIVE_FIELDS",
            False,
        ),
        (node("http-request", '«url»: "{{url}}/b"', "with:", "  url: http://a.test"), "FIELD_REPLACED_BY_PORT", False),
    ],
)
def test_one_mistake_earns_one_message(text, code, is_mended):
    analysis = check(text, code)

    assert not is_mended or mended(analysis).diagnostics == []


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["agent", "provider: «codx»", "prompt: Go"], "PROVIDER_CONTRACT_UNRESOLVED"),
        (
            ["agent", "provider: codex", "prompt: Go", 'fallback: [{"provider": «"CODEX"»}]'],
            "DUPLICATE_PROVIDER_FALLBACK",
        ),
        (["agent", "provider: codex", "prompt: Go", "sandbox: «off»"], "AGENT_SANDBOX_OFF"),
        (["agent", "provider: codex", "prompt: Go", 'network: [«"a.test:80"»]'], WRONG),
        (["agent", "provider: codex", "prompt: Go", "output-schema-path: «gone.json»"], "SCHEMA_REFERENCE_MISSING"),
        (["agent", "provider: codex", "prompt: Go", "output-schema-path: «../a.json»"], "SCHEMA_REFERENCE_FORBIDDEN"),
        (["common-llm-task", "provider: codex", "cache: «53w»"], WRONG),
        (["common-llm-task", "provider: codex", "cache: «1d»", "memory: run"], WRONG),
        (["mcp-tool", "server: a", "tool: b", "sandbox: «off»"], "MCP_TOOL_SANDBOX_OFF"),
        (["http-request", "url: http://a.test", "expected-statuses: [200, «200»]"], WRONG),
        (
            ["http-request", "url: http://a.test", "retry:", "  attempts: 2", "«retry-count»: 1"],
            "MUTUALLY_EXCLUSIVE_FIELDS",
        ),
        (["http-request", "url: http://a.test", "with:", "  json: 1", "  «body»: b"], "MUTUALLY_EXCLUSIVE_FIELDS"),
        (["http-request", "url: http://a.test?«api_key»=abc"], "SUSPECTED_PLAINTEXT_SECRET"),
        (["http-request", "url: http://a.test", 'json: {"a": [{«"Token"»: "b"}]}'], "SUSPECTED_PLAINTEXT_SECRET"),
        (["approval-gate", "message: Go?", 'options: ["Yes", «"yes"»]'], WRONG),
        (["approval-gate", "message: Go?", 'options: ["Yes", "No"]', 'reject-options: [«"Never"»]'], WRONG),
        (["jev", "question: Why?", "question-type: choice", 'options: «{"a": "b"}»'], WRONG),
        (["jev", "question: Why?", "criteria:", "  «maybe»: b"], WRONG),
        (["local-vectorize", "source-path: a", "index-path: b", "chunk-size: «100»"], WRONG),
        (["python-function", "function: «tasks.add»"], WRONG),
    ],
)
def test_rules_of_node_types(lines, code):
    check(node(*lines), code)


def test_a_placeholder_is_no_plaintext_secret():
    check(command("env:", '  TOKEN: "{{token}}"', "with:", '  token: secret["TOKEN"]'))


@pytest.mark.parametrize(
    ("workflow", "code"),
    [
        ("max-cost-usd: «0»", WRONG),
        ("finally: «tidy»", "UNRESOLVED_NODE"),
        ("inputs:\n  «n»:\n    required: true", "MISSING_FIELD"),
        ('inputs:\n  n:\n    schema: {"type": "integer", "minimum": 1}\n    default: «0»', "BINDING_TYPE_MISMATCH"),
        ('inputs:\n  n:\n    schema: «{"type": "text"}»', "SCHEMA_INVALID"),
        ('inputs:\n  n:\n    schema: {"type": "string"}\n    accept: «.csv»', WRONG),
        ('inputs:\n  n:\n    schema: {"type": "string", "format": "file"}\n    max-size: «2 GB»', WRONG),
        ('inputs:\n  n:\n    schema: {"type": "string", "format": "file"}\n    default: «a.csv»', WRONG),
        ("outputs:\n  n:\n    from: «trigger.events»", "WRONG_REFERENCE_KIND"),
        ('outputs:\n  n:\n    from: «secret["A"]»', "WRONG_REFERENCE_KIND"),
        ('outputs:\n  n:\n    from: «node.a.output.text»\n    schema: {"type": "number"}', "OUTPUT_TYPE_MISMATCH"),
    ],
)
def test_the_workflow_block(workflow, code):
    check(command(), code, workflow=workflow)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Rattish: 2\nWorkflow:\n  name: A\n", "UNSUPPORTED_VERSION"),
        ("Rattish: 1\nWorkflow:\n  name: 2024\n", "MISSING_WORKFLOW_NAME"),
        ("Rattish: 1\nWorkflow:\n  timeout: 1s\n", "MISSING_WORKFLOW_NAME"),
    ],
)
def test_version_and_name(text, code):
    assert [each.code for each in analyse(text).diagnostics] == [f"RATTISH_{code}"]


def test_a_file_input_has_its_size_in_bytes():
    inputs = (
        'inputs:\n  Doc:\n    schema: {"type": "string", "format": "file"}\n    accept: .PDF\n    max-size: 1.5 MiB'
    )

    declared = compiled(command(), inputs).inputs["doc"]

    assert (declared.accept, declared.max_size) == ((".pdf",), 1_572_864)


def test_literals_become_one_constant_in_canonical_form():
    lines = ["url: http://a.test", "RESPONSE-MODE: None", "request-timeout: 1m30s", "body: none"]
    lines += ["params:", '  pageSize: "5"', "retry:", '  "retry_on_statuses": [503]', "  backoff: 0s"]

    assert compiled(node("HTTP-Request", *lines)).nodes["a"].config == {
        "url": Constant("http://a.test"),
        "response-mode": Constant("none"),
        "request-timeout": Constant(90.0),
        "params": Constant({"pageSize": "5"}),
        "retry": Constant({"retry-on-statuses": [503], "backoff": 0.0}),
    }


def test_a_port_stands_for_its_field_and_cancels_the_alternative():
    config = compiled(node("http-request", "body: old", "with:", "  url: http://a.test", "  json: 1")).nodes["a"].config

    assert config == {"url": Reference("url", "local", "url"), "json": Reference("json", "local", "json")}


def test_a_number_becomes_text_as_an_argument():
    config = compiled(node("shell-script", "script-path: a.sh", 'args: ["{{n}}"]', "with:", "  n: 3")).nodes["a"].config

    assert config["args"].items == (Template((Reference("n", "local", "n"),)),)


def test_a_prompt_files_variables_are_filled_in_unless_a_local_wins():
    lines = ["output-path: a", "template: For {{who}}, {{what}}", "variables:", "  who: you", "  what: this"]

    template = compiled(node("prompt-file", *lines, "with:", "  what: that")).nodes["a"].config["template"]

    assert template.parts == ("For ", Constant("you"), ", ", Reference("what", "local", "what"))


def test_independent_mistakes_all_come_in_one_pass():
    check(
        command("timeout: «soon»", "to: b")
        + node("read-file", "«pth»: a.txt", name="b")
        + node("value", "with:", "  x: «node.b.output.path»", "  y: default(node.a.output.«txt», 0)", name="c"),
        *(WRONG, "UNKNOWN_FIELD", "BINDING_DEFAULT_REQUIRED", "INVALID_JSON_SELECTOR"),
    )


@pytest.mark.parametrize(
    "text",
    [
        node("mcp-tool", "server: s", "tool: t", "call-timeout: «1d»"),
        node("read-web-page", "url: https://a.test", "request-timeout: «1h30m»"),
        node("common-llm-task", "provider: codex", "cache: «500ms»"),
    ],
)
def test_some_durations_take_only_some_units(text):
    check(text, "INVALID_FIELD_VALUE")
    check(re.sub("«.*»", "PT1M30S", text))


@pytest.mark.parametrize("weeks", ["2w", "P2W"])
def test_a_cache_may_last_for_weeks(weeks):
    check(node("common-llm-task", "provider: codex", f"cache: {weeks}"))


@pytest.mark.parametrize("field", ["headers", "params"])
def test_what_is_written_in_headers_and_params_is_text(field):
    lines = ["url: https://a.test", "with:", "  n: 1", f"{field}:", '  a: "{{n}}"', "  b: null", "  c: «2»"]

    assert mended(check(node("http-request", *lines), "INVALID_FIELD_VALUE")).ok


def test_a_models_schema_has_any_of_only_for_null():
    def asking(other):
        schema = {"properties": {"a": {"anyOf": [{"type": "string"}, {"type": other}]}}}
        return f"output-schema: «{json.dumps(schema)}»"

    model = ["provider: codex", "prompt: hi"]
    check(node("agent", *model, asking("integer")), "SCHEMA_PROFILE_UNSUPPORTED")
    assert analysed(node("agent", *model, asking("null"))).ok
    assert analysed(command(asking("integer"))).ok


def test_a_search_result_is_an_open_object():
    search = node("local-search", "index-path: index.json", "query: rats", "to: reader")

    check(search + binding("node.a.output.results[0].rank"))
    check(search + binding("node.a.output.results[0].score.«rank»"), "INVALID_JSON_SELECTOR")


def test_a_key_that_an_input_repeats():
    check(command(), "DUPLICATE_MAP_KEY", workflow="inputs:\n  a:\n    schema: {}\n    «schema»: {}")
