"""Watching a folder. The system's notifications only say when to look, so a lost one loses nothing."""

import asyncio
import glob
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from rattish_compiler.diagnostics.wording import counted
from rattish_compiler.values import Json
from rattish_runtime.files.globs import Selection
from rattish_runtime.home import home
from rattish_runtime.outcomes import NodeError, Refusal
from rattish_runtime.serving.changes import Batch, Changes
from rattish_runtime.serving.queue import EventQueue, FileState
from rattish_runtime.steps import Steps, run_steps

_IGNORED = ("**/{.git,.venv,node_modules,__pycache__,.rattish-*}",)
_LOOK_ANYWAY = 30.0  # seconds
_SUSPICIOUS_STREAK = 3


class Watch(Struct, frozen=True):
    path: Path
    glob: str = "*"
    settle: float = 2.0
    poll: bool = False
    existing: bool = False  # at the very first start, the files that are there count as created


class Watcher:
    def __init__(
        self, queue: EventQueue, watch: Watch, tell: Callable[[str], None], was_running: Callable[[float], bool]
    ) -> None:
        self._queue, self._watch, self._tell, self._was_running = queue, watch, tell, was_running
        path = watch.path.expanduser().resolve()
        if not path.exists():
            raise Refusal(f"There is nothing to watch at {path}.")
        self._folder, self._glob = (path, watch.glob) if path.is_dir() else (path.parent, _literally(path.name))
        records = home().resolve()
        own = [_literally(str(records.relative_to(self._folder)))] if records.is_relative_to(self._folder) else []
        try:
            self._selection = Selection(self._glob, (*_IGNORED, *own))
        except NodeError as error:
            raise Refusal(str(error)) from None
        self.name = os.path.join(self._folder, self._glob)
        self._device = self._folder.stat().st_dev
        self._polls = watch.poll
        self._stirred = asyncio.Event()
        self._told: set[str] = set()
        self._streak = 0

    async def prepare(self) -> None:
        """Learn what was there before. From here on, no change is missed."""
        known = self._queue.known_files(self.name)
        if known is None:
            try:
                known = {} if self._watch.existing else await run_steps(self._look())
            except OSError as error:
                raise Refusal(f"Can't watch {error.filename}: {error.strerror}.") from None
            self._queue.add_changes(self.name, known, ())
            if known:
                self._tell(
                    f"The folder has {counted(len(known), 'file')} already. Only changes from now on are events."
                )
        self._changes = Changes(known, self._watch.settle)

    async def serve(self) -> None:
        """Until it is cancelled."""
        stop = asyncio.Event()
        listening = None if self._polls else asyncio.create_task(self._listen(stop))
        try:
            while True:
                self._stirred.clear()
                began = time.monotonic()
                await self._turn()
                busy = self._changes.unsettled or self._polls
                interval = min(self._watch.settle / 4, 1) if self._changes.unsettled or not busy else self._watch.settle
                # Looking at a large folder must not take up most of the time.
                await asyncio.sleep(max(interval, 0.02, 2 * (time.monotonic() - began)))
                if not busy:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stirred.wait(), _LOOK_ANYWAY)
        finally:
            stop.set()
            if listening:
                await listening

    async def _listen(self, stop: asyncio.Event) -> None:
        from watchfiles import awatch

        is_first = True
        try:
            async for changes in awatch(
                self._folder,
                watch_filter=None,
                stop_event=stop,
                debounce=200,
                rust_timeout=200,
                yield_on_timeout=True,
                recursive="/" in self._glob or "**" in self._glob,
            ):
                # The first look after listening began covers the gap before it.
                if changes or is_first:
                    self._stirred.set()
                is_first = False
        except (OSError, RuntimeError) as error:
            self._tell(f"The system doesn't report changes in {self._folder} ({error}), so it is polled.")
            self._polls = True
            self._stirred.set()

    async def _turn(self) -> None:
        """Look once, and queue what has settled."""
        began = time.monotonic()
        try:
            seen = await run_steps(self._look())
        except OSError as error:
            self._tell_once(f"Can't look at {error.filename}: {error.strerror}. Its changes wait until it is back.")
            self._polls = True  # the notifications of a folder end with it
            return
        self._changes.observe(seen, time.monotonic())
        for batch in self._changes.batches(began):
            if self._queue.is_full:
                break  # the files wait where they are
            self._queue.add_changes(self.name, batch.states, [self._event(*each) for each in batch.kinds.items()])
            self._changes.accept(batch)
            self._mind_own_changes(batch)

    def _look(self) -> Steps[dict[str, FileState]]:
        if self._folder.stat().st_dev != self._device and not os.listdir(self._folder):
            raise OSError(0, "it is no longer mounted", self._folder)
        seen = {}
        prefix = os.path.join(self._folder, "")
        for relative in self._selection.walk(prefix):
            if relative is not None:
                try:
                    relative.encode()
                    status = os.stat(prefix + relative)
                    # SQLite's integers are signed.
                    seen[relative] = FileState(status.st_size, status.st_mtime_ns % 2**63, status.st_ino % 2**63)
                except FileNotFoundError:
                    pass
                except UnicodeEncodeError:
                    self._tell_once(f"Passing over {os.fsencode(relative)!r}, whose name isn't text in this locale.")
            yield None
        return seen

    def _event(self, relative: str, kind: str) -> Json:
        path = self._folder / relative
        return {
            "type": "file",
            "kind": kind,
            "path": str(path),
            "name": path.name,
            "directory": str(path.parent),
            "trigger_id": self._queue.trigger_id,
        }

    def _mind_own_changes(self, batch: Batch) -> None:
        suspect = next((path for path in batch.kinds if self._changed_during_a_run(path)), None)
        self._streak = self._streak + 1 if suspect else 0
        if self._streak % 100 == _SUSPICIOUS_STREAK:
            self._tell(
                f"The workflow seems to keep triggering itself: {self._streak} runs in a row came from files that "
                f"changed during a run, such as {suspect}. Write them elsewhere, or narrow --glob."
            )

    def _changed_during_a_run(self, relative: str) -> bool:
        try:
            return self._was_running((self._folder / relative).stat().st_ctime)
        except OSError:
            return False

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._tell(text)


def _literally(name: str) -> str:
    """A glob for just this name. A brace can't be escaped, so any character stands for it."""
    return glob.escape(name).replace("{", "?")
