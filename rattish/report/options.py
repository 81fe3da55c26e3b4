"""What the commands that look at runs share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Annotated, Any, Literal

import typer

from rattish.report.wording import harmless
from rattish_runtime.outcomes import Refusal

RunName = Annotated[
    str | None,
    typer.Argument(
        metavar="[RUN]",
        help="A run's id, its start or end, or a workflow's file or folder. By default this folder's latest run.",
        show_default=False,
    ),
]
Format = Annotated[Literal["text", "json"], typer.Option("--format", help="Text for people, or JSON.")]


@contextmanager
def looking() -> Iterator[None]:
    """Around a command: a `Refusal` becomes its message and status, and any text can be printed in any locale."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
    except Refusal as refusal:
        print(harmless(str(refusal)), file=sys.stderr)
        raise typer.Exit(refusal.status) from None


def print_json(value: Any) -> None:
    print(json.dumps(value))
