"""The `rattish` command. It imports only what the command in use needs, which keeps start-up short."""

import gc
import os
import signal
import sys
from pathlib import Path

_AUTHORING = ("init", "check", "format", "compile", "graph", "explain", "lsp")
_RUNNING = ("run", "resume", "runs", "show", "logs", "approve", "serve", "test", "repl")
COMMANDS = _AUTHORING if os.name == "nt" else _AUTHORING + _RUNNING


def main() -> None:
    # Imports and syntax trees make many objects and little garbage.
    gc.set_threshold(50_000)
    try:
        try:
            _dispatch(*sys.argv[1:])
        finally:
            # From here on, another Ctrl-C would only print a traceback.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Spares the collections at exit.
        gc.freeze()


def _dispatch(name: str = "", *arguments: str) -> None:
    if name in _RUNNING and name not in COMMANDS:
        print(f"`rattish {name}` needs Linux or macOS. On Windows, use it under WSL.", file=sys.stderr)
        sys.exit(2)
    # typer takes as long to import as a small check or run takes in all. With no options, it has nothing to parse.
    has_options = any(argument.startswith("-") for argument in arguments)
    if name == "check" and not has_options:
        from rattish.checking import check_paths

        sys.exit(check_paths([Path(argument) for argument in arguments]))
    if name == "run" and not has_options and len(arguments) <= 1:
        from rattish.launching import launch

        sys.exit(launch(Path(*arguments)))

    from rattish.app import build_app

    if name in COMMANDS or name == "--version":
        build_app((name,) if name in COMMANDS else (), is_whole=False)()
    else:
        build_app(COMMANDS)()
