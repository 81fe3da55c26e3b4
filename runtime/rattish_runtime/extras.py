"""Libraries that are installed only on request."""

from collections.abc import Iterator
from importlib.util import find_spec

from rattish_runtime.outcomes import NodeError


def missing_extra(extra: str, *modules: str) -> Iterator[NodeError]:
    """The problem, if one of `modules` isn't installed. Nothing is imported."""
    for module in modules:
        if find_spec(module) is None:
            message = f"The library {module} isn't installed. Install it with: pip install 'rattish[{extra}]'"
            yield NodeError("configuration", message, "RATTISH_EXTRA_MISSING")
            return


def require_extra(extra: str, *modules: str) -> None:
    for problem in missing_extra(extra, *modules):
        raise problem
