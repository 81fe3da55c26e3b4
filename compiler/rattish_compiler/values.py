"""The values that a workflow handles: JSON, and the absence of a value."""

from enum import Enum
from typing import Any, Final

# What `json.loads` gives. A recursive alias would need a cast at nearly every use.
type Json = Any


class Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


class EvaluationError(Exception):
    """A value turned out wrong. The message names the expression and the value."""
