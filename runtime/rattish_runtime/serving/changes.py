"""From looks at a folder to file events. There is no I/O here, and the time is passed in."""

from collections.abc import Mapping

from msgspec import Struct

from rattish_runtime.serving.queue import FileState

EVENTS_IN_A_RUN = 256


class _Unsettled(Struct):
    state: FileState | None
    since: float


class Batch(Struct):
    kinds: dict[str, str] = {}  # by relative path
    states: dict[str, FileState | None] = {}


class Changes:
    """A change counts once its file has looked the same for `settle` seconds."""

    def __init__(self, known: dict[str, FileState], settle: float) -> None:
        self.known = known
        self.unsettled: dict[str, _Unsettled] = {}
        self._settle = settle

    def observe(self, seen: Mapping[str, FileState], now: float) -> None:
        # A file's number isn't compared, as a network share may give it a new one at each mount.
        changed = {path for path, state in seen.items() if path not in self.known or self.known[path][:2] != state[:2]}
        for path in changed | (self.known.keys() - seen.keys()) | self.unsettled.keys():
            state = seen.get(path)
            if state is None and path not in self.known:
                del self.unsettled[path]
            elif path not in self.unsettled or self.unsettled[path].state != state:
                self.unsettled[path] = _Unsettled(state, now)

    def batches(self, now: float) -> list[Batch]:
        """What has settled by the look at `now`. It waits a little for the rest, so that a burst is one run."""
        ages = {path: now - change.since for path, change in self.unsettled.items()}
        settled = {path: self.unsettled[path].state for path, age in ages.items() if age >= self._settle}
        if not settled or (len(settled) < len(ages) and max(ages.values()) < 2 * self._settle):
            return []
        departed = {self.known[path]: path for path, state in settled.items() if state is None}
        origins = {
            path: departed.pop(state)
            for path, state in settled.items()
            if state in departed and state is not None and path not in self.known
        }
        batches = [Batch()]
        for path in sorted(settled.keys() - origins.values(), key=lambda path: path.split("/")):
            if len(batches[-1].kinds) == EVENTS_IN_A_RUN:
                batches.append(Batch())
            batch = batches[-1]
            batch.states[path] = settled[path]
            if path in origins:
                batch.kinds[path] = "moved"
                batch.states[origins[path]] = None
            elif settled[path] is None:
                batch.kinds[path] = "deleted"
            else:
                batch.kinds[path] = "modified" if path in self.known else "created"
        return batches

    def accept(self, batch: Batch) -> None:
        for path, state in batch.states.items():
            del self.unsettled[path]
            if state is None:
                del self.known[path]
            else:
                self.known[path] = state
