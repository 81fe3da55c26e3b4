"""The commands that show, change, load and save the workflow."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from rattish.loading import workflow_at
from rattish.paths import shown_path
from rattish.repl.declaring import change, still_to_write
from rattish.repl.session import Session
from rattish.repl.snapshot import Snapshot
from rattish.repl.workbook import Workbook
from rattish_compiler.atomic import replacing
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.graph import Node, Workflow
from rattish_compiler.picture.model import picture_of
from rattish_compiler.picture.text import to_text
from rattish_grammar.formatter import format_source
from rattish_grammar.spans import BYTE_ORDER_MARK, LINE_END
from rattish_runtime.outcomes import Refusal


def path_in(typed: str) -> Path:
    """The whole text is the name, with or without quotes around it."""
    if "\0" in typed:
        raise Refusal("No file can have this name.")
    return Path(os.path.expanduser(_unquoted(typed, "\"'")))


def _unquoted(typed: str, quotes: str) -> str:
    is_quoted = len(typed) >= 2 and typed[0] == typed[-1] and typed[0] in quotes and typed[0] not in typed[1:-1]
    return typed[1:-1] if is_quoted else typed


def load(session: Session, typed: str) -> None:
    workbook = Workbook.read(path_in(typed))
    if workbook.path != session.workbook.path:
        session.close()
        session.opened, session.snapshot, session.given = None, Snapshot(), {}
        session.traps.breakpoints.clear()
    _take_up(session, workbook)


def reload(session: Session, _: str) -> None:
    if session.workbook.path is None:
        raise Refusal("No file is loaded. Use :load FILE")
    _take_up(session, Workbook.read(session.workbook.path))


def _take_up(session: Session, workbook: Workbook) -> None:
    assert workbook.path is not None
    lost = " Your unsaved changes are set aside: :undo brings them back." * session.workbook.is_changed
    session.adopt(workbook)
    session.snapshot.items.clear()
    session.printer.report(workbook.analysis)
    count = len(workbook.analysis.model.nodes)
    session.printer.note(f"Loaded {shown_path(workbook.path)}, with {counted(count, 'node')}.{lost}")


def undo(session: Session, _: str) -> None:
    if not session.earlier:
        raise Refusal("There is nothing to undo.")
    now, before = session.workbook, session.earlier.pop()
    session.workbook = now.with_text(before.text) if before.path == now.path else before
    session.refresh()
    session.printer.note("Undone.")


def save(session: Session, typed: str) -> None:
    workbook = session.workbook
    path = workflow_at(path_in(typed)) if typed else workbook.path
    if path is None:
        raise Refusal("Name the file: :save FILE")
    if os.path.exists(path) and not os.path.isfile(path):
        raise Refusal(f"Can't write {shown_path(path)}, which is not a regular file.")
    is_own = workbook.path is not None and os.path.realpath(path) == os.path.realpath(workbook.path)
    if not os.path.exists(path) or (is_own and path.read_bytes() == workbook.saved.encode()):
        _write(session, path)
    else:
        trouble = "has changed since it was loaded" if is_own else "exists"
        session.printer.note(f"{shown_path(path)} {trouble}. Overwrite it?")
        session.question = lambda: _write(session, path)


def _write(session: Session, path: Path) -> None:
    formatted, earlier = format_source(session.workbook.text), session.workbook
    try:
        with replacing(path) as draft:
            draft.write_bytes(formatted.value.encode())
    except OSError as error:
        raise Refusal(f"Can't write {shown_path(path)}: {error.strerror}.") from None
    session.workbook = saved = Workbook(formatted.value, path, formatted.value)
    session.earlier = [saved.with_text(each.text) if each.path == earlier.path else each for each in session.earlier]
    remarks = still_to_write(saved) or ["It has errors: see :check."] * (not saved.analysis.ok)
    if saved.root != earlier.root:
        remarks.append(f"Relative paths now start in {saved.root}.")
    session.printer.note(" ".join([f"Saved {shown_path(path)}.", *remarks]))


def _part_named(session: Session, typed: str) -> str:
    is_header = typed.lower() == "workflow" and "workflow" not in session.workbook.parts
    return "Workflow" if is_header and "Workflow" in session.workbook.parts else session.node_named(typed)


def list_source(session: Session, typed: str) -> None:
    workbook = session.workbook
    text = workbook.source_of(_part_named(session, typed)) if typed else LINE_END.sub("\n", workbook.text)
    session.printer.answer(text.removeprefix(BYTE_ORDER_MARK).rstrip("\n"))


def edit(session: Session, typed: str) -> None:
    if not session.printer.is_interactive:
        raise Refusal(":edit needs a terminal. Here, give the whole block again.")
    if typed:
        session.draft = session.workbook.source_of(_part_named(session, typed))
    elif session.turned_down:
        session.draft = session.turned_down
    else:
        raise Refusal("Name the node: :edit NODE")


def delete(session: Session, typed: str) -> None:
    name = session.node_named(typed)
    edited = session.workbook.without(name)
    change(session, edited)
    session.snapshot.results.pop(name, None)
    session.snapshot.forget_item(name)
    session.traps.breakpoints.pop((None, name), None)
    session.printer.note(" ".join([f"Deleted `{name}`.", *still_to_write(edited)]))


def check(session: Session, _: str) -> None:
    session.refresh()
    session.printer.report(session.workbook.analysis)
    if not session.workbook.analysis.diagnostics:
        session.printer.note("No problems.")


def draw(session: Session, _: str) -> None:
    workflow = session.sketch().workflow
    if not workflow.nodes:
        raise Refusal("There are no nodes to draw yet.")
    session.printer.answer(to_text(picture_of(_with_stand_ins(workflow)), shutil.get_terminal_size().columns))


def _with_stand_ins(workflow: Workflow) -> Workflow:
    """Each node that is still to come, in the loop where it will be."""
    nodes = dict(workflow.nodes)
    homes = {member: node.id for node in nodes.values() if node.loop for member in node.loop.body}
    for node in workflow.nodes.values():
        inward = [(route.target, node.id) for route in node.routes if node.loop]
        onward = [(name, homes.get(node.id)) for name in (*(route.target for route in node.onward), *node.needs)]
        for name, home in [*inward, *onward]:
            if name not in nodes:
                nodes[name] = Node(name, "not written yet")
                if home and (loop := nodes[home].loop):
                    nodes[home] = replace(nodes[home], loop=replace(loop, body=(*loop.body, name)))
    return replace(workflow, nodes=nodes, finally_=workflow.finally_ if workflow.finally_ in nodes else None)


def give_input(session: Session, typed: str) -> None:
    if typed:
        if "=" not in typed:
            raise Refusal("Write it as :input NAME=VALUE")
        name, _, value = typed.partition("=")
        # Single quotes go, as they would in a shell. Double ones are JSON's.
        value = _unquoted(value.lstrip() if name.endswith(" ") else value, "'")
        session.give([f"{name}={value}"])
        return
    values, declared = session.inputs(), session.workbook.analysis.model.inputs
    for name, type_ in declared.items():
        shown = f"= {session.printer.line_of(values[name])}" if name in values else "has no value"
        session.printer.answer(f"{name} {shown}", f" : {type_}")
    if not declared:
        session.printer.note("The workflow has no inputs. Declare them under `inputs`, in a `Workflow:` block.")
