"""Where in a run something happened, in words."""

from rattish.report.wording import clipped, harmless
from rattish_runtime.journal.names import item_name
from rattish_runtime.outcomes import Failure
from rattish_runtime.scheduler.lineage import Iteration
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.secrets import Secrets

_LONGEST_CAUSE = 200


def name_of(item: Iteration, secrets: Secrets) -> str:
    return item_name(item.loop.loop.source, secrets.mask_json(item.item.value))


def place_of(subject: NodeRun | Iteration, secrets: Secrets) -> str:
    """Its key, and the names of the items around it: `files[3]/upload (report.pdf)`."""
    if isinstance(subject, Iteration):
        lineages = [subject, subject.loop.lineage, *(outer.lineage for outer in subject.loop.enclosing())]
    else:
        lineages = [subject.lineage, *(outer.lineage for outer in subject.enclosing())]
    names = [name_of(item, secrets) for item in reversed(lineages) if isinstance(item, Iteration)]
    label = " › ".join(name for name in names if name)
    return subject.key.removesuffix("/") + (f" ({label})" if label else "")


def cause_of(error: Failure, secrets: Secrets) -> str:
    """One line. A program says what went wrong last."""
    line = harmless(secrets.mask(error.message)).strip().rpartition("\n")[2].strip()
    return clipped(line, _LONGEST_CAUSE)
