"""`rattish test`: what a test can say, and what it is told when it is wrong."""

from pathlib import Path
from textwrap import indent
from xml.etree import ElementTree

import pytest

from tests.front.testing_rig import fails, passes, rattish_test, run, write_child
from tests.workflows import source

ASK = "Node ask:\n  JOB\n"
POLL = """
    Node poll:
      type: loop
      source:
        type: infinite
      until: node.ask.output.text == "ready"
      max-iterations: 10
      to: ask
    Node ask:
      JOB
      retry-count: 1
      retry-delay: 1h
"""
CHILD = """
    Node first:
      type: workflow
      workflow-path: child.rattish
      to: second
    Node second:
      type: workflow
      workflow-path: child.rattish
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_child()


def test_answers_come_in_turn_and_an_hour_of_backoff_takes_no_time(private_home):
    passes(
        POLL,
        """
        workflow: workflow.rattish
        mock:
          ask:
            - fail: connection refused
            - stdout: not yet
            - ready
        runs:
          ask: 3
        expect:
          - node.poll.result.iterations == 2
          - node.ask.output.stdout == "ready"
        """,
    )
    assert not list(private_home.iterdir())


def test_a_failed_expectation_shows_the_actual_values():
    output = fails(
        POLL,
        """
        mock:
          ask: never
        runs:
          ask: 1
        expect:
          - node.poll.result.iterations + 1 == 3 or exists node.ask.error
          - node.poll.result.stopped_by == "max-iterations"
          - integer(node.ask.output.text) > 1
        """,
    )
    assert "`ask` ran 10 times, not once." in output
    assert "`node.poll.result.iterations + 1` is 11. `node.poll.result.iterations` is 10." in output
    assert "`node.ask.error` is absent." in output
    assert "This can't be evaluated." in output
    assert "stopped_by" not in output


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ('[1, {"b": 3}]', "The output `all[1].b` is 2, not 3."),
        ('[true, {"b": 2}]', "The output `all[0]` is 1, not true."),
        ("[1]", 'The output `all` is [1, {"b": 2}], not [1].'),
    ],
)
def test_a_wrong_output_names_the_part_that_differs(wanted, message):
    fields = f"""mock:\n  ask: |\n    [1.0, {{"b": 2}}]\noutputs:\n  all: {wanted}"""
    assert message in fails(ASK, fields, "outputs:\n  all:\n    from: json(node.ask.output.text)")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("mock:\n  ask:\n    fail: no route", "The run failed at `ask` with RATTISH_RUNTIME_COMMAND_FAILED: no route"),
        ("mock:\n  ask: fine\noutcome: fail", "The run passed, but was expected to fail."),
        ("mock:\n  ask:\n    exit_code: 3\nerror: timeout", "The run failed in another way"),
    ],
)
def test_a_run_that_ends_otherwise_fails_the_test(fields, message):
    assert message in fails(ASK, fields)


@pytest.mark.parametrize("fields", ["outcome: pass", "outcome: fail"])
def test_a_node_with_effects_never_runs_unasked_whatever_the_workflow_allows(fields):
    nodes = "Node ask:\n  type: bash-command\n  command: touch done\n  allow-fail: true\n  retry-count: 2"
    assert "Add `ask: {}` under `mock`" in fails(nodes, fields)
    assert not Path("done").exists()


def test_nor_does_the_command_of_a_source():
    nodes = "Node each:\n  type: loop\n  source:\n    type: lines\n    command: touch done; echo a"
    assert "Give its lines under `items`" in fails(nodes, "outcome: pass")
    assert not Path("done").exists()
    passes(nodes, "real: each\nexpect: node.each.result.iterations == 1")
    assert Path("done").exists()


@pytest.mark.parametrize(("takes", "status"), [("59999ms", "success"), ("60001ms", "failure")])
def test_a_mock_takes_simulated_time(takes, status):
    nodes = f"{ASK}  timeout: 1m\n  allow-fail: true"
    passes(nodes, f'mock:\n  ask:\n    takes: {takes}\nexpect: node.ask.status == "{status}"')


def test_the_clock_stands_still_while_a_timed_out_attempt_ends():
    nodes = f"{ASK}  timeout: 1m\n  retry-count: 1"
    passes(nodes, "mock:\n  ask:\n    - takes: 1d\n    - takes: 30s\nruns:\n  ask: 2", "timeout: 2m")


@pytest.mark.parametrize(("parallel", "outcome"), [(4, "pass"), (2, "fail")])
def test_parallel_mocks_take_their_time_side_by_side(parallel, outcome):
    loop = f"Node each:\n  type: loop\n  source:\n    type: count\n    count: 4\n  parallel: {parallel}\n  to: ask\n"
    passes(loop + ASK, f"mock:\n  ask:\n    takes: 1m\noutcome: {outcome}", "timeout: 90s")


def test_a_run_that_never_ends_is_given_up():
    nodes = POLL.replace("max-iterations: 10", "max-duration: 1h")
    assert "hadn't ended after 0.05 s" in fails(nodes, "mock:\n  ask: never\ntimeout: 50ms")


def test_answers_are_chosen_by_condition_and_by_what_the_node_is_given():
    nodes = """
        Node each:
          type: loop
          source:
            type: list
            items: ["a", "b", "c", "a"]
          collect:
            said: node.ask.output.text
          to: ask
        Node ask:
          type: bash-command
          command: echo {{name}}
          with:
            name: node.each.output.item
    """
    answers = """
        mock:
          ask:
            - other
            - {"given": {"name": "a"}, "text": "first"}
            - {"given": {"name": "a"}, "text": "second"}
            -
              when: node.each.output.index == 2
              text: third
        expect: node.each.result.said == ["first", "other", "third", "second"]
    """
    passes(nodes, answers)
    output = fails(nodes, "mock:\n  ask:\n    given:\n      name: a")
    assert 'No answer of this mock fits `each[1]/ask`. `name` is "b".' in output


def test_nodes_in_a_child_are_named_by_their_caller():
    passes(
        CHILD,
        """
        mock:
          "first/ask": mocked
        real: second
        runs:
          "second/ask": 1
        expect:
          - node.first.output.said == "mocked"
          - node.second.output.said == "real"
        """,
    )
    assert 'Add `"second/ask": {}`' in fails(CHILD, "mock:\n  first:\n    said: all of it")


def test_an_expectation_reads_the_nodes_of_a_child():
    mocks = 'mock:\n  "first/ask": one\n  "second/ask": two\n'
    passes(CHILD, mocks + 'expect: node["first/ask"].output.text + node["second/ask"].output.text == "onetwo"')
    said = fails(CHILD, mocks + 'expect: node["second/ask"].output.text == node.first.output.said')
    assert '`node["second/ask"].output.text` is "two". `node.first.output.said` is "one".' in said


def test_an_expectation_reads_a_child_that_has_failed_and_one_that_was_never_called():
    passes(
        CHILD,
        """
        mock:
          "first/ask":
            fail: no route
        outcome: fail
        expect:
          - node["first/ask"].error.message contains "no route"
          - not exists node["second/ask"].status
        """,
    )


def test_of_several_calls_the_last_item_that_gave_a_value_counts_whichever_ends_last():
    passes(
        """
        Node each:
          type: loop
          source:
            type: count
            count: 3
          parallel: 3
          to: call
        Node call:
          type: workflow
          workflow-path: child.rattish
          allow-fail: true
        """,
        """
        mock:
          "call/ask":
            -
              stdout: slow
              takes: 1h
            - stdout: quick
            - fail: no route
        expect:
          - node["call/ask"].output.text == "quick" and node.call.output.said == "quick"
          - node["call/ask"].status == "failure"
        """,
    )


def test_an_item_that_is_cut_off_gives_an_expectation_no_value():
    passes(
        """
        Node each:
          type: loop
          source:
            type: count
            count: 2
          parallel: 2
          timeout: 1m
          allow-fail: true
          to: ask
        Node ask:
          JOB
          to: wait
        Node wait:
          JOB
        """,
        """
        mock:
          ask: ["kept", "cut off"]
          wait:
            - takes: 1s
            - takes: 1h
        outputs:
          said: kept
        expect: node.ask.output.text == "kept"
        """,
        "outputs:\n  said:\n    from: node.ask.output.text",
    )


def test_creates_touches_nothing_for_a_mocked_node_and_ignores_what_is_there():
    Path("old.txt").touch()
    nodes = f"{ASK}  creates: old.txt\n  to: again\nNode again:\n  JOB\n  creates: new/file.txt"
    passes(nodes, "mock:\n  ask: a\n  again:\n    fail: broken\noutcome: fail\nruns:\n  ask: 1")
    passes(nodes, 'existing: ./new/file.txt\nreal: ask\nexpect: node.again.status == "skipped"\nruns:\n  ask: 0')
    assert Path("old.txt").exists()
    assert not Path("new").exists()


def test_only_real_nodes_get_secrets_from_the_environment_and_none_is_shown(monkeypatch):
    nodes = 'Node ask:\n  type: bash-command\n  command: echo "$KEY"\n  with:\n    key: secret["SHOP_KEY"]'
    assert "SHOP_KEY is not set" in fails(nodes, "real: ask")
    monkeypatch.setenv("SHOP_KEY", "open sesame")
    passes(nodes, "mock:\n  ask:\n    given:\n      key: made-up-SHOP_KEY")
    passes(nodes, 'secrets:\n  SHOP_KEY: other\nreal: ask\nexpect: node.ask.output.text == "other"')
    output = fails(nodes, 'real: ask\nexpect: node.ask.output.text == ""')
    assert '`node.ask.output.text` is "[REDACTED]".' in output
    assert "sesame" not in output


def test_a_file_input_is_copied_without_its_mode_as_in_a_real_run():
    Path("note.txt").touch(mode=0o755)
    header = 'inputs:\n  note:\n    schema: {"type": "string", "format": "file"}\n    required: true'
    node = "Node look:\n  type: bash-command\n  command: test ! -x {{input.note}}"
    passes(node, "inputs:\n  note: note.txt\nreal: look", header)


def test_a_file_input_starts_at_the_tests_folder():
    Path("tests").mkdir()
    Path("tests/note.txt").write_text("hello")
    header = 'inputs:\n  note:\n    schema: {"type": "string", "format": "file"}\n    required: true'
    Path("main.rattish").write_text(source('Node read:\n  type: read-file\n  path: "{{input.note}}"', header))
    fields = 'workflow: ../main.rattish\ninputs:\n  note: note.txt\nexpect: node.read.output.content == "hello"'
    Path("tests/notes.test.rattish").write_text(f"Rattish: 1\n\nTest reads:\n{indent(fields, '  ')}\n")
    assert rattish_test().output.endswith("1 passed.\n")


@pytest.mark.parametrize(
    ("fields", "items", "expected"),
    [
        ("type: list\nitems: [0]", "[7, 8]", "[1].item == 8"),
        ("type: count\nbatch: 2", "[{}, {}, {}]", "[1].items[0].index == 2"),
        ('type: lines\npath: "-"', '["a", "b"]', '[1].line == "b"'),
        ("type: directory\npath: gone", '["x/a.md"]', '[0].stem == "a"'),
        ("type: directory\npath: gone", '[{"name": "a.md", "size": 9}]', "[0].size == 9"),
        ('type: tabular\npath: a.csv\ncolumns: {"n": "integer"}', '[{"N": 3, "id": "07"}]', "[0].n == 3"),
        ('type: matrix\naxes: {"a": [1], "b": ["x"]}', '[{"a": 5}]', '[0].b == ""'),
        ("type: trigger-events", '[{"a": 1}]', r'[0].event_json == "{\"a\": 1}"'),
    ],
)
def test_items_stand_in_for_any_source(fields, items, expected):
    nodes = f"Node each:\n  type: loop\n  collect:\n    all: node.each.output\n  source:\n{indent(fields, '    ')}"
    passes(nodes, f"items:\n  each: {items}\nexpect: node.each.result.all{expected}")


def test_junit_holds_passes_failures_and_files_with_errors():
    Path("bad.test.rattish").write_text("Rattish: 1\n\nTest one:\n  workflow: gone.rattish\n")
    fields = 'mock:\n  ask:\n    fail: "<&>\\u0007"\n'
    Path("good.test.rattish").write_text("Rattish: 1\n\nTest fine:\n  workflow: workflow.rattish\n  real: ask\n")
    result = run(ASK, fields, "", "--junit", "reports/all.xml")

    assert (result.exit_code, result.output.splitlines()[-1]) == (1, "1 passed, 1 failed, 1 file not run.")
    root = ElementTree.parse("reports/all.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert root.find(".//testcase[@name='it']/failure").get("message").endswith("<&>\ufffd")
    assert "gone.rattish" in root.find(".//error").text


def test_finding_no_test_is_bad_usage():
    assert rattish_test().exit_code == 2
    assert rattish_test("missing.test.rattish").exit_code == 2
    assert run(ASK, "mock:\n  ask: a", "", "--only", "other").exit_code == 2
    assert rattish_test("workflow.rattish", "--only", "IT").exit_code == 0


def test_a_lone_placeholder_in_arguments_or_variables_becomes_text():
    Path("show.sh").write_text('echo "$1 $N"')
    fields = 'script-path: show.sh\nargs: ["{{count}}"]\nenv:\n  N: "{{list}}"\nwith:\n  count: 3\n  list: [true]'
    nodes = f"Node it:\n  type: shell-script\n{indent(fields, '  ')}"
    passes(nodes, 'real: it\nexpect: node.it.output.text == "3 [true]"')
