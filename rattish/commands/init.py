"""`rattish init`."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal, NoReturn

import typer

# No `type` statement, behind which typer would not see the choices.
Template = Literal["files", "table", "poll"]

TEMPLATES = Path(__file__).parent.parent / "templates"


def command(
    template: Annotated[
        Template,
        typer.Argument(
            metavar="TEMPLATE",
            help="files: a command for each file. table: a Python function for each row. poll: wait for something.",
        ),
    ] = "files",
    folder: Annotated[Path, typer.Option("--folder", "-f", help="Where to write it. It is made if need be.")] = Path(),
) -> None:
    """Write a small working project, with a test. Nothing is overwritten.

    Example: rattish init table --folder orders
    """
    source = TEMPLATES / template
    names = sorted(
        file.relative_to(source) for file in source.rglob("*") if file.is_file() and file.parent.name != "__pycache__"
    )
    if taken := [str(folder / name) for name in names if os.path.lexists(folder / name)]:
        _refuse(f"Nothing was written, as it would replace {', '.join(taken)}. Name a new folder with --folder.")
    _copy(source, folder, names)
    print(*(f"Wrote {folder / name}" for name in names), sep="\n")
    where = shlex.quote(str(folder))
    print(f"\nRun it:   rattish run {where}\nTest it:  rattish test {where}")


def _copy(source: Path, folder: Path, names: list[Path]) -> None:
    """All of the files or none."""
    written: list[Path] = []
    try:
        for name in names:
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                written.append(target)
                file.write((source / name).read_bytes())
    except OSError as error:
        for each in written:
            each.unlink()
        _refuse(f"Nothing was written. Can't make {error.filename or folder}: {error.strerror}.")


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(2)
