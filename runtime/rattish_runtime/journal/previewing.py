"""Reading changed tables as a resume is planned, so that questions come before any work and no change goes unseen."""

from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Final

from msgspec import convert

from rattish_compiler.contracts.sources import LinesSource, TabularSource
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.graph import Graph, Node
from rattish_compiler.terms import Constant
from rattish_runtime.attempts import as_failure
from rattish_runtime.items import Listing
from rattish_runtime.job import resolve_path
from rattish_runtime.journal.entries import Reading, Shelf
from rattish_runtime.journal.failures import past_status
from rattish_runtime.journal.keys import all_paths, container_of, node_at, path_of
from rattish_runtime.journal.rereading import Rereading
from rattish_runtime.journal.source_files import Author, Witness, changed_files
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.steps import finish

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

_MOST_NAMED: Final = 3


def take_up_changes(journal: Journal, old: Graph) -> Iterator[str]:
    """Reads `temp.past` and `temp.doomed`. Gives the keys of the loops whose items are now different."""
    witness = Witness(journal)
    answers = {file.resolve(): False for file in journal.wishes.reread}  # whether a file's recorded rows stand
    kept: dict[str, None] = {}
    for shelf, reading, written, state in changed_files(journal):
        path = path_of(shelf.loop)
        node, before = node_at(journal.graph, path), node_at(old, path)
        if not (state and node and node.loop and before and before.loop) or _is_history(journal, shelf.loop):
            continue
        if node.loop.source != before.loop.source or "path" not in node.config:
            continue
        file = resolve_path(journal.root, written)
        if (is_kept := answers.get(file.resolve())) is None:
            author = witness.author(shelf.loop, node, reading, written, state)
            is_kept = author == "run"
            if _is_in_doubt(journal, shelf, node, author):
                is_kept = answers[file.resolve()] = _ask_whose(journal, file)
        reading.is_kept = is_kept
        if is_kept:
            reading.changed_in_run = state.changed
            if file.resolve() not in answers:
                kept[journal.codec.secrets.mask(str(file))] = None
        else:
            reading.file, reading.changed_in_run = state, 0
        shelf.set_reading(reading)
        # Edited fields have no values until the loop opens.
        if not reading.is_kept and node.config == before.config and _reread(journal, shelf, reading, node):
            yield shelf.loop
    for name in list(kept)[:_MOST_NAMED]:
        journal.dialogue.tell(
            f"{name} changed while the run was going, so the rows that were read from it stand. "
            f"If that change was yours: rattish resume {journal.run_id} --reread {quote(name)}"
        )
    if len(kept) > _MOST_NAMED:
        journal.dialogue.tell(f"The same goes for {counted(len(kept) - _MOST_NAMED, 'other file')}.")


def _is_in_doubt(journal: Journal, shelf: Shelf, node: Node, author: Author) -> bool:
    """Whether a wrong guess would leave out the user's rows, or do finished ones again as the run rewrote them."""
    if author in ("run", "user") or (reading := shelf.reading()) is None:
        return False
    try:
        rows = _read(journal, reading, node)
    except NodeError, OSError:
        return author == "unclear"
    effect = finish(Rereading(journal, shelf, reading, node, reading.batch, is_stdin=False).foresee(rows))
    return effect == "lost work" or (effect == "more work" and author == "unclear")


def _ask_whose(journal: Journal, file: Path) -> bool:
    """True if the recorded rows are to stand."""
    if journal.wishes.keep_rows:
        return True
    name = journal.codec.secrets.mask(str(file))
    doubt = f"{name} has changed since it was read, and either you or the run may have done that."
    if (is_wanted := journal.dialogue.confirm(f"{doubt}\nRead it again, in place of the recorded rows?")) is None:
        resume = f"rattish resume {journal.run_id}"
        raise Refusal(
            f"{doubt}\nTo read it again: {resume} --reread {quote(name)}\n"
            f"To go on with the recorded rows: {resume} --keep-rows",
            "RATTISH_RESUME_EDITED",
        )
    return not is_wanted


def match_edited_lists(journal: Journal, old: Graph) -> None:
    """A list that is written out in the workflow is known beforehand too. A finished loop's counts as an edit."""
    unfinished = """SELECT loop FROM readings WHERE path_of(loop) = ?
        AND (loop IN (SELECT key FROM doomed) OR loop NOT IN (SELECT key FROM past))"""
    for path, node in all_paths(journal.graph):
        items, before = node.config.get("items"), node_at(old, path)
        if not (node.loop and node.loop.source == "list" and isinstance(items, Constant)):
            continue
        if before and before.config.get("items") != items:
            for (loop,) in list(journal.database.rows(unfinished, (path,))):
                shelf = Shelf(journal, loop)
                if reading := shelf.reading():
                    again = Rereading(journal, shelf, reading, node, reading.batch, is_stdin=False)
                    finish(again.compare([{"item": member} for member in items.value]))


def _is_history(journal: Journal, key: str) -> bool:
    """Whether the loop lies in a failure that was routed, or in an ended pass of an `infinite` loop."""
    status = past_status(journal.database, key)
    outer = key
    while outer:
        node = node_at(journal.graph, path_of(outer))
        if node and node.allow_fail and past_status(journal.database, outer) == "routed":
            return True
        if status == "success" and node and node.loop and node.loop.source == "infinite":
            return True
        outer = container_of(outer)
    return False


def _reread(journal: Journal, shelf: Shelf, reading: Reading, node: Node) -> bool:
    try:
        rows = _read(journal, reading, node)
    except (NodeError, OSError) as error:
        if past_status(journal.database, shelf.loop) != "success":
            return False  # the loop opens anyway, and fails as any node does
        reason = journal.codec.secrets.mask(as_failure(error).message)
        raise Refusal(
            f"The file that `{shelf.loop}` has read has changed, and can't be read now. {reason}\n"
            "Mend it, or move it away to go on with the recorded rows."
        ) from None
    again = Rereading(journal, shelf, reading, node, reading.batch, is_stdin=False)
    finish(again.compare(rows))
    return again.has_changed


def _read(journal: Journal, reading: Reading, node: Node) -> Listing:
    """Remarks on the file are left to the loop, which reads it too."""
    from rattish_runtime.sources.lines import read_file_lines
    from rattish_runtime.sources.tabular import read_table

    assert node.loop
    fields = journal.codec.unpack(reading.origin.encode())
    root, folder = journal.root, journal.folder
    if node.loop.source == "lines":
        return finish(read_file_lines(convert(fields, LinesSource), root, folder, lambda _: None))
    return finish(read_table(convert(fields, TabularSource), node, root, folder, lambda _: None))
