"""`rattish runs`."""

import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from rattish.options import ReportFormatOption
from rattish.report.overview import info_json
from rattish.report.printing import plain_refusals, print_json
from rattish.report.wording import STATUS_WORDS, duration, harmless, local_time, size, table
from rattish_compiler.diagnostics.wording import counted
from rattish_runtime.journal.catalog import RunInfo, find_run, list_runs, remove_run
from rattish_runtime.outcomes import Refusal


def command(
    place: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="A workflow's file or folder. By default this folder.")
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="The runs of every folder.")] = False,
    last: Annotated[int, typer.Option(min=0, help="How many to list; 0 for no limit.")] = 20,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the runs that passed.")] = False,
    keep: Annotated[int, typer.Option(min=0, help="With --prune: spare the latest N runs.", metavar="N")] = 0,
    older_than: Annotated[
        str | None, typer.Option(help="With --prune: only runs that ended this long ago, as in 7d.", metavar="AGE")
    ] = None,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="With --prune: also the runs that could still be resumed.")
    ] = False,
    remove: Annotated[list[str] | None, typer.Option(help="Remove this run.", metavar="RUN")] = None,
    output_format: ReportFormatOption = "text",
) -> None:
    """List past runs, newest first, or remove them.

    A run that is still going is never removed.

    Example: rattish runs --prune --older-than 7d
    """
    with plain_refusals():
        if not prune and (keep or older_than or unfinished):
            raise Refusal("--keep, --older-than and --unfinished choose what --prune removes. Add --prune.")
        here = (place or Path()).resolve()
        runs = (info for info in list_runs() if everywhere or info.belongs_to(here))
        if remove or prune:
            chosen = [find_run(name) for name in remove or ()]
            if prune:
                before = time.time() - _seconds(older_than)
                old = (info for info in islice(runs, keep, None) if (info.ended or info.last_written()) <= before)
                chosen += [info for info in old if info.status == "pass" or (unfinished and not info.live)]
            _remove({info.id: info for info in chosen}.values(), output_format)
        elif output_format == "json":
            print_json([info_json(info) | {"bytes": info.size()} for info in islice(runs, last or None)])
        else:
            _list(list(islice(runs, last or None)), everywhere=everywhere, more=next(runs, None) is not None)


def _seconds(age: str | None) -> float:
    from rattish_grammar.durations import parse_duration

    seconds = parse_duration(age) if age is not None else 0
    if seconds is None:
        raise Refusal(f"--older-than takes a duration, such as 12h or 7d, not {age!r}.")
    return seconds


def _list(runs: list[RunInfo], *, everywhere: bool, more: bool) -> None:
    if not runs:
        print("There are no runs yet." if everywhere else "There are no runs here. --all lists those of every folder.")
        return
    rows = [["run", "status", "started", "took", "size", "workflow", "folder" if everywhere else ""]]
    for info in runs:
        status = STATUS_WORDS.get(info.status, info.status)
        took = duration(info.ended - info.started) if info.ended else ""
        folder = str(info.root or "") if everywhere else ""
        rows.append([info.id, status, local_time(info.started), took, size(info.size()), info.workflow, folder])
    print(harmless("\n".join(table(rows, numeric=(3, 4)))))
    if more:
        print("There are older ones. --last 0 lists them all.")


def _remove(runs: Iterable[RunInfo], output_format: str) -> None:
    freed = {}
    for info in runs:
        freed[info.id] = info.size()
        remove_run(info)
    if output_format == "json":
        print_json({"removed": list(freed), "bytes": sum(freed.values())})
    else:
        print(f"Removed {counted(len(freed), 'run')}, {size(sum(freed.values()))}.")
