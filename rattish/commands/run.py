from pathlib import Path
from typing import Annotated

import typer

from rattish.launching import launch
from rattish.options import ClusterOption, EnvFileOption, FormatOption, InputsOption, LimitOption, WorkflowArgument


def command(
    file: WorkflowArgument = Path(),
    inputs: InputsOption = None,
    events: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Trigger events: JSON objects, one a line or in an array; - reads a pipe."),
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
    raise typer.Exit(launch(file, inputs or (), events, env_file, limit, dry_run, cluster, format))
