"""The typer application, built from only those commands that are needed."""

from importlib import import_module
from typing import Annotated

import typer


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rattish {version('rattish')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Write a loop that does real work: checked before the run, resumable after it.

    Example: rattish init && rattish run .
    """


def build_app(names: tuple[str, ...], *, is_whole: bool = True) -> typer.Typer:
    app = typer.Typer(
        name="rattish",
        no_args_is_help=True,
        add_completion=is_whole,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in names:
        command = import_module(f"rattish.commands.{name}").command
        # Left to itself, typer cuts the summary off at the line's end.
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return app
