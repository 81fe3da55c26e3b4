"""Routes, joins, limits and timing, on a fake clock. `JOB` stands for a command that takes one second."""

import pytest

from tests.simulation import Simulation, Work, fails
from tests.workflows import graph_of, sketch


def simulate(nodes, work=lambda run: None, header="", interrupt_at=(), files=None, **setting):
    return Simulation(graph_of(nodes, header, files), work, setting).run(interrupt_at)


def test_a_join_runs_once_after_its_slowest_need():
    run = simulate(
        """
        Node quick:
          JOB
          to: both
        Node slow:
          JOB
          to: both
        Node both:
          JOB
          needs:
            - quick
            - slow
        """,
        lambda run: Work(5 if run.key == "slow" else 1),
    )

    assert run.starts == [(0, "quick"), (0, "slow"), (5, "both")]


def test_two_routes_give_two_runs_even_when_they_arrive_together():
    run = simulate("""
        Node a:
          JOB
          to: c
        Node b:
          JOB
          to: c
        Node c:
          JOB
        """)

    assert run.starts[2:] == [(1, "c"), (2, "c#1")]


def test_branches_that_need_their_fork_still_overlap_on_a_cycle():
    run = simulate(
        """
        Node fork:
          JOB
          max-runs: 2
          to:
            - left
            - right
        Node left:
          JOB
          needs: fork
          to: join
        Node right:
          JOB
          needs: fork
          to: join
        Node join:
          JOB
          needs:
            - left
            - right
          to: fork when node.join.output.text == "again"
        """,
        lambda run: Work(3 if run.node.id == "right" else 1, "again" if run.key == "join" else ""),
    )

    assert run.starts[4:] == [(5, "fork#1"), (6, "left#1"), (6, "right#1"), (9, "join#1")]
    assert run.verdict.status == "pass"


def test_a_failure_outside_loops_cancels_the_other_branches():
    run = simulate(
        """
        Node bad:
          JOB
        Node long:
          JOB
        """,
        lambda run: fails() if run.key == "bad" else Work(100),
    )

    assert (run.verdict.status, run.verdict.node, run.cancelled, run.now) == ("fail", "bad", ["long"], 1)


@pytest.mark.parametrize(("random", "times"), [(1.0, [0, 1, 4, 9, 14]), (0.0, [0, 0.5, 2, 4.5, 7])])
def test_backoff_grows_to_its_cap_with_jitter(random, times):
    run = simulate(
        """
        Node flaky:
          JOB
          retry-count: 4
          retry-backoff: 3
          retry-max-delay: 5s
        """,
        lambda run: fails(0),
        random=lambda: random,
    )

    assert run.times == times


@pytest.mark.parametrize(
    ("work", "times"),
    [
        (fails(0, "configuration"), [0]),
        (fails(0, "network", status=404), [0]),
        (fails(0, "network", status=429), [0, 1]),
        (fails(0, "network", status=503, retry_after_ms=7000), [0, 7]),
        (fails(0, "network", retryable=False), [0]),
    ],
)
def test_only_what_may_pass_is_retried(work, times):
    assert simulate("Node call:\n  JOB\n  retry-count: 1", lambda run: work).times == times


def test_retry_if_sees_the_attempt_that_just_failed():
    run = simulate(
        """
        Node call:
          JOB
          retry-count: 9
          retry-if: node.call.error.details.exit_code == 75
        """,
        lambda run: fails(exit_code=75 if run.attempt < 2 else 1),
    )

    assert len(run.starts) == 3


def test_a_timeout_is_for_each_attempt():
    run = simulate("Node slow:\n  JOB\n  timeout: 10s\n  retry-count: 1", lambda run: Work(60))

    assert (run.times, run.now, run.verdict.error.kind) == ([0, 11], 21, "timeout")


def test_rate_spaces_retries_too():
    run = simulate("Node call:\n  JOB\n  rate: 6/m\n  retry-count: 2", lambda run: fails())

    assert run.times == [0, 10, 20]


