"""The commands that run the workflow, one node of it, or a loop's source."""

import asyncio
from collections.abc import Iterator

from rattish.repl.debugger import Debugger, Traps
from rattish.repl.debugging import abandon, follow
from rattish.repl.execution import Execution
from rattish.repl.session import Session
from rattish.repl.snapshot import Snapshot
from rattish.repl.solo import Bench, bodies
from rattish.repl.watching import watching
from rattish_compiler import types
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.expressions.evaluate import evaluator
from rattish_compiler.graph import Graph, Node
from rattish_compiler.terms import Reference, ShellTemplate, Template, Term, references
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.clock import Clock
from rattish_runtime.items import Item
from rattish_runtime.journal.names import item_name
from rattish_runtime.outcomes import Outcome, Refusal
from rattish_runtime.preflight import preflight
from rattish_runtime.running import begin
from rattish_runtime.scheduler.lineage import Iteration, Result
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import MASK

_PREVIEWED = 10


class _Results(Observer):
    """Fills a snapshot. Of a loop's body it keeps one whole item: the last to finish."""

    def __init__(self, snapshot: Snapshot, stand_ins: tuple[str, ...] = ()) -> None:
        self._snapshot, self._stand_ins = snapshot, stand_ins
        self._first_states: dict[Iteration, dict[str, Json]] = {}

    def item_opened(self, item: Iteration) -> None:
        self._first_states[item] = item.state

    def item_finished(self, item: Iteration) -> None:
        state = self._first_states.pop(item, {})
        if item.status != "skipped" and not item.workflow.caller and item.loop.node.id not in self._stand_ins:
            for name in item.loop.loop.body:
                self._snapshot.results.pop(name, None)
            self._snapshot.absorb(item)
            # As the body saw it, before `update`.
            self._snapshot.state |= state

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        name, lineage = run.node.id, run.lineage
        is_in_real_item = isinstance(lineage, Iteration) and lineage.loop.node.id not in self._stand_ins
        if name in lineage.results and not (lineage.workflow.caller or is_in_real_item or name in self._stand_ins):
            self._snapshot.results[name] = lineage.results[name]


def run(session: Session, typed: str) -> None:
    if typed:
        _run_node(session, session.node_named(typed))
    else:
        run_workflow(session, is_stepping=False)


def run_workflow(session: Session, *, is_stepping: bool) -> None:
    session.refresh()
    workbook, printer = session.workbook, session.printer
    graph = workbook.analysis.graph
    if graph is None:
        printer.report(workbook.analysis)
        raise Refusal("The workflow has errors, so nothing was run.")
    inputs = session.inputs()
    for name, declared in graph.workflow.inputs.items():
        if declared.required and name not in inputs:
            raise Refusal(f"The input `{name}` is required. Give it with :input {name}=VALUE")
    abandon(session)
    # A resume compiles the file again, which would be another workflow unless this one is saved.
    source = workbook.path if workbook.text == workbook.saved else None
    recorded = begin(graph, workbook.root, inputs, source=source, env_file=session.env_file)
    secrets = recorded.site.secrets
    for name, value in secrets.values.items():
        session.secrets.add(name, value)
    recorded.site.make_room = printer.screen.lent
    session.snapshot = Snapshot(run_id=recorded.id, started=recorded.journal.started)
    debugger = Debugger(workbook.analysis, session.traps, secrets, is_stepping=is_stepping)
    clock = Clock()
    observers = [*watching(debugger, printer.screen, secrets, recorded.id, clock), _Results(session.snapshot)]
    work = recorded.execute(observers, delegate=debugger.in_front_of, handle_signals=False, clock=clock)
    session.execution = Execution(debugger, work, clock, lambda: recorded.driver)
    follow(session, session.execution.begin)


def _run_node(session: Session, name: str) -> None:
    session.refresh()
    graph, snapshot = session.sketch(), _snapshot_to_try(session)
    analysis, printer = session.workbook.analysis, session.printer
    node, loops = graph.workflow.nodes[name], analysis.model.loops_around(name)
    running = {name, *bodies(graph, node)}
    _require_whole(session, node, running)
    bench = Bench(session, graph, snapshot)
    for loop in loops:
        _enter(bench, graph.workflow.nodes[loop], snapshot)
    _require_values(node, snapshot)
    has_child = any(graph.workflow.nodes[each].child for each in running)

    def will_run(each: Node) -> bool:
        return each.id in running if graph.workflow.nodes.get(each.id) is each else has_child

    preflight(graph, session.workbook.root, session.environment, is_fresh=False, will_run=will_run)

    # One stop at a time; and a plain node's failure needs none, as all about it stays at hand.
    can_stop = session.stop is None and bool(node.loop or node.child)
    debugger = Debugger(analysis, session.traps if can_stop else Traps(catching="off"), session.secrets)
    debugger.passes = {(None, each) for each in (name, *loops)}
    clock = Clock()
    observers = [*watching(debugger, printer.screen, session.secrets, None, clock), _Results(snapshot, loops)]
    execution = Execution(debugger, bench.run(name, loops, debugger, observers, clock), clock, lambda: bench.driver)
    if loops:
        printer.note(f"Trying `{name}` on {_items_named(session, graph, snapshot, loops)}.", "dim")
    if can_stop:
        session.execution = execution
    earlier = snapshot.results.get(name)
    follow(session, execution.begin)
    if (result := snapshot.results.get(name)) and result is not earlier:
        _show_result(session, node, result)


