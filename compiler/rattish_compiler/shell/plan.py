"""A shell command whose placeholders are data: what the compiler works out, and what the runtime fills in."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct


class Script(Struct, frozen=True):
    """A command with its values, ready to run."""

    text: str

    def shown(self) -> str:
        """The command as a person would type it."""
        raise NotImplementedError


class ShellPlan(Struct, frozen=True, omit_defaults=True):
    """A command's text, and how the value of each placeholder gets into it."""

    def fill(self, values: Sequence[Any]) -> Script:
        """Raises `EvaluationError` if a value can't stand in its place."""
        raise NotImplementedError