CLEANED_UP = "Node work:\n  JOB\nNode tidy:\n  JOB"


def test_finally_follows_a_timeout_and_keeps_the_earlier_error():
    run = simulate(CLEANED_UP, lambda run: Work(60) if run.key == "work" else fails(9), "finally: tidy\ntimeout: 5s")

    assert (run.starts, run.now, run.verdict.error.kind) == ([(0, "work"), (5, "tidy")], 14, "timeout")


@pytest.mark.parametrize(("interrupts", "cancelled"), [([1], ["work"]), ([1, 2], ["work", "tidy"])])
def test_only_a_second_interrupt_cancels_finally(interrupts, cancelled):
    run = simulate(CLEANED_UP, lambda run: Work(60), "finally: tidy", interrupts)

    assert (run.verdict.status, run.keys, run.cancelled) == ("interrupted", ["work", "tidy"], cancelled)


def test_a_child_that_times_out_runs_its_own_finally():
    child = ("finally: tidy\ninterface-version: 1", CLEANED_UP)
    run = simulate(
        "Node call:\n  type: workflow\n  workflow-path: child.rattish\n  timeout: 3s",
        lambda run: Work(10),
        files={"child.rattish": child},
    )

    assert (run.starts, run.verdict.error.kind) == ([(0, "call/work"), (3, "call/tidy")], "timeout")


GATE = "Node ask:\n  type: approval-gate\n  message: Ship?\n{}\nNode ship:\n  JOB\nNode mourn:\n  JOB\n  needs: ask"


@pytest.mark.parametrize(
    ("routes", "keys", "status"),
    [
        ("  to:\n    - ship\n    - mourn when not node.ask.output.approved", ["ask", "mourn"], "pass"),
        ("  to:\n    - ship\n    - mourn", ["ask"], "fail"),
        ("  allow-fail: true\n  to:\n    - ship\n    - mourn", ["ask"], "pass"),
    ],
)
def test_a_refusal_never_follows_a_plain_route(routes, keys, status):
    run = simulate(GATE.format(routes), lambda run: Work(output={"approved": False, "decision": "rejected"}))

    assert (run.keys, run.verdict.status) == (keys, status)


def test_cut_off_output_fails_its_reader_but_its_exit_code_can_be_read():
    run = simulate(
        """
        Node loud:
          JOB
          to: next when node.loud.output.exit_code == 0
        Node next:
          JOB
          with:
            all: node.loud.output.text
        """,
        lambda run: Work(output={"text": "ab", "exit_code": 0, "truncated": True}),
    )

    assert (run.keys, run.verdict.node) == (["loud"], "next")
    assert "cut off" in run.verdict.error.message


def twice_round(*lines):
    """A cycle from `fork` to `last`, in which `slow` takes five seconds. Gives the starts of the second pass."""
    *others, last = lines
    nodes = sketch(*others, f'{last} | max-runs: 2 | to: fork when node.last.output.text == "last"')
    run = simulate(nodes, lambda run: Work(5 if run.node.id == "slow" else 1, run.key))
    return {key.removesuffix("#1"): time for time, key in run.starts if "#" in key}


def test_a_join_with_one_need_waits_on_every_pass():
    second = twice_round("fork | start: true | to: quick, slow", "quick | to: last", "slow", "last | needs: slow")

    assert second == {"fork": 7, "quick": 8, "slow": 8, "last": 13}


def test_of_two_joins_on_a_cycle_the_one_that_feeds_the_other_opens_first():
    second = twice_round(
        "fork | to: shortcut, quick, slow",
        "shortcut | needs: fork | to: last",
        "quick | needs: fork | to: both",
        "slow | needs: fork | to: both",
        "both | needs: quick, slow | to: last",
        "last | needs: both, shortcut",
    )

    assert second == {"fork": 8, "shortcut": 9, "quick": 9, "slow": 9, "both": 14, "last": 15}


