"""The `rattish` command. Only the module of the command in use is imported, which keeps start-up short."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

_AUTHORING = ("init", "check", "format", "compile", "graph", "explain", "lsp")
_RUNNING = ("run", "resume", "runs", "show", "logs", "approve", "serve", "test", "repl")
COMMANDS = _AUTHORING if os.name == "nt" else _AUTHORING + _RUNNING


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
    first = sys.argv[1] if len(sys.argv) > 1 else ""
    if first in _RUNNING and first not in COMMANDS:
        print(f"`rattish {first}` needs Linux or macOS. On Windows, use it under WSL.", file=sys.stderr)
        sys.exit(2)
    try:
        build_app((first,) if first in COMMANDS else () if first == "--version" else COMMANDS)()
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
