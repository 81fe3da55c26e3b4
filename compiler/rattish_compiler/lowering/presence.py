"""Why a part of one node may be absent when another reads it."""

from collections import deque

from msgspec import Struct

from rattish_compiler.flow.shape import Flow
from rattish_compiler.lowering.site import Moment
from rattish_compiler.terms import Part


class Absent(Struct, frozen=True):
    reason: str
    remedy: str = ""
    is_certain: bool = False


class Presence:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._in_every_pass: dict[str, set[str]] = {}

    def absence(self, node: str, part: Part, reader: str, moment: Moment) -> Absent | None:
        """None if `node.NODE.PART` is sure to be there."""
        flow = self._flow
        step = flow.steps[node]
        is_item = step.is_loop and part == "output"
        if (is_item and node == reader) or flow.is_present(node, part, reader):
            return None
        if is_item:
            return Absent(f"`{reader}` also runs outside `{node}`, where there is no item.")

        in_body = moment == "iteration" and reader in flow.homes[node]
        if not in_body and not flow.is_visible(node, reader):
            loop = flow.homes[node][0]
            if loop == reader:
                return Absent(f"`{node}` runs in this loop's body, so it has no value here.", _use_collect(loop), True)
            return Absent(
                f"`{node}` runs in the body of `{loop}`, and has no value outside it.", _use_collect(loop), True
            )

        has_ended = (
            (node == reader and moment in ("end", "retry"))
            or (in_body and node in self._sure_members(reader))
            or flow.is_present(node, "status", reader)
        )
        if not has_ended and node == reader:
            return Absent(f"`{node}` has no value of its own before its first run.")
        if not has_ended:
            return Absent(
                f"`{node}` may not have run before `{reader}`.", f"Add `needs: {node}`, with a route from it."
            )
        if part == "error":
            if moment == "retry" and node == reader:
                return None
            return Absent(f"`{node}` has an `error` only if it failed.", "Reach this node by a `when failed` route.")
        may_fail = (step.may_fail and part == "output") or (moment == "retry" and node == reader)
        if part != "status" and (may_fail or step.may_skip):
            cause = "fail" if may_fail else "be skipped"
            return Absent(
                f"`{node}` may {cause}, and then has no `{part}`.", "Reach this node by a `when succeeded` route."
            )
        return None

    def _sure_members(self, loop: str) -> set[str]:
        """The nodes of a body that plain routes lead to. An item that takes no route at all isn't counted."""
        if loop not in self._in_every_pass:
            steps = self._flow.steps
            entries = steps[loop].to
            queue = deque(link.target for link in entries if link.is_plain or len(entries) == 1)
            sure = self._in_every_pass[loop] = set()
            while queue:
                if (node := queue.popleft()) not in sure:
                    sure.add(node)
                    queue.extend(link.target for link in steps[node].onward if link.is_plain)
        return self._in_every_pass[loop]


def _use_collect(loop: str | None) -> str:
    return f"Gather it with `collect`, and read that from `node.{loop}.result`."
