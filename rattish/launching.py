"""What `rattish run` does."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rattish.loading import load_graph
from rattish.performing import Format, perform, refusals
from rattish_compiler.values import Json
from rattish_runtime.inputs import parse_assignments
from rattish_runtime.outcomes import Refusal
from rattish_runtime.running import begin


def launch(
    file: Path,
    inputs: Sequence[str] = (),
    events: str | None = None,
    env_file: Path | None = None,
    limit: int | None = None,
    dry_run: bool = False,
    cluster: str | None = None,
    format: Format = "text",
) -> int:
    """Returns the exit status."""
    with refusals(format):
        loaded = load_graph(file)
        given = parse_assignments(loaded.graph.workflow, inputs)
        trigger = _read_events(events) if events else []
        if dry_run:
            from rattish.display.rehearsal import show_rehearsal

            return show_rehearsal(loaded.graph, loaded.root, given, trigger, env_file, limit, format)
        run = begin(loaded.graph, loaded.root, given, trigger, source=loaded.source, env_file=env_file)
        return perform(run, format, limit, cluster)


def _read_events(name: str) -> list[Json]:
    from rattish_runtime.sources.events import read_events

    if name == "-":
        return read_events(sys.stdin.buffer, "standard input")
    try:
        with open(name, "rb") as file:
            return read_events(file, name)
    except OSError as error:
        raise Refusal(f"Can't read the events in {name}: {error.strerror}.") from None
