"""`rattish resume`."""

from pathlib import Path
from typing import Annotated

import typer

from rattish.loading import load_graph
from rattish.options import ClusterOption, EnvFileOption, FormatOption, LimitOption
from rattish.performing import perform, refusals
from rattish.report.dialogue import TerminalDialogue
from rattish.report.wording import local_time
from rattish_compiler.graph import Graph
from rattish_runtime.inputs import parse_assignments
from rattish_runtime.journal.catalog import find_run
from rattish_runtime.journal.consent import Choice, Dialogue, Wishes
from rattish_runtime.journal.journal import Journal
from rattish_runtime.journal.resuming import reopen
from rattish_runtime.journal.source_files import changed_since_the_end
from rattish_runtime.outcomes import Refusal


def command(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="RUN",
            help="A run's id, its start or end, or a workflow's file. By default this folder's latest unfinished run.",
        ),
    ] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Also retry tolerated items.")] = False,
    redo: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="Repeat a finished node, or an item such as files[3].")
    ] = None,
    keep_edited: Annotated[
        bool, typer.Option("--keep-edited", help="Keep the finished work of edited nodes and changed rows.")
    ] = False,
    redo_edited: Annotated[bool, typer.Option("--redo-edited", help="Repeat that work instead.")] = False,
    reread: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="Read a table again that changed while the run was going."
        ),
    ] = None,
    keep_rows: Annotated[
        bool, typer.Option("--keep-rows", help="Keep a table's recorded rows if it is unclear who has changed it.")
    ] = False,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", "-i", metavar="NAME=VALUE", help="A password input, or one that an edit has added."),
    ] = None,
    env_file: EnvFileOption = None,
    limit: LimitOption = None,
    cluster: ClusterOption = None,
    format: FormatOption = "text",
) -> None:
    """Finish a run, repeating only what failed or was cut off.

    The workflow and its tables are read again, so you can mend them first.

    Example: rattish resume --retry-failed
    """
    with refusals(format):
        if keep_edited and redo_edited:
            raise Refusal("Give --keep-edited or --redo-edited, not both. --redo NODE repeats one of the kept nodes.")
        edited: Choice | None = "keep" if keep_edited else "redo" if redo_edited else None
        wishes = Wishes(retry_failed, tuple(redo or ()), edited, tuple(reread or ()), keep_rows)
        dialogue = TerminalDialogue()
        with Journal.open(_choose(run, wishes, dialogue)) as journal:
            graph = _current_graph(journal, dialogue)
            given = parse_assignments(graph.workflow, inputs or ())
            ready = reopen(journal, graph, given=given, env_file=env_file, wishes=wishes, dialogue=dialogue)
            dialogue.site = ready.site
            raise typer.Exit(perform(ready, format, limit, cluster))


def _choose(name: str | None, wishes: Wishes, dialogue: Dialogue) -> str:
    """Whoever asks for repeats means the latest run, though it passed."""
    wants_repeats = wishes.retry_failed or bool(wishes.redo or wishes.reread)
    info = find_run(name, lambda info: wants_repeats or info.status != "pass")
    is_named = name is not None and name in info.id
    if info.status == "pass" and not (is_named or wants_repeats or wishes.edited):
        with Journal.open(info.id) as journal:
            if file := changed_since_the_end(journal):
                raise Refusal(
                    f"The latest run, {info.id}, passed, but {file} has changed since. "
                    f"To do only its new rows, and what follows them: rattish resume {info.id}"
                )
        raise Refusal(
            f"Nothing is left to resume: the latest run, {info.id}, passed. "
            "--retry-failed retries its tolerated items, and --redo NODE repeats a node."
        )
    if not info.live:
        dialogue.tell(f"Resuming {info.id} ({info.workflow}), begun {local_time(info.started)}.")
    return info.id


def _current_graph(journal: Journal, dialogue: Dialogue) -> Graph:
    source = journal.header.source
    if source and Path(source).is_file():
        return load_graph(Path(source)).graph
    if source:
        dialogue.tell(f"{source} is no longer there, so the workflow is taken from the journal.")
    return journal.graph
