"""Printing reports and refusals."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Any

from rattish.report.wording import harmless
from rattish_runtime.outcomes import Refusal


@contextmanager
def plain_refusals() -> Iterator[None]:
    """Around a command: a `Refusal` becomes its message and status, and any text can be printed in any locale."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
    except Refusal as refusal:
        print(harmless(str(refusal)), file=sys.stderr)
        sys.exit(refusal.status)


def print_json(value: Any) -> None:
    print(json.dumps(value))
