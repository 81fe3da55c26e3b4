"""`rattish lsp`"""

from typing import Annotated

import typer


def command(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some editors always pass this.")] = True,
) -> None:
    """Serve an editor: speak the Language Server Protocol on standard input and output.

    The editor starts this itself. VS Code needs only the Rattish extension.

    Example: rattish lsp
    """
    from rattish_lsp.protocol.server import serve

    serve()
