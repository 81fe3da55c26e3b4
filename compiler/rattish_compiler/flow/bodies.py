"""Which nodes make up the body of each loop."""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from rattish_compiler.flow.outline import Flaw, Link, Step

MAX_LOOP_NESTING = 100


def reachable(steps: dict[str, Step], first: Iterable[str], *, into_bodies: bool = False) -> list[str]:
    """What routes lead to from these nodes, themselves included, nearest first."""
    seen = dict.fromkeys(first)
    queue = deque(seen)
    while queue:
        step = steps[queue.popleft()]
        for link in step.to + step.then if into_bodies else step.onward:
            if link.target not in seen:
                seen[link.target] = None
                queue.append(link.target)
    return list(seen)


class Bodies:
    """Finds each loop's own body, and cuts the routes that lead from a body back to a loop around it.

    `steps` is what remains, so that the later passes see a well-formed nesting and stay silent on the same mistake.
    """

    def __init__(self, steps: dict[str, Step]) -> None:
        self.steps = dict(steps)
        self.members: dict[str, tuple[str, ...]] = {}
        self.flaws: list[Flaw] = []
        self._is_too_deep = False
        if not any(step.is_loop for step in steps.values()):
            return
        targets = {link.target for step in steps.values() for link in step.to + step.then}
        entries = [step.id for step in steps.values() if step.start or step.id not in targets]
        # Outer loops first: it is the route back to one that is wrong, not the route into the inner one.
        for node in [*reachable(steps, entries, into_bodies=True), *steps]:
            if steps[node].is_loop:
                self._explore(node, ())

    def _explore(self, loop: str, around: tuple[str, ...]) -> None:
        if loop in self.members:
            return
        around = (*around, loop)
        if len(around) > MAX_LOOP_NESTING:
            self._refuse_depth(loop)
        members: dict[str, None] = {}
        queue = deque(self._follow(loop, "to", around))
        while queue:
            node = queue.popleft()
            if node not in members:
                members[node] = None
                queue.extend(self._follow(node, "then" if self.steps[node].is_loop else "to", around))
        self.members[loop] = tuple(members)
        for node in members:
            if self.steps[node].is_loop:
                self._explore(node, around)

    def _follow(self, node: str, field: str, around: tuple[str, ...]) -> list[str]:
        links: tuple[Link, ...] = getattr(self.steps[node], field)
        kept = tuple(link for link in links if link.target not in around)
        if len(kept) < len(links):
            self.steps[node] = replace(self.steps[node], **{field: kept})
            self.flaws += [
                Flaw(
                    "RATTISH_INVALID_LOOP_BODY",
                    link.span,
                    f"`{node}` routes back to `{link.target}`, from inside that loop's body.",
                    "Remove the route: the loop takes its next item by itself when the body has ended.",
                )
                for link in links
                if link.target in around
            ]
        return [link.target for link in kept]

    def _refuse_depth(self, loop: str) -> None:
        self.steps[loop] = replace(self.steps[loop], to=())
        if not self._is_too_deep:
            self._is_too_deep = True
            message = f"Loops are nested more than {MAX_LOOP_NESTING} deep here."
            suggestion = "A loop's `to` leads into its body. To run one loop after another, use `then`."
            self.flaws.append(Flaw("RATTISH_SOURCE_LIMIT_EXCEEDED", self.steps[loop].span, message, suggestion))
