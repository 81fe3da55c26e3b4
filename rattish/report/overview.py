"""What `show` says of a run."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from msgspec import Struct, to_builtins

from rattish.report.wording import STATUS_WORDS, clipped, duration, local_time, table
from rattish_compiler.diagnostics.wording import counted
from rattish_runtime.journal.catalog import RunInfo
from rattish_runtime.journal.failures import is_sequence_at
from rattish_runtime.journal.header import iso_time
from rattish_runtime.journal.keys import path_of, scopes_around
from rattish_runtime.journal.view import FailedRun, LoopCounts, NodeCounts, RunView

_NOTICES: Final = 20
_GROUPS: Final = 10
_EXAMPLES: Final = 5


class FailureGroup(Struct):
    """Failures of one node whose messages differ only in numbers, paths and quoted words."""

    path: str
    allowed: bool
    examples: list[FailedRun]
    count: int = 0


def group_failures(view: RunView, groups: int, examples: int) -> tuple[list[FailureGroup], int]:
    """The largest groups, and the number of failures in all."""
    particular = re.compile(r"""\S*[\d/]\S*|\S+\.\w+|'[^']*'|"[^"]*"|`[^`]*`""")
    found: dict[tuple[str, bool, str, str], FailureGroup] = {}
    total = 0
    for failed in view.failures():
        total += 1
        path = path_of(failed.key)
        # When no two are alike, memory is kept flat by lumping the rest together.
        gist = particular.sub("", failed.error.message[:300]) if len(found) < 1000 else ""
        group = found.setdefault(
            (path, failed.allowed, failed.error.code, gist), FailureGroup(path, failed.allowed, [])
        )
        group.count += 1
        if len(group.examples) < examples:
            group.examples.append(failed)
    return sorted(found.values(), key=lambda group: (group.allowed, -group.count))[:groups], total


def info_json(info: RunInfo) -> dict[str, Any]:
    return {
        "run": info.id,
        "status": info.status,
        "workflow": info.workflow,
        "file": info.source and str(info.source),
        "started": iso_time(info.started),
        "ended": info.ended and iso_time(info.ended),
    }


def as_json(view: RunView) -> dict[str, Any]:
    failures = [
        {"key": failed.key, "item": failed.item, "allowed": failed.allowed, "error": failed.error.as_json()}
        for failed in view.failures()
    ]
    return info_json(view.info) | {
        "inputs": view.inputs,
        "outputs": view.verdict["outputs"],
        "error": view.verdict["error"],
        "in_progress": view.in_progress(),
        "loops": to_builtins(view.loops()),
        "nodes": to_builtins(view.nodes()),
        "failures": failures,
        "notices": view.notices(-1),
    }


def headline(info: RunInfo) -> str:
    ended = f", ended after {duration(info.ended - info.started)}" if info.ended else ""
    return f"Run {info.id}, started {local_time(info.started)}{ended}"


def loop_note(loop: LoopCounts) -> str:
    done = f"{loop.done:,} done" if loop.total is None else f"{loop.done:,} of {loop.total:,} done"
    others = [f"{count:,} {word}" for word, count in (("failed", loop.failed), ("skipped", loop.skipped)) if count]
    return ", ".join([done, *others])


def node_rows(nodes: list[NodeCounts], loops: list[LoopCounts]) -> list[list[str]]:
    notes = {loop.path: loop_note(loop) for loop in loops}
    rows = [["node", "type", "passed", "failed", "skipped", "each", "items"]]
    for node in nodes:
        counts = (node.succeeded, node.failed + node.allowed, node.skipped)
        each = duration(node.seconds / runs) if (runs := sum(counts[:2])) else ""
        name = "  " * node.path.count("/") + node.path.rpartition("/")[2]
        rows.append(
            [name, node.type, *(f"{count:,}" if count else "" for count in counts), each, notes.get(node.path, "")]
        )
    return rows


def next_step(view: RunView, loops: list[LoopCounts]) -> str | None:
    info = view.info
    if info.live:
        return f"Watch it: rattish logs {info.id} --follow"
    if info.status != "pass":
        return f"Finish it: rattish resume {info.id}"
    for loop in loops:
        if loop.failed and not any(is_sequence_at(view.graph, path) for path in scopes_around(loop.path + "/")):
            return f"Retry the tolerated items: rattish resume {info.id} --retry-failed"
    return None


def as_text(view: RunView) -> Iterator[str]:
    info, loops = view.info, view.loops()
    yield f"{info.workflow}: {STATUS_WORDS.get(info.status, info.status)}"
    yield headline(info)
    if info.source:
        yield f"File {info.source}"
    yield ""
    yield from table(node_rows(view.nodes(), loops), numeric=(2, 3, 4, 5))
    if running := view.in_progress():
        yield f"\n{'Running' if info.live else 'Cut off'}:"
        yield from (f"  {key}  {view.item_name(key)}".rstrip() for key in running[:_NOTICES])

    groups, total = group_failures(view, _GROUPS, _EXAMPLES)
    for group in groups:
        yield f"\n{group.path} failed {counted(group.count, 'time')}{', as allowed' if group.allowed else ''}:"
        yield from (f"  {line:.300}" for line in group.examples[0].error.message.splitlines()[:5])
        yield from (f"    {failed.key}  {failed.item}".rstrip() for failed in group.examples if "/" in failed.key)
        if group.count > len(group.examples):
            yield f"    and {group.count - len(group.examples):,} more"
    if others := total - sum(group.count for group in groups):
        yield f"\nAnd {counted(others, 'other failure')}."
    error = view.verdict["error"]
    if error and all(error["message"] != failed.error.message for group in groups for failed in group.examples):
        yield f"\n{error['message']}"
    if notices := view.notices(_NOTICES):
        yield ""
        yield from notices
    if outputs := view.verdict["outputs"]:
        yield "\nOutputs:"
        yield from (f"  {name}: {shortened(value, 200)}" for name, value in outputs.items())

    steps = [f"Read their output: rattish logs {info.id} --failed"] if total else []
    if step := next_step(view, loops):
        steps.append(step)
    if steps:
        yield ""
        yield from steps


def shortened(value: Any, length: int) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), length)
