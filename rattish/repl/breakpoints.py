"""The commands that say where a run is to stop."""

from rattish.repl.debugger import Breakpoint, Spot
from rattish.repl.evaluating import check
from rattish.repl.session import Session
from rattish_compiler.expressions.evaluate import condition
from rattish_lsp.completion.expressions import Place
from rattish_runtime.outcomes import Refusal


def set_breakpoint(session: Session, typed: str) -> None:
    breakpoints = session.traps.breakpoints
    match typed.split(maxsplit=2):
        case []:
            for point in breakpoints.values():
                session.printer.answer(f"{point.name} when {point.text}" if point.text else point.name)
            session.printer.note("" if breakpoints else "There are no breakpoints.")
        case [written]:
            spot = _spot_named(session, written)
            breakpoints[spot] = Breakpoint(written.lower())
            session.printer.note(f"Will stop before {_described(spot)}.")
        case [written, when, text] if when.lower() == "when":
            child, node = spot = _spot_named(session, written)
            analysis = session.workbook.analysis
            place = Place(analysis.child(child) if child else analysis.model, node)
            if checked := check(session, text, as_condition_at=place):
                breakpoints[spot] = Breakpoint(written.lower(), text, condition(checked.term))
                session.printer.note(f"Will stop before {_described(spot)} when {text}.")
        case _:
            raise Refusal("Write it as :break NODE [when CONDITION]")


def _described(spot: Spot) -> str:
    child, node = spot
    return f"`{node}` of {child}" if child else f"`{node}`"


def _spot_named(session: Session, written: str) -> Spot:
    """`call/node` is in the child that `call` runs. A lone name is sought here, in the main workflow, then anywhere."""
    *callers, name = written.lower().split("/")
    here = session.stop.child if session.stop else None
    if not callers and not here and name in session.workbook.analysis.model.nodes:
        return None, name
    graph = session.sketch() if callers else session.workbook.sketch
    if graph is None:
        return None, session.node_named(written)
    if callers:
        key = graph.main
        for caller in callers:
            node = graph.workflows[key].nodes.get(caller)
            if node is None or node.child is None:
                raise Refusal(f"{key if key != graph.main else 'The workflow'} has no `workflow` node `{caller}`.")
            key = node.child
        if name not in graph.workflows[key].nodes:
            raise Refusal(f"{key} has no node `{name}`.")
        return key, name
    homes = [None if key == graph.main else key for key, each in graph.workflows.items() if name in each.nodes]
    for home in (here, None):
        if home in homes:
            return home, name
    if len(homes) > 1:
        raise Refusal(f"Several child workflows have a `{name}`. Name its caller too: :break CALLER/{name}")
    return (homes[0], name) if homes else (None, session.node_named(written))


def clear_breakpoints(session: Session, typed: str) -> None:
    breakpoints = session.traps.breakpoints
    if not typed:
        breakpoints.clear()
        return
    named = [spot for spot, point in breakpoints.items() if point.name == typed.lower()]
    if breakpoints.pop(named[0] if len(named) == 1 else _spot_named(session, typed), None) is None:
        raise Refusal(f"There is no breakpoint on `{typed}`.")


def catch(session: Session, typed: str) -> None:
    match typed.lower():
        case "on" | "all" | "off" as choice:
            session.traps.catching = choice
        case _:
            raise Refusal(f"Write :catch on, :catch all or :catch off. It is {session.traps.catching} now.")
