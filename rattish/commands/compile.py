"""`rattish compile`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from rattish.paths import shown_path, unreadable, workflow_file
from rattish.reporting import report
from rattish.writing import write_output
from rattish_compiler.analysis import analyse_file, is_test_file
from rattish_compiler.stored import dump_graph, graph_schema


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A workflow, or the folder of a workflow.rattish.")
    ] = Path(),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write, in place of standard output.")
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Write the JSON Schema of compiled graphs instead.")] = False,
) -> None:
    """Check a workflow, and write its graph as JSON, which `rattish run` also takes.

    Example: rattish compile workflow.rattish -o workflow.json
    """
    if schema:
        _write(f"{json.dumps(graph_schema(), indent=2)}\n".encode(), output)
        return
    file = workflow_file(file)
    if is_test_file(file):
        _refuse(f"`{shown_path(file)}` holds tests, not a workflow. Run them with `rattish test`.")
    try:
        analysis = analyse_file(file)
    except OSError as error:
        _refuse(unreadable(file, error))
    report(analysis)
    if analysis.graph is None:
        raise typer.Exit(1)
    if output and os.path.realpath(output) in map(os.path.realpath, {file, *analysis.dependencies}):
        _refuse(f"`{shown_path(output)}` is part of the workflow, and would be lost. Name another file.")
    _write(dump_graph(analysis.graph), output)
    if output and output.is_file() and output.parent.resolve() != file.parent.resolve():
        there, here = shown_path(output.parent), shown_path(file.parent)
        print(f"note: A graph's relative paths start at its own folder: now `{there}`, not `{here}`.", file=sys.stderr)


def _write(content: bytes, output: Path | None) -> None:
    if output is None or output == Path("-"):
        sys.stdout.buffer.write(content)
        return
    try:
        write_output(output, content)
    except OSError as error:
        _refuse(f"Can't write `{shown_path(output)}`. {error.strerror}.")


def _refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise typer.Exit(2)
