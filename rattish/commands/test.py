"""`rattish test`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Test files, or folders to search. By default, this folder."),
    ] = None,
    only: Annotated[
        str, typer.Option("--only", "-k", metavar="TEXT", help="Run only the tests whose names hold this text.")
    ] = "",
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Also write the results as JUnit XML.")
    ] = None,
) -> None:
    """Run the tests in *.test.rattish files, with mocks in place of the work and a simulated clock.

    Example: rattish test . --junit results.xml
    """
    from rattish.testing.suite import test_paths

    raise typer.Exit(test_paths(paths or [Path()], only, junit))
