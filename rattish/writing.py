"""Writing what a command has made to the place that the user named."""

from pathlib import Path

from rattish_compiler.atomic import replacing


def write_output(path: Path, content: bytes) -> None:
    """A file is replaced in one step. A device or a pipe, such as /dev/stdout, can only be written to."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
    else:
        with replacing(path) as draft:
            draft.write_bytes(content)
