"""From a path to a graph that can be run."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from rattish.paths import shown_path, unreadable, workflow_file
from rattish.reporting import report
from rattish_compiler import stored
from rattish_compiler.analysis import Analysis, analyse_file, is_test_file
from rattish_compiler.graph import Graph
from rattish_runtime.outcomes import Refusal


class Loaded(Struct, frozen=True):
    graph: Graph
    root: Path  # where relative paths start
    source: Path


def workflow_at(path: Path) -> Path:
    """The absolute path of the workflow that a user means."""
    file = Path(os.path.abspath(workflow_file(path)))
    if is_test_file(file):
        raise Refusal(f"{shown_path(file)} holds tests, not a workflow. Run them with `rattish test`.")
    return file


def load_graph(path: Path, show: Callable[[Analysis], None] | None = report) -> Loaded:
    """Compile a workflow, or read a compiled one. Unless `show` takes the diagnostics, a refusal holds them."""
    file = workflow_at(path)
    try:
        graph = stored.load_graph(file.read_bytes()) if file.suffix.lower() == ".json" else _compiled(file, show)
    except OSError as error:
        raise Refusal(unreadable(file, error), "RATTISH_ARTIFACT_IO_ERROR") from None
    except stored.GraphError as error:
        raise Refusal(f"Can't run {shown_path(file)}. {error}", "RATTISH_ARTIFACT_IO_ERROR") from None
    return Loaded(graph, file.parent.resolve(), file)


def _compiled(file: Path, show: Callable[[Analysis], None] | None) -> Graph:
    analysis = analyse_file(file)
    if show:
        show(analysis)
    if analysis.graph is not None:
        return analysis.graph
    errors = [each for each in analysis.diagnostics if each.severity == "error"]
    message = io.StringIO()
    if not show:
        report(analysis, errors, message)
    message.write(f"{shown_path(file)} has {len(errors)} error{'s' * (len(errors) > 1)}, so nothing was run.")
    raise Refusal(message.getvalue(), errors[0].code, status=1)
