"""A mock of any node type answers, and fails, as the real node would."""

from pathlib import Path
from textwrap import indent

import pytest

from rattish_compiler.contracts.catalog import NODE_TYPES
from tests.front.testing_rig import fails, passes, write_child


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_child()


SHAPE = 'output-schema: {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}'
GATE = 'message: Go?\noptions: ["Ship", "Wait"]\nreject-options: ["Wait"]\nto: end otherwise'
MOCKS = [
    ("bash-command", f"command: x\n{SHAPE}", '{"data": {"n": 2}}', 'json(@.stdout).n == 2 and @.stderr == ""'),
    ("bash-command", f"command: x\n{SHAPE}", r'"{\"n\": 3}"', "@.data.n == 3"),
    ("shell-script", "script-path: a.sh", '{"text": "a"}', r'@.stdout == "a\n" and @.script_path matches "^/.*a.sh"'),
    ("python-script", "script-path: a.py", "{}", "@.exit_code == 0"),
    ("python-function", "function: some.module:f", "[1, 2]", "@ == [1, 2]"),
    ("python-function", "function: some.module:f", '{"output": {"fail": 1}}', "@.fail == 1"),
    ("read-file", "path: a/b.txt", '{"content": "x"}', '@.file_stem == "b" and @.content == "x"'),
    ("write-file", "path: a\ncontent: é", "{}", "@.bytes_written == 2"),
    ("write-table", 'path: a.csv\nrows: [{"a": 1}]', "{}", '@.rows_written == 1 and @.columns == ["a"]'),
    ("prompt-file", "output-path: p.md\ntemplate: hi", "{}", '@.prompt == "hi"'),
    ("copy-file", "source-path: a\ndestination-path: b", "{}", '@.destination_name == "b"'),
    ("move-file", "source-path: a\ndestination-path: b", "{}", '@.source_name == "a"'),
    ("delete-file", "path: child.rattish", "{}", '@.disposition == "trashed"'),
    ("file", "path: a.txt", "{}", "@.file_path == @.path"),
    ("folder", "path: a/b", "{}", '@.folder_name == "b"'),
    ("http-request", "url: https://a.test\noutput-mapping:\n  n: json.n", '{"json": {"n": 1}}', "@.selected.n == 1"),
    ("http-request", "url: https://a.test", '{"body": "[1]"}', "@.status == 200 and @.json == [1]"),
    ("read-web-page", "url: https://a.test", "{}", '@.final_url == "https://a.test" and @.links == []'),
    ("notification", "title: Done", "{}", '@.sent and @.title == "Done"'),
    ("mcp-tool", "server: s\ntool: t", '{"rows": 2}', "@.rows == 2"),
    ("approval-gate", GATE, "{}", '@.approved and @.choice == "Ship"'),
    ("approval-gate", GATE, '{"choice": "Wait"}', '@.decision == "rejected" and not @.approved'),
    ("open-resource", "target: a.txt", "{}", '@.target == "a.txt"'),
    ("agent", "provider: codex\nprompt: Hi", "\n    - Note: this is text", '@ == "Note: this is text"'),
    ("common-llm-task", f"provider: openai-api\ntarget: x\n{SHAPE}", "{}", "@.n == 0"),
    ("rem-prompt", "prompt: Hi", '{"reply": "Yes"}', '@.reply == "Yes"'),
    ("rem-task", "task-id: t", "{}", '@.task_id == "t" and @.succeeded'),
    ("jev", "question: Is it?", '{"label": "yes"}', '@.label == "yes" and @.threshold is null'),
    ("local-vectorize", "source-path: a\nindex-path: i", "{}", '@.mode == "incremental"'),
    ("local-search", "index-path: i\nquery: q", '{"results": [{"text": "t"}]}', "@.count == 1 + @.results[0].score"),
    ("workflow", "workflow-path: child.rattish", "{}", '@.said == ""'),
    ("value", "with:\n  a: one\n  b: 2", '{"a": "other"}', '@.a == "other" and @.b == 2'),
    ("fail", "message: Stop", "{}", 'node.it.status == "success"'),
]


def test_the_table_has_every_node_type_that_stands_alone():
    assert NODE_TYPES.keys() - {row[0] for row in MOCKS} == {"loop", "break"}


@pytest.mark.parametrize(("node_type", "fields", "answer", "condition"), MOCKS, ids=[row[0] for row in MOCKS])
def test_what_a_mock_leaves_out_is_filled_in(node_type, fields, answer, condition):
    nodes = f"Node it:\n  type: {node_type}\n{indent(fields, '  ')}\nNode end:\n  type: value"
    passes(nodes, f"mock:\n  it: {answer}\nexpect: {condition.replace('@', 'node.it.output')}")
    assert {file.name for file in Path().iterdir()} == {"child.rattish", "workflow.rattish", "workflow.test.rattish"}


@pytest.mark.parametrize(
    ("fields", "answer", "condition"),
    [
        ("JOB", '{"exit_code": 3, "stderr": "full"}', '@.details.exit_code == 3 and @.message == "full"'),
        ("JOB", '{"fail": {"message": "slow", "kind": "timeout"}}', '@.code == "RATTISH_TIMEOUT"'),
        (f"JOB\n{SHAPE}", "not JSON", '@.kind == "output_validation"'),
        ("type: http-request\nurl: https://a.test", '{"status": 404}', "@.details.status == 404"),
        ("type: agent\nprovider: codex\nprompt: Hi", '{"fail": "busy"}', '@.kind == "provider"'),
        ("type: loop\nsource:\n  type: count", '{"fail": "gone"}', '@.message == "gone"'),
    ],
)
def test_a_mock_fails_as_the_real_node_would(fields, answer, condition):
    nodes = f"Node it:\n{indent(fields, '  ')}\n  allow-fail: true"
    passes(nodes, f"mock:\n  it: {answer}\nexpect: {condition.replace('@', 'node.it.error')}")


def test_a_mocked_break_still_closes_its_loop():
    nodes = "Node each:\n  type: loop\n  source:\n    type: count\n    count: 5\n  to: stop\n"
    nodes += "Node stop:\n  type: break\n  loop: each"
    passes(nodes, "mock:\n  stop: {}\nexpect: node.each.result.iterations == 1")


def test_a_mock_stands_in_for_a_workflow_that_is_named_by_id():
    call = "Node call:\n  type: workflow\n  workflow-id: elsewhere"

    passes(call, "mock:\n  call:\n    answer: 42\nexpect:\n  - node.call.output.answer == 42")
    assert "can't be run" in fails(call, "outcome: pass")
