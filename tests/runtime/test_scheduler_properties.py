"""On random graphs, whatever the order of completions."""

from collections import Counter
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.simulation import Simulation, Work, fails
from tests.workflows import graph_of


@st.composite
def lineage(draw, prefix="n", depth=0, loops=()):
    """The first nodes of a lineage, and all the declarations. Every route fires, so every join can open."""
    names = [f"{prefix}{letter}" for letter in "abcd"[: draw(st.integers(1, 4 - depth))]]
    sources = {
        name: draw(st.lists(st.sampled_from(names[:n]), unique=True)) if n else [] for n, name in enumerate(names)
    }
    blocks = []
    for name in names:
        lines = [f"allow-fail: {draw(st.sampled_from(['false', 'false', 'true']))}"]
        onward = [target for target in names if name in sources[target]]
        if sources[name] and draw(st.booleans()):
            lines += listed("needs", sources[name])
        if depth < 2 and draw(st.integers(0, 2)) == 0:
            first, body = draw(lineage(name, depth + 1, (*loops, name)))
            count, width, fail_fast = draw(st.integers(0, 4)), draw(st.integers(1, 3)), draw(st.booleans())
            source = f'"count": {count}, "max-concurrency": {width}, "fail-fast": {str(fail_fast).lower()}'
            lines += ["type: loop", f'source: {{"type": "count", {source}}}', f"tolerate: {draw(st.integers(0, 1))}"]
            lines += listed("to", first) + listed("then", onward)
            blocks += body
        elif loops and not onward and draw(st.integers(0, 5)) == 0:
            lines += ["type: break", f"loop: {loops[-1]}"]
        else:
            lines += ["JOB", f"max-concurrency: {draw(st.integers(1, 3))}", *listed("to", onward)]
        blocks.append("\n  ".join([f"Node {name}:", *lines]))
    return [name for name in names if not sources[name]], blocks


def listed(field, names):
    return [f"{field}:", *(f"  - {name}" for name in names)] if names else []


def should_fail(graph, failed, scope="", loop=None):
    """Whether a lineage fails, worked out from the failed commands alone."""
    nodes = graph.workflow.nodes
    inside = {key.removeprefix(scope).partition("/")[0] for key in failed if key.startswith(scope)}
    items = Counter(
        part.partition("[")[0] for part in inside if "[" in part and should_fail(graph, failed, f"{scope}{part}/")
    )
    culprits = [part for part in inside if "[" not in part]
    culprits += [run for run, count in items.items() if count > nodes[run.partition("#")[0]].loop.tolerate.value]
    return any(not nodes[run.partition("#")[0]].allow_fail for run in culprits)


@settings(max_examples=200)
@given(lineage(), st.integers(), st.sampled_from([0, 0.1, 0.4]))
def test_the_run_ends_within_its_limits_and_fails_only_if_a_failure_is_not_allowed(drawn, seed, failure_rate):
    graph, random, planned_failures = graph_of("\n".join(drawn[1])), Random(seed), set()

    def work(run):
        assert sum(other.node is run.node for other in simulation.running) < run.node.max_concurrency
        for loop in run.enclosing():
            assert len(loop.open_items) <= loop.settings.parallel
        assert all(need in run.lineage.results for need in run.node.needs)
        if random.random() < failure_rate:
            planned_failures.add(run.key)
            return fails(random.random())
        return Work(random.random())

    simulation = Simulation(graph, work)
    simulation.run()

    assert len(set(simulation.keys)) == len(simulation.keys)
    assert (simulation.verdict.status == "fail") == should_fail(graph, planned_failures - set(simulation.cancelled))


@given(st.lists(st.tuples(st.floats(0, 5), st.booleans()), max_size=8), st.integers(1, 8))
def test_results_are_the_same_for_any_parallel_and_any_finishing_order(items, parallel):
    def outputs(width):
        nodes = f"""
        Node each:
          type: loop
          source: {{"type": "count", "count": {len(items)}}}
          parallel: {width}
          tolerate: all
          collect:
            keys: node.work.output.text
          to: work
        Node work:
          JOB
        """
        graph = graph_of(nodes, "outputs:\n  all:\n    from: node.each.result")
        return Simulation(graph, work).run().verdict.outputs["all"]

    def work(run):
        seconds, passes = items[run.lineage.item.index]
        return Work(seconds, run.key) if passes else fails(seconds)

    assert outputs(parallel) == outputs(1)
    assert outputs(parallel)["keys"] == [f"each[{n}]/work" for n, (_, passes) in enumerate(items) if passes]
