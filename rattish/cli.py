"""The `rattish` command. Only the module of the command in use is imported, which keeps start-up short."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

COMMANDS = (
    *("init", "check", "compile", "format", "run", "resume", "runs", "show", "logs", "approve"),
    *("serve", "test", "repl", "graph", "explain", "lsp"),
)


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


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="rattish",
        no_args_is_help=True,
        add_completion=names == COMMANDS,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in names:
        app.command(name)(import_module(f"rattish.commands.{name}").command)
    return app


def main() -> None:
    chosen = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(chosen or COMMANDS)()
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
