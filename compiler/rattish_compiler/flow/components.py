"""Strongly connected components, without recursion, since a chain may be thousands of nodes long."""

from collections.abc import Mapping, Sequence


def components(successors: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Tarjan's algorithm. A component comes before those it leads to; within one, nodes are in order of discovery."""
    finished = len(successors)
    lowest: dict[str, int] = {}
    unassigned: list[str] = []
    found: list[list[str]] = []
    for root in successors:
        if root in lowest:
            continue
        lowest[root] = 0
        unassigned.append(root)
        path = [(root, 0, iter(successors[root]))]
        while path:
            node, height, targets = path[-1]
            target = next(targets, None)
            if target is None:
                path.pop()
                if lowest[node] == height:
                    found.append(unassigned[height:])
                    lowest.update(dict.fromkeys(unassigned[height:], finished))
                    del unassigned[height:]
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
            elif target in lowest:
                lowest[node] = min(lowest[node], lowest[target])
            else:
                lowest[target] = len(unassigned)
                path.append((target, len(unassigned), iter(successors[target])))
                unassigned.append(target)
    found.reverse()
    return found


def is_cycle(component: Sequence[str], successors: Mapping[str, Sequence[str]]) -> bool:
    return len(component) > 1 or component[0] in successors[component[0]]
