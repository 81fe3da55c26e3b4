"""Why a part of one node may be absent when another reads it."""

from collections import deque

from rattish_compiler.flow.shape import Flow
from rattish_compiler.lowering.readings import Gap, Moment
from rattish_compiler.terms import Part


class Presence:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._in_every_pass: dict[str, set[str]] = {}

    def gap(self, node: str, part: Part, reader: str, moment: Moment) -> Gap | None:
        """None if `node.NODE.PART` is sure to be there."""
        flow = self._flow
        step = flow.steps[node]
        is_item = step.is_loop and part == "output"
        if (is_item and node == reader) or flow.is_present(node, part, reader):
            return None
        if is_item:
            return Gap(f"`{reader}` also runs outside `{node}`, where there is no item.")

        in_body = moment == "iteration" and reader in flow.homes[node]
        if not in_body and not flow.is_visible(node, reader):
            loop = flow.homes[node][0]
            remedy = f"Gather it with the loop's `collect`, and read that from `node.{loop}.result`."
            if loop == reader and moment in ("while", "item"):
                remedy = "Carry it over in the loop's `state`, or test it with `until`."
            return Gap(f"`{node}` runs in the body of `{loop}`, and has no value here.", remedy, is_certain=True)

        is_own = node == reader
        if is_own and moment == "retry":
            return None if part == "error" else Gap(f"`{node}` has just failed.")
        if is_own and moment != "end":
            return Gap(f"`{node}` has no `{part}` before its first run.")
        if not (is_own or (in_body and node in self._sure_members(reader)) or flow.is_present(node, "status", reader)):
            return Gap(f"`{node}` may not have run before `{reader}`.", f"Or wait for it, with `needs: {node}`.")
        if part == "error":
            return Gap(f"`{node}` has an `error` only if it failed.", "Or come here only by a `when failed` route.")
        may_fail = step.may_fail and part == "output"
        if part != "status" and (may_fail or step.may_skip):
            reason = f"`{node}` may {'fail' if may_fail else 'be skipped'}, and then has no `{part}`."
            return Gap(reason, "Or come here only by a `when succeeded` route.")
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
