"""Preflight for the file nodes: the run's own checks, made early where the files and the fields are known."""

from collections.abc import Callable, Iterator
from pathlib import Path

from rattish_compiler.values import ABSENT, Json
from rattish_runtime.job import Preflight, resolve_path
from rattish_runtime.outcomes import NodeError

RESOURCE_MISSING = "RATTISH_PREFLIGHT_RESOURCE_MISSING"
_INVALID = "RATTISH_PREFLIGHT_CONFIGURATION_INVALID"


def foresee(check: Preflight, test: Callable[..., object], **defaults: Json) -> Iterator[NodeError]:
    """What `test` raises for the values of the named fields, unless one of them is computed during the run."""
    values = {name: check.literal(name.replace("_", "-"), default) for name, default in defaults.items()}
    if check.first and ABSENT not in values.values():
        yield from _raised_by(lambda: test(**values))


def foresee_path(check: Preflight, field: str, require: Callable[[Path], object]) -> Iterator[NodeError]:
    """What `require` raises for the path in a field, unless that is left out or computed during the run."""
    if check.first and isinstance(written := check.literal(field), str):
        yield from _raised_by(lambda: require(resolve_path(check.root, written)))


def _raised_by(test: Callable[[], object]) -> Iterator[NodeError]:
    try:
        test()
    except NodeError as problem:
        kind = problem.failure.kind
        yield NodeError(kind, str(problem), RESOURCE_MISSING if kind == "filesystem" else _INVALID)
    except OSError as error:
        yield NodeError("filesystem", f"{error.filename}: {error.strerror}.", RESOURCE_MISSING)
