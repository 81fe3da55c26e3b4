"""Preflight for the file nodes: the run's own checks, made early where the files and the fields are known."""

from collections.abc import Callable, Iterator

from rattish_compiler.values import ABSENT, Json
from rattish_runtime.job import Preflight
from rattish_runtime.outcomes import NodeError

_MISSING, _INVALID = "RATTISH_PREFLIGHT_RESOURCE_MISSING", "RATTISH_PREFLIGHT_CONFIGURATION_INVALID"


def foresee(check: Preflight, test: Callable[..., object], **defaults: Json) -> Iterator[NodeError]:
    """What `test` raises for the values of the named fields, unless one of them is computed during the run."""
    values = {name: check.literal(name.replace("_", "-"), default) for name, default in defaults.items()}
    if not check.first or ABSENT in values.values():
        return
    try:
        test(**values)
    except NodeError as problem:
        kind = problem.failure.kind
        yield NodeError(kind, str(problem), _MISSING if kind == "filesystem" else _INVALID)
    except OSError as error:
        yield NodeError("filesystem", f"{error.filename}: {error.strerror}.", _MISSING)
