import sys
from pathlib import Path
from typing import Annotated

import typer

from rattish.loading import load_graph
from rattish.options import ClusterOption, EnvFileOption, FormatOption, InputsOption, LimitOption, WorkflowArgument
from rattish.performing import perform, refusals
from rattish_compiler.values import Json
from rattish_runtime.inputs import parse_assignments
from rattish_runtime.outcomes import Refusal
from rattish_runtime.running import begin


def command(
    file: WorkflowArgument = Path(),
    inputs: InputsOption = None,
    events: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Trigger events: a JSON array or JSON lines; - is standard input."),
    ] = None,
    env_file: EnvFileOption = None,
    limit: LimitOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the items and commands, and do nothing.")] = False,
    cluster: ClusterOption = None,
    format: FormatOption = "text",
) -> None:
    """Check a workflow and run it. If it stops, `rattish resume` goes on from there.

    Example: rattish run workflow.rattish --input folder=notes --limit 3
    """
    with refusals(format):
        loaded = load_graph(file)
        given = parse_assignments(loaded.graph.workflow, inputs or ())
        trigger = _read_events(events) if events else []
        if dry_run:
            from rattish.display.rehearsal import show_rehearsal

            raise typer.Exit(show_rehearsal(loaded.graph, loaded.root, given, trigger, env_file, limit, format))
        run = begin(loaded.graph, loaded.root, given, trigger, source=loaded.source, env_file=env_file)
        raise typer.Exit(perform(run, format, limit, cluster))


def _read_events(name: str) -> list[Json]:
    from rattish_runtime.sources.events import read_events

    if name == "-":
        return read_events(sys.stdin.buffer.read(), "standard input")
    try:
        return read_events(Path(name).read_bytes(), name)
    except OSError as error:
        raise Refusal(f"Can't read the events in {name}: {error.strerror}.") from None
