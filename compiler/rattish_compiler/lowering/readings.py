"""What the rest of a workflow answers when a node asks about a reference."""

from typing import Literal

from msgspec import Struct

from rattish_compiler.terms import Part
from rattish_compiler.types import Type

type Moment = Literal["start", "while", "item", "iteration", "retry", "end", "run"]
"""When an expression is read: as its node starts; before an iteration; on a loop's `to`; after an iteration;
after a failed attempt; on a route onward; or when the run has ended."""

PARTS: tuple[Part, ...] = ("output", "result", "status", "error")


class Gap(Struct, frozen=True):
    """Why a value may be absent."""

    reason: str
    remedy: str = ""
    is_certain: bool = False


class Reading(Struct, frozen=True):
    """What a reference would get."""

    type: Type
    gap: Gap | None = None
    loop: str = ""  # whose item or state this is
    withheld: tuple[str, str] | None = None  # a member that it lacks, and the field that would add it


class Refusal(Struct, frozen=True):
    message: str
    instead: Part | None = None
