"""`rattish explain`."""

from shutil import get_terminal_size
from typing import Annotated

import typer


def command(
    topic: Annotated[str | None, typer.Argument(help="What to explain. With none, the topics are listed.")] = None,
) -> None:
    """Explain a diagnostic code, a node type, a source, a field, a function or a keyword.

    Example: rattish explain RATTISH_UNBOUNDED_LOOP
    """
    from rattish.reference.terminal import UnknownTopic, explanation

    try:
        typer.echo(explanation(topic, width=max(40, min(get_terminal_size().columns, 100))))
    except UnknownTopic as unknown:
        typer.echo(f"error: {unknown}", err=True)
        raise typer.Exit(2) from None
