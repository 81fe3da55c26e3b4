"""The Python API. It prints nothing, and imports the runtime only to run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from rattish.interchange import as_json
from rattish.loading import Loaded, load_graph
from rattish.paths import workflow_file
from rattish_compiler.analysis import analyse_file
from rattish_compiler.graph import Graph
from rattish_runtime.outcomes import Refusal

__all__ = ["Checked", "Refusal", "Result", "check", "compile", "run", "run_async"]

type PathLike = str | os.PathLike[str]


class Checked(Struct, frozen=True):
    ok: bool
    diagnostics: list[dict[str, Any]]  # as `rattish check --format json` gives them


class Result(Struct, frozen=True):
    """What `rattish run --format json` prints. Secrets are masked."""

    run: str
    outcome: Literal["pass", "fail"]
    outputs: dict[str, Any]
    error: dict[str, Any] | None

    @property
    def ok(self) -> bool:
        return self.outcome == "pass"


def check(path: PathLike, *, portable: bool = False) -> Checked:
    """Every problem in a workflow. Raises `OSError` if the file can't be read."""
    analysis = analyse_file(workflow_file(Path(path)), portable=portable)
    return Checked(analysis.ok, as_json(analysis))


def compile(path: PathLike) -> Graph:
    """Raises `Refusal`, with the errors as `rattish check` shows them, if there are any."""
    return load_graph(Path(path), show=None).graph


def run(
    workflow: PathLike | Graph,
    inputs: Mapping[str, Any] | None = None,
    *,
    events: Sequence[Mapping[str, Any]] = (),
    env_file: PathLike | None = None,
    limit: int | None = None,
    root: PathLike | None = None,
) -> Result:
    """Run a workflow to its end, with a journal, so that `rattish resume` can go on with it.

    A run that fails is a result. `Refusal` means that it couldn't begin. Relative paths start at `root`: by default
    the workflow's folder, or for a `Graph` the current one. Ctrl-C cleans up, then raises `KeyboardInterrupt`.
    """
    import asyncio

    return asyncio.run(run_async(workflow, inputs, events=events, env_file=env_file, limit=limit, root=root))


async def run_async(
    workflow: PathLike | Graph,
    inputs: Mapping[str, Any] | None = None,
    *,
    events: Sequence[Mapping[str, Any]] = (),
    env_file: PathLike | None = None,
    limit: int | None = None,
    root: PathLike | None = None,
) -> Result:
    """`run`, for a program or notebook that has an event loop. Cancelling it is like Ctrl-C."""
    from rattish.display.events import report
    from rattish_runtime.running import begin

    loaded: Loaded | None = None
    if not isinstance(workflow, Graph):
        loaded = load_graph(Path(workflow), show=None)
        workflow = loaded.graph
    started = begin(
        workflow,
        Path(root or (loaded.root if loaded else ".")).resolve(),
        _as_json(dict(inputs or {}), dict[str, Any], "inputs"),
        _as_json(list(events), list[dict[str, Any]], "events"),
        source=loaded.source if loaded else None,
        env_file=Path(env_file) if env_file else None,
    )
    verdict = await started.execute(limit=limit, handle_signals=False)
    return Result(**report(started.id, verdict, started.site.secrets))


def _as_json(value: object, shape: Any, what: str) -> Any:
    """A private copy, in which tuples are lists and paths are text."""
    import json

    import msgspec

    try:
        return msgspec.json.decode(json.dumps(value, allow_nan=False, default=_path_text), type=shape)
    except (TypeError, ValueError, RecursionError) as error:
        raise Refusal(f"The {what} must be JSON values: {error}", "RATTISH_WORKFLOW_INPUT_INVALID") from None


def _path_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a {type(value).__name__} is none.")
