"""Typed blocks: checked, and then added, or turned down with the workflow left as it was."""

from collections import Counter

from msgspec.structs import replace

from rattish.repl.session import Session
from rattish.repl.workbook import Workbook, name_of_block
from rattish_compiler.diagnostics.codes.syntax import from_problem
from rattish_compiler.diagnostics.model import Diagnostic, has_errors
from rattish_compiler.diagnostics.wording import listing
from rattish_compiler.lowering.reuse import moved_diagnostic
from rattish_grammar.parser import parse_fragment


def declare(session: Session, blocks: list[str]) -> None:
    named = {name_of_block(block): block for block in blocks}
    if len(named) == len(blocks) > 1 and "" not in named:
        # Together, they may refer to each other in any order.
        edited = session.workbook.with_blocks(named)
        if not has_errors(news(session.workbook, edited)):
            _accept(session, edited, list(named))
            return
    for block in blocks:
        _declare_one(session, block)


def _declare_one(session: Session, block: str) -> None:
    name = name_of_block(block)
    session.learn_secrets(block)
    if mistakes := [*map(from_problem, parse_fragment(block).problems)]:
        session.printer.diagnostics(mistakes, block)
        if has_errors(mistakes):
            _turn_down(session, block, name)
            return
    edited = session.workbook.with_blocks({name: block})
    span = edited.extent(name, with_comments_above=False)
    own = [each for each in edited.analysis.diagnostics if not each.file and span.touches(each.span.start)]
    if all(map(edited.may_wait, own)):
        _accept(session, edited, [name])
        return
    # Lines are counted from the block's header, since it has no place in the file.
    alone = [
        moved_diagnostic(
            replace(each, related=tuple(other for other in each.related if span.touches(other.span.start))), -span.start
        )
        for each in own
        if each.span not in edited.unwritten
    ]
    session.printer.diagnostics(alone, edited.text[span.start : span.end])
    session.printer.report(edited.analysis, [each for each in news(session.workbook, edited) if each.file])
    _turn_down(session, block, name)


def _turn_down(session: Session, block: str, name: str) -> None:
    session.turned_down = block
    outcome = f"`{name}` is as it was." if name in session.workbook.parts else "Nothing was added."
    session.printer.note(outcome + " Mend the block with :edit, or the up arrow." * session.printer.is_interactive)


def _accept(session: Session, edited: Workbook, names: list[str]) -> None:
    earlier = session.workbook
    change(session, edited)
    for name in names:
        session.snapshot.forget_item(name)
    names = [name for name in names if name != "Rattish"]
    added = [name for name in names if name not in earlier.parts]
    replaced = [name for name in names if name in earlier.parts]
    sentences = [f"{verb} {listing(some)}." for verb, some in (("Added", added), ("Replaced", replaced)) if some]
    if replaced and earlier.analysis.ok and not edited.analysis.ok and not edited.unwritten:
        sentences.append(":undo takes that back.")
    session.printer.note(" ".join([*sentences, *still_to_write(edited)]))


def change(session: Session, edited: Workbook) -> None:
    """Make an edit, and show what is newly wrong."""
    found = news(session.workbook, edited)
    session.adopt(edited)
    session.printer.report(edited.analysis, found)


def still_to_write(workbook: Workbook) -> list[str]:
    names = dict.fromkeys(workbook.unwritten.values())
    return [f"Still to write: {listing(names)}."] if names else []


def news(old: Workbook, new: Workbook) -> list[Diagnostic]:
    """What an edit has brought on, leaving out the nodes that are still to come."""
    known = Counter(
        (old.owner(each), each.message) for each in old.analysis.diagnostics if each.span not in old.unwritten
    )
    found = []
    for each in new.analysis.diagnostics:
        if each.span not in new.unwritten:
            known[key := (new.owner(each), each.message)] -= 1
            if known[key] < 0:
                found.append(each)
    return found
