"""`rattish logs`."""

import sys
from functools import lru_cache
from typing import Annotated, Literal

import typer

from rattish.options import RunArgument
from rattish.report.printing import plain_refusals, print_json
from rattish.report.wording import harmless
from rattish_runtime.journal.catalog import find_run
from rattish_runtime.journal.keys import path_of
from rattish_runtime.journal.logs import LogEntry, LogFilter, LogReader
from rattish_runtime.journal.view import RunView


def command(
    run: RunArgument = None,
    node: Annotated[str | None, typer.Option(help="Only this node, or the nodes in this loop.")] = None,
    item: Annotated[
        str | None, typer.Option(help="Only this item: its index, its key such as files[3], or part of its name.")
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only what failed.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run ends.")] = False,
    output_format: Annotated[
        Literal["text", "json", "jsonl"], typer.Option("--format", help="Text, a JSON array, or an object a line.")
    ] = "text",
) -> None:
    """Print what a run's commands printed, also while it is going.

    Example: rattish logs --failed --node upload
    """
    with plain_refusals(), RunView(find_run(run)) as view:
        reader = LogReader(view, LogFilter(node, item, failed))
        printer = _Printer(view, output_format)
        try:
            for entry in reader.follow() if follow else reader.read():
                if entry:
                    printer.add(entry)
                else:
                    sys.stdout.flush()
        except KeyboardInterrupt:
            raise typer.Exit(130) from None
        finally:
            printer.end()


class _Printer:
    def __init__(self, view: RunView, output_format: str) -> None:
        self._format = output_format
        self._name = lru_cache(maxsize=256)(view.item_name)
        self._key: str | None = None
        self._mid_line = False

    def add(self, entry: LogEntry) -> None:
        if self._format == "text":
            self._add_text(entry)
        else:
            if self._format == "json":
                print("," if self._key else "[", end="")
            place = {"key": entry.key, "node": path_of(entry.key), "item": self._name(entry.key)}
            print_json(place | {"channel": entry.channel, "text": entry.text, "left_out": entry.left_out})
        self._key = entry.key

    def _add_text(self, entry: LogEntry) -> None:
        if entry.key != self._key:
            self._line(f"==> {entry.key}  {self._name(entry.key)}".rstrip())
        if entry.left_out:
            self._line(f"[{entry.left_out:,} characters are left out]")
        if entry.channel == "note":
            self._line(f"[{entry.text}]")
        else:
            sys.stdout.write(entry.text)
            self._mid_line = not entry.text.endswith("\n")

    def _line(self, text: str) -> None:
        print("\n" * self._mid_line + harmless(text))
        self._mid_line = False

    def end(self) -> None:
        if self._format == "json":
            print("]" if self._key else "[]")
        elif self._mid_line:
            print()
        elif self._format == "text" and self._key is None:
            print("No output was recorded for that.", file=sys.stderr)
