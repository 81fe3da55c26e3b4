"""The closing summary: what was done, what failed and why, and how to go on."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from time import monotonic

from msgspec import Struct

from rattish.display.blame import Blame
from rattish.display.naming import cause_of, place_of
from rattish.display.screen import Screen
from rattish.report.wording import duration, harmless
from rattish_runtime.outcomes import Failure, Outcome, Verdict
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.loops import LoopRun
from rattish_runtime.scheduler.ports import Observer
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import Secrets

_MOST_GROUPS = 8
_MOST_EXAMPLES = 3
_MOST_NOTICES = 10
_MOST_LINES = 20
# What differs between two items that failed for one reason: quoted values, paths and numbers.
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|‘[^’]*’|\S*[/\d]\S*|\S+\.\w+""")


class _Group(Struct):
    node: str
    message: str
    count: int = 0
    places: list[str] = []


class Summary(Observer):
    def __init__(
        self, screen: Screen, secrets: Secrets, run_id: str | None, now: Callable[[], float] = monotonic
    ) -> None:
        """Without a `run_id` there is no journal to point to."""
        self._screen = screen
        self._secrets = secrets
        self._run_id = run_id
        self._now, self._began = now, now()
        self._loops: dict[str, Counter[str]] = {}
        self._groups: dict[tuple[str, str], _Group] = {}
        self._blame = Blame()
        self._retryable: dict[NodeRun, list[tuple[NodeRun | Iteration, str, Failure]]] = {}
        self._ungrouped = 0
        self._notices: Counter[str] = Counter()
        self._reused = 0
        self._has_tolerated = False

    def node_finished(self, run: NodeRun, outcome: Outcome | None) -> None:
        self._reused += run.recalled
        for subject, node, held in self._retryable.pop(run, ()):
            self._add_failure(subject, node, held, within=run)
        if isinstance(run, LoopRun) and outcome and outcome.status == "success" and outcome.output["failures"]:
            self._has_tolerated |= run.loop.source != "infinite" and not run.loop.state
        if not run.node.allow_fail and (error := self._blame.of_node(run, outcome)):
            self._add_failure(run, run.node.id, error)
        elif outcome and outcome.status == "skipped" and run.node.creates and not run.node.condition:
            self.notice(run, f"`{run.node.id}` was skipped, as what it creates is already there.")

    def retrying(self, run: NodeRun, error: Failure, wait: float) -> None:
        self._retryable.pop(run, None)

    def loop_opened(self, loop: LoopRun) -> None:
        self._loops.setdefault(loop.node.id, Counter())

    def item_finished(self, item: Iteration) -> None:
        self._loops[item.loop.node.id][item.status] += 1
        if error := self._blame.of_item(item):
            self._add_failure(item, item.failed_node or item.loop.node.id, error)

    def notice(self, run: NodeRun | None, text: str) -> None:
        is_new = text not in self._notices
        self._notices["There were other notices." if is_new and len(self._notices) >= _MOST_NOTICES else text] += 1

    def _add_failure(
        self, subject: NodeRun | Iteration, node: str, error: Failure, within: NodeRun | None = None
    ) -> None:
        """A failure in a child workflow counts only once no retry of that child can undo it."""
        inner = within or (subject.loop if isinstance(subject, Iteration) else subject)
        if caller := next((outer for outer in inner.enclosing() if outer.node.child and outer.node.retry), None):
            self._retryable.setdefault(caller, []).append((subject, node, error))
            return
        kind = node, _PARTICULARS.sub("", cause_of(error, self._secrets))
        if kind not in self._groups:
            if len(self._groups) >= _MOST_GROUPS:
                self._ungrouped += 1
                return
            self._groups[kind] = _Group(node, error.message)
        group = self._groups[kind]
        group.count += 1
        if len(group.places) < _MOST_EXAMPLES:
            group.places.append(place_of(subject, self._secrets))

    def run_finished(self, verdict: Verdict) -> None:
        self._screen.say("\n".join(self._lines(verdict)))

    def _lines(self, verdict: Verdict) -> Iterator[str]:
        paint = self._screen.paint
        words = {"success": "done", "failure": "failed", "skipped": "skipped", "dropped": "cut off"}
        for loop, counts in self._loops.items():
            figures = [f"{counts[status]:,} {word}" for status, word in words.items() if counts[status]]
            yield f"{loop}: {', '.join(figures) or 'no items'}"
        for text, count in self._notices.items():
            yield f"{paint('note', 'yellow')}: {self._clean(text)}" + (f" ({count:,} times)" if count > 1 else "")
        for group in sorted(self._groups.values(), key=lambda group: -group.count):
            yield from self._failure_lines(group)
        if self._ungrouped:
            yield f"{self._ungrouped:,} more failed for other reasons."
        if verdict.error and all(group.message != verdict.error.message for group in self._groups.values()):
            yield f"{paint('error', 'red')}: {self._clean(verdict.error.message)}"
        word, colour = {
            "pass": ("Passed", "green"),
            "fail": ("Failed", "red"),
            "interrupted": ("Interrupted", "yellow"),
            "trial": ("Trial ended", "green"),
        }[verdict.status]
        reused = f", reusing {self._reused:,} recorded" if self._reused else ""
        name = f" Run {self._run_id}." if self._run_id else ""
        yield f"{paint(word, colour)} after {duration(self._now() - self._began)}{reused}.{name}"
        if self._run_id:
            yield from self._next_steps(verdict)

    def _failure_lines(self, group: _Group) -> Iterator[str]:
        failed = self._screen.paint("failed", "red")
        if group.count == 1:
            yield f"{group.places[0]} {failed}:"
        else:
            others = f" and {group.count - len(group.places):,} more" if group.count > len(group.places) else ""
            places = ", ".join(group.places) + others
            yield f"`{group.node}` {failed} {group.count:,} times, at {places}. The first said:"
        for line in self._clean(group.message).splitlines()[-_MOST_LINES:]:
            yield f"    {line}"

    def _next_steps(self, verdict: Verdict) -> Iterator[str]:
        if sum(group.count for group in self._groups.values()) > 1:
            yield f"See every failure:      rattish logs {self._run_id} --failed"
        if verdict.status == "trial":
            yield f"Do the rest:            rattish resume {self._run_id}"
        elif verdict.status != "pass":
            yield f"Go on from here:        rattish resume {self._run_id}"
        if self._has_tolerated:
            yield f"Retry tolerated items:  rattish resume {self._run_id} --retry-failed"

    def _clean(self, text: str) -> str:
        return harmless(self._secrets.mask(text)).strip()
