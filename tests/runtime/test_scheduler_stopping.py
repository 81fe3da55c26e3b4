"""When a loop stops, and what it then gives. `JOB` stands for a command that takes one second."""

import pytest

from rattish_runtime.sources.feeds import numbered
from tests import simulation
from tests.runtime.test_scheduler import simulate
from tests.runtime.test_scheduler_loops import RESULT, loop, result
from tests.simulation import Work, fails
from tests.workflows import sketch

ENDLESS = '{"type": "infinite"}'
TWICE = 'type: loop | source: {"type": "count", "count": 2}'
COUNTING = "state:\n    n: 0", "update:\n    n: state.n + 1"


def second_fails(run):
    return fails() if run.key == "each[1]/work" else None


@pytest.mark.parametrize(("below", "iterations", "reason"), [(0, 0, "while"), (2, 2, "while"), (4, 4, "source")])
def test_while_is_tested_before_each_item_and_the_first(below, iterations, reason):
    ending = result(simulate(loop(*COUNTING, f"while: state.n < {below}"), header=RESULT))

    assert (ending["iterations"], ending["stopped_by"]) == (iterations, reason)


def test_the_first_reason_to_stop_is_the_one_given():
    body = sketch("work | type: break | loop: each")

    assert result(simulate(loop("until: true", body=body), header=RESULT))["stopped_by"] == "break"


def test_on_an_endless_source_a_filtered_item_counts_towards_the_limit():
    nodes = loop("max-iterations: 4", source=ENDLESS).replace("to: work", "to: work when node.each.output.index > 1")

    assert simulate(nodes).keys == ["each[2]/work", "each[3]/work"]


def test_what_is_absent_is_collected_as_null():
    nodes = loop("collect:\n    texts: node.work.output.text", body=sketch("work | allow-fail: true"))

    assert result(simulate(nodes, second_fails, RESULT))["texts"] == ["", None, "", ""]


@pytest.mark.parametrize(
    ("nodes", "iterations"),
    [
        (loop("allow-fail: true"), 4),
        (loop("allow-fail: true", *COUNTING), 2),
        (loop("allow-fail: true", "max-iterations: 4", source=ENDLESS), 2),
    ],
    ids=["plain", "state", "infinite"],
)
def test_fail_fast_is_the_default_where_a_failure_would_repeat(nodes, iterations):
    assert result(simulate(nodes, second_fails, RESULT))["iterations"] == iterations


def test_with_fail_fast_the_other_branches_are_cancelled():
    nodes = loop(*COUNTING, body=sketch("work", "long"))
    run = simulate(nodes, lambda run: Work(9) if run.key == "long" else second_fails(run))

    assert run.cancelled == ["long"]


def test_an_item_is_known_by_its_first_failure_and_counts_once():
    body = sketch("work | to: quick, slow", "quick", "slow")
    work = {"each[0]/quick": fails(1), "each[0]/slow": fails(2)}
    run = simulate(loop("tolerate: 1", body=body), lambda run: work.get(run.key), RESULT)

    assert [each["node"] for each in result(run)["failures"]] == ["quick"]


def test_an_endless_loop_that_opens_after_a_break_takes_no_item():
    body = sketch(
        "work | to: stop, step",
        "stop | type: break | loop: each",
        "step | to: inner",
        f"inner | type: loop | source: {ENDLESS} | max-iterations: 3 | to: never",
        "never",
    )

    assert simulate(loop(body=body)).keys == ["each[0]/work", "each[0]/step"]


def test_a_break_that_is_skipped_breaks_nothing():
    body = sketch("work | type: break | loop: each | if: node.each.output.index == 2")

    assert result(simulate(loop(body=body), header=RESULT))["iterations"] == 3


def test_a_source_is_closed_when_the_loop_stops(monkeypatch):
    class Watched:
        def __init__(self, *given):
            feed = numbered(*given)
            self.total, self.stamp, self.take = feed.total, feed.stamp, feed.take

        def close(self):
            closed.append(True)

    closed = []
    monkeypatch.setattr(simulation, "numbered", Watched)
    simulate(loop("until: true"))

    assert closed == [True]


def test_a_loops_own_concurrency_covers_only_its_opening():
    body = sketch(f"work | {TWICE} | max-concurrency: 1 | to: step", "step")

    assert simulate(loop("parallel: 4", body=body)).times == [0] * 4 + [1] * 4


def test_a_loops_timeout_ends_its_retries(monkeypatch):
    def refuse(self, order, run):
        self.starts.append((self.now, run.key))
        self.scheduler.fail(run, fails().error)

    monkeypatch.setattr(simulation.Simulation, "_obey", refuse)
    run = simulate(loop("retry-count: 9", "retry-delay: 2s", "timeout: 3s"))

    assert (run.times, run.now, run.verdict.error.kind) == ([0, 2], 3, "timeout")


def test_an_output_may_come_from_an_inner_body():
    body = sketch(f"work | {TWICE} | to: step", "step")
    run = simulate(
        loop(body=body), lambda run: Work(text=run.key), "outputs:\n  last:\n    from: node.step.output.text"
    )

    assert run.verdict.outputs == {"last": "each[3]/work[1]/step"}


def test_a_trial_leaves_inner_loops_whole():
    run = simulate(loop(body=sketch(f"work | {TWICE} | to: step", "step")), limit=1)

    assert run.keys == ["each[0]/work[0]/step", "each[0]/work[1]/step"]


def test_a_trial_in_a_child_holds_its_caller_too():
    nodes = sketch("call | type: workflow | workflow-path: child.rattish | to: after", "after")
    run = simulate(nodes, files={"child.rattish": ("interface-version: 1", loop())}, limit=1)

    assert (run.keys, run.verdict.status) == (["call/each[0]/work"], "trial")
