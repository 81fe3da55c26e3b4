"""`rattish format`."""

import sys
from collections import Counter
from io import BytesIO
from os import fsencode
from pathlib import Path
from shutil import copyfileobj
from typing import Annotated, Literal

import typer

from rattish.paths import shown_path, workflow_files
from rattish.reporting import render, wants_colour
from rattish_compiler.atomic import replacing
from rattish_compiler.diagnostics.codes.syntax import ARTIFACT_IO_ERROR, from_problem
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.project import MOST_BYTES, read_file
from rattish_grammar.formatter import format_source

type _Result = Literal["tidy", "untidy", "invalid", "inaccessible"]

_STANDARD_INPUT = Path("-")


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH", help="Files, folders to search, or - for standard input. By default, this folder."
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if a file needs formatting.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Change nothing, and print what would change.")] = False,
) -> None:
    """Give workflows the standard layout, keeping every comment.

    A file that doesn't parse is reported and left as it is.

    Example: rattish format --check --diff .
    """
    paths = paths or [Path()]
    files = workflow_files(paths)
    if not files:
        _cannot_format(shown_path(paths[0]), "There is no `.rattish` file in it")
        raise typer.Exit(2)

    writes = not (check or diff)
    results = Counter(_format(file, writes=writes, diff=diff) for file in files)
    if files != [_STANDARD_INPUT]:
        typer.echo(_summary(results, writes=writes), err=True)
    failed = results["invalid"] or (check and results["untidy"])
    raise typer.Exit(2 if results["inaccessible"] else 1 if failed else 0)


def _format(file: Path, *, writes: bool, diff: bool) -> _Result:
    is_piped = file == _STANDARD_INPUT
    name = "<stdin>" if is_piped else shown_path(file)
    try:
        before = sys.stdin.buffer.read(MOST_BYTES) if is_piped else read_file(file, MOST_BYTES)
        after = _formatted(before, name)
        if writes and not is_piped and after and after != before:
            with replacing(file) as draft:
                draft.write_bytes(after)
    except OSError as error:
        _cannot_format(name, error.strerror or str(error))
        return "inaccessible"

    if writes and is_piped:
        # An editor puts our output in the place of its text, so what doesn't parse goes back whole.
        typer.echo(after or before, nl=False)
        copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
    if after is None:
        return "invalid"
    if after == before:
        return "tidy"
    if diff:
        typer.echo(_diff(before, after, name), nl=False)
    elif not writes:
        typer.echo(f"Needs formatting: {name}", err=True)
    return "untidy"


def _formatted(content: bytes, name: str) -> bytes | None:
    """None, after saying why, if the content doesn't parse."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        # Loading the compiler takes longer than formatting does.
        from rattish_compiler.analysis import decode

        text, undecodable = decode(content)
        if undecodable:
            _report([undecodable], text, name)
            return None
    result = format_source(text)
    _report([from_problem(problem) for problem in result.problems], text, name)
    return None if result.problems else result.value.encode()


def _report(diagnostics: list[Diagnostic], text: str, name: str) -> None:
    for diagnostic in diagnostics:
        print(render(diagnostic, text, name, colour=wants_colour(sys.stderr)), end="\n\n", file=sys.stderr)


def _diff(before: bytes, after: bytes, name: str) -> bytes:
    """A unified diff that `patch` can apply."""
    from difflib import diff_bytes, unified_diff

    label = fsencode(name)
    lines = diff_bytes(unified_diff, BytesIO(before).readlines(), BytesIO(after).readlines(), label, label)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _cannot_format(name: str, reason: str) -> None:
    print(f"error[{ARTIFACT_IO_ERROR.name}]: Can't format `{name}`. {reason}.", file=sys.stderr)


def _summary(results: Counter[_Result], *, writes: bool) -> str:
    counts = {
        "formatted" if writes else "to format": results["untidy"],
        "already formatted": results["tidy"],
        "with errors": results["invalid"] + results["inaccessible"],
    }
    return ", ".join(f"{counted(count, 'file')} {words}" for words, count in counts.items() if count) + "."
