"""Follows values through a command's variables, to where bash evaluates them.

After `n={{x}}`, `$((n))` and `eval "$n"` are as dangerous as they would be with the placeholder in them. So is `$((N))`
when a local is called `n`.
"""

import re
from collections.abc import Iterator

from rattish_compiler.shell.places import Places, Word
from rattish_compiler.shell.plan import Demand

_INTEGER_VARIABLES = ("RANDOM", "SRANDOM", "SECONDS", "OPTIND", "HISTCMD")
# A length, a name that is only the source of a number (`${N%px}`, `16#$N`), or a name that is the number.
_OPERAND = re.compile(r"\$\{#\w+|(?:(?<=[\w#])\$\{?|\$\{(?=\w++[^}]))(?P<source>\w+)|(?P<number>\w+)")


def follow_variables(places: Places) -> dict[str, Demand]:
    """Note the places that this concerns. Gives what arithmetic demands of the variables that the command inherits."""
    demands = _arithmetic_demands(places)
    for name, demand in demands.items():
        for value in _copied_into(name, places):
            for mark in places.within(value):
                if places.at[mark].demand != "integer":
                    places.note(Word(mark, places.skeleton[mark]), demand=demand)
    for word, program in places.executed:
        for name in places.expanded_in(word):
            for value in _copied_into(name, places):
                places.note(value, code_of=program)
    return {
        name: "inert" if name in places.assigned else demand
        for name, demand in demands.items()
        if name not in _INTEGER_VARIABLES and (name not in places.assigned or _copied_into(name, places))
    }


def _arithmetic_demands(places: Places) -> dict[str, Demand]:
    demands: dict[str, Demand] = dict.fromkeys(_INTEGER_VARIABLES, "integer")
    for operand in _operands(places):
        if operand["number"] and not operand["number"][0].isdigit():
            demands[operand["number"]] = "integer"
        elif operand["source"]:
            demands.setdefault(operand["source"], "inert")
    pending = list(demands)
    while pending:
        for value in _copied_into(pending.pop(), places):
            for name in places.expanded_in(value):
                if name not in demands:
                    demands[name] = "inert"
                    pending.append(name)
    return demands


def _operands(places: Places) -> Iterator[re.Match[str]]:
    for word in places.evaluated:
        if not (places.has_keys and word.text.startswith("[")):
            yield from _OPERAND.finditer(places.read_by_arithmetic(word))


def _copied_into(name: str, places: Places) -> list[Word]:
    """A variable's values, unless a command's output may have replaced them."""
    values = places.assigned.get(name, [])
    return [] if any(re.search(r"\$\((?!\()|`", value.text) for value in values) else values
