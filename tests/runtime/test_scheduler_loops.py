"""Loops, on a fake clock. `JOB` stands for a command that takes one second."""

import gc

import pytest

from rattish_runtime.scheduler.lineage import Iteration
from tests.runtime.test_scheduler import simulate
from tests.simulation import Work, fails
from tests.workflows import sketch

RESULT = "outputs:\n  result:\n    from: node.each.result"


def loop(*fields, source='{"type": "count", "count": 4}', body="Node work:\n  JOB"):
    return "\n  ".join(["Node each:", "type: loop", f"source: {source}", "to: work", *fields]) + "\n" + body


def result(run):
    return run.verdict.outputs["result"]


def index(run):
    return run.lineage.item.index


def test_delay_is_for_each_slot_and_not_after_the_last():
    run = simulate(loop("parallel: 2", "delay: 10s"), lambda run: Work(1 + index(run)))

    assert (run.times, run.now) == ([0, 0, 11, 12], 16)


def test_rate_spaces_iterations():
    assert simulate(loop("parallel: 4", "rate: 4/s")).times == [0, 0.25, 0.5, 0.75]


def test_max_duration_ends_a_pause_and_opens_nothing_more():
    run = simulate(loop("delay: 10s", "max-duration: 15s", source='{"type": "infinite"}'), header=RESULT)

    assert (run.times, run.now, result(run)["stopped_by"]) == ([0, 11], 15, "max-duration")


@pytest.mark.parametrize(("limit", "status"), [(3, "fail"), (4, "pass")])
def test_a_limit_is_reached_only_if_it_keeps_an_item_back(limit, status):
    assert simulate(loop(f"max-iterations: {limit}", "on-limit: fail")).verdict.status == status


def test_filtered_items_count_for_nothing():
    nodes = loop("max-iterations: 2", "delay: 5s", "collect:\n    seen: node.each.output.index")
    run = simulate(nodes.replace("to: work", "to: work when node.each.output.index % 2 == 1"), header=RESULT)

    assert (run.times, result(run)["seen"], result(run)["stopped_by"]) == ([0, 6], [1, 3], "source")


def test_an_until_that_fails_to_evaluate_leaves_the_state_as_it_was():
    fields = "state:\n    n: 0", "update:\n    n: state.n + 1", "until: integer(node.work.output.text) > 9"
    run = simulate(loop(*fields, "tolerate: 1"), lambda run: Work(text="x" if index(run) == 1 else "1"), RESULT)

    assert (result(run)["n"], result(run)["failures"][0]["node"]) == (3, "each")


def test_a_timeout_cancels_the_loop_and_keeps_what_there_is():
    fields = "timeout: 2500ms", "allow-fail: true", "collect:\n    seen: node.each.output.index"
    run = simulate(loop(*fields), header=RESULT)

    assert (run.cancelled, result(run)["seen"], result(run)["stopped_by"]) == (["each[2]/work"], [0, 1], "failure")


def test_idle_timeout_starts_again_with_each_finished_node():
    run = simulate(loop("idle-timeout: 3s"), lambda run: Work(2 if index(run) < 3 else 60))

    assert (run.now, run.verdict.error.kind) == (9, "timeout")


def test_without_fail_fast_the_other_branches_finish_first():
    nodes = loop(body="Node work:\n  JOB\nNode other:\n  JOB")
    run = simulate(nodes, lambda run: Work(50) if run.key == "other" else fails())

    assert (run.now, run.cancelled, run.verdict.node) == (50, [], "each[0]/work")


def test_a_body_waits_for_the_outer_node_that_it_needs():
    body = "Node work:\n  JOB\n  needs: prepare\n  with:\n    got: node.prepare.output.text\nNode prepare:\n  JOB"
    seen = []
    run = simulate(loop(body=body), lambda run: seen.append(run.locals.get("got")) or Work(7, "ready"))

    assert (run.times, seen[1:]) == ([0, 7, 14, 21, 28], ["ready"] * 4)


