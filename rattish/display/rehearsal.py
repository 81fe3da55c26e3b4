"""`run --dry-run`, for a person or a program."""

import asyncio
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from rattish.display.events import json_line
from rattish.performing import Format
from rattish.report.wording import harmless
from rattish_compiler.expressions.text import as_text, mask
from rattish_compiler.graph import Graph
from rattish_compiler.values import Json
from rattish_runtime.inputs import complete_inputs, file_inputs
from rattish_runtime.job import Site
from rattish_runtime.journal.names import item_name
from rattish_runtime.preflight import gather_secrets, preflight
from rattish_runtime.rehearsal.walk import Planned, Rehearsal
from rattish_runtime.running import secret_environment


def show_rehearsal(
    graph: Graph,
    root: Path,
    inputs: Mapping[str, Json],
    events: Sequence[Json],
    env_file: Path | None,
    limit: int | None,
    format: Format,
) -> int:
    """Returns the exit status: 1 if a step is sure to fail."""
    inputs = complete_inputs(graph.workflow, inputs)
    inputs |= {name: str(path.absolute()) for name, path in file_inputs(graph.workflow, inputs).items()}
    environment = secret_environment(env_file)
    secrets = gather_secrets(graph, environment, inputs)
    preflight(graph, root, environment)
    with TemporaryDirectory() as folder, mask.set(secrets.mask):
        site = Site("dry-run", root, Path(folder), secrets, events, graph.main, environment)
        return asyncio.run(_show(Rehearsal(graph, site, limit), site, inputs, format))


async def _show(rehearsal: Rehearsal, site: Site, inputs: Mapping[str, Json], format: Format) -> int:
    write = sys.stdout.buffer.write
    failures = shown = 0
    if format == "json":
        write(b'{"steps":[')
    try:
        async for step in rehearsal.steps(inputs):
            failures += step.error is not None
            step.fields, step.item, step.notes, step.error = site.secrets.mask_json(
                [step.fields, step.item, step.notes, step.error]
            )
            if format == "text":
                text = harmless("".join(f"{'  ' * step.depth}{line}\n" for line in _lines(step)))
            elif format == "jsonl":
                text = json_line({"event": "planned", **msgspec.to_builtins(step)})
            else:
                text = "," * (shown > 0) + json_line(msgspec.to_builtins(step)).rstrip()
            write(text.encode())
            shown += 1
    finally:
        await site.close()
    if format == "json":
        ending: Json = {"run": None, "outcome": "fail" if failures else "pass", "outputs": {}, "error": None}
        write(b"]," + json_line(ending).removeprefix("{").encode())
    sys.stdout.flush()
    warning = f" {failures:,} of these steps would fail." if failures else ""
    print(f"A dry run: nothing was done. What is <in angle brackets> can't be known yet.{warning}", file=sys.stderr)
    return int(failures > 0)


def _lines(step: Planned) -> Iterator[str]:
    name = step.type if step.item is None else item_name(step.type, step.item)
    yield step.key.rpartition("/")[2] + (f" ({name})" if name else "") + "".join(f"; {note}" for note in step.notes)
    for field, value in step.fields.items():
        first, *others = as_text(value).splitlines() or [""]
        yield f"  {field}: {first}"
        yield from (f"  {' ' * len(field)}  {line}" for line in others)
    if step.error:
        yield f"  would fail: {step.error}"
