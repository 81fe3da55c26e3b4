from pathlib import Path
from typing import Annotated

import typer

from rattish.options import EnvFileOption, InputsOption


def command(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A workflow, or a folder with a workflow.rattish.")
    ] = None,
    inputs: InputsOption = None,
    env_file: EnvFileOption = None,
) -> None:
    """Build a workflow, try its expressions and step through its runs. Type :help at the prompt.

    Example: rattish repl workflow.rattish --input folder=notes
    """
    from rattish.repl.main import main

    raise typer.Exit(main(file, inputs or [], env_file))
