"""`rattish graph`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from rattish.paths import shown_path, unreadable, workflow_file
from rattish.reporting import report
from rattish_compiler.analysis import analyse_file, is_test_file
from rattish_compiler.picture.dot import to_dot
from rattish_compiler.picture.mermaid import to_mermaid
from rattish_compiler.picture.model import picture_of, to_json
from rattish_compiler.picture.svg import to_svg
from rattish_compiler.picture.text import to_text

RENDERERS = {"mermaid": to_mermaid, "dot": to_dot, "json": to_json, "svg": to_svg}


def command(
    file: Annotated[Path, typer.Argument(help="A workflow, or the folder of a workflow.rattish.")] = Path(),
    format: Annotated[Literal["text", "mermaid", "dot", "json", "svg"], typer.Option(help="What to write.")] = "text",
) -> None:
    """Draw a workflow: loops as boxes around their bodies, and conditions on the routes.

    Example: rattish graph workflow.rattish --format svg > workflow.svg
    """
    file = workflow_file(file)
    if is_test_file(file):
        print(f"error: `{shown_path(file)}` holds tests. Name the workflow to draw.", file=sys.stderr)
        raise typer.Exit(2)
    try:
        analysis = analyse_file(file)
    except OSError as error:
        print(f"error: {unreadable(file, error)}", file=sys.stderr)
        raise typer.Exit(2) from None
    if analysis.graph is None:
        report(analysis)
        raise typer.Exit(1)
    picture = picture_of(analysis.graph.workflow)
    drawing = to_text(picture, shutil.get_terminal_size().columns) if format == "text" else RENDERERS[format](picture)
    # Each of these formats is UTF-8, whatever the locale.
    sys.stdout.buffer.write(f"{drawing}\n".encode())
