"""What a change to a source means for the work that was done on its rows."""

from array import array
from typing import TYPE_CHECKING, Literal

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.graph import Node
from rattish_compiler.terms import references
from rattish_compiler.types import column_key
from rattish_runtime.items import Row
from rattish_runtime.journal.codec import Codec, printable
from rattish_runtime.journal.consent import decide
from rattish_runtime.journal.entries import Shelf
from rattish_runtime.journal.keys import locate, node_at, path_of, starting
from rattish_runtime.journal.matching import Loss, Matcher, Mend
from rattish_runtime.journal.names import item_name
from rattish_runtime.secrets import Secrets
from rattish_runtime.steps import Steps

if TYPE_CHECKING:
    from rattish_runtime.journal.journal import Journal

# If the user has edited neither a command nor the files it names, a change in its output may be the run's work.
type SourceKind = Literal["listing", "pipe", "edited command", "unedited command"]


class Mending:
    def __init__(self, journal: Journal, shelf: Shelf, node: Node) -> None:
        self._journal = journal
        self._database = journal.database
        self._shelf = shelf
        self._key = shelf.loop
        self._node = node

    def ignored_columns(self, old: Row, new: Row) -> set[str]:
        """The columns that were added or removed, and that the workflow doesn't read. They change no row."""
        found = locate(self._journal.graph, path_of(self._key))
        if not (found and self._node.loop and self._node.loop.source == "tabular" and not self._node.loop.batch):
            return set()
        workflow = found[0]
        terms = [term for node in workflow.nodes.values() for term in node.terms()]
        terms += [output.value for output in workflow.outputs.values()]
        reads = [
            read.selectors
            for term in terms
            for read in references(term)
            if (read.root, read.name, read.part) == ("node", self._node.id, "item")
        ]
        if not all(reads):
            return set()  # the row is read whole
        used = {column_key(str(selectors[0])) for selectors in reads}
        return {name for name in old.keys() ^ new.keys() if column_key(name) not in used}

    def settle(
        self, matcher: Matcher, kind: SourceKind, *, batch: int | None, rebatched: bool, ended: bool
    ) -> Steps[array[int]]:
        """Match the rows, with consent wherever finished steps would be repeated. Gives the items to `retire`."""
        journal = self._journal
        yield from matcher.match(self._progress)
        if rebatched:
            matcher.dissolve(lambda index, size: not self._finished_steps(index) or (size > 1 and not batch))
        new = matcher.count_fresh()

        gone = array("q")
        has_consumed = kind != "listing" and self._has_consumed(matcher)
        keeps_lines = kind == "unedited command" or (
            has_consumed and (self._is_meant_to_consume() if ended else kind == "pipe")
        )
        if keeps_lines:
            yield from self._retain_begun(matcher, batch=batch, asks=ended and not has_consumed)
        missing = 0
        doubts: list[tuple[Loss, list[Mend], str]] = []
        for number, loss in enumerate(matcher.losses()):
            if not number % 256:
                yield None
            is_broken_batch = len(loss.missing) < loss.size
            if loss.retired and not is_broken_batch:
                continue
            missing += len(loss.missing)
            mends: list[Mend] = []
            steps = self._finished_steps(loss.index) if is_broken_batch or not self._is_done(loss.index) else []
            if steps and not keeps_lines:
                mends = [mend for place, row in loss.missing.items() if (mend := matcher.find_mend(place, row))]
            if steps and (mends or is_broken_batch):
                doubts.append((loss, mends, self._describe(loss, mends, steps)))
            elif ended:
                gone.append(loss.index)

        choices = decide([change for *_, change in doubts], journal.wishes, journal.dialogue.ask)
        for (loss, mends, _), choice in zip(doubts, choices, strict=True):
            if choice == "keep":
                matcher.keep(loss.index, mends)
            if choice == "redo" or not self._is_done(loss.index):
                gone.append(loss.index)  # also a kept one, as it was the old row that failed
        if new or (missing and ended):
            lost = f", and {counted(missing, 'old one')} no longer there" if missing and ended else ""
            carried = self._node.loop and self._node.loop.state
            rerun = " It carries state, so the items after the first change run again." if carried else ""
            journal.dialogue.tell(f"{self._key} has {counted(new, 'new row')}{lost}.{rerun}")
        return gone

    def loses_work(self, matcher: Matcher) -> Steps[bool]:
        """Whether the source no longer has a row whose work had gone well."""
        yield from matcher.match(self._progress)
        return any(not loss.retired and self._went_well(loss.index) for loss in matcher.losses())

    def _has_consumed(self, matcher: Matcher) -> bool:
        """Whether every finished line has gone, as when the body moves the files that `ls` lists."""
        return not any(map(self._is_done, matcher.standing())) and any(
            self._went_well(loss.index)
            for loss in matcher.losses()
            if not loss.retired and len(loss.missing) == loss.size
        )

    def _is_meant_to_consume(self) -> bool:
        loop = self._node.loop
        if not (loop and (loop.collect or loop.state or len(loop.body) > 1)):
            return False  # nothing depends on the answer
        change = f"None of the lines that {self._key} had finished has come again. Unless kept, they leave its results."
        return decide([change], self._journal.wishes, self._journal.dialogue.ask) == ["keep"]

    def _retain_begun(self, matcher: Matcher, *, batch: int | None, asks: bool) -> Steps[None]:
        """Lines that were begun stay in the loop, like a directory's files. A failed one may have been taken away."""
        journal, staying = self._journal, array("q")
        doubts: dict[int, str] = {}
        for number, loss in enumerate(matcher.losses()):
            if not number % 256:
                yield None
            if loss.retired or (loss.size > 1 and not batch):
                continue
            if not self._has_failed(loss.index):
                if self._status(loss.index):
                    staying.append(loss.index)
                elif not loss.stamp:  # of the first reading, which stores a line only when it is taken
                    self._shelf.note_begun(loss.index)
                    staying.append(loss.index)
            elif steps := self._finished_steps(loss.index):
                if asks or journal.wishes.edited:
                    doubts[loss.index] = f"{self._describe(loss, [], steps)} Unless kept, it is left unfinished."
                else:
                    staying.append(loss.index)
        choices = decide(list(doubts.values()), journal.wishes, journal.dialogue.ask, redo="leave it out")
        staying.extend(index for index, choice in zip(doubts, choices, strict=True) if choice == "keep")
        matcher.retain(staying)
        if staying:
            hint = " --redo-edited leaves out those that failed." if any(map(self._has_failed, staying)) else ""
            journal.dialogue.tell(
                f"{self._key} keeps {counted(len(staying), 'item')} that it had begun and that didn't come again.{hint}"
            )

    def retire(self, indexes: array[int]) -> None:
        """They count as failures no more. Their successes stay, in case the rows come back."""
        self._database.many("DELETE FROM items WHERE loop = ? AND number = ?", ((self._key, i) for i in indexes))
        self._database.many(
            """DELETE FROM records WHERE status = 'failure'
                AND stamp IN (SELECT stamp FROM past WHERE key BETWEEN ? AND ?)""",
            (starting(f"{self._key}[{index}]/") for index in indexes),
        )

    def _status(self, index: int) -> str | None:
        query = "SELECT status FROM items WHERE loop = ? AND number = ?"
        status: str | None = self._database.value(query, (self._key, index))
        return status

    def _is_done(self, index: int) -> bool:
        return self._status(index) == "success"

    def _has_failed(self, index: int) -> bool:
        return self._status(index) in ("failure", "retry")

    def _went_well(self, index: int) -> bool:
        """After a kill, the last items that were done have only their steps to show for it."""
        return self._is_done(index) or (bool(self._finished_steps(index)) and not self._has_failed(index))

    def _progress(self, index: int) -> int:
        return 2 if self._is_done(index) else bool(self._finished_steps(index))

    def _finished_steps(self, index: int) -> list[str]:
        """A `value` node does nothing, so nobody need agree to its repeat."""
        query = """SELECT path FROM past JOIN records USING (stamp)
            WHERE past.key BETWEEN ? AND ? AND status = 'success' AND past.key NOT IN (SELECT key FROM doomed)
            GROUP BY path ORDER BY min(stamp)"""
        paths = self._database.rows(query, starting(f"{self._key}[{index}]/"))
        nodes = (node_at(self._journal.graph, path) for (path,) in paths)
        return [node.id for node in nodes if node and node.type != "value"]

    def _describe(self, loss: Loss, mends: list[Mend], steps: list[str]) -> str:
        assert self._node.loop
        source = self._node.loop.source
        masked = Codec(Secrets(), self._journal.header.mark).unseal
        if mends:
            before, after = masked(mends[0].before), masked(mends[0].after)
            cells = [name for name in before | after if before.get(name) != after.get(name)]
            change = "; ".join(
                f"{name} was {before.get(name)!r:.60}, now {after.get(name)!r:.60}" for name in cells[:3]
            )
        else:
            change = f"{item_name(source, masked(next(iter(loss.missing.values()))))} is gone"
        what = "A row in the batch" if loss.size > 1 else "The row of"
        return printable(f"{what} {self._key}[{loss.index}] has changed ({change}) after {', '.join(steps)} finished.")
