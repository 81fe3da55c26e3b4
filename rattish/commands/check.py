"""`rattish check`."""

from pathlib import Path
from typing import Annotated

import typer

from rattish.checking import Format, check_paths


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Files, or folders to search. By default, this folder."),
    ] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="Warn of what Rattish 1 lacks or does otherwise.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the safe fixes, and report what is left.")] = False,
    format: Annotated[Format, typer.Option(help="How to report.")] = "text",
) -> None:
    """Find the mistakes in workflows, without running anything.

    Example: rattish check --strict workflow.rattish
    """
    raise typer.Exit(check_paths(paths or [], portable=portable, strict=strict, fix=fix, format=format))
