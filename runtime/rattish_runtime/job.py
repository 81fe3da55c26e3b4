"""What a handler is given besides its configuration."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Hashable, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
)
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast

from msgspec import Struct

from rattish_compiler.graph import Node
from rattish_compiler.terms import Constant
from rattish_compiler.values import ABSENT, Json
from rattish_runtime.outcomes import Failure, NodeError

if TYPE_CHECKING:
    from rattish_runtime.secrets import Secrets

type Channel = Literal["stdout", "stderr"]


def resolve_path(root: Path, text: str) -> Path:
    """An absolute path: `~` expanded, links in its folders resolved, its last part left alone."""
    if not text or "\0" in text:
        raise NodeError("configuration", f"{text!r} is not a path.")
    path = root / (Path(text).expanduser() if text == "~" or text.startswith("~/") else text)
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


class Site:
    """What all the jobs of one run share on one machine."""

    def __init__(
        self,
        run_id: str,
        root: Path,
        folder: Path,
        secrets: Secrets,
        events: Sequence[Json] = (),
        source: str = "",
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self.run_id = run_id
        self.root = root  # the project's folder
        self.source = source  # the main workflow's file name
        self.folder = folder  # private to the user and to this run, and kept across a resume
        self.secrets = secrets
        self.events = events
        self.environment = environment  # with `--env-file`, whose values commands don't inherit
        # Whoever draws on the terminal puts here what clears it for a question.
        self.make_room: Callable[[], AbstractContextManager[object]] = nullcontext
        self._terminal = asyncio.Lock()
        self._shared: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, asyncio.Lock] = {}
        self._exits = AsyncExitStack()

    async def shared[T](self, key: Hashable, make: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """One pool or connection for the whole run, entered on first use. It is left in another task, at the end."""
        if key not in self._shared:
            async with self._locks.setdefault(key, asyncio.Lock()):
                if key not in self._shared:
                    self._shared[key] = await self._exits.enter_async_context(make())
        return cast("T", self._shared[key])

    @asynccontextmanager
    async def terminal(self) -> AsyncIterator[None]:
        """The terminal, for one question at a time."""
        async with self._terminal:
            with self.make_room():
                yield

    async def close(self) -> None:
        await self._exits.aclose()


class Job(Protocol):
    """One attempt of one node."""

    site: Site
    node: Node
    key: str  # names this run of the node within the whole run, such as `files[3]/rows[17]/upload`
    locals: Mapping[str, Json]
    events: Sequence[Json]  # none in a child workflow
    attempt: int  # from 0
    fallbacks: int  # how often a failure with `details.fallback` has had the node start over
    last_error: Failure | None  # of the attempt before

    @property
    def activation_id(self) -> str:
        """Hexadecimal, and the same through retries and resume."""

    @property
    def is_alone(self) -> bool:
        """Nothing else in the run is under way or ready, so a handler may block for a few milliseconds."""

    def write(self, channel: Channel, text: str) -> None:
        """Pass on a process's output as it comes, unmasked. It counts as progress for `idle-timeout`."""

    def notice(self, text: str) -> None:
        """A sentence for the run's summary, such as which lines of a table were skipped."""

    def spend(self, tokens: int | None, cost_usd: float | None) -> None:
        """Count a model call towards the workflow's limits. `None` is a figure that wasn't reported."""


class Preflight(Struct, frozen=True):
    """A node before the run, when only its literal fields are known."""

    node: Node
    root: Path
    environment: Mapping[str, str]
    # The files it names are as it will find them, and its failure would end the run.
    first: bool

    def literal(self, field: str, default: Json = None) -> Json:
        """A field's value; `default` if it is left out; `ABSENT` if it is computed during the run."""
        term = self.node.config.get(field)
        if term is None:
            return default
        return term.value if isinstance(term, Constant) else ABSENT
