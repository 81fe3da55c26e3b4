"""Naming an item for a reader, by its file or its row."""

from typing import Final

from rattish_compiler.values import Json
from rattish_runtime.items import Row
from rattish_runtime.journal.codec import encode, printable

_LONGEST: Final = 60
_CELLS: Final = 3
_NAMING_FIELDS: Final = {"directory": "relative_path", "lines": "line", "list": "item", "trigger-events": "path"}


def item_name(source: str, value: Row) -> str:
    """One short line, empty if the item is only a number. Mask `value` first, as a cut could split a secret."""
    members = value.get("items")
    if len(value) == 2 and type(members) is list and members and type(members[0]) is dict and "index" in members[0]:
        first = item_name(source, members[0])
        return f"{first} and {len(members) - 1} more" if first and len(members) > 1 else first
    is_delivery = source == "trigger-events" and value.get("type") == "webhook"
    if (field := "payload" if is_delivery else _NAMING_FIELDS.get(source)) in value:
        name = _text(value[field])
    else:
        cells = []
        for column, cell in value.items():
            if column != "index" and cell != "" and cell is not None:
                cells.append(_text(cell))
                if len(cells) == _CELLS:
                    break
        name = ", ".join(cells)
    if len(name) > _LONGEST:
        # The end of a path says more than its start.
        name = "…" + name[1 - _LONGEST :] if source == "directory" else name[: _LONGEST - 1] + "…"
    return name if name.isprintable() else "".join(c if c.isprintable() else " " for c in printable(name))


def _text(cell: Json) -> str:
    return cell if type(cell) is str else encode(cell).decode()
