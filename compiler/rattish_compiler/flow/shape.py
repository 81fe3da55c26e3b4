"""The facts about a workflow's shape that the checks and the graph draw on."""

from functools import cached_property

from rattish_compiler.flow.bodies import Bodies, reachable
from rattish_compiler.flow.certainty import Certainty
from rattish_compiler.flow.components import components, is_cycle
from rattish_compiler.flow.outline import Link, Outline


class Flow:
    """Gives sensible answers for any outline, however wrong, so that one mistake earns one message."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.bodies = Bodies(outline.steps)
        self.steps = self.bodies.steps
        self.successors = {id: [link.target for link in step.to + step.then] for id, step in self.steps.items()}
        self.arrivals: dict[str, list[tuple[str, Link]]] = {id: [] for id in self.steps}
        for step in self.steps.values():
            for link in step.to + step.then:
                self.arrivals[link.target].append((step.id, link))
        self.components = components(self.successors)
        self.on_cycle = {id for group in self.components if is_cycle(group, self.successors) for id in group}

        self.starts: set[str] = set()
        self.unentered: list[list[str]] = []  # cycles and lone nodes that nothing starts or leads to
        self._find_starts()
        # Where each lineage begins. What is unentered is an error, and is taken to start so that no more follow.
        entries = {*self.starts, *(group[0] for group in self.unentered)}
        if outline.finally_:
            entries.add(outline.finally_.id)
        self.entries = [id for id in self.steps if id in entries]

        # The loops whose own body holds a node. None is the top level.
        self.homes: dict[str, list[str | None]] = {id: [] for id in self.steps}
        for loop, members in self.bodies.members.items():
            for id in members:
                self.homes[id].append(loop)
        for id in reachable(self.steps, (id for id in self.entries if not self.homes[id])):
            self.homes[id].append(None)
        self._around: dict[tuple[str | None, ...], tuple[tuple[str, ...], frozenset[str]]] = {}

    def _find_starts(self) -> None:
        final = self.outline.finally_.id if self.outline.finally_ else None
        self.starts.update(id for id, step in self.steps.items() if step.start and id != final)
        for group in self.components:
            members = set(group)
            is_entered = any(source not in members for id in group for source, _ in self.arrivals[id])
            if is_entered or final in members or not members.isdisjoint(self.starts):
                continue
            match [id for id in group if not self.steps[id].needs]:
                case [only]:
                    self.starts.add(only)
                case _:
                    self.unentered.append(group)

    def body(self, loop: str) -> tuple[str, ...]:
        """A loop's own body, without the bodies of inner loops."""
        return self.bodies.members.get(loop, ())

    def loops_around(self, node: str) -> tuple[str, ...]:
        """The loops that a node can run under, outermost first."""
        return self._loops(node)[0]

    def is_always_under(self, node: str, loop: str) -> bool:
        return loop in self._loops(node)[1]

    def _loops(self, node: str) -> tuple[tuple[str, ...], frozenset[str]]:
        homes = tuple(self.homes[node])
        if homes not in self._around:
            possible: dict[str, None] = {}
            sure: list[frozenset[str]] = []
            for home in homes:
                outer, outer_sure = self._loops(home) if home else ((), frozenset[str]())
                possible |= dict.fromkeys((*outer, home) if home else ())
                sure.append(outer_sure | {home} if home else outer_sure)
            self._around[homes] = tuple(possible), frozenset.intersection(*sure) if sure else frozenset()
        return self._around[homes]

    def is_visible(self, node: str, reader: str) -> bool:
        """Whether a node ever runs in the reader's lineage, or in one around it."""
        around = self.loops_around(reader)
        return any(home is None or home in around for home in self.homes[node]) or not self.homes[node]

    def is_present(self, node: str, part: str, reader: str) -> bool:
        """Whether `node.NODE.PART` is sure to have a value when the reader starts. A loop's `output` is its item."""
        if part in ("output", "item") and self.steps[node].is_loop:
            return self.is_always_under(reader, node)
        return self._certainty.holds(node, part, reader)

    @cached_property
    def _certainty(self) -> Certainty:
        return Certainty(self)
