"""The limits on a value's shape. It is checked where it enters a run, so that other code can walk it freely."""

from gc import get_referents
from typing import Final

from rattish_compiler.expressions.semantics import MAX_ITEMS
from rattish_compiler.values import Json

MAX_DEPTH: Final = 200

_CONTAINERS: Final = frozenset({list, dict})
_PLAIN: Final = _CONTAINERS | {str, int, float, bool, type(None)}


def excess(value: Json, deepest: int = MAX_DEPTH) -> str | None:
    """What is wrong with the shape of a value, as the end of a sentence about it."""
    level, count = [value], 0
    for _ in range(deepest + 1):
        kinds = set(map(type, level))
        if kinds.isdisjoint(_CONTAINERS):
            return None
        if not kinds <= _PLAIN:
            level = [each for each in level if type(each) in _CONTAINERS]
        # The members of all the lists and objects of a level, several times quicker than a loop would find them.
        level = get_referents(*level)
        # A list that holds another twice takes little memory, until it is written.
        count += len(level)
        if count > MAX_ITEMS:
            return f"has more than {MAX_ITEMS:,} parts"
    return f"is nested too deeply: the limit is {deepest} levels"


def excess_of_change(old: Json, new: Json) -> str | None:
    """The same for a value that follows a sound one. Of a list that has only grown, the new items are looked at."""
    if new is old or type(new) not in _CONTAINERS:
        return None
    has_grown = type(old) is list and type(new) is list and new[: len(old)] == old
    return excess(new[len(old) :] if has_grown else new)
