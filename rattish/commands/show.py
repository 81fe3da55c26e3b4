"""`rattish show`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rattish.options import ReportFormatOption, RunArgument
from rattish.report import overview
from rattish.report.printing import plain_refusals, print_json
from rattish.report.wording import harmless
from rattish.writing import write_output
from rattish_runtime.journal.catalog import find_run
from rattish_runtime.journal.view import RunView
from rattish_runtime.outcomes import Refusal


def command(
    run: RunArgument = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page with the graph, a timeline and the failures.")
    ] = None,
    output_format: ReportFormatOption = "text",
) -> None:
    """Say what a run did: each node's counts, what failed and why, and its outputs.

    Example: rattish show --html run.html
    """
    with plain_refusals(), RunView(find_run(run)) as view:
        if html:
            _write_page(view, html)
        if output_format == "json":
            print_json(overview.as_json(view))
        elif not html:
            print(harmless("\n".join(overview.as_text(view))))


def _write_page(view: RunView, file: Path) -> None:
    from rattish.report.page import page_of

    page = page_of(view)
    try:
        write_output(file, page.encode())
    except OSError as error:
        raise Refusal(f"Can't write {file}: {error.strerror}.") from None
    print(f"Wrote {file}", file=sys.stderr)
