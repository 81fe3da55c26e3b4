"""Libraries that are installed only on request."""

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from rattish_runtime.outcomes import NodeError


def install_command(*requirements: str) -> str:
    """A command that installs into Rattish's own environment, which need not be the active one."""
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *requirements])


def _requirements_of(extra: str) -> list[str]:
    """Named one by one: asking an index for `rattish[extra]` could fetch a stranger's package of that name."""
    from importlib.metadata import requires

    marker = f"; extra == '{extra}'"
    return [line.removesuffix(marker) for line in requires("rattish") or () if line.endswith(marker)]


def missing_extra(extra: str, *modules: str) -> Iterator[NodeError]:
    """The problem, if one of `modules` isn't installed. None of them is imported."""
    if not all(map(find_spec, modules)):
        message = f"Rattish's extra `{extra}` isn't installed. Add it with: {install_command(*_requirements_of(extra))}"
        yield NodeError("configuration", message, "RATTISH_EXTRA_MISSING")


def require_extra(extra: str, *modules: str) -> None:
    for problem in missing_extra(extra, *modules):
        raise problem
