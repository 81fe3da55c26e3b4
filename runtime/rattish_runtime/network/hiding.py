"""Credentials that only one node knows of, and that a failing server may quote back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy

from msgspec.structs import replace

from rattish_runtime.job import Site
from rattish_runtime.outcomes import NodeError
from rattish_runtime.secrets import Secrets


@contextmanager
def hiding(site: Site, values: Iterable[str]) -> Iterator[Site]:
    """A view of the site that also masks `values`, as does any failure that leaves the block.

    They don't join the run's secrets: the journal would hold references to them, which a resume couldn't fill.
    """
    if not (values := list(values)):
        yield site
        return
    view = copy(site)
    view.secrets = secrets = Secrets()
    for number, value in enumerate([*site.secrets.values.values(), *values]):
        secrets.add(str(number), value)
    try:
        yield view
    except NodeError as error:
        failure = error.failure
        details = {
            name: secrets.mask(fact) if isinstance(fact, str) else fact for name, fact in failure.details.items()
        }
        error.failure = replace(failure, message=secrets.mask(failure.message), details=details)
        raise
