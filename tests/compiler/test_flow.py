"""What follows from the routes alone. A node is sketched on one line: its id, then its fields, parted by `|`."""

from pathlib import Path

import pytest

from rattish_compiler.analysis import analyse
from tests.workflows import sketch, source

ENDLESS = 'type: loop | source: {"type": "infinite"}'
TWICE = 'type: loop | source: {"type": "count", "count": 2}'
MAYBE = 'when run-id() == "x"'


def analysed(*lines, header="", **options):
    return analyse(source(sketch(*lines), header), Path("workflow.rattish"), **options)


def problems(*lines, **options):
    """Errors in capitals, warnings in lower case."""
    found = [(each.code.removeprefix("RATTISH_"), each.severity) for each in analysed(*lines, **options).diagnostics]
    return [code if severity == "error" else code.lower() for code, severity in found]


@pytest.mark.parametrize(
    ("lines", "starts"),
    [
        (["a | to: b", "b", "c"], ["a", "c"]),
        (["a | to: b", "b | start: true"], ["a", "b"]),
        (["a | allow-fail: true | to: handler when failed", "handler"], ["a"]),
        (["a | needs: b | to: b", "b | to: a | max-runs: 2"], ["b"]),
        (["a | to: b", "b | start: true | to: a | max-runs: 2"], ["b"]),
        (["a | to: a | max-runs: 2"], ["a"]),
        ([f"each | {TWICE} | to: a | then: b", "a", "b"], ["each"]),
    ],
)
def test_what_starts(lines, starts):
    assert [id for id, node in analysed(*lines).graph.workflow.nodes.items() if node.starts] == starts


def test_finally_does_not_start_with_the_rest():
    assert not analysed("a", "last", header="finally: last").graph.workflow.nodes["last"].starts


def test_a_body_ends_at_the_then_of_its_inner_loops_and_leaves_their_bodies_out():
    lines = f"outer | {TWICE} | to: inner | then: last", f"inner | {TWICE} | to: a | then: b", "a", "b", "last"
    nodes = analysed(*lines).graph.workflow.nodes

    assert (nodes["outer"].loop.body, nodes["inner"].loop.body) == (("inner", "b"), ("a",))


def test_a_loop_may_be_on_a_cycle_and_its_body_is_not():
    nodes = analysed(f"each | {TWICE} | max-runs: 2 | to: a | then: each", "a").graph.workflow.nodes

    assert (nodes["each"].on_cycle, nodes["a"].on_cycle) == (True, False)


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["a | to: b | max-runs: 2", "b | to: a"], "CYCLE_WITHOUT_START"),
        (["a", "b | needs: a"], "INCOMPATIBLE_ACTIVATION_LINEAGE"),
        (["a | to: b", "b | needs: c | to: c", "c"], "UNREACHABLE_REQUIREMENT"),
        ([f"each | {TWICE} | to: a | then: b", "a | needs: b", "b"], "UNREACHABLE_REQUIREMENT"),
        ([f"each | {TWICE} | to: a", "a | to: each"], "INVALID_LOOP_BODY"),
        ([f"outer | {TWICE} | to: inner", f"inner | {TWICE} | to: a", "a | to: outer"], "INVALID_LOOP_BODY"),
        ([f"each | {TWICE} | to: a | then: b", "a | to: b", "b"], "INVALID_LOOP_BODY"),
        ([f"each | {TWICE} | to: a", "a | start: true"], "INVALID_START_ASSERTION"),
        ([f"each | {TWICE} | to: a | then: b", "a", "b | needs: a"], "INCOMPATIBLE_ACTIVATION_LINEAGE"),
        ([f"each | {TWICE} | then: stop", "stop | type: break | loop: each"], "UNREACHABLE_BREAK"),
        (["fork | to: a, b", "a | to: c", "b | to: c", "c"], "branches_meet_without_needs"),
    ],
)
def test_a_wrong_shape_earns_one_message(lines, code):
    assert problems(*lines) == [code]


@pytest.mark.parametrize(
    "lines",
    [
        ["fork | to: a, b", "a | to: c", "b | to: c", "c | needs: a, b"],
        [f"fork | to: a {MAYBE}, b otherwise", "a | to: c", "b | to: c", "c"],
        [f"each | {TWICE} | to: a | then: b", "a | needs: outer", "outer", "b"],
        [f"one | {TWICE} | to: a | then: two", f"two | {TWICE} | to: a", "a"],
    ],
    ids=["a join", "either or", "a body needs an outer node", "two loops share a body"],
)
def test_a_sound_shape_earns_none(lines):
    assert problems(*lines) == []


