"""What a loop keeps of its finished items. It gives all of it in source order, whatever the order of finishing."""

from collections.abc import Collection, Iterable
from operator import attrgetter, itemgetter

from msgspec import Struct

from rattish_compiler.values import ABSENT, Json
from rattish_runtime.items import Item
from rattish_runtime.outcomes import Failure
from rattish_runtime.scheduler.lineage import Iteration


class FailedItem(Struct, frozen=True):
    position: int
    item: Item
    node: str | None
    key: str | None
    error: Failure


class Harvest:
    def __init__(self, names: Collection[str], exported: Iterable[tuple[str, str]]) -> None:
        self._names = names
        self._exported = exported
        self._collected: list[tuple[int, *tuple[Json, ...]]] = []  # an item's position, then its value for each name
        self._failed: list[FailedItem] = []
        self._exports: dict[str, tuple[int, Json]] = {}

    def add(self, item: Iteration) -> None:
        if item.failure:
            self._failed.append(FailedItem(item.position, item.item, item.failed_node, item.failed_key, item.failure))
        elif item.collected:
            self._collected.append((item.position, *item.collected.values()))
        for id, part in self._exported:
            name = f"{id}.{part}"
            value = item.results[id].part(part) if id in item.results else item.exports.get(name, ABSENT)
            if value is not ABSENT and item.position > self._exports.get(name, (-1,))[0]:
                self._exports[name] = item.position, value

    def lists(self) -> dict[str, list[Json]]:
        self._collected.sort(key=itemgetter(0))
        return {name: [row[column] for row in self._collected] for column, name in enumerate(self._names, 1)}

    def first_failure(self) -> FailedItem | None:
        return min(self._failed, key=attrgetter("position"), default=None)

    def failures(self) -> list[Json]:
        return [
            {"index": each.item.index, "item": each.item.value, "node": each.node, "error": each.error.as_json()}
            for each in sorted(self._failed, key=attrgetter("position"))
        ]

    def exports(self) -> dict[str, Json]:
        """For the workflow's outputs: each part of a body node, from the last item that has it."""
        return {name: value for name, (_, value) in self._exports.items()}