@pytest.mark.parametrize("read", ["node.each.output.index", "node.first.output.exit_code"])
def test_a_condition_on_any_output_is_not_tried_after_a_failure(read):
    nodes = sketch(
        "first | to: each",
        'each | type: loop | source: {"type": "count"} | to: bad',
        f"bad | allow-fail: true | to: chosen when {read} == 0, fallback otherwise",
        "chosen",
        "fallback",
    )
    run = simulate(nodes, lambda run: fails() if run.node.id == "bad" else Work(output={"exit_code": 0}))

    assert run.keys[2:] == ["each[0]/fallback"]


def test_the_last_good_output_survives_a_later_failure():
    nodes = sketch("try | allow-fail: true | max-runs: 2 | to: try when succeeded")
    header = "outputs:\n  text:\n    from: node.try.output.text"
    run = simulate(nodes, lambda run: Work(text="good") if run.key == "try" else fails(), header)

    assert run.verdict.outputs == {"text": "good"}


def test_a_skipped_node_has_neither_succeeded_nor_failed():
    routes = "good when succeeded, bad when failed, neither otherwise, always"
    run = simulate(sketch(f"skip | if: false | allow-fail: true | to: {routes}", "good", "bad", "neither", "always"))

    assert sorted(run.keys) == ["always", "neither"]


@pytest.mark.parametrize(("condition", "status"), [("true", "fail"), ("false", "pass")])
def test_finish_fail_counts_only_if_its_node_runs(condition, status):
    assert simulate(sketch(f"end | finish: fail | if: {condition}")).verdict.status == status


def test_one_completion_gives_one_run_however_many_routes_match():
    assert simulate(sketch("a | to: b when succeeded, b when 1 < 2", "b")).keys == ["a", "b"]


@pytest.mark.parametrize(("field", "header"), [(" | max-runs: 3", ""), ("", "max-runs: 3\n")])
def test_max_runs_allows_exactly_so_many_and_finally_besides(field, header):
    run = simulate(sketch(f"a | to: a{field}", "tidy"), header=f"{header}finally: tidy")

    assert (run.keys, run.verdict.error.code) == (["a", "a#1", "a#2", "tidy"], "RATTISH_RUN_LIMIT_EXCEEDED")


ENDLESS = 'ever | type: loop | source: {"type": "infinite"}'


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (["a | if: false | to: a"], "fail"),
        ([f"{ENDLESS} | to: a", "a | if: false"], "fail"),
        ([f"{ENDLESS} | to: a when 1 > 2", "a"], "fail"),
        ([f"{ENDLESS} | max-iterations: 50 | to: a", "a | if: false"], "pass"),
        ([f"{ENDLESS} | until: node.ever.output.index == 10 | to: a", "a | if: false"], "pass"),
    ],
)
def test_max_runs_ends_passes_that_start_nothing(monkeypatch, lines, status):
    monkeypatch.setattr("rattish_runtime.scheduler.workflows._MOST_IDLE_PASSES", 20)
    run = simulate(sketch(*lines), header="max-runs: 3")

    assert (run.keys, run.verdict.status) == ([], status)
    assert status == "pass" or run.verdict.error.code == "RATTISH_RUN_LIMIT_EXCEEDED"


def test_a_child_has_no_trigger_events():
    child = sketch("work | if: len(trigger.events) > 0")
    nodes = sketch("call | type: workflow | workflow-path: child.rattish")
    run = simulate(nodes, files={"child.rattish": ("interface-version: 1", child)}, events=[{"n": 1}])

    assert (run.keys, run.verdict.status) == ([], "pass")


def test_an_output_is_held_to_its_schema():
    header = 'outputs:\n  text:\n    from: node.a.output.text\n    schema: {"type": "string", "minLength": 1}'

    assert simulate(sketch("a"), header=header).verdict.error.code == "RATTISH_WORKFLOW_OUTPUT_INVALID"
