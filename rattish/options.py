"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

WorkflowArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A workflow, a compiled graph, or a folder with a workflow.rattish.")
]
RunArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="RUN",
        help="A run's id, its start or end, or a workflow's file or folder. By default this folder's latest run.",
        show_default=False,
    ),
]
InputsOption = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", metavar="NAME=VALUE", help="An input: JSON if it parses and fits, else text."),
]
EnvFileOption = Annotated[
    Path | None, typer.Option("--env-file", metavar="FILE", help="NAME=value lines to read secrets from.")
]
FormatOption = Annotated[
    Literal["text", "json", "jsonl"],
    typer.Option("--format", help="text; json for one object at the end; jsonl for one event a line."),
]
ReportFormatOption = Annotated[Literal["text", "json"], typer.Option("--format", help="Text for people, or JSON.")]
LimitOption = Annotated[
    int | None,
    typer.Option("--limit", min=1, metavar="N", help="Try N items of each outermost loop, and stop before its then."),
]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Run commands and functions on this Dask scheduler, or `local`."),
]
