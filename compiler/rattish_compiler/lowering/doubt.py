"""Which nodes may stand elsewhere in the graph once a mistake is mended.

A misspelt route cuts off all that follows it. Checks on the graph's shape keep quiet about those nodes, since they
would only repeat that mistake, and go on for the others.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.flow.outline import Step
from rattish_compiler.flow.shape import Flow

# Following up a mistake reads the whole graph. With more than this, every node is in doubt.
_MOST_FOLLOWED = 20
# Neither a part of a reference nor an entry of `needs` is the target of a route.
_NAME = re.compile(r"(?<![\w.-])(?<!needs: )(?<!needs )[\w-]++")


class Doubt(Struct, frozen=True):
    way_in: frozenset[str] = frozenset()  # nodes for which it isn't known what runs before them, or around them
    way_on: frozenset[str] = frozenset()  # nodes for which it isn't known what runs after them


class Damage(Struct, frozen=True):
    """What could not be read, and might have shaped the graph."""

    nodes: set[str] = set()  # those that have such a line
    blind: set[str] = set()  # those of them with a route that may lead anywhere
    text: str = ""  # of those nodes, of repeated or nameless ones, and of the lines that were passed over
    has_header: bool = True


def find_doubt(written: Mapping[str, Step], damage: Damage, flow: Flow) -> Doubt:
    """`written` still names the nodes that aren't declared."""
    lost: list[tuple[str, str | None]] = [(id, None) for id in damage.blind]
    # A route that was lost with the damaged text leads to a node that is named there.
    named = set(_NAME.findall(damage.text.lower().replace("_", "-")))
    unplaced = damage.nodes | (named & written.keys())
    for id, step in written.items():
        kept = flow.outline.steps[id]
        if kept is not step:
            lost += [(id, link.target) for link in step.to + step.then if link.target not in written]
            if (kept.needs, kept.breaks) != (step.needs, step.breaks):
                unplaced.add(id)
    if not damage.has_header or len(lost) > _MOST_FOLLOWED:
        return Doubt(frozenset(written), frozenset(written))
    if not (lost or unplaced):
        return Doubt()

    entries = set(flow.entries)
    earlier = {id: [source for source, _ in arrivals] for id, arrivals in flow.arrivals.items()}
    for source, name in lost:
        guesses = near_names(name, written) if name else []
        # A lost route changes when `otherwise` fires.
        unplaced.update(guesses, flow.successors[source])
        if name not in named and entries.isdisjoint(set(guesses) - {source}):
            # The route may have been the way into any part that now seems to start by itself.
            unplaced |= entries - _closure([source], earlier)
            unplaced.update(id for id in entries if any(need.id == source for need in flow.steps[id].needs))

    later = defaultdict(list, {id: list(targets) for id, targets in flow.successors.items()})
    for step in flow.steps.values():
        for need in step.needs:
            later[need.id].append(step.id)
    return Doubt(_closure(unplaced, later), _closure([*unplaced, *(source for source, _ in lost)], earlier))


def _closure(first: Iterable[str], neighbours: Mapping[str, list[str]]) -> frozenset[str]:
    seen = set(first)
    waiting = list(seen)
    while waiting:
        fresh = set(neighbours[waiting.pop()]) - seen
        seen |= fresh
        waiting += fresh
    return frozenset(seen)
