"""What completion offers."""

from typing import Literal

from msgspec import Struct

type Kind = Literal[
    "keyword", "field", "type", "value", "node", "variable", "member", "function", "file", "folder"
]  # fmt: skip


class Completion(Struct, frozen=True):
    """One offer. A list of them is best first, and not yet filtered by what has been typed."""

    label: str
    kind: Kind
    replaces: int
    """How many characters before the cursor it takes the place of."""
    detail: str = ""
    about: str = ""
    insert: str | None = None
    """The plain text to put in, where that is not the label."""
    snippet: str | None = None
    """The same with tab stops and further lines, which are indented relative to the cursor's."""
    continues: bool = False
    """Something more must be chosen straight after it."""

    @property
    def text(self) -> str:
        return self.label if self.insert is None else self.insert