@pytest.mark.parametrize("lines", [["a | to: last", "last"], ["a", "last | start: true"]])
def test_nothing_else_starts_finally(lines):
    assert problems(*lines, header="finally: last") == ["INVALID_FINALLY"]


def test_only_portable_warns_of_a_target_that_would_start_by_itself():
    lines = "a | to: b", "b"

    assert (problems(*lines), problems(*lines, portable=True)) == ([], ["route_target_auto_starts"])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"each | {ENDLESS} | to: a", "a"], ["UNBOUNDED_LOOP"]),
        ([f"each | {ENDLESS} | to: a", f"a | to: stop {MAYBE}", "stop | type: break | loop: each"], ["unbounded_loop"]),
        ([f'each | {ENDLESS} | until: run-id() == "x"'], ["unbounded_loop"]),
        ([f"each | {ENDLESS} | max-duration: 1m"], []),
        ([f"outer | {TWICE} | timeout: 1m | to: each", f"each | {ENDLESS}"], []),
        ([f"outer | {TWICE} | max-iterations: 1 | to: each", f"each | {ENDLESS}"], ["UNBOUNDED_LOOP"]),
        ([f"each | {ENDLESS} | to: a", "a | to: b", "b | max-runs: 9"], []),
        ([f"each | {ENDLESS} | to: a", f"a | to: b {MAYBE}", "b | max-runs: 9"], ["UNBOUNDED_LOOP"]),
        ([f"each | {ENDLESS} | to: a", 'a | max-runs: 9 | if: run-id() == "x"'], ["UNBOUNDED_LOOP"]),
        (["a | to: a"], ["UNBOUNDED_LOOP"]),
        (["a | to: a when succeeded"], ["UNBOUNDED_LOOP"]),
        (["a | timeout: 1m | to: a"], ["UNBOUNDED_LOOP"]),
        (["a | allow-fail: true | to: a when failed"], ["unbounded_loop"]),
        ([f"a | start: true | to: b {MAYBE}, c otherwise", "b | to: a | max-runs: 9", "c | to: a"], ["unbounded_loop"]),
    ],
)
def test_what_may_never_end(lines, expected):
    assert problems(*lines) == expected


@pytest.mark.parametrize("limit", ["timeout: 1h", "max-runs: 9"])
def test_a_limit_on_the_workflow_bounds_everything(limit):
    assert problems("a | to: a", f"each | {ENDLESS} | to: b", "b", header=limit) == []


@pytest.mark.parametrize(
    ("lines", "part", "is_certain"),
    [
        (["a | to: b", "b | to: reader"], "output", True),
        (["a", "b | to: reader"], "status", False),
        (["a | to: reader", "b | to: reader"], "output", False),
        (["a | allow-fail: true | to: reader"], "status", True),
        (["a | allow-fail: true | to: reader"], "output", False),
        (["a | allow-fail: true | to: reader when succeeded"], "output", True),
        (["a | allow-fail: true | to: b when failed", "b | to: reader"], "error", True),
        (["a | allow-fail: true | to: b when failed, reader otherwise", "b"], "output", True),
        (["a | to: reader"], "error", False),
        (["a | creates: x | to: reader"], "output", False),
        (["a | creates: x | to: reader when succeeded"], "output", True),
        (["a", "b | to: c", "c | needs: a | to: reader"], "output", True),
        (["a | to: each", f"each | {TWICE} | to: reader"], "output", True),
        ([f"a | {TWICE} | allow-fail: true | then: reader"], "result", True),
        ([f'a | {TWICE} | if: run-id() == "x" | then: reader'], "result", False),
    ],
)
def test_what_a_reader_can_count_on(lines, part, is_certain):
    analysis = analysed(*lines, f"reader | type: value | with: got: node.a.{part}")

    errors = [each.code for each in analysis.diagnostics if each.severity == "error"]
    assert errors == ([] if is_certain else ["RATTISH_BINDING_DEFAULT_REQUIRED"])


def test_a_long_chain_needs_no_recursion():
    assert problems(*(f"n{at} | to: n{at + 1}" for at in range(1500)), "n1500") == []