def _items_named(session: Session, graph: Graph, snapshot: Snapshot, loops: tuple[str, ...]) -> str:
    places = []
    for id in loops:
        item, loop = snapshot.items[id], graph.workflow.nodes[id].loop
        name = item_name(loop.source if loop else "", session.secrets.mask_json(item.value))
        places.append(f"{id}[{item.index}]" + f" ({name})" * bool(name))
    return ", ".join(places)


def _show_result(session: Session, node: Node, result: Result) -> None:
    """A process has shown its own output."""
    if result.status == "skipped":
        session.printer.note(f"`{node.id}` was skipped.")
    elif result.status == "success" and not (isinstance(result.output, dict) and "exit_code" in result.output):
        session.printer.value(result.output, str(types.type_of(result.output)))


def _snapshot_to_try(session: Session) -> Snapshot:
    stop, inputs = session.stop, session.inputs()
    snapshot = stop.snapshot if stop and stop.is_in_workbook else session.snapshot
    given = {name: value for name, value in inputs.items() if name in session.given}
    snapshot.inputs = inputs if snapshot is session.snapshot else inputs | snapshot.inputs | given
    return snapshot


def _require_whole(session: Session, node: Node, running: set[str]) -> None:
    """What lies after the node may be unfinished, but not what it runs or reads."""
    workbook = session.workbook
    after = [
        field.span
        for field in workbook.analysis.model.nodes[node.id].fields
        if field.name.key in ("needs", "then" if node.loop else "to")
    ]
    errors = [
        each
        for each in workbook.analysis.diagnostics
        if each.severity == "error"
        and workbook.owner(each) in running
        and not any(span.touches(each.span.start) for span in after)
    ]
    if errors:
        session.printer.report(workbook.analysis, errors)
        raise Refusal(f"`{node.id}` isn't ready to run.")


def _enter(bench: Bench, loop: Node, snapshot: Snapshot) -> None:
    """Where there is no item yet, the loop's first one stands in."""
    assert loop.loop is not None
    if loop.id not in snapshot.items:
        _require_values(loop, snapshot)
        asyncio.run(bench.preview(loop, 1, lambda item: snapshot.items.update({loop.id: item})))
        if loop.id not in snapshot.items:
            raise Refusal(f"`{loop.id}` has no item to try it on.")
    if not loop.loop.state.keys() <= snapshot.state.keys():
        snapshot.state = asyncio.run(bench.first_state(loop)) | snapshot.state


def _require_values(node: Node, snapshot: Snapshot) -> None:
    """Say which node to run first, and never hand on the mask in place of a past run's secret."""
    terms = [*node.locals.values(), *node.config.values()]
    for reference in (each for term in terms for each in references(term) if each.root in ("node", "input", "state")):
        if snapshot.is_recalled and MASK in str(_value(reference, snapshot)):
            raise Refusal(f"`{reference.text}` held a secret, which the journal doesn't keep.")
    for reference in (each for term in terms for each in _needed(term) if node.condition is None):
        name, reads = reference.name, f"`{node.id}` reads `{reference.text}`"
        if reference.root == "node" and name not in snapshot.results.keys() | snapshot.items:
            raise Refusal(f"{reads}, which has no value yet. Try :run {name}")
        if reference.root == "input" and name not in snapshot.inputs:
            raise Refusal(f"{reads}. Give it with :input {name}=VALUE")


def _needed(term: Term) -> Iterator[Reference]:
    """Those that stand alone or in a placeholder. An operation may do without its operand."""
    match term:
        case Reference():
            yield term
        case Template(parts=inner) | ShellTemplate(values=inner):
            yield from (each for each in inner if isinstance(each, Reference))


def _value(reference: Reference, snapshot: Snapshot) -> Json:
    try:
        return evaluator(reference)(snapshot)
    except EvaluationError:
        return ABSENT


def items(session: Session, typed: str) -> None:
    written, _, count = typed.partition(" ")
    if count and not (count.strip().isdecimal() and len(count) < 10):
        raise Refusal("Write it as :items LOOP [COUNT]")
    name, most = session.node_named(written), int(count or _PREVIEWED)
    graph, snapshot, printer = session.sketch(), _snapshot_to_try(session), session.printer
    node = graph.workflow.nodes[name]
    if node.loop is None:
        raise Refusal(f"`{name}` is no loop.")
    bench = Bench(session, graph, snapshot)
    for outer in session.workbook.analysis.model.loops_around(name):
        _enter(bench, graph.workflow.nodes[outer], snapshot)
    _require_values(node, snapshot)
    shown = 0

    def show(item: Item) -> None:
        nonlocal shown
        shown += 1
        printer.answer(printer.line_of(item.value))

    total, notices = asyncio.run(bench.preview(node, most, show))
    for notice in notices:
        printer.note(notice)
    if total is None and shown == most:
        printer.note(f"The first {shown:,}. There may be more.")
    elif total is not None and total > shown:
        printer.note(f"The first {shown:,} of {total:,} items. For more: :items {name} {min(total, 10 * most or 10)}")
    else:
        printer.note(f"{counted(shown, 'item')}.")
