"""What the user wants of a resume, and asking where neither guess is safe."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from rattish_runtime.outcomes import Refusal

type Choice = Literal["keep", "redo"]


class Wishes(Struct, frozen=True):
    retry_failed: bool = False
    redo: tuple[str, ...] = ()  # ids, paths or keys of nodes
    edited: Choice | None = None
    reread: tuple[Path, ...] = ()  # tables to read again, though they changed while the run was going
    keep_rows: bool = False  # if it is unclear who changed any other table


class Dialogue:
    """How a resume speaks to the user. This one has nobody to ask, and says nothing."""

    def tell(self, text: str) -> None: ...

    def ask(self, change: str) -> Choice | None:
        """Whether the finished work that a change bears on is kept or redone. None if there is no answer."""
        return None

    def confirm(self, question: str) -> bool | None:
        return None

    def password(self, name: str) -> str | None:
        """The value of a password input, which is never stored."""
        return None


def decide(
    changes: list[str], wishes: Wishes, ask: Callable[[str], Choice | None], redo: str = "repeat it"
) -> list[Choice]:
    choices: list[Choice] = []
    for change in changes:
        if (choice := wishes.edited or ask(change)) is None:
            remedy = f"Resume with --keep-edited to keep the finished work, or with --redo-edited to {redo}."
            raise Refusal("\n".join([*changes, remedy]), "RATTISH_RESUME_EDITED")
        choices.append(choice)
    return choices
