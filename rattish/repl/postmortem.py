"""`:open`: a failure of a past run, as if the run were stopped there."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from rattish.repl.debugger import rendered
from rattish.repl.debugging import abandon, show_stop
from rattish.repl.session import Session
from rattish.repl.snapshot import Snapshot, Stop
from rattish.repl.workbook import EMPTY, Workbook
from rattish_compiler.expressions.evaluate import required
from rattish_compiler.graph import Node
from rattish_compiler.model import Model
from rattish_compiler.terms import Reference
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_runtime.items import Item
from rattish_runtime.journal.catalog import find_run
from rattish_runtime.journal.header import iso_time
from rattish_runtime.journal.keys import node_at, path_of, scope_of, scopes_around, split_item
from rattish_runtime.journal.view import FailedRun, RunView, Scope
from rattish_runtime.outcomes import Refusal
from rattish_runtime.scheduler.lineage import Result
from rattish_runtime.secrets import MASK

_MOST_LISTED = 5


class _Recalled(Snapshot):
    def read(self, reference: Reference) -> Json:
        return MASK if reference.root == "secret" else super().read(reference)


def open_run(session: Session, typed: str) -> None:
    name, _, wanted = typed.partition(" ")
    with RunView(find_run(name or None, lambda info: info.status == "fail")) as view:
        run_id = view.info.id
        # What was allowed to fail is the least likely to be sought.
        failures = sorted(view.failures(), key=lambda each: each.allowed)
        if not failures:
            raise Refusal(f"Nothing failed in run {run_id}. See it with: rattish show {run_id}")
        chosen = _choose(failures, wanted.strip(), run_id)
        stop = _stop_at(session, view, chosen)
    abandon(session)
    session.opened = stop
    printer = session.printer
    printer.note(f"Run {run_id}, failure {failures.index(chosen) + 1:,} of {len(failures):,}.")
    show_stop(session, stop)
    if len(failures) > 1 and not wanted:
        printer.note(f"For another, give its number or its item: :open {run_id} 2")
        for number, each in islice(enumerate(failures, 1), 1, _MOST_LISTED + 1):
            printer.note(f"  {number}  {_place(each)}")


def _place(failure: FailedRun) -> str:
    return failure.key + f" ({failure.item})" * bool(failure.item)


def _choose(failures: list[FailedRun], wanted: str, run_id: str) -> FailedRun:
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(failures):
        return failures[int(wanted) - 1]
    for each in failures:
        if not wanted or wanted in (each.key, each.item, *scopes_around(each.key), *each.item.split(" › ")):
            return each
    raise Refusal(f"`{wanted}` names no failure of this run. See them with: rattish logs {run_id} --failed")


def _stop_at(session: Session, view: RunView, failure: FailedRun) -> Stop:
    scope, node = view.scope(failure.key), node_at(view.graph, path_of(failure.key))
    if node is None:
        raise Refusal(f"The node at {failure.key} has since been taken out of the run's workflow.")
    snapshot = _snapshot(view, scope, failure.key, node, _inputs(view, failure.key) or {})
    is_main, is_in_item = scope.workflow == view.graph.main, failure.key.endswith("]")
    workbook = _workbook(session, view)
    model: Model | None = None
    if workbook and is_main:
        model = workbook.analysis.model
    elif workbook:
        with suppress(KeyError):
            model = workbook.analysis.child(scope.workflow)
    return Stop(
        place=_place(failure),
        node=node,
        snapshot=snapshot,
        model=model if model and node.id in model.nodes else None,
        is_in_item=is_in_item,
        is_in_workbook=is_main and workbook is session.workbook,
        error=failure.error,
        fields={} if is_in_item else rendered(node, snapshot, session.secrets),
    )


def _workbook(session: Session, view: RunView) -> Workbook | None:
    """The text of the run's workflow. A session that has none takes it up, so that the node can be mended."""
    source, own = view.header.source, session.workbook
    if own.path == Path(source) if source else own.sketch == view.graph:
        return own
    if source is None or source.lower().endswith(".json"):
        return None
    try:
        workbook = Workbook.read(Path(source))
    except Refusal:
        return None
    if own.text == EMPTY and own.path is None:
        session.adopt(workbook)
    return workbook


def _inputs(view: RunView, key: str) -> dict[str, Json] | None:
    """A child's aren't recorded, so they are worked out again. None if what its caller saw isn't on record either."""
    call = next((level for level in scopes_around(key) if not level.endswith("]")), None)
    if call is None:
        return view.inputs
    scope, caller = view.scope(call), node_at(view.graph, path_of(call))
    is_in_lost_item = scope_of(call).endswith("]") and not scope.items
    if caller is None or caller.child is None or is_in_lost_item or (outer := _inputs(view, call)) is None:
        return None
    declared, given = view.graph.workflows[caller.child].inputs, _snapshot(view, scope, call, caller, outer).locals
    defaults = {name: each.default for name, each in declared.items() if each.has_default and name not in caller.locals}
    return defaults | {name: value for name, value in given.items() if name in declared}


def _snapshot(view: RunView, scope: Scope, key: str, node: Node, inputs: dict[str, Json]) -> Snapshot:
    indexes = {
        path_of(level).rpartition("/")[2]: split_item(level)[1]
        for level in scopes_around(key + "/")
        if level.endswith("]")
    }
    snapshot = _Recalled(
        inputs=inputs,
        results={
            name: Result(
                each.status, ABSENT if each.output is None and each.status != "success" else each.output, each.error, 0
            )
            for name, each in scope.outcomes.items()
        },
        items={loop: Item(indexes.get(loop, 0), row) for loop, row in scope.items.items()},
        state=scope.state,
        events=view.events if scope.workflow == view.graph.main else (),
        run_id=view.info.id,
        started=iso_time(view.header.started),
        key=key,
        is_recalled=True,
    )
    for name, term in node.locals.items():
        with suppress(EvaluationError):
            snapshot.locals[name] = required(term)(snapshot)
    return snapshot