def test_loops_that_wait_for_each_other_fail_instead_of_hanging():
    run = simulate("""
        Node one:
          type: loop
          source: {"type": "count"}
          to: a
        Node two:
          type: loop
          source: {"type": "count"}
          to: b
        Node a:
          JOB
          needs: two
        Node b:
          JOB
          needs: one
        """)

    assert run.verdict.error.code == "RATTISH_JOIN_UNRESOLVED"


def test_an_item_keeps_the_outer_value_it_began_with():
    nodes = loop(source='{"type": "count"}', body="Node work:\n  JOB\n  to: read") + (
        "\nNode read:\n  JOB\n  with:\n    got: node.tick.output.text"
        '\nNode tick:\n  JOB\n  max-runs: 2\n  to:\n    - each when node.tick.output.text == "tick"'
        '\n    - tick when node.tick.output.text == "tick"'
    )
    seen = {}
    simulate(nodes, lambda run: seen.update(run.locals) or Work(5 if run.node.id == "work" else 1, run.key))

    assert seen == {"got": "tick"}


def test_a_break_drops_items_that_have_not_started():
    body = "Node work:\n  JOB\n  to: stop when node.each.output.index == 0\nNode stop:\n  type: break\n  loop: each"
    run = simulate(loop(source='{"type": "count", "count": 9, "max-concurrency": 4}', body=body), header=RESULT)

    assert (run.keys, result(run)["iterations"]) == (["each[0]/work"], 1)


def test_breaking_an_outer_loop_closes_the_endless_ones_under_it_without_their_then():
    body = """
Node work:
  type: loop
  source: {"type": "infinite"}
  to: step
  then: never
Node step:
  JOB
  to: stop when node.each.output.index == 1 and node.work.output.index == 2
Node stop:
  type: break
  loop: each
Node never:
  JOB
Node after:
  JOB
"""
    run = simulate(loop("parallel: 2", "then: after", body=body))

    assert run.keys[-1] == "after"
    assert not [key for key in run.keys if "never" in key or key.startswith("each[2]")]


def test_a_body_node_as_an_output_is_that_of_the_last_item_in_source_order():
    header = "outputs:\n  last:\n    from: node.work.output.text"
    run = simulate(loop("parallel: 4"), lambda run: Work(9 - index(run), run.key), header)

    assert run.verdict.outputs == {"last": "each[3]/work"}


def test_a_trial_stops_before_then_even_if_it_saw_every_item():
    run = simulate(loop("then: after", body="Node work:\n  JOB\nNode after:\n  JOB"), header=RESULT, limit=9)

    assert (len(run.keys), run.verdict.status) == (4, "trial")


def test_finished_items_are_freed_without_the_collector():
    def count_items(run):
        if index(run) == 499:
            alive.append(sum(isinstance(each, Iteration) for each in gc.get_objects()))

    alive = []
    gc.collect()
    gc.disable()
    try:
        body = "Node work:\n  JOB\n  needs: each\n  timeout: 1h"
        simulate(loop(source='{"type": "count", "count": 500}', body=body), count_items)
    finally:
        gc.enable()

    assert alive[0] < 5


def test_a_break_drops_items_that_only_wait_for_a_rate():
    body = sketch("work | rate: 1/m | to: stop", "stop | type: break | loop: each")

    assert simulate(loop("parallel: 4", body=body)).keys == ["each[0]/work"]


@pytest.mark.parametrize("need", ["inner", "after"])
def test_what_waits_behind_a_loop_that_a_break_cut_short_neither_runs_nor_fails(need):
    body = sketch(
        "work | to: inner, join",
        'inner | type: loop | source: {"type": "count", "count": 2} | to: stop | then: after',
        "stop | type: break | loop: each",
        "after",
        f"join | needs: {need}",
    )
    run = simulate(loop(body=body))

    assert (run.keys, run.verdict.status) == (["each[0]/work"], "pass")


def test_a_loop_with_a_bad_setting_still_has_its_state():
    run = simulate(loop("allow-fail: true", "max-iterations: 0 - len(run-id())", "state:\n    n: 7"), header=RESULT)

    assert result(run) == {"n": 7, "iterations": 0, "failures": [], "stopped_by": "failure"}
