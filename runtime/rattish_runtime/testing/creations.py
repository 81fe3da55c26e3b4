"""The paths named by `creates`, in a test."""

from pathlib import Path
from typing import Literal

from rattish_compiler.testing.cases import Case
from rattish_runtime.creations import MarkedCreations
from rattish_runtime.job import Site
from rattish_runtime.scheduler.ports import Creations
from rattish_runtime.scheduler.runs import NodeRun
from rattish_runtime.testing.answerer import is_real, path_of


class ImaginedCreations(Creations):
    """Only real nodes see the disk. For the others, a path exists if the test says so or one of them has made it."""

    def __init__(self, case: Case, site: Site) -> None:
        self._case = case
        self._on_disk = MarkedCreations(site.root, site.folder)
        self._made = set(map(self.place, case.existing))
        self._making: set[Path] = set()

    def of(self, run: NodeRun) -> Creations:
        return self._on_disk if is_real(self._case, path_of(run)) else self

    def place(self, path: str) -> Path:
        return self._on_disk.place(path)

    def claim(self, path: str, *, anew: bool = False) -> Literal["claimed", "exists", "busy"]:
        place = self.place(path)
        if place in self._made and not anew:
            return "exists"
        if place in self._making:
            return "busy"
        self._making.add(place)
        return "claimed"

    def release(self, path: str, *, complete: bool) -> None:
        place = self.place(path)
        self._making.discard(place)
        if complete:
            self._made.add(place)
