"""Putting the lowered parts of a valid file together as a graph."""

from collections import defaultdict

from rattish_compiler import graph, types
from rattish_compiler.lowering.bindings import Bound
from rattish_compiler.lowering.drafts import Draft
from rattish_compiler.lowering.loops import Opening, lower_iteration
from rattish_compiler.lowering.nodes import End, lower_end, lower_start
from rattish_compiler.lowering.workflow import Lowered
from rattish_compiler.lowering.world import World
from rattish_compiler.rules.shape import concurrency_of
from rattish_compiler.terms import Constant, Term
from rattish_grammar.spans import LineIndex

type _Columns = dict[str, tuple[str, bool]]


def assemble(lowered: Lowered) -> graph.Workflow:
    world, header = lowered.world, lowered.world.header
    lines = LineIndex(lowered.document.text)
    columns = _columns(lowered)
    return graph.Workflow(
        header.name,
        nodes={
            id: _node(draft, world, lines.position(lowered.declarations[id].span.start)[0] + 1, columns[id])
            for id, draft in world.drafts.items()
        },
        inputs=header.inputs,
        outputs={name: output for name, (output, _) in lowered.outputs.items()},
        timeout=header.settings.get("timeout"),
        max_runs=header.settings.get("max-runs"),
        max_tokens=header.settings.get("max-tokens"),
        max_cost_usd=float(cost) if (cost := header.settings.get("max-cost-usd")) else None,
        workspace=header.settings.get("workspace", "project"),
        finally_=header.finally_.id if header.finally_ else None,
    )


def _columns(lowered: Lowered) -> dict[str, _Columns]:
    """For each loop, the columns that the workflow names: their first spelling, and whether they are needed."""
    found: dict[str, _Columns] = defaultdict(dict)
    for notes, _ in lowered.notes:
        for column in notes.columns:
            key = types.column_key(column.name)
            name, is_needed = found[column.loop].get(key, (column.name, False))
            found[column.loop][key] = name, is_needed or column.needed
    return found


def _terms(bindings: dict[str, Bound]) -> dict[str, Term]:
    return {name: bound.term for name, bound in bindings.items()}


def _node(draft: Draft, world: World, line: int, columns: _Columns) -> graph.Node:
    id, settings = draft.id, draft.settings
    start, end = world.settled(id, lower_start), world.settled(id, lower_end)
    schema = None if start.opening else world.product(id).schema
    retry = graph.Retry(
        count=settings.get("retry-count", 0),
        delay=settings.get("retry-delay", 1.0),
        backoff=float(settings.get("retry-backoff", 1)),
        max_delay=settings.get("retry-max-delay"),
        condition=end.retry_condition,
    )
    return graph.Node(
        id,
        draft.type,
        line,
        locals=_terms(start.locals),
        config=start.config if schema is None else start.config | {"output-schema": Constant(schema)},
        starts=id in world.flow.starts,
        on_cycle=id in world.flow.on_cycle,
        needs=tuple(need.id for need in draft.step.needs),
        routes=end.routes.get("to", ()),
        finish=settings.get("finish"),
        allow_fail=draft.step.may_fail,
        condition=start.condition,
        creates=start.creates,
        timeout=settings.get("timeout"),
        idle_timeout=settings.get("idle-timeout"),
        rate=start.rate,
        retry=retry if retry.count else None,
        max_runs=settings.get("max-runs"),
        max_concurrency=concurrency_of(id, world),
        loop=_loop(draft, start.opening, end, world, columns) if start.opening else None,
        child=start.child,
    )


def _loop(draft: Draft, opening: Opening, end: End, world: World, columns: _Columns) -> graph.Loop:
    assert draft.source
    settings, iteration = opening.settings, world.settled(draft.id, lower_iteration)
    return graph.Loop(
        draft.source.contract.name,
        body=world.flow.body(draft.id),
        then=end.routes.get("then", ()),
        parallel=settings.get("parallel") or settings.get("max-concurrency"),
        fail_fast=settings.get("fail-fast"),
        batch=settings.get("batch"),
        tolerate=settings.get("tolerate"),
        delay=settings.get("delay"),
        max_iterations=settings.get("max-iterations"),
        max_duration=settings.get("max-duration"),
        fails_on_limit=draft.settings.get("on-limit") == "fail",
        collect=_terms(iteration.collect),
        state=_terms(opening.state),
        update=_terms(iteration.update),
        while_=iteration.while_,
        until=iteration.until,
        needed_columns=tuple(name for name, is_needed in columns.values() if is_needed),
        optional_columns=tuple(name for name, is_needed in columns.values() if not is_needed),
    )
